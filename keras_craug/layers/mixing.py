"""Layers that blend each example with another one of its batch."""

from typing import Any, NamedTuple

from keras import ops, tree

from keras_craug.layers.base import RandomAugmentation, register
from keras_craug.layers.draw import Draw
from keras_craug.layers.image.base import ImageAugmentation
from keras_craug.layers.image.geometry import draw_box
from keras_craug.ops import batch, boxes, style
from keras_craug.types import Tensor


class Mixed(NamedTuple):
    """Views that were mixed alike.

    Attributes:
        views: The mixed batches.
        partners: The index of each example's partner.
        shares: Each example's share of its own label. The rest is its partner's.
    """

    views: list[Tensor]
    partners: Tensor
    shares: Tensor


def checked_concentration(value: float) -> float:
    if not value > 0:
        raise ValueError(f"`concentration` must be positive. Received: concentration={value}")
    return value


class LabelMixing(RandomAugmentation):
    """A layer that changes what the labels should be. Give it to `CRAugModel` as `mixing`."""

    applies_p_itself = True
    mixes_labels = True

    def mix(self, views: list[Tensor]) -> Mixed:
        """Mixes several views of one batch with the same partners and shares."""
        views = [self.prepare(view) for view in views]
        return self.blend(views, Draw(ops.shape(tree.flatten(views)[0])[0], self.stream))

    def blend(self, views: list[Tensor], draw: Draw) -> Mixed:
        raise NotImplementedError

    def augment(self, inputs: Tensor, draw: Draw) -> Tensor:
        return self.blend([inputs], draw).views[0]


@register
class MixUp(LabelMixing):
    """Takes a weighted mean of two examples: images, waveforms or any other real values.

    Args:
        concentration: Both parameters of the weight's beta distribution. Small values mix little.
    """

    def __init__(self, *, concentration: float = 0.2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.concentration = checked_concentration(concentration)

    def prepare(self, inputs: Tensor) -> Tensor:
        for part in tree.flatten(inputs):
            self.expect(part, len(part.shape) > 1, "a batch shaped (batch, ...)")
        return tree.map_structure(lambda part: ops.cast(part, "float32"), inputs)

    def blend(self, views: list[Tensor], draw: Draw) -> Mixed:
        partners = draw.partners()
        shares = ops.where(draw.chance(self.p), draw.beta(self.concentration), 1.0)
        views = tree.map_structure(lambda view: batch.blend(view, partners, shares), views)
        return Mixed(views, partners, shares)


@register
class CutMix(LabelMixing, ImageAugmentation):
    """Pastes a box of another image into each image. The label follows the pixels' count.

    Args:
        concentration: Both parameters of the beta distribution of the box's share of the area.
    """

    def __init__(self, *, concentration: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.concentration = checked_concentration(concentration)

    def blend(self, views: list[Tensor], draw: Draw) -> Mixed:
        partners = draw.partners()
        box = draw_box(draw, draw.beta(self.concentration), ratio=(1.0, 1.0))
        box = box.only_where(draw.chance(self.p))
        pasted = ops.mean(ops.cast(boxes.inside(views[0], box), "float32"), axis=(1, 2, 3))
        return Mixed([boxes.paste(view, partners, box) for view in views], partners, 1 - pasted)


@register
class MixStyle(RandomAugmentation):
    """Moves each channel's mean and spread towards another example's, as Zhou et al. do.

    In a network's early feature maps those statistics hold the style and not the class, so labels
    stay. Put it there, inside the classifier, or use it on pixels for a change of palette.

    Args:
        concentration: Both parameters of the weight's beta distribution.
    """

    applies_p_itself = True

    def __init__(self, *, concentration: float = 0.1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.concentration = checked_concentration(concentration)

    def prepare(self, features: Tensor) -> Tensor:
        self.expect(features, len(features.shape) > 2, "maps shaped (batch, ..., channels)")
        return ops.cast(features, "float32")

    def augment(self, features: Tensor, draw: Draw) -> Tensor:
        shares = ops.where(draw.chance(self.p), draw.beta(self.concentration), 1.0)
        return style.mix(features, draw.partners(), shares)
