"""Colour changes of `(batch, height, width, channels)` images with 1 or 3 channels."""

import math

import numpy as np
from keras import ops

from keras_craug.ops.batch import per_example
from keras_craug.ops.fusion import fused
from keras_craug.types import Range, Tensor

_RGB_TO_YIQ = np.array(
    [[0.299, 0.587, 0.114], [0.595901, -0.274557, -0.321344], [0.211537, -0.522736, 0.311199]]
)


def _in_rgb(yiq_matrix: list[list[int]]) -> np.ndarray:
    return (np.linalg.inv(_RGB_TO_YIQ) @ np.array(yiq_matrix) @ _RGB_TO_YIQ).astype("float32")


_KEEP_LUMA = _in_rgb([[1, 0, 0], [0, 0, 0], [0, 0, 0]])
_KEEP_CHROMA = _in_rgb([[0, 0, 0], [0, 1, 0], [0, 0, 1]])
_TURN_CHROMA = _in_rgb([[0, 0, 0], [0, 0, 1], [0, -1, 0]])


def luma(images: Tensor) -> Tensor:
    """Returns ITU-R 601 luma, with one channel."""
    if images.shape[-1] == 1:
        return images
    return sum(images[..., c : c + 1] * float(_KEEP_LUMA[0, c]) for c in range(3))


def mean_colour(images: Tensor) -> Tensor:
    """Averages whole rows first, which XLA does seven times as fast as both axes at once."""
    return ops.mean(ops.mean(images, axis=1, keepdims=True), axis=2, keepdims=True)


@fused
def grayscale(images: Tensor) -> Tensor:
    """Puts luma in every channel."""
    return luma(images) * np.ones(images.shape[-1], "float32")


@fused
def jitter(
    images: Tensor,
    brightness: Tensor,
    contrast: Tensor,
    saturation: Tensor,
    hue: Tensor,
    value_range: Range | None = None,
) -> Tensor:
    """Applies four colour changes as one affine map per image, and clips once.

    The three factors mean what they do in `PIL.ImageEnhance`. `hue` turns the YIQ chroma plane by
    that many degrees, from red towards green, and keeps luma.
    """
    black, white = value_range or infer_range(images)
    mean = luma(mean_colour(images))
    brightness, contrast = per_example(brightness, images), per_example(contrast, images)
    gain = brightness * contrast
    offset = brightness * (1 - contrast) * mean + (1 - brightness) * black
    if images.shape[-1] == 1:
        return clip(images * gain + offset, black, white)

    radians = hue[:, None, None] * (math.pi / 180)
    chroma = ops.cos(radians) * _KEEP_CHROMA + ops.sin(radians) * _TURN_CHROMA
    matrix = (saturation[:, None, None] * chroma + _KEEP_LUMA)[:, None] * gain
    mixed = sum(images[..., c : c + 1] * matrix[:, :, None, :, c] for c in range(3))
    return clip(mixed + offset, black, white)


@fused
def add(images: Tensor, change: Tensor, scale: Tensor, value_range: Range | None = None) -> Tensor:
    """Adds `change * scale`, in which 1 is the distance from black to white, and clips."""
    black, white = value_range or infer_range(images)
    change = change * (per_example(scale, images) * (white - black))
    return clip(ops.cast(images, "float32") + change, black, white)


def clip(images: Tensor, black: Tensor, white: Tensor) -> Tensor:
    return ops.minimum(ops.maximum(images, black), white)


def infer_range(images: Tensor) -> tuple[Tensor, Tensor]:
    """Returns each image's black and white level, shaped to broadcast against it.

    They are 0 and 1, or 0 and 255, where the image fits; otherwise the image's own extremes.
    """
    lowest = ops.cast(ops.min(images, axis=(1, 2, 3), keepdims=True), "float32")
    highest = ops.cast(ops.max(images, axis=(1, 2, 3), keepdims=True), "float32")
    # Resampling can leave a 0-1 image a rounding error above 1.
    white = ops.where(highest < 1.001, 1.0, ops.maximum(highest, 255.0))
    return ops.minimum(lowest, 0.0), ops.where(lowest < 0, highest, white)
