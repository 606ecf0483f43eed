"""Neighbourhood filters for `(batch, height, width, channels)` images."""

import math
from collections.abc import Iterable

import numpy as np
from keras import ops

from keras_craug.ops import color, native
from keras_craug.ops.batch import per_example
from keras_craug.types import Range, Tensor

_SIGMAS_IN_KERNEL = 3


def gaussian_blur(images: Tensor, sigma: Tensor, largest_sigma: float) -> Tensor:
    """Blurs each image by its own `sigma` pixels. The border continues outwards."""
    radius = math.ceil(_SIGMAS_IN_KERNEL * largest_sigma)
    offsets = np.arange(-radius, radius + 1, dtype="float32")
    kernels = ops.softmax(-0.5 * ops.square(offsets / ops.maximum(sigma, 1e-3)[:, None]))
    return _convolve(images, kernels)


def sharpen(images: Tensor, amount: Tensor, value_range: Range | None = None) -> Tensor:
    """Adds `amount` times what Pillow's 3 x 3 smoothing removes. -1 gives the smoothed image."""
    return _unsharp(images, _convolve(images, ops.ones((1, 3), "float32")), amount, value_range)


@native.fused
def _unsharp(images: Tensor, sums: Tensor, amount: Tensor, value_range: Range | None) -> Tensor:
    sharpened = images + per_example(amount, images) * (9 * images - sums) / 13
    return color.clip(sharpened, *(value_range or color.infer_range(images)))


def _convolve(images: Tensor, kernels: Tensor) -> Tensor:
    """Sums shifted copies, because a convolution op cannot give each image its own kernel.

    The stages are compiled apart. As one program, XLA repeats the padding for every tap.
    """
    radius = kernels.shape[1] // 2
    left, right = (ops.repeat(edge, radius, 2) for edge in (images[:, :, :1], images[:, :, -1:]))
    return _down(_across(ops.concatenate([left, images, right], axis=2), kernels), kernels)


@native.fused
def _across(padded: Tensor, kernels: Tensor) -> Tensor:
    (batch, height, width, channels), taps = ops.shape(padded), kernels.shape[1]
    rows, inner = ops.reshape(padded, (batch, height, width * channels)), width - taps + 1
    shifted = (rows[..., tap * channels : (tap + inner) * channels] for tap in range(taps))
    return ops.reshape(_weighted_sum(shifted, kernels), (batch, height, inner, channels))


@native.fused
def _down(images: Tensor, kernels: Tensor) -> Tensor:
    (batch, height, width, channels), taps = ops.shape(images), kernels.shape[1]
    rows = ops.reshape(images, (batch, height, width * channels))
    first = ops.arange(height, dtype="int32") - taps // 2
    shifted = (ops.take(rows, ops.clip(first + tap, 0, height - 1), 1) for tap in range(taps))
    return ops.reshape(_weighted_sum(shifted, kernels), (batch, height, width, channels))


def _weighted_sum(copies: Iterable[Tensor], kernels: Tensor) -> Tensor:
    return sum(copy * kernels[:, tap, None, None] for tap, copy in enumerate(copies))
