"""Layers that change when things happen, or at what pitch."""

from typing import Any

from keras import ops

from keras_craug.layers.audio.base import TimedAugmentation
from keras_craug.layers.base import checked_range, register
from keras_craug.layers.draw import Draw
from keras_craug.ops import signal, vocoder
from keras_craug.types import Range, Tensor


@register
class RandomTimeStretch(TimedAugmentation):
    """Changes each clip's tempo and keeps its pitch. The end is cut or padded with silence.

    Args:
        rate: Range of the tempo factor. Above 1 is faster.
    """

    def __init__(self, *, rate: Range = (0.8, 1.25), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate = checked_range("rate", rate, 0.25, 4)

    def augment(self, waveforms: Tensor, draw: Draw) -> Tensor:
        return vocoder.time_stretch(waveforms, draw.log_uniform(*self.rate), self.sample_rate)


@register
class RandomPitchShift(TimedAugmentation):
    """Changes each clip's pitch and keeps its tempo.

    Args:
        semitones: Range of the shift.
    """

    def __init__(self, *, semitones: Range = (-2.0, 2.0), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.semitones = checked_range("semitones", semitones, -24, 24)

    def augment(self, waveforms: Tensor, draw: Draw) -> Tensor:
        lowest, highest = (2 ** (semitones / 12) for semitones in self.semitones)
        ratio = draw.log_uniform(lowest, highest)
        return vocoder.pitch_shift(waveforms, ratio, highest, self.sample_rate)


@register
class RandomSpeed(TimedAugmentation):
    """Changes tempo and pitch together, like a tape. The end is cut or padded with silence.

    Args:
        rate: Range of the speed factor. Above 1 is faster and higher.
    """

    def __init__(self, *, rate: Range = (0.9, 1.1), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate = checked_range("rate", rate, 0.25, 4)

    def augment(self, waveforms: Tensor, draw: Draw) -> Tensor:
        return vocoder.change_speed(waveforms, draw.log_uniform(*self.rate), self.sample_rate)


@register
class RandomTimeShift(TimedAugmentation):
    """Moves each clip in time and fills the gap with silence.

    Args:
        seconds: Range of the shift. Positive is later.
    """

    def __init__(self, *, seconds: Range = (-0.1, 0.1), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.seconds = checked_range("seconds", seconds)

    def augment(self, waveforms: Tensor, draw: Draw) -> Tensor:
        return signal.delay(waveforms, ops.round(draw.uniform(*self.seconds) * self.sample_rate))
