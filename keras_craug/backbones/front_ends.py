"""Inputs as the pretrained transformers know them, in operations that every export has."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_craug.layers.base import register
from keras_craug.ops import mel, spectral
from keras_craug.types import Shape, Tensor

WHISPER_RATE = 16000
WHISPER_HOP_SECONDS = 0.01
_WHISPER_WINDOW_SECONDS = 0.025
_PADDING_HOPS = 2
_BINS = 202  # Up to 8 kHz, at any sample rate.


@register
class WhisperSpectrogram(keras.layers.Layer):
    """Whisper's log-mel features, `(batch, frames, bands)`, of a clip at its own length.

    Frames and bands lie at Whisper's times and frequencies at any sample rate, so a clip needs no
    resampling. It hears up to 8 kHz.
    """

    def __init__(self, *, sample_rate: int = WHISPER_RATE, bands: int = 80, **kwargs: Any) -> None:
        super().__init__(**{"dtype": "float32", **kwargs})
        self.window = 2 * round(_WHISPER_WINDOW_SECONDS * sample_rate / 2)
        self.hop = round(WHISPER_HOP_SECONDS * sample_rate)
        filters = mel.filter_bank(sample_rate, self.window, bands, 0, WHISPER_RATE / 2)
        self.filters = filters[:_BINS] * np.float32(WHISPER_RATE / sample_rate) ** 2

    def call(self, waveforms: Tensor, training: bool = False) -> Tensor:
        margin, frames = _PADDING_HOPS * self.hop, waveforms.shape[1] // self.hop
        padded = ops.pad(waveforms, [[0, 0], [margin, margin]], "reflect")
        power = spectral.power(padded, self.window, self.hop, portable=not training, bins=_BINS)
        energy = ops.matmul(power[:, _PADDING_HOPS : _PADDING_HOPS + frames], self.filters)
        bels = ops.log(ops.maximum(energy, 1e-10)) / math.log(10)
        return ops.maximum(bels, ops.max(bels, axis=(1, 2), keepdims=True) - 8) / 4 + 1

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[0], int(input_shape[1] or 0) // self.hop, self.filters.shape[1]


@register
class CubicResizing(keras.layers.Layer):
    """Resizes images to a square by two matrix products, as PyTorch's bicubic mode does."""

    def __init__(self, *, size: int, **kwargs: Any) -> None:
        super().__init__(**{"dtype": "float32", **kwargs})
        self.size = size

    def call(self, images: Tensor) -> Tensor:
        _, height, width, _ = images.shape
        across = ops.matmul(ops.transpose(images, (0, 3, 1, 2)), cubic_weights(width, self.size))
        down = ops.matmul(ops.swapaxes(across, 2, 3), cubic_weights(height, self.size))
        return ops.transpose(down, (0, 3, 2, 1))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[0], self.size, self.size, input_shape[3]


def cubic_weights(inputs: int, outputs: int) -> np.ndarray:
    """Returns the `(inputs, outputs)` matrix of Keys's cubic interpolation with a = -0.75."""
    centres = (np.arange(outputs) + 0.5) * inputs / outputs - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)[:, None]
    distance = abs(taps - centres)
    near, far = (
        np.polyval([1.25, -2.25, 0, 1], distance),
        np.polyval([-0.75, 3.75, -6, 3], distance),
    )
    weights = np.zeros((inputs, outputs), "float32")
    places = taps.clip(0, inputs - 1), np.arange(outputs)
    np.add.at(weights, places, np.where(distance <= 1, near, far))
    return weights
