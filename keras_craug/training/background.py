"""What "nothing" sounds like: classes that mean it, quiet parts of the data, and made-up noise."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import scipy

from keras_craug.data import Dataset
from keras_craug.errors import InputError

_NAMES = re.compile(
    r"[\W_]*(background([\W_]*noise)?|noise|quiet|silen(ce|t)|nothing|none|ambient|empty"
    r"|no[\W_]*(event|call|sound))[\W_]*",
    re.IGNORECASE,
)
_FRAMES, _EXAMINED_PER_CLASS = 20, 12
_FAINTER_DECIBELS, _STEADY_DECIBELS = 12, 6
_QUIET_DECIBELS = 15
_MOST_RECORDINGS, _GAPS_PER_RECORDING = 30, 10


def classes(dataset: Dataset, asked: Sequence[str]) -> tuple[str, ...]:
    """Returns the classes that are no event: as asked, by name, or far fainter than all others."""
    if not dataset.format.has_time:
        if asked:
            raise InputError("--background is for recordings, and the data are images.")
        return ()
    if asked:
        dataset.task.numbers(found := [name for name in asked if name])
    else:
        found = [name for name in dataset.classes if _NAMES.fullmatch(name)] or _faint(dataset)
    if len(set(found)) == len(dataset.classes):
        if asked:
            raise InputError("--background names every class, which leaves no event to find.")
        return ()
    return tuple(found)


def levels(waveform: np.ndarray) -> np.ndarray:
    """Returns the level in decibels of each of some equal frames."""
    frames = np.array_split(waveform, min(_FRAMES, len(waveform)))
    return 10 * np.log10([np.mean(np.square(frame)) + 1e-12 for frame in frames])


def quiet_part(waveform: np.ndarray) -> np.ndarray:
    """Returns the longest stretch that lies far below the loudest, or nothing if it is short."""
    loudness, frame = levels(waveform), len(waveform) // _FRAMES
    is_quiet = (loudness < loudness.max() - _QUIET_DECIBELS) & (
        loudness < loudness.min() + _STEADY_DECIBELS
    )
    runs, _ = scipy.ndimage.label(is_quiet)
    longest = np.flatnonzero(runs == np.bincount(runs, is_quiet).argmax())
    if not is_quiet.any() or len(longest) < _FRAMES / 4:
        return waveform[:0]
    return waveform[(longest[0] + 1) * frame : longest[-1] * frame]


def gaps(dataset: Dataset) -> Iterator[np.ndarray]:
    """Yields windows between the labelled pieces of the recordings that are trained on."""
    spans, trained = defaultdict(list), set()
    for example in dataset.examples:
        if example.span:
            spans[example.content].append(example.span)
            trained |= {example.content} if example.split == "train" else set()
    rate, random = dataset.format.settings["sample_rate"], np.random.default_rng(0)
    for path in sorted(trained)[:: len(trained) // _MOST_RECORDINGS + 1]:
        starts, ends = np.transpose(spans[path]) * rate
        free = [
            content
            for start, content in dataset.format.windows(dataset.format.decode(path))
            if not np.any((starts < start + len(content)) & (ends > start))
        ]
        yield from (free[n].copy() for n in random.permutation(len(free))[:_GAPS_PER_RECORDING])


def supplied(folder: Path | None, rate: int) -> list[np.ndarray]:
    """Returns the noise that came with a data set."""
    from keras_craug.media import audio

    with contextlib.suppress(InputError):  # The augmentation names an unreadable file.
        return audio.read_folder(folder, rate) if folder else []
    return []


def made_up(samples: int, rate: int, random: np.random.Generator) -> np.ndarray:
    """Returns noise of a random colour, which may hum, swell and fade, or hold knocks."""
    hertz = np.fft.rfftfreq(samples, 1 / rate)
    octaves = np.log2(np.maximum(hertz, 30) / 30)
    knots = np.linspace(0, octaves[-1], random.integers(3, 24))
    decibels = np.interp(octaves, knots, random.normal(0, random.uniform(0, 8), len(knots)))
    decibels -= random.uniform(-1, 9) * octaves
    if random.random() < 0.3:
        pitch = random.uniform(40, 400)
        decibels += random.uniform(10, 30) * (np.cos(2 * np.pi * hertz / pitch) > 0.995)
    noise = np.fft.irfft(np.fft.rfft(random.normal(size=samples)) * 10 ** (decibels / 20), samples)
    swells = random.normal(
        0, random.choice([0, 1, 3, 5]), random.integers(2, 3 + 8 * samples // rate)
    )
    noise *= 10 ** (
        np.interp(np.linspace(0, len(swells) - 1, samples), range(len(swells)), swells) / 20
    )
    if random.random() < 0.3:
        noise += noise.std() * _knocks(samples, rate, random)
    return (noise / noise.std()).astype("float32")


def _knocks(samples: int, rate: int, random: np.random.Generator) -> np.ndarray:
    """Returns a few short rings at no steady beat, like the handling of things in a room."""
    track, time = np.zeros(samples), np.arange(min(rate // 4, samples)) / rate
    for start in random.integers(samples, size=random.integers(1, 3 + 2 * samples // rate)):
        hertz = np.exp(random.uniform(np.log(100), np.log(rate / 2), (8, 1)))
        modes = np.sin(2 * np.pi * hertz * time) * np.exp(
            -time / random.uniform(0.003, 0.04, (8, 1))
        )
        track[start:][: len(time)] += (random.uniform(0.5, 4) * modes.sum(0))[: samples - start]
    return track


def _faint(dataset: Dataset) -> list[str]:
    """Returns the class that is steady and far fainter than every other, if there is one."""
    training, peaks, swings = dataset.indices("train"), [], []
    for has in dataset.task.marks(dataset.labels[training]).T:
        frames = [levels(dataset.window(index)) for index in training[has][:_EXAMINED_PER_CLASS]]
        peaks.append(np.median([x.max() for x in frames]))
        swings.append(np.median([x.max() - np.median(x) for x in frames]))
    faintest, next_faintest = np.argsort(peaks)[:2]
    is_faint = peaks[faintest] < peaks[next_faintest] - _FAINTER_DECIBELS
    return [dataset.classes[faintest]] if is_faint and swings[faintest] < _STEADY_DECIBELS else []
