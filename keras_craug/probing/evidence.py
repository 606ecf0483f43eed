"""What held-out outputs say about the labels, and about the model that made them."""

import math
from typing import NamedTuple, Self

import numpy as np

from keras_craug.tasks import Task


class Evidence(NamedTuple):
    """Held-out outputs beside the given labels. Every class counts equally.

    Attributes:
        matches: For each example, its weight if the model gives its label, and else 0.
        wrong_labels: The share of labels that the more confident half of the outputs contradict.
            A model is rarely wrong there, so this estimates how many labels are.
        own_error: How much less the model agrees with all labels than with that half. This
            estimates its error if the labels were right. It is a standard error on the low side.
        chance: The agreement of a model that ignores its inputs.
    """

    matches: np.ndarray
    wrong_labels: float
    own_error: float
    chance: float

    @classmethod
    def of(cls, task: Task, outputs: np.ndarray, labels: np.ndarray) -> Self:
        if not task.is_exclusive:
            return cls._of_several(task, outputs, labels)
        weights, agrees = task.weights(labels), outputs.argmax(-1) == labels
        lead = np.diff(np.sort(outputs)[:, -2:])[:, 0]
        confident = lead >= np.median(lead)
        agreement, chance = float(np.mean(weights * agrees)), 1 / outputs.shape[-1]
        at_best = max(float(np.average(agrees[confident], weights=weights[confident])), chance)
        margin = math.sqrt(at_best * max(1 - at_best, 0) / confident.sum())
        own_error = max(1 - agreement / max(at_best - margin, chance), 0)
        return cls(weights * agrees, 1 - at_best, own_error, chance)

    @classmethod
    def _of_several(cls, task: Task, outputs: np.ndarray, labels: np.ndarray) -> Self:
        """A match is the F1 of an example's classes, and every label is taken to be right."""
        marks, (scale, offsets) = task.marks(labels), task.as_logits(outputs, labels)

        def overlap(chosen: np.ndarray) -> np.ndarray:
            return (2 * (chosen & marks).sum(-1) + 1e-9) / (chosen.sum(-1) + marks.sum(-1) + 1e-9)

        matches, chance = (
            overlap(scale * outputs + offsets > 0),
            overlap(marks.mean(0) > 0.5).mean(),
        )
        return cls(matches, 0.0, float(1 - matches.mean()), float(chance))

    @property
    def agreement(self) -> float:
        return float(self.matches.mean())

    @property
    def skill(self) -> float:
        """Agreement on a scale from 0, which is guessing, to 1."""
        return (self.agreement - self.chance) / max(1 - self.chance, 1e-9)
