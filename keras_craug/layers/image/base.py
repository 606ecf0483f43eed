"""Base classes of the image layers."""

from typing import Any

import keras
from keras import ops

from keras_craug.layers.base import RandomAugmentation, checked_range
from keras_craug.ops import backend
from keras_craug.types import Range, Tensor


def checked_images(layer: RandomAugmentation, images: Tensor) -> Tensor:
    layer.expect(images, len(images.shape) == 4, "images shaped (batch, height, width, channels)")
    return images


class ImageAugmentation(RandomAugmentation):
    """Takes images of any numeric type, and returns float32 on the same scale."""

    converts_itself = False
    """Whether `augment` takes uint8 too and converts as it reads, to save a pass over the batch."""

    def prepare(self, images: Tensor) -> Tensor:
        images = checked_images(self, images)
        stays = self.converts_itself and keras.backend.standardize_dtype(images.dtype) == "uint8"
        return images if stays else ops.cast(images, "float32")

    def unaugmented(self, images: Tensor) -> Tensor:
        return ops.cast(images, "float32")

    def check_grey_or_rgb(self, images: Tensor) -> None:
        self.expect(images, images.shape[-1] in (1, 3), "1 or 3 channels")


class IntensityAugmentation(ImageAugmentation):
    """An image layer that must know what black and white are, and clips to them.

    Args:
        value_range: The values of black and white. By default each image tells: 0 to 1 or 0 to
            255 if it fits, and otherwise its own extremes.
    """

    def __init__(self, *, value_range: Range | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.value_range = value_range and checked_range("value_range", value_range)

    def prepare(self, images: Tensor) -> Tensor:
        images = super().prepare(images)
        if self.value_range and backend.is_concrete(images):
            black, white = self.value_range
            lowest, highest = float(ops.min(images)), float(ops.max(images))
            if max(black - lowest, highest - white) > 1e-3 * (white - black):
                raise ValueError(
                    f"The images run from {lowest:g} to {highest:g}, "
                    f"outside value_range={self.value_range}."
                )
        return images
