"""Layers that move pixels."""

from typing import Any, get_args

import numpy as np
from keras import ops

from keras_craug.layers.base import checked_fraction, checked_range, register
from keras_craug.layers.draw import Draw
from keras_craug.layers.image.base import ImageAugmentation
from keras_craug.ops import sampling
from keras_craug.ops.boxes import Box
from keras_craug.ops.sampling import Fill
from keras_craug.types import Range, Tensor


class MovingAugmentation(ImageAugmentation):
    """An image layer that can uncover the border.

    Args:
        fill: What shows there: "reflect", "edge" or "zeros".
    """

    converts_itself = True

    def __init__(self, *, fill: Fill = "reflect", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if fill not in get_args(Fill):
            raise ValueError(f"`fill` must be one of {get_args(Fill)}. Received: fill={fill!r}")
        self.fill = fill


def draw_box(draw: Draw, area: Tensor, ratio: Range) -> Box:
    """Places a box with that share of the image's area, and an aspect ratio from that range."""
    area = ops.maximum(area, 1e-8)
    # A box that would stick out gives up some of its aspect ratio and keeps its area.
    aspect = ops.minimum(ops.maximum(draw.log_uniform(*ratio), area), 1 / area)
    height, width = ops.sqrt(area / aspect), ops.sqrt(area * aspect)
    return Box(draw.uniform() * (1 - height), draw.uniform() * (1 - width), height, width)


@register
class RandomResizedCrop(ImageAugmentation):
    """Cuts a box from each image and resizes it. Inference resizes the whole image.

    Args:
        size: Side of the output in pixels, or `(height, width)`.
        scale: Range of the box's share of the image's area.
        ratio: Range of the box's aspect ratio, relative to the image's own.
    """

    converts_itself = True

    def __init__(
        self,
        size: int | tuple[int, int],
        *,
        scale: Range = (0.2, 1.0),
        ratio: Range = (3 / 4, 4 / 3),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        height, width = np.broadcast_to(size, 2)
        self.size = (int(height), int(width))
        if min(self.size) < 1:
            raise ValueError(f"`size` must be at least 1 pixel. Received: size={size}")
        self.scale = checked_range("scale", scale, 1e-4, 1)
        self.ratio = checked_range("ratio", ratio, 0.01, 100)

    def augment(self, images: Tensor, draw: Draw) -> Tensor:
        box = draw_box(draw, draw.uniform(*self.scale), self.ratio)
        return sampling.crop_and_resize(images, *box, self.size)

    def unaugmented(self, images: Tensor) -> Tensor:
        images = super().unaugmented(images)
        if tuple(images.shape[1:3]) == self.size:
            return images
        return ops.image.resize(images, self.size, antialias=True, data_format="channels_last")


@register
class RandomFlip(ImageAugmentation):
    """Mirrors half of the images, by a fair coin for each allowed direction.

    Args:
        horizontal: Whether left and right may swap.
        vertical: Whether top and bottom may swap.
    """

    def __init__(self, *, horizontal: bool = True, vertical: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.horizontal = horizontal
        self.vertical = vertical

    def augment(self, images: Tensor, draw: Draw) -> Tensor:
        for axis, allowed in ((2, self.horizontal), (1, self.vertical)):
            if allowed:
                images = sampling.flip(images, draw.chance(0.5), axis)
        return images


@register
class RandomRotation(MovingAugmentation):
    """Turns each image about its centre.

    Args:
        degrees: Range of the angle, anticlockwise.
    """

    def __init__(self, *, degrees: Range = (-15.0, 15.0), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.degrees = checked_range("degrees", degrees)

    def augment(self, images: Tensor, draw: Draw) -> Tensor:
        return sampling.rotate(images, draw.uniform(*self.degrees), self.fill)


@register
class RandomZoom(MovingAugmentation):
    """Enlarges or shrinks each image about its centre.

    Args:
        factor: Range of the magnification.
    """

    def __init__(self, *, factor: Range = (0.8, 1.25), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.factor = checked_range("factor", factor, 0.01, 100)

    def augment(self, images: Tensor, draw: Draw) -> Tensor:
        factor = draw.log_uniform(*self.factor)
        return sampling.scale(images, factor, factor, self.fill)


@register
class RandomStretch(MovingAugmentation):
    """Makes each image's content wider or taller, and keeps its area.

    Args:
        ratio: Range of the factor on width over height.
    """

    def __init__(self, *, ratio: Range = (3 / 4, 4 / 3), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.ratio = checked_range("ratio", ratio, 0.01, 100)

    def augment(self, images: Tensor, draw: Draw) -> Tensor:
        wider = ops.sqrt(draw.log_uniform(*self.ratio))
        return sampling.scale(images, 1 / wider, wider, self.fill)


@register
class RandomShear(MovingAugmentation):
    """Slants each image about its centre.

    Args:
        across: Range of the angle by which upright lines lean right, in degrees.
        down: Range of the angle by which level lines fall to the right, in degrees.
    """

    def __init__(
        self, *, across: Range = (-15.0, 15.0), down: Range = (-15.0, 15.0), **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.across = checked_range("across", across, -80, 80)
        self.down = checked_range("down", down, -80, 80)

    def augment(self, images: Tensor, draw: Draw) -> Tensor:
        across, down = draw.uniform(*self.across), draw.uniform(*self.down)
        return sampling.shear(images, across, down, self.fill)


@register
class RandomTranslation(MovingAugmentation):
    """Moves each image by whole pixels, so that it stays sharp.

    Args:
        fraction: Largest move in each direction, as a share of that side.
    """

    def __init__(self, *, fraction: float = 0.125, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fraction = checked_fraction("fraction", fraction)

    def augment(self, images: Tensor, draw: Draw) -> Tensor:
        reaches = (
            ops.round(ops.cast(n, "float32") * self.fraction) for n in ops.shape(images)[1:3]
        )
        down, right = (ops.floor(draw.uniform() * (2 * reach + 1)) - reach for reach in reaches)
        return sampling.translate(images, down, right, self.fill)
