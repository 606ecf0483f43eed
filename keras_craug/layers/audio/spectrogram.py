"""The audio front end."""

import math
from typing import Any

import keras
from keras import ops

from keras_craug.layers.base import register
from keras_craug.ops import mel, spectral
from keras_craug.types import Shape, Tensor


@register
class LogMelSpectrogram(keras.layers.Layer):
    """Turns `(batch, samples)` waveforms into `(batch, frames, bands)` decibels.

    It matches librosa's `melspectrogram` with `n_fft` equal to the window, followed by
    `power_to_db` with `top_db=None`. The floor is fixed, so no clip depends on its batch mates.

    Args:
        sample_rate: Samples per second of the waveforms.
        window_ms: Length of a frame.
        hop_ms: Time from one frame to the next.
        bands: Number of mel bands.
        min_hertz: Lower edge of the lowest band.
        max_hertz: Upper edge of the highest band. Half the sample rate by default.
        floor_decibels: The value that silence gets.
    """

    def __init__(
        self,
        *,
        sample_rate: int = 16000,
        window_ms: float = 32.0,
        hop_ms: float = 10.0,
        bands: int = 64,
        min_hertz: float = 20.0,
        max_hertz: float | None = None,
        floor_decibels: float = -80.0,
        **kwargs: Any,
    ) -> None:
        kwargs.setdefault("dtype", "float32")  # Power spans more than half precision can hold.
        super().__init__(**kwargs)
        max_hertz = sample_rate / 2 if max_hertz is None else max_hertz
        if not 0 <= min_hertz < max_hertz <= sample_rate / 2:
            raise ValueError(
                f"The bands must lie between 0 and {sample_rate / 2:g} Hz. "
                f"Received: min_hertz={min_hertz}, max_hertz={max_hertz}"
            )
        self.window = 2 * round(window_ms * sample_rate / 2000)
        self.hop = round(hop_ms * sample_rate / 1000)
        if min(self.window, self.hop) < 1:
            raise ValueError(
                "`window_ms` and `hop_ms` are in milliseconds and must cover a sample. "
                f"Received: window_ms={window_ms}, hop_ms={hop_ms}"
            )
        self.floor_decibels = floor_decibels
        self.filters = mel.filter_bank(sample_rate, self.window, bands, min_hertz, max_hertz)
        self.input_spec = keras.InputSpec(ndim=2, allow_last_axis_squeeze=True)

    def call(self, waveforms: Tensor, training: bool = False) -> Tensor:
        waveforms = ops.cast(
            waveforms[..., 0] if len(waveforms.shape) == 3 else waveforms, "float32"
        )
        # Inference is what gets exported, and mobile runtimes have no FFT.
        power = spectral.power(waveforms, self.window, self.hop, portable=not training)
        energy = ops.maximum(ops.matmul(power, self.filters), 10 ** (self.floor_decibels / 10))
        return ops.log(energy) * (10 / math.log(10))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        batch, samples = input_shape[:2]
        return batch, None if samples is None else samples // self.hop + 1, self.filters.shape[1]
