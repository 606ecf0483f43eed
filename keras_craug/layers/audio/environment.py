"""Layers that place a clip in a recorded room or against a recorded background."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from keras import ops

from keras_craug.layers.audio.base import TimedAugmentation
from keras_craug.layers.base import checked_range, register
from keras_craug.layers.draw import Draw
from keras_craug.ops import signal
from keras_craug.types import Range, Tensor

Sounds = str | os.PathLike | Sequence[np.ndarray]


class _StoredBank(NamedTuple):
    """Stands for recordings that are about to be loaded from a weights file."""

    shape: tuple[int, ...]


class RecordedAugmentation(TimedAugmentation):
    """Keeps recordings as a frozen weight, so that a saved model needs no folder."""

    def __init__(self, sounds: Sounds | _StoredBank, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if isinstance(sounds, _StoredBank):
            bank = np.zeros(sounds.shape, "float32")
        else:
            bank = self.arrange(self._read(sounds))
        self.bank = self.add_weight(shape=bank.shape, initializer="zeros", trainable=False)
        self.bank.assign(bank)

    def arrange(self, recordings: list[np.ndarray]) -> np.ndarray:
        """Packs the recordings into the one array that `augment` reads as `self.bank`."""
        raise NotImplementedError

    def _read(self, sounds: Sounds) -> list[np.ndarray]:
        if isinstance(sounds, str | os.PathLike):
            from keras_craug.media import audio  # Models on arrays run without soundfile.

            sounds = audio.read_folder(Path(sounds), self.sample_rate)
        recordings = [np.asarray(sound, "float32") for sound in sounds]
        if not recordings or any(x.ndim != 1 or not x.any() for x in recordings):
            raise ValueError("`sounds` must be a folder or a list of mono waveforms, none silent.")
        return recordings

    def get_config(self) -> dict[str, Any]:
        options = {"p": self.p, "seed": self.seed, "sample_rate": self.sample_rate}
        return {**super().get_config(), **options, "bank_shape": list(self.bank.shape)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        options = dict(config)
        return cls(_StoredBank(tuple(options.pop("bank_shape"))), **options)


@register
class RandomBackgroundNoise(RecordedAugmentation):
    """Adds a random stretch of recorded noise, in proportion to each clip's own level.

    Args:
        sounds: A folder of recordings, or mono waveforms at `sample_rate`. They are joined into
            one loop, so a recording is heard in proportion to its length.
        snr: Range of the signal-to-noise ratio, in decibels.
    """

    def __init__(self, sounds: Sounds, *, snr: Range = (5.0, 25.0), **kwargs: Any) -> None:
        super().__init__(sounds, **kwargs)
        self.snr = checked_range("snr", snr)

    def arrange(self, recordings: list[np.ndarray]) -> np.ndarray:
        return np.concatenate([x / np.sqrt(np.mean(x**2)) for x in recordings])

    def augment(self, waveforms: Tensor, draw: Draw) -> Tensor:
        loop = self.bank.shape[0]
        indices = draw.index(loop)[:, None] + ops.arange(waveforms.shape[1], dtype="int32")
        noise = ops.take(self.bank, ops.mod(indices, loop), axis=0)
        return signal.add_noise(waveforms, noise, draw.uniform(*self.snr))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "snr": self.snr}


@register
class RandomImpulseResponse(RecordedAugmentation):
    """Plays each clip through a recorded room or device, and keeps its level and its onset.

    Args:
        sounds: A folder of impulse responses, or mono waveforms at `sample_rate`.
    """

    @property
    def _onset(self) -> int:
        # The direct sound starts a little before its peak.
        return self.sample_rate // 400

    def arrange(self, recordings: list[np.ndarray]) -> np.ndarray:
        aligned = [np.pad(x, (self._onset, 0))[np.abs(x).argmax() :] for x in recordings]
        longest = max(len(x) for x in aligned)
        return np.stack([np.pad(x, (0, longest - len(x))) for x in aligned])

    def augment(self, waveforms: Tensor, draw: Draw) -> Tensor:
        responses = ops.take(self.bank, draw.index(self.bank.shape[0]), axis=0)
        return signal.match_level(signal.convolve(waveforms, responses, self._onset), waveforms)
