"""Base classes of the waveform layers."""

from typing import Any

from keras import ops

from keras_craug.layers.base import RandomAugmentation
from keras_craug.types import Tensor


class WaveformAugmentation(RandomAugmentation):
    """Takes mono waveforms of a fixed length, and returns float32 of the same shape."""

    def call(self, waveforms: Tensor, training: bool = False) -> Tensor:
        if tuple(waveforms.shape[2:]) == (1,):
            return super().call(waveforms[..., 0], training)[..., None]
        return super().call(waveforms, training)

    def prepare(self, waveforms: Tensor) -> Tensor:
        fits = len(waveforms.shape) == 2 and bool(waveforms.shape[1])
        expected = "waveforms shaped (batch, samples), with a known number of samples"
        self.expect(waveforms, fits, expected)
        return ops.cast(waveforms, "float32")


class TimedAugmentation(WaveformAugmentation):
    """A waveform layer that must know how long a sample lasts.

    Args:
        sample_rate: Samples per second of the waveforms.
    """

    def __init__(self, *, sample_rate: int = 16000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if sample_rate < 1000:
            raise ValueError(f"`sample_rate` is in hertz. Received: sample_rate={sample_rate}")
        self.sample_rate = sample_rate
