"""Recordings."""

import functools
import io
import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import scipy

from keras_craug.copies import Links, sounds
from keras_craug.errors import InputError
from keras_craug.media.header import Header
from keras_craug.modalities import bandwidth, corruptions
from keras_craug.modalities.base import (
    Content,
    Corruption,
    FixedView,
    Looking,
    Modality,
    Network,
    Probed,
    Signature,
    Window,
    Wishes,
    sampled,
)
from keras_craug.types import Span

if TYPE_CHECKING:
    import keras

_EXAMINED_PER_CLASS, _SECONDS_EXAMINED = 5, 20
_SHORTEST_DEFAULT_CLIP, _LONGEST_DEFAULT_CLIP = 0.3, 4.0
# No clip covers such a recording, and a short one places its events better.
_LONG_RECORDING, _CLIP_OF_LONG_RECORDINGS = 10.0, 2.0
_SECONDS_ON_A_PAGE, _RATE_ON_A_PAGE, _HIGHEST_AUDIBLE_RATE = 10, 24_000, 48_000
_PRESETS_WITHOUT_EXTRAS = ("none", "paper")


@dataclass(frozen=True)
class Audio(Modality):
    """Mono clips of a fixed length. A longer recording is seen through several windows.

    Attributes:
        uses_libsndfile: Whether files are decoded as in runs of format version 1.
    """

    sample_rate: int
    samples: int
    uses_libsndfile: bool = False

    name = "audio"
    input_name = "waveforms"
    has_symmetries = False
    has_time = True
    faintest = 2e-4

    @staticmethod
    def probe(content: Path | np.ndarray, array_rate: int | None) -> Header:
        if isinstance(content, np.ndarray):
            return Header(content.shape, array_rate or 0)
        from keras_craug.media import audio  # Arrays need no decoder.

        return audio.probe(content)

    @classmethod
    def suiting(cls, examples: list[Probed], wishes: Wishes) -> Self:
        headers = [example.header for example in examples]
        if wishes.image_size:
            raise InputError("The data are recordings, which have no image size.")
        if not all(header.sample_rate for header in headers):
            raise InputError("Waveform arrays need `sample_rate`.")
        sample_rate = wishes.sample_rate or _suitable_rate(examples)
        if (seconds := wishes.clip_seconds) is None:
            covering_most = np.quantile([header.seconds for header in headers], 0.95)
            seconds = math.ceil(round(covering_most * 10, 3)) / 10
            seconds = min(max(seconds, _SHORTEST_DEFAULT_CLIP), _LONGEST_DEFAULT_CLIP)
            if statistics.median(header.seconds for header in headers) > _LONG_RECORDING:
                seconds = _CLIP_OF_LONG_RECORDINGS
        return cls(sample_rate, round(seconds * sample_rate))

    @classmethod
    def of_version_1(cls, settings: dict[str, Any]) -> Self:
        rate = settings["sample_rate"]
        return cls(rate, round(settings["clip_seconds"] * rate), uses_libsndfile=True)

    @property
    def settings(self) -> dict[str, Any]:
        return {"sample_rate": self.sample_rate, "clip_seconds": self.seconds}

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
        return np.concatenate([*self.stream(content)])

    def piece(self, content: np.ndarray, span: Span | None) -> np.ndarray:
        if not span:
            return content
        start = min(round(span[0] * self.sample_rate), len(content) - 1)
        return content[start : max(round(span[1] * self.sample_rate), start + 1)].copy()

    def stream(self, path: Path) -> Iterator[np.ndarray]:
        from keras_craug.media import audio, libsndfile

        return (libsndfile if self.uses_libsndfile else audio).stream(path, self.sample_rate)

    def windows(self, content: Content) -> Iterator[Window]:
        """Yields half-overlapping clips that cover a recording, or centres a short one."""
        held, offset, start = np.zeros(0, "float32"), 0, 0
        for block in [content] if isinstance(content, np.ndarray) else content:
            # The last clip ends with the recording, so a clip's length is always held back.
            dropped = max(len(held) - self.samples, 0)
            held = np.concatenate([held[dropped:], block]) if len(held) else block
            offset += dropped
            while start + self.samples < offset + len(held):
                yield Window(start, held[start - offset :][: self.samples])
                start += self.hop
        if (missing := self.samples - len(held)) > 0:
            yield Window(-(missing // 2), np.pad(held, (missing // 2, missing - missing // 2)))
        else:
            yield Window(offset - missing, held[-self.samples :])

    def fingerprint(self, content: np.ndarray) -> np.ndarray:
        return sounds.fingerprint(content, self.sample_rate)

    def near_copies(self, fingerprints: list[np.ndarray]) -> Links:
        return sounds.links(fingerprints)

    def suitable_preset(self, sample: Iterable[np.ndarray]) -> str:
        return "sounds"

    def augmentation(self, preset: str, noise: Path | None = None) -> keras.Layer:
        from keras_craug import presets

        noise = None if preset in _PRESETS_WITHOUT_EXTRAS else noise
        return presets.audio(self.sample_rate, preset, noise=noise)

    def fixed_views(self) -> dict[str, FixedView]:
        return {
            name: FixedView(functools.partial(_played_in, tenths), "speakers")
            for name, tenths in (("slower", 11), ("faster", 9))
        }

    def sketch(self, window: np.ndarray) -> np.ndarray:
        """Returns the mean spectrum in 256 bands, apart from its level."""
        power = scipy.signal.welch(np.pad(window, (0, 512)), nperseg=512)[1][1:]
        return np.log(power / (power.mean() + 1e-20) + 1e-4)[None]

    def feature_masks(self, preset: str) -> list[keras.Layer]:
        from keras_craug import presets

        return [] if preset in _PRESETS_WITHOUT_EXTRAS else [presets.spectrogram()]

    def corruptions(self) -> dict[str, Corruption]:
        return corruptions.of_audio(self.sample_rate)

    def from_unit_range(self, values: np.ndarray) -> np.ndarray:
        return values

    def for_page(self, original: Path | np.ndarray, content: np.ndarray) -> tuple[str, bytes]:
        """Returns the loudest stretch as an MP3. Ultrasound is slowed tenfold, to be heard."""
        import soundfile
        import soxr

        rate = self.sample_rate / (10 if self.sample_rate > _HIGHEST_AUDIBLE_RATE else 1)
        length = round(_SECONDS_ON_A_PAGE * rate)
        start = np.clip(abs(content).argmax() - length // 2, 0, max(len(content) - length, 0))
        clip, file = soxr.resample(content[start:][:length], rate, _RATE_ON_A_PAGE), io.BytesIO()
        soundfile.write(
            file, clip / abs(clip).max(initial=1e-3) * 0.9, _RATE_ON_A_PAGE, format="MP3"
        )
        return "audio/mpeg", file.getvalue()

    def as_picture(self, content: np.ndarray) -> np.ndarray:
        return np.maximum(self.fingerprint(content), 135).T[::-1]

    def as_pictures(self, windows: np.ndarray, preprocess: Network) -> np.ndarray:
        """Returns the spectrograms that the network sees, with time across and pitch upwards."""
        return np.asarray(preprocess(windows)).swapaxes(1, 2)[:, ::-1]

    def preview_files(self, window: np.ndarray) -> dict[str, bytes]:
        file = io.BytesIO()
        scipy.io.wavfile.write(file, self.sample_rate, window)
        return {".wav": file.getvalue()}

    def signatures(self, look: Looking, answer: Looking) -> dict[str, Signature]:
        from keras_craug.modalities import signatures

        return signatures.for_audio(look, answer, self.samples, self.hop, self.sample_rate)

    def __str__(self) -> str:
        return f"{self.seconds:g} s at {self.sample_rate} Hz"


def _suitable_rate(examples: list[Probed]) -> int:
    """Returns the files' own rate, lowered as far as it can be without losing any class's sound."""
    from keras_craug.media import audio

    own = statistics.median_low(example.header.sample_rate for example in examples)
    if own <= bandwidth.USUAL_RATE:
        return own

    def need(path: Path) -> float:
        return bandwidth.needed_hertz(audio.read(path, own, _SECONDS_EXAMINED), own)

    classes = defaultdict(list)
    for example in examples:
        classes[example.label].append(example)
    needs = (list(sampled(members, need, _EXAMINED_PER_CLASS)) for members in classes.values())
    return min(own, bandwidth.rate_for(needs))


def _played_in(tenths: int, waveform: np.ndarray) -> np.ndarray:
    """Changes tempo and pitch together, and keeps the length, so that it has as many windows."""
    played = scipy.signal.resample_poly(waveform, tenths, 10)
    padded = np.pad(played, len(waveform))
    start = (len(padded) - len(waveform)) // 2
    return padded[start : start + len(waveform)].astype("float32")
