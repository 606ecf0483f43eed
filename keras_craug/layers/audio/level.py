"""Layers that change sample values in place. None of them clips its output."""

from typing import Any

from keras import ops

from keras_craug.layers.audio.base import WaveformAugmentation
from keras_craug.layers.base import checked_fraction, checked_range, register
from keras_craug.layers.draw import Draw
from keras_craug.ops import signal
from keras_craug.types import Range, Tensor


@register
class RandomGain(WaveformAugmentation):
    """Makes each clip louder or quieter.

    Args:
        decibels: Range of the gain.
    """

    def __init__(self, *, decibels: Range = (-6.0, 6.0), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.decibels = checked_range("decibels", decibels)

    def augment(self, waveforms: Tensor, draw: Draw) -> Tensor:
        return signal.apply_gain(waveforms, draw.uniform(*self.decibels))


@register
class RandomWhiteNoise(WaveformAugmentation):
    """Adds Gaussian noise, in proportion to each clip's own level.

    Args:
        snr: Range of the signal-to-noise ratio, in decibels.
    """

    def __init__(self, *, snr: Range = (10.0, 40.0), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.snr = checked_range("snr", snr)

    def augment(self, waveforms: Tensor, draw: Draw) -> Tensor:
        noise = draw.normal((waveforms.shape[1],))
        return signal.add_noise(waveforms, noise, draw.uniform(*self.snr))


@register
class RandomSampleMask(WaveformAugmentation):
    """Sets a share of each clip's samples to zero.

    Args:
        fraction: Share of the samples to silence.
        contiguous: Whether they form one span. By default each sample is drawn on its own.
    """

    def __init__(self, *, fraction: float = 0.05, contiguous: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fraction = checked_fraction("fraction", fraction)
        self.contiguous = contiguous

    def augment(self, waveforms: Tensor, draw: Draw) -> Tensor:
        samples = waveforms.shape[1]
        if self.contiguous:
            width = ops.convert_to_tensor(float(round(self.fraction * samples)))
            masked = signal.span(samples, draw.uniform(), width)
        else:
            masked = draw.chance(self.fraction, (samples,))
        return ops.where(masked, 0.0, waveforms)
