"""Neighbourhood filters for `(batch, height, width, channels)` images."""

import math

import numpy as np
from keras import ops

from keras_craug.ops import color, native
from keras_craug.ops.batch import per_example
from keras_craug.types import Range, Tensor

_SIGMAS_IN_KERNEL = 3


@native.fused
def gaussian_blur(images: Tensor, sigma: Tensor, largest_sigma: float) -> Tensor:
    """Blurs each image by its own `sigma` pixels. The border continues outwards."""
    radius = math.ceil(_SIGMAS_IN_KERNEL * largest_sigma)
    offsets = np.arange(-radius, radius + 1, dtype="float32")
    kernels = ops.softmax(-0.5 * ops.square(offsets / ops.maximum(sigma, 1e-3)[:, None]))
    return _convolve(_convolve(images, kernels, axis=1), kernels, axis=2)


@native.fused
def sharpen(images: Tensor, amount: Tensor, value_range: Range | None = None) -> Tensor:
    """Adds `amount` times what Pillow's 3 x 3 smoothing removes. -1 gives the smoothed image."""
    ones = ops.ones((1, 3), "float32")
    smooth = (_convolve(_convolve(images, ones, axis=1), ones, axis=2) + 4 * images) / 13
    sharpened = images + per_example(amount, images) * (images - smooth)
    return color.clip(sharpened, *(value_range or color.infer_range(images)))


def _convolve(images: Tensor, kernels: Tensor, axis: int) -> Tensor:
    """Sums shifted copies, because a convolution op cannot give each image its own kernel."""
    size, taps = ops.shape(images)[axis], kernels.shape[1]
    padded = ops.take(
        images, ops.clip(ops.arange(size + taps - 1, dtype="int32") - taps // 2, 0, size - 1), axis
    )
    before = (slice(None),) * axis
    return sum(
        padded[(*before, slice(tap, tap + size))] * per_example(kernels[:, tap], images)
        for tap in range(taps)
    )
