"""Finding the windows of long recordings that a label for the whole file is about.

It starts from the window of each file that is least like the others. A head learns those against
the dullest windows, then picks each file's best window, and learns again. No file's windows are
scored by a head that knew its label.
"""

from typing import NamedTuple

import numpy as np

from keras_craug.evaluation import paired
from keras_craug.probing.evidence import Evidence
from keras_craug.probing.heads import Examples
from keras_craug.probing.ridge import Equations, Penalties, Ridge
from keras_craug.probing.spaces import Space

_ROUNDS, _DULL_WINDOWS = 4, 3
_PENALTIES = Penalties(strength=1.0)
_NEARLY_AS_GOOD, _MOST_CHOSEN = 0.8, 3
_SKILL_OF_ANY_WINDOW = 0.7


class Located(NamedTuple):
    """What was found.

    Attributes:
        events: For each file, the windows that hold its events.
        dull: For each file, the window that is least like any event.
        whole: The evidence for a head on the mean of each file's windows.
        best: The same for the `events`.
        typical: The same for a middling window.
    """

    events: list[np.ndarray]
    dull: list[int]
    whole: Evidence
    best: Evidence
    typical: Evidence

    @property
    def labels_are_brief(self) -> bool:
        """Whether most of a file says little of its label, and nothing is lost by cutting it."""
        is_worse = paired.in_standard_errors(self.best.matches - self.whole.matches) < -1
        return self.typical.skill < _SKILL_OF_ANY_WINDOW * self.best.skill and not is_worse


def locate(files: list[np.ndarray], examples: Examples, is_event: np.ndarray) -> Located:
    """Takes each file's `(windows, parts, width)` features, and says which classes are events."""
    space = Space.of(np.concatenate(files), list(range(files[0].shape[1])))
    bags, marks = [*map(space, files)], (examples.targets > 0) & is_event
    oddness = [np.linalg.norm(bag - np.median(bag, axis=0), axis=-1) for bag in bags]
    scores = [np.tile(x[:, None], len(is_event)) for x in oddness]
    for _ in range(_ROUNDS):
        scores = _scored(bags, scores, marks, examples)
    scores = [x[:, is_event] for x in scores]

    order = [np.argsort(x.max(-1)) for x in scores]
    events = [_best_windows(x, examples.task.is_exclusive) for x in scores]

    def evidence(windows: list) -> Evidence:
        rows = np.stack([bag[some].mean(0) for bag, some in zip(bags, windows, strict=True)])
        ridge = Ridge(Equations(rows[None], examples.weights(0), examples.folds), _PENALTIES)
        return examples.evidence(ridge.out_of_fold(examples.targets))

    middling = [[x[len(x) // 3]] for x in order]
    dull = [x[0] for x in order]
    return Located(events, dull, evidence(order), evidence(events), evidence(middling))


def _scored(
    bags: list[np.ndarray], scores: list[np.ndarray], marks: np.ndarray, examples: Examples
) -> list[np.ndarray]:
    """Returns every window's outputs, from heads that learnt the windows that scored best."""
    rows, targets, folds = [], [], []
    for n in np.flatnonzero(examples.is_labeled):
        best, order = scores[n].argmax(0), np.argsort(scores[n].max(-1))
        events = np.unique(best[marks[n]])
        # In a file without events, the window most like one has the most to teach.
        dull = (
            order[: min(_DULL_WINDOWS, len(order) // 2)] if len(events) else order[-_DULL_WINDOWS:]
        )
        for window in {*events, *dull}:
            rows.append(bags[n][window])
            targets.append(marks[n] & (best == window))
            folds.append(examples.folds[n])
    equations = Equations(np.stack(rows)[None], np.ones(len(rows)), np.array(folds))
    solutions = Ridge(equations, _PENALTIES).without_each_fold(np.array(targets))
    by_fold = dict(zip(np.unique(folds), solutions, strict=True))
    kernels = (by_fold.get(fold, solutions[0]) for fold in examples.folds)
    return [bag @ kernel[:-1] + kernel[-1] for bag, kernel in zip(bags, kernels, strict=True)]


def _best_windows(scores: np.ndarray, is_exclusive: bool) -> np.ndarray:
    best, of_window = scores.max(), scores.max(-1)
    if is_exclusive:
        ranked = np.argsort(-of_window)[:_MOST_CHOSEN]
        return ranked[of_window[ranked] >= min(_NEARLY_AS_GOOD * best, best)]
    return np.unique(scores.argmax(0)[scores.max(0) >= min(best / 2, best)])
