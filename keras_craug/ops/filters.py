"""Neighbourhood filters for `(batch, height, width, channels)` images."""

import math
from collections.abc import Callable

import numpy as np
from keras import ops

from keras_craug.ops import color
from keras_craug.ops.batch import per_example
from keras_craug.ops.fusion import fused
from keras_craug.types import Range, Tensor

_SIGMAS_IN_KERNEL = 3


def gaussian_blur(images: Tensor, sigma: Tensor, largest_sigma: float) -> Tensor:
    """Blurs each image by its own `sigma` pixels. The border continues outwards."""
    radius = math.ceil(_SIGMAS_IN_KERNEL * largest_sigma)
    offsets = np.arange(-radius, radius + 1, dtype="float32")
    kernels = ops.softmax(-0.5 * ops.square(offsets / ops.maximum(sigma, 1e-3)[:, None]))
    # The stages are compiled apart. As one program, XLA repeats each for every tap of the next.
    return _convolve(_across, _convolve(_down, _widened(images, radius), kernels), kernels)


def sharpen(images: Tensor, amount: Tensor, value_range: Range | None = None) -> Tensor:
    """Adds `amount` times what Pillow's 3 x 3 smoothing removes. -1 gives the smoothed image."""
    return _unsharp(_widened(images, 1), amount, value_range)


@fused
def _unsharp(widened: Tensor, amount: Tensor, value_range: Range | None) -> Tensor:
    window = [copy for rows in _down(widened, 3) for copy in _across(rows, 3)]
    images = window[4]
    sharpened = images + per_example(amount, images) * (9 * images - sum(window)) / 13
    return color.clip(sharpened, *(value_range or color.infer_range(widened)))


@fused
def _convolve(shifts: Callable, images: Tensor, kernels: Tensor) -> Tensor:
    """Sums shifted copies, because a convolution op cannot give each image its own kernel."""
    copies = shifts(images, kernels.shape[1])
    return sum(copy * per_example(kernels[:, tap], copy) for tap, copy in enumerate(copies))


def _down(images: Tensor, taps: int) -> list[Tensor]:
    height = ops.shape(images)[1]
    first = ops.arange(height, dtype="int32") - taps // 2
    rows = (ops.clip(first + tap, 0, height - 1) for tap in range(taps))
    return [ops.cast(ops.take(images, row, axis=1), "float32") for row in rows]


def _across(widened: Tensor, taps: int) -> list[Tensor]:
    return [widened[:, :, tap : tap + 1 - taps or None] for tap in range(taps)]


def _widened(images: Tensor, radius: int) -> Tensor:
    left, right = (ops.repeat(edge, radius, 2) for edge in (images[:, :, :1], images[:, :, -1:]))
    return ops.concatenate([left, images, right], axis=2)
