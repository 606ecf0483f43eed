"""Hiding part of an image."""

from typing import Any

from keras_craug.layers.base import checked_range, register
from keras_craug.layers.draw import Draw
from keras_craug.layers.image.base import ImageAugmentation
from keras_craug.layers.image.geometry import draw_box
from keras_craug.ops import boxes
from keras_craug.types import Range, Tensor


@register
class RandomErasing(ImageAugmentation):
    """Fills a box of each image with that image's mean colour, over at most 64 of its rows.

    Args:
        scale: Range of the box's share of the image's area.
        ratio: Range of the box's aspect ratio, relative to the image's own.
    """

    applies_p_itself = True
    converts_itself = True

    def __init__(
        self, *, scale: Range = (0.02, 0.33), ratio: Range = (0.3, 3.3), **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.scale = checked_range("scale", scale, 1e-4, 1)
        self.ratio = checked_range("ratio", ratio, 0.01, 100)

    def augment(self, images: Tensor, draw: Draw) -> Tensor:
        box = draw_box(draw, draw.uniform(*self.scale), self.ratio)
        return boxes.erase(images, box.only_where(draw.chance(self.p)))
