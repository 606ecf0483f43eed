"""Synthetic recordings: real clips laid into real background noise, at known times."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy

from keras_craug.data.examples import Example
from keras_craug.media import audio
from keras_craug.serving.events import Event

RATE = 16000
SIGNAL_TO_NOISE = (0, 20)
_FRAME = RATE // 50


class Clip(NamedTuple):
    """A sound without the silence around it, at an amplitude of 1 where it sounds."""

    waveform: np.ndarray
    label: str
    group: str | None


def clips(examples: Sequence[Example]) -> list[Clip]:
    found = []
    for example in examples:
        waveform = audio.read(example.content, RATE)
        power = np.square(waveform[: len(waveform) // _FRAME * _FRAME]).reshape(-1, _FRAME).mean(1)
        (loud,) = np.nonzero(power > power.max() / 100)
        trimmed = waveform[max(loud[0] - 3, 0) * _FRAME : (loud[-1] + 4) * _FRAME]
        found.append(Clip(trimmed / np.sqrt(power[loud].mean()), example.label, example.group))
    return found


def backgrounds(folder: str, names: Sequence[str]) -> list[np.ndarray]:
    """Returns each recording at three speeds, since real background is scarce."""
    recordings = (audio.read(Path(folder, f"{name}.wav"), RATE) for name in names)
    return [scipy.signal.resample_poly(x, n, 20) for x in recordings for n in (17, 20, 23)]


def laid_into(
    noises: Sequence[np.ndarray],
    seconds: float,
    sounds: Sequence[Clip],
    random: np.random.Generator,
) -> tuple[np.ndarray, list[Event]]:
    """Puts each sound somewhere in its own equal share of a stretch of one of the noises."""
    noise, samples = noises[random.integers(len(noises))], round(seconds * RATE)
    scene = np.resize(np.roll(noise, random.integers(len(noise))), samples)
    scene, events, share = scene / scene.std(), [], samples // max(len(sounds), 1)
    for number, (waveform, label, _) in enumerate(sounds):
        margin = min(RATE, (share - len(waveform)) // 2)
        start = number * share + random.integers(margin, share - len(waveform) - margin + 1)
        scene[start : start + len(waveform)] += waveform * _gain(random, SIGNAL_TO_NOISE)
        events.append(Event("", start / RATE, (start + len(waveform)) / RATE, label, 1))
    return (scene * _gain(random, (-50, -35))).astype("float32"), events


def mixed_in_pairs(
    sounds: Sequence[Clip], count: int, random: np.random.Generator
) -> Iterator[tuple[np.ndarray, str]]:
    """Yields 5 s clips with two sounds of different classes, within 6 dB of each other."""
    for first in np.resize(random.permutation(len(sounds)), count):
        others = [x for x in sounds if x.label != sounds[first].label]
        pair, mixture = (sounds[first], others[random.integers(len(others))]), np.zeros(5 * RATE)
        for waveform, _, _ in pair:
            start = random.integers(max(len(mixture) - len(waveform), 0) + 1)
            part = waveform[: len(mixture)] * _gain(random, (-29, -23))
            mixture[start : start + len(part)] += part
        yield mixture.astype("float32"), ";".join(x.label for x in pair)


def hits(found: Sequence[Event], truth: Sequence[Event]) -> int:
    """Counts the true events that a found one of their class overlaps. Each is used once."""
    free, count = list(found), 0
    for event in truth:
        mates = (x for x in free if x.label == event.label)
        if mate := next((x for x in mates if x.start < event.end and x.end > event.start), None):
            free.remove(mate)
            count += 1
    return count


def _gain(random: np.random.Generator, decibels: tuple[float, float]) -> float:
    return 10 ** (random.uniform(*decibels) / 20)
