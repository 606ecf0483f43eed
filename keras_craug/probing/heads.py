"""Choosing a head's features and penalties by cross-validation."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keras_craug.evaluation import paired
from keras_craug.probing.evidence import Evidence
from keras_craug.probing.ridge import Equations, Penalties, Ridge
from keras_craug.probing.spaces import Space
from keras_craug.tasks import Task

_STRENGTHS = (0.03, 0.2, 1.0, 5.0, 25.0)
_CONSISTENCIES = (1.0, 6.0)


@dataclass(frozen=True)
class Examples:
    """What a head may learn from.

    Attributes:
        views: For each view, `(examples, parts, width)` features. The first is unaugmented.
        labels: Each example's encoded label, which is -1 if it has none.
        folds: Each example's fold. Copies and group mates share one.
        task: What the labels mean.
        is_checked: Which labels a person has confirmed.
    """

    views: list[np.ndarray]
    labels: np.ndarray
    folds: np.ndarray
    task: Task
    is_checked: np.ndarray | bool = False

    @property
    def is_labeled(self) -> np.ndarray:
        return self.task.is_labeled(self.labels)

    @property
    def targets(self) -> np.ndarray:
        """1 for each of an example's classes and 0 for the others."""
        return self.task.marks(self.labels).astype("float32")

    def weights(self, of_unlabeled: float) -> np.ndarray:
        weights = np.full(len(self.labels), of_unlabeled, "float32")
        weights[self.is_labeled] = self.task.weights(self.labels[self.is_labeled])
        return weights

    def evidence(self, held_out: np.ndarray) -> Evidence:
        """Judges outputs that have a row for every example."""
        return Evidence.of(self.task, held_out[self.is_labeled], self.labels[self.is_labeled])


class Head(NamedTuple):
    """A linear head, with the evidence for it.

    Attributes:
        features: The name of its choice of parts.
        views: The examples' views that it used, in its space.
        targets: What it was fitted to.
        blind_targets: What it would have been fitted to without the first fold's labels.
        held_out: Each example's outputs, from a head that did not see its label.
    """

    features: str
    space: Space
    views: np.ndarray
    ridge: Ridge
    penalties: Penalties
    targets: np.ndarray
    blind_targets: np.ndarray
    held_out: np.ndarray

    def solution(self, blind: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Returns the kernel and the bias. If `blind`, they owe the first fold's labels nothing."""
        return self.ridge.solve(self.blind_targets, 0) if blind else self.ridge.solve(self.targets)


def choose(examples: Examples, choices: dict[str, list[int]]) -> Head:
    """Returns the best head. The first choice of parts stands unless another is clearly better."""
    candidates = (_best_penalties(examples, name, parts) for name, parts in choices.items())
    best = usual = next(candidates)
    for candidate in candidates:
        gain = paired.in_standard_errors(usual.losses - candidate.losses)
        if gain > 1 and candidate.losses.mean() < best.losses.mean():
            best = candidate
    return best.head


class _Scored(NamedTuple):
    head: Head
    losses: np.ndarray


def _best_penalties(examples: Examples, name: str, parts: list[int]) -> _Scored:
    space = Space.of(examples.views[0], parts)
    views, targets = np.stack([space(view) for view in examples.views]), examples.targets
    labels = examples.labels[examples.is_labeled]

    def scored(used: np.ndarray, consistencies: tuple[float, ...]) -> _Scored:
        equations, best = Equations(used, examples.weights(0), examples.folds), None
        for penalties in itertools.starmap(Penalties, itertools.product(_STRENGTHS, consistencies)):
            ridge = Ridge(equations, penalties)
            held_out = ridge.out_of_fold(targets)
            outputs = held_out[examples.is_labeled]
            scale, offsets = examples.task.as_logits(outputs, labels)
            losses = examples.task.balanced_losses(scale * outputs + offsets, labels)
            if best is None or losses.mean() < best.losses.mean():
                best = _Scored(
                    Head(name, space, used, ridge, penalties, targets, targets, held_out), losses
                )
        assert best is not None
        return best

    found = [scored(views[:1], (0.0,))]
    if len(views) > 1:
        found.append(scored(views, _CONSISTENCIES))
    return min(found, key=lambda x: x.losses.mean())
