"""Windows as a long recording will have them: events off centre, in noise, together or absent."""

from typing import NamedTuple

import numpy as np

from keras_craug.data import Dataset
from keras_craug.training import background
from keras_craug.training.excerpts import Excerpts
from keras_craug.training.plan import Plan

_MOST_EVENTS, _MIXTURES, _EMPTY_SCENES = 600, (200, 800), (300, 600)
_SIGNAL_TO_NOISE, _NOISE_DECIBELS = (-3, 25), (-65, -15)
_SHARE_OF_PAIRS, _SHARE_OF_OWN_NOISE, _SHARE_CUT_OFF = 0.2, 0.4, 0.2


class Scenes(NamedTuple):
    """The windows, the classes that are heard in each, and the fold that each belongs to."""

    windows: list[np.ndarray]
    marks: np.ndarray
    folds: np.ndarray


def compose(plan: Plan, found: Excerpts, labels: np.ndarray) -> Scenes:
    """Returns the data's events as they are and mixed into backgrounds, and backgrounds alone."""
    dataset, random = found.dataset, np.random.default_rng(plan.seed)
    (samples,), rate = dataset.format.shape, dataset.format.settings["sample_rate"]
    fold_of = dict(zip(*dataset.inner_folds(plan.seed), strict=True))
    indices = dataset.sample(dataset.indices("train", "val"), _MOST_EVENTS)
    clips, folds = [_loudest(dataset, x) for x in indices], np.array([*map(fold_of.get, indices)])
    marks = dataset.task.marks(labels[indices]) & ~np.isin(dataset.classes, plan.background)
    events = np.flatnonzero(marks.any(-1))

    own = [*found.background, *background.gaps(dataset)]
    own += background.supplied(dataset.source.noise, rate)
    own += [
        background.quiet_part(x) if has.any() else x for x, has in zip(clips, marks, strict=True)
    ]
    own = [x for x in own if len(x) and x.std() > 0]

    def noise() -> np.ndarray:
        if own and random.random() < _SHARE_OF_OWN_NOISE:
            stretch = own[random.integers(len(own))]
            start = random.integers(max(len(stretch) - samples, 0) + 1)
            stretch = stretch[start : start + samples]
            stretch = np.pad(stretch, (0, samples - len(stretch)), "reflect")
            return stretch / (stretch.std() + 1e-9)
        return background.made_up(samples, rate, random)

    def placed(event: int) -> np.ndarray:
        """The window that suits an event best is at most a quarter of its length off."""
        start = samples // 4 + round(random.uniform(-0.25, 0.25) * samples)
        return np.pad(clips[event], samples // 4 + 1)[start:][:samples] / _loudness(clips[event])

    scenes = list(zip(clips, marks, folds, strict=True))
    for event in np.resize(random.permutation(events), np.clip(2 * len(events), *_MIXTURES)):
        mixture, heard = placed(event), marks[event]
        if random.random() < _SHARE_OF_PAIRS:
            other = random.choice(events[folds[events] == folds[event]])
            mixture, heard = mixture + placed(other) * _gain(random, (-6, 6)), heard | marks[other]
        mixture += noise() / _gain(random, _SIGNAL_TO_NOISE)
        scenes.append(
            (mixture * _loudness(clips[event]) * _gain(random, (-12, 6)), heard, folds[event])
        )
    for number in range(np.clip(len(events), *_EMPTY_SCENES)):
        empty = noise() * _gain(random, _NOISE_DECIBELS) * (number % 50 > 0)
        if random.random() < _SHARE_CUT_OFF:  # Recordings drop out, and short ones are padded.
            first, last = np.sort(random.integers(-samples // 2, 3 * samples // 2, 2)).clip(0)
            empty[:first], empty[last:] = 0, 0
        scenes.append((empty, marks[0] & False, random.choice(folds)))
    windows, all_marks, all_folds = zip(*scenes, strict=True)
    return Scenes([x.astype("float32") for x in windows], np.array(all_marks), np.array(all_folds))


def _loudest(dataset: Dataset, index: int) -> np.ndarray:
    windows = (window.content for window in dataset.format.windows(dataset.store.read(index)))
    return max(windows, key=lambda x: x @ x).copy()


def _loudness(clip: np.ndarray) -> float:
    """The amplitude of the part that sounds."""
    levels = background.levels(clip)
    return float(np.sqrt(np.mean(10 ** (levels[levels > levels.max() - 20] / 10))))


def _gain(random: np.random.Generator, decibels: tuple[float, float]) -> float:
    return 10 ** (random.uniform(*decibels) / 20)
