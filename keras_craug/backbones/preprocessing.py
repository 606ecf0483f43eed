"""The ways from raw pixels and samples to what the networks take."""

import keras
import numpy as np
from numpy.typing import ArrayLike

from keras_craug.layers import LogMelSpectrogram

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STDDEV = (0.229, 0.224, 0.225)


def raw_pixels(masks: list[keras.Layer], **_: object) -> list[keras.Layer]:
    return masks


def centred_pixels(masks: list[keras.Layer], **_: object) -> list[keras.Layer]:
    return [*masks, standardizing(0.5, 0.5)]


def imagenet_pixels(masks: list[keras.Layer], **_: object) -> list[keras.Layer]:
    return [*masks, standardizing(IMAGENET_MEAN, IMAGENET_STDDEV)]


def log_mel(masks: list[keras.Layer], *, sample_rate: int, **_: object) -> list[keras.Layer]:
    scaling = keras.layers.Rescaling(1 / 20, 2, dtype="float32")
    return [LogMelSpectrogram(sample_rate=sample_rate), *masks, scaling]


def standardizing(mean: ArrayLike, stddev: ArrayLike) -> keras.Layer:
    """Standardises 0-255 pixels by statistics that were taken on a scale of 0 to 1."""
    mean, stddev = np.array((mean, stddev))
    scale, offset = 1 / (255 * stddev), -mean / stddev
    return keras.layers.Rescaling(scale.tolist(), offset.tolist(), dtype="float32")
