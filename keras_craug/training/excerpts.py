"""Cutting long recordings down to what their labels are about, if that is only a part of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import scipy

from keras_craug.data import Dataset
from keras_craug.data.examples import LEARNT
from keras_craug.probing import instances
from keras_craug.probing.heads import Examples
from keras_craug.progress import log
from keras_craug.training.features import Features, Inputs
from keras_craug.training.fitted import Stage
from keras_craug.training.plan import Plan

_CLIPS_IN_A_LONG_FILE, _SHARE_OF_LONG_FILES = 2.5, 0.2


@dataclass(frozen=True)
class Excerpts:
    """What to learn from.

    Attributes:
        dataset: The data, with its long recordings cut down if their labels are brief.
        guides_pooling: Whether a file's answer should rest on the events in it.
        background: Windows of the files in which nothing happens.
    """

    dataset: Dataset
    guides_pooling: bool = True
    background: list[np.ndarray] = field(default_factory=list)
    stages: list[Stage] = field(default_factory=list)


def find(plan: Plan, dataset: Dataset, features: Features | None) -> Excerpts:
    """Without an encoder's `features`, it searches by crude ones."""
    lengths = np.array([dataset.length(index) for index in dataset.indices(*LEARNT)])
    if np.mean(lengths >= _CLIPS_IN_A_LONG_FILE * dataset.format.shape[0]) < _SHARE_OF_LONG_FILES:
        return Excerpts(dataset)

    indices, folds = dataset.inner_folds(plan.seed)
    inputs = Inputs.of(dataset, indices)
    files = [*(features.by_window(inputs) if features else _crude(dataset, inputs))]
    examples = Examples([], dataset.labels[indices], folds, dataset.task)
    found = instances.locate(files, examples, ~np.isin(dataset.classes, plan.background))
    is_brief = found.labels_are_brief
    note = "the labels hold for " + ("moments" if is_brief else "whole files")
    scores = found.whole.agreement, found.best.agreement
    stage = Stage("search for events", is_brief, note, len(found.best.matches), *scores)
    log.info("%s", stage)
    if not is_brief:
        return Excerpts(dataset, guides_pooling=False, stages=[stage])

    excerpts, background = {}, []
    for index, content, events, dull in zip(indices, inputs.contents(), *found[:2], strict=True):
        windows = [window.content for window in dataset.format.windows(content)]
        excerpts[index] = np.concatenate([windows[n] for n in events])
        background += [windows[dull].copy()] if abs(events - dull).min() > 1 else []
    return Excerpts(dataset.with_excerpts(excerpts), True, background, [stage])


def _crude(dataset: Dataset, inputs: Inputs) -> Iterator[np.ndarray]:
    """Yields the mean, deviation and maximum over time of each window's spectrogram."""
    for content in inputs.contents():
        windows = np.stack([window.content for window in dataset.format.windows(content)])
        levels = np.log(scipy.signal.spectrogram(windows, nperseg=128)[2] + 1e-10)
        yield np.stack([levels.mean(-1), levels.std(-1), levels.max(-1)], 1).astype("float16")
