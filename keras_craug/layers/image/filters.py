"""Layers that blur or sharpen."""

from typing import Any

from keras_craug.layers.base import checked_range, register
from keras_craug.layers.draw import Draw
from keras_craug.layers.image.base import ImageAugmentation, IntensityAugmentation
from keras_craug.ops import filters
from keras_craug.types import Range, Tensor


@register
class RandomBlur(ImageAugmentation):
    """Blurs each image with a Gaussian. The cost grows with the largest `sigma`.

    Args:
        sigma: Range of its standard deviation, in pixels.
    """

    converts_itself = True

    def __init__(self, *, sigma: Range = (0.1, 1.0), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sigma = checked_range("sigma", sigma, 0, 32)

    def augment(self, images: Tensor, draw: Draw) -> Tensor:
        return filters.gaussian_blur(images, draw.uniform(*self.sigma), self.sigma[1])


@register
class RandomSharpen(IntensityAugmentation):
    """Strengthens each image's finest detail.

    Args:
        amount: Range of the share of that detail that is added.
    """

    converts_itself = True

    def __init__(self, *, amount: Range = (0.0, 2.0), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.amount = checked_range("amount", amount, -1)

    def augment(self, images: Tensor, draw: Draw) -> Tensor:
        return filters.sharpen(images, draw.uniform(*self.amount), self.value_range)
