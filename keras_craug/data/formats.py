"""The one shape that all of a run's examples are brought to."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self, TypeAlias

import numpy as np

from keras_craug.media import images
from keras_craug.media.header import Header
from keras_craug.types import Modality

_SMALLEST_IMAGE, _LARGEST_DEFAULT_IMAGE = 8, 96
_HIGHEST_DEFAULT_RATE = 16000
_SHORTEST_DEFAULT_CLIP, _LONGEST_DEFAULT_CLIP = 0.3, 4.0


@dataclass(frozen=True)
class ImageFormat:
    """The whole picture in RGB, resized to a square."""

    size: int
    modality: ClassVar[Modality] = "image"

    @classmethod
    def suiting(cls, headers: list[Header], size: int | None) -> Self:
        typical = statistics.median_low(min(header.shape) for header in headers)
        return cls(size or min(max(typical, _SMALLEST_IMAGE), _LARGEST_DEFAULT_IMAGE))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.size, self.size, 3

    def decode(self, content: Path | np.ndarray) -> np.ndarray:
        if isinstance(content, Path):
            return images.read(content, self.size)
        return images.from_array(content, self.size)

    def windows(self, image: np.ndarray) -> Iterator[np.ndarray]:
        yield image

    def __str__(self) -> str:
        return f"{self.size} x {self.size} px"


@dataclass(frozen=True)
class AudioFormat:
    """Mono clips of a fixed length. A longer recording is seen through several windows."""

    sample_rate: int
    samples: int
    modality: ClassVar[Modality] = "audio"

    @classmethod
    def suiting(cls, headers: list[Header], sample_rate: int | None, seconds: float | None) -> Self:
        typical_rate = statistics.median_low(header.sample_rate for header in headers)
        sample_rate = sample_rate or min(typical_rate, _HIGHEST_DEFAULT_RATE)
        if seconds is None:
            covering_most = np.quantile([header.seconds for header in headers], 0.95)
            seconds = math.ceil(round(covering_most * 10, 3)) / 10
            seconds = min(max(seconds, _SHORTEST_DEFAULT_CLIP), _LONGEST_DEFAULT_CLIP)
        return cls(sample_rate, round(seconds * sample_rate))

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.samples,)

    @property
    def seconds(self) -> float:
        return self.samples / self.sample_rate

    @property
    def hop(self) -> int:
        return self.samples // 2

    def decode(self, content: Path | np.ndarray) -> np.ndarray:
        if isinstance(content, np.ndarray):
            return content
        from keras_craug.media import audio  # Arrays need no soundfile.

        return audio.read(content, self.sample_rate)

    def windows(self, waveform: np.ndarray) -> Iterator[np.ndarray]:
        """Yields half-overlapping clips that cover a recording, or centres a short one."""
        spare = len(waveform) - self.samples
        if spare < 0:
            yield np.pad(waveform, (-spare // 2, -spare - -spare // 2))
        else:
            for start in [*range(0, spare, self.hop), spare]:
                yield waveform[start : start + self.samples]

    def __str__(self) -> str:
        return f"{self.seconds:g} s at {self.sample_rate} Hz"


Format: TypeAlias = ImageFormat | AudioFormat
