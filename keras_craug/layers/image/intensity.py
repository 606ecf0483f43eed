"""Layers that change pixel values in place."""

from typing import Any

from keras import ops

from keras_craug.layers.base import checked_range, register
from keras_craug.layers.draw import Draw
from keras_craug.layers.image.base import ImageAugmentation, IntensityAugmentation
from keras_craug.ops import color
from keras_craug.types import Range, Tensor


@register
class RandomColorJitter(IntensityAugmentation):
    """Changes each image's brightness, contrast, saturation and hue in one pass.

    Args:
        brightness: Range of the factor on every value.
        contrast: Range of the factor on the distance from the image's mean grey.
        saturation: Range of the factor on the distance from each pixel's grey.
        hue: Range of the turn of the colour wheel, in degrees.
    """

    applies_p_itself = True

    def __init__(
        self,
        *,
        brightness: Range = (0.6, 1.4),
        contrast: Range = (0.6, 1.4),
        saturation: Range = (0.6, 1.4),
        hue: Range = (-36.0, 36.0),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.brightness = checked_range("brightness", brightness, 0)
        self.contrast = checked_range("contrast", contrast, 0)
        self.saturation = checked_range("saturation", saturation, 0)
        self.hue = checked_range("hue", hue, -180, 180)

    def augment(self, images: Tensor, draw: Draw) -> Tensor:
        self.check_grey_or_rgb(images)
        ranges = (self.brightness, self.contrast, self.saturation, self.hue)
        drawn = [draw.uniform(*bounds) for bounds in ranges]
        chosen = draw.chance(self.p)
        brightness, contrast, saturation, hue = map(
            ops.where, [chosen] * 4, drawn, (1.0, 1.0, 1.0, 0.0), strict=True
        )
        return color.jitter(images, brightness, contrast, saturation, hue, self.value_range)


@register
class RandomChannelShift(IntensityAugmentation):
    """Adds its own offset to each channel of each image.

    Args:
        shift: Range of the offset, as a share of the value range.
    """

    converts_itself = True

    def __init__(self, *, shift: Range = (-0.1, 0.1), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.shift = checked_range("shift", shift, -1, 1)

    def augment(self, images: Tensor, draw: Draw) -> Tensor:
        offsets = draw.uniform(*self.shift, (1, 1, images.shape[-1]))
        return color.add(images, offsets, ops.ones(1), self.value_range)


@register
class RandomGrayscale(ImageAugmentation):
    """Replaces colour by luma and keeps the channel count. Set `p` to how often."""

    def augment(self, images: Tensor, draw: Draw) -> Tensor:
        self.check_grey_or_rgb(images)
        return color.grayscale(images)


@register
class RandomPixelNoise(IntensityAugmentation):
    """Adds Gaussian noise to every value.

    Args:
        stddev: Range of the noise's standard deviation, as a share of the value range.
    """

    converts_itself = True

    def __init__(self, *, stddev: Range = (0.0, 0.1), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stddev = checked_range("stddev", stddev, 0, 1)

    def augment(self, images: Tensor, draw: Draw) -> Tensor:
        noise = draw.normal(ops.shape(images)[1:])
        return color.add(images, noise, draw.uniform(*self.stddev), self.value_range)
