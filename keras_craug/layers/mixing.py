"""Layers that blend each example with another one of its batch."""

from typing import Any, NamedTuple

import keras
from keras import ops, tree

from keras_craug.layers.base import RandomAugmentation, register
from keras_craug.layers.draw import Draw
from keras_craug.layers.image.base import checked_images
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


def _own_shares(draw: Draw, p: float, concentration: float) -> Tensor:
    """Draws how much of itself each example keeps: all, if `p` spares it."""
    return ops.where(draw.chance(p), draw.beta(concentration), 1.0)


class LabelMixing(RandomAugmentation):
    """A layer that changes what the labels should be. Give it to `CRAugModel` as `mixing`.

    Args:
        concentration: Both parameters of the share's beta distribution. Small values mix little.
        key: The entry to mix, if the inputs are a dict. The others stay the example's own.
    """

    applies_p_itself = True
    mixes_labels = True

    def __init__(self, *, concentration: float, key: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.concentration = checked_concentration(concentration)
        self.key = key

    def mix(self, views: list[Any]) -> Mixed:
        """Mixes several views of one batch with the same partners and shares."""
        parts = views if self.key is None else [view[self.key] for view in views]
        if tree.is_nested(parts[0]):
            raise ValueError(f"{type(self).__name__} mixes one input. Name it with `key`.")
        parts = [self.checked(part) for part in parts]
        mixed = self.blend(parts, Draw(ops.shape(parts[0])[0], self.stream))
        if self.key is None:
            return mixed
        pairs = zip(views, mixed.views, strict=True)
        return mixed._replace(views=[{**view, self.key: part} for view, part in pairs])

    def checked(self, inputs: Tensor) -> Tensor:
        """Returns a batch as `blend` takes it, if this layer can mix it."""
        raise NotImplementedError

    def blend(self, views: list[Tensor], draw: Draw) -> Mixed:
        raise NotImplementedError

    def augment(self, inputs: Any, draw: Draw) -> Any:
        return self.mix([inputs]).views[0]


@register
class MixUp(LabelMixing):
    """Takes a weighted mean of two examples: images, waveforms or any other real values."""

    def __init__(self, *, concentration: float = 0.2, **kwargs: Any) -> None:
        super().__init__(concentration=concentration, **kwargs)

    def checked(self, inputs: Tensor) -> Tensor:
        could_be_ids = len(inputs.shape) == 2 and keras.backend.is_int_dtype(inputs.dtype)
        expected = "a batch of real values, and not token ids, whose mean is another word"
        self.expect(inputs, len(inputs.shape) > 1 and not could_be_ids, expected)
        return ops.cast(inputs, "float32")

    def blend(self, views: list[Tensor], draw: Draw) -> Mixed:
        partners = draw.partners()
        shares = _own_shares(draw, self.p, self.concentration)
        return Mixed([batch.blend(view, partners, shares) for view in views], partners, shares)


@register
class CutMix(LabelMixing):
    """Pastes a box of another image into each image. The label follows the pixels' count."""

    def __init__(self, *, concentration: float = 1.0, **kwargs: Any) -> None:
        super().__init__(concentration=concentration, **kwargs)

    def checked(self, images: Tensor) -> Tensor:
        return checked_images(self, images)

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
        self.supports_masking = True

    def prepare(self, features: Tensor) -> Tensor:
        self.expect(features, len(features.shape) > 2, "maps shaped (batch, ..., channels)")
        return ops.cast(features, "float32")

    def augment(self, features: Tensor, draw: Draw) -> Tensor:
        shares = _own_shares(draw, self.p, self.concentration)
        return style.mix(features, draw.partners(), shares)
