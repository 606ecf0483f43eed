"""Pillow's tone curves, for `(batch, height, width, channels)` images that run from 0 to 255."""

from keras import ops

from keras_craug.ops.batch import gather, per_example
from keras_craug.types import Tensor

_LEVELS = 256


def posterize(images: Tensor, bits: Tensor) -> Tensor:
    """Keeps the highest `bits` of the eight."""
    step = per_example(ops.round(ops.power(2.0, 8 - bits)), images)
    return ops.floor(ops.round(images) / step) * step


def solarize(images: Tensor, threshold: Tensor) -> Tensor:
    """Inverts the values from `threshold` up."""
    return ops.where(images < per_example(threshold, images), images, 255 - images)


def autocontrast(images: Tensor) -> Tensor:
    """Stretches each channel to the whole range. A flat one stays."""
    lowest = ops.min(images, axis=(1, 2), keepdims=True)
    spread = ops.max(images, axis=(1, 2), keepdims=True) - lowest
    return ops.where(spread >= 1, (images - lowest) * (255 / ops.maximum(spread, 1.0)), images)


def equalize(images: Tensor) -> Tensor:
    """Flattens each channel's histogram. A flat channel stays."""
    batch, _, _, channels = ops.shape(images)
    levels = ops.clip(ops.cast(ops.round(images), "int32"), 0, _LEVELS - 1)
    bins = levels + _LEVELS * ops.arange(channels, dtype="int32")
    all_bins = bins + per_example(_LEVELS * channels * ops.arange(batch, dtype="int32"), bins)
    all_bins = ops.reshape(all_bins, (-1,))
    counts = ops.segment_sum(
        ops.ones_like(all_bins, "float32"), all_bins, batch * channels * _LEVELS
    )
    counts = ops.reshape(counts, (batch, channels, _LEVELS))

    darker = ops.cumsum(counts, axis=-1) - counts
    below_brightest = ops.max(ops.where(counts > 0, darker, 0.0), axis=-1, keepdims=True)
    curves = ops.minimum(darker * (255 / ops.maximum(below_brightest, 1.0)), 255.0)
    equalized = gather(ops.reshape(curves, (batch, channels * _LEVELS)), bins)
    return ops.where(below_brightest[:, None, None, :, 0] > 0, equalized, images)
