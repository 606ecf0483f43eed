"""Geometric resampling of `(batch, height, width, channels)` images.

Pixel `i` covers the interval from `i` to `i + 1`, as in Pillow.
"""

import math
from typing import Literal

from keras import ops

from keras_craug.ops.batch import gather, per_example, positions, select
from keras_craug.ops.fusion import fused
from keras_craug.types import Tensor

Fill = Literal["reflect", "edge", "zeros"]

_MOST_GATHERED_TAPS = 4


def crop_and_resize(
    images: Tensor, top: Tensor, left: Tensor, height: Tensor, width: Tensor, size: tuple[int, int]
) -> Tensor:
    """Resizes a box of each image with an antialiased bilinear filter.

    The box is given in fractions of the image's height and width.
    """
    # The passes are compiled apart. As one program, XLA repeats the first for every tap.
    images = _resampled(images, top, height, size[0], axis=1)
    return _resampled(images, left, width, size[1], axis=2)


@fused
def flip(images: Tensor, chosen: Tensor, axis: int) -> Tensor:
    """Mirrors the chosen images along an axis."""
    return select(chosen, ops.flip(images, axis), images)


@fused
def translate(images: Tensor, down: Tensor, right: Tensor, fill: Fill) -> Tensor:
    """Moves each image by whole pixels."""
    _, height, width, _ = ops.shape(images)
    rows = positions(height)[None, :, None] - down[:, None, None]
    columns = positions(width)[None, None, :] - right[:, None, None]
    return _pixels_at(images, rows, columns, fill)


def rotate(images: Tensor, degrees: Tensor, fill: Fill) -> Tensor:
    """Turns each image anticlockwise about its centre."""
    radians = degrees * (math.pi / 180)
    cos, sin = ops.cos(radians), ops.sin(radians)
    return warp(images, ((cos, sin), (-sin, cos)), fill)


def shear(images: Tensor, across: Tensor, down: Tensor, fill: Fill) -> Tensor:
    """Leans upright lines right by `across` degrees, then tips level lines by `down` degrees."""
    lean, fall = (ops.tan(degrees * (math.pi / 180)) for degrees in (across, down))
    return warp(images, ((ops.ones_like(lean), -fall), (lean, 1 - lean * fall)), fill)


def scale(images: Tensor, taller: Tensor, wider: Tensor, fill: Fill) -> Tensor:
    """Magnifies each image about its centre."""
    zero = ops.zeros_like(taller)
    return warp(images, ((1 / taller, zero), (zero, 1 / wider)), fill)


@fused
def warp(images: Tensor, matrix: tuple[tuple[Tensor, Tensor], ...], fill: Fill) -> Tensor:
    """Samples each image bilinearly through a linear map about its centre.

    The 2 x 2 `matrix` takes an output `(row, column)` to the place that it is read from.
    """
    _, height, width, _ = ops.shape(images)
    middle_row, middle_column = ((ops.cast(side, "float32") - 1) / 2 for side in (height, width))
    y = positions(height)[None, :, None] - middle_row
    x = positions(width)[None, None, :] - middle_column
    rows, columns = (per_example(a, y) * y + per_example(b, x) * x for a, b in matrix)
    rows, columns = rows + middle_row, columns + middle_column

    top, left = ops.floor(rows), ops.floor(columns)
    down, across = (rows - top)[..., None], (columns - left)[..., None]
    upper, lower = (
        _pixels_at(images, row, left, fill) * (1 - across)
        + _pixels_at(images, row, left + 1, fill) * across
        for row in (top, top + 1)
    )
    return upper * (1 - down) + lower * down


@fused
def _resampled(images: Tensor, start: Tensor, extent: Tensor, target: int, axis: int) -> Tensor:
    images, source = ops.cast(images, "float32"), ops.shape(images)[axis]
    length = ops.cast(source, "float32")
    step = (extent * length / target)[:, None, None]
    centres = (start * length)[:, None, None] + (positions(target)[None, :, None] + 0.5) * step
    radius = ops.maximum(step, 1.0)

    def weights_of(rows: Tensor) -> Tensor:
        weights = ops.relu(1 - ops.abs(rows + 0.5 - centres) / radius)
        weights = ops.where(ops.logical_and(rows >= 0, rows < length), weights, 0.0)
        return weights / ops.sum(weights, axis=-1, keepdims=True)

    taps = math.ceil(2 * max(source / target, 1)) if isinstance(source, int) else math.inf
    if taps > _MOST_GATHERED_TAPS:
        product = "byh,bhwc->bywc" if axis == 1 else "bxw,bhwc->bhxc"
        return ops.einsum(product, weights_of(positions(source)), images)
    rows = ops.floor(centres - radius + 0.5) + positions(taps)
    weights, rows = weights_of(rows), ops.clip(ops.cast(rows, "int32"), 0, source - 1)
    weights = ops.expand_dims(weights, 3 - axis)
    return sum(
        gather(images, rows[..., tap], axis) * weights[..., tap, None] for tap in range(int(taps))
    )


def _pixels_at(images: Tensor, rows: Tensor, columns: Tensor, fill: Fill) -> Tensor:
    """Reads pixels at whole-number coordinates, which may lie outside the image."""
    batch, height, width, channels = ops.shape(images)
    rows, columns = ops.cast(rows, "int32"), ops.cast(columns, "int32")
    inside_rows, inside_columns = _fold(rows, height, fill), _fold(columns, width, fill)
    flat = ops.reshape(images, (batch, height * width, channels))
    pixels = ops.cast(gather(flat, inside_rows * width + inside_columns), "float32")
    if fill != "zeros":
        return pixels
    inside = ops.logical_and(ops.equal(rows, inside_rows), ops.equal(columns, inside_columns))
    return ops.where(inside[..., None], pixels, 0.0)


def _fold(indices: Tensor, size: Tensor, fill: Fill) -> Tensor:
    if fill != "reflect":
        return ops.clip(indices, 0, size - 1)
    indices = ops.mod(indices, 2 * size)
    return ops.minimum(indices, 2 * size - 1 - indices)
