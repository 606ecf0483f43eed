"""What held-out outputs say about the labels, and about the model that made them."""

import math
from typing import NamedTuple, Self

import numpy as np

from keras_craug.evaluation.imbalance import balancing_weights


class Evidence(NamedTuple):
    """Held-out outputs beside the given labels. Every class counts equally.

    Attributes:
        matches: For each example, its weight if the model gives its label, and else 0.
        wrong_labels: The share of labels that the more confident half of the outputs contradict.
            A model is rarely wrong there, so this estimates how many labels are.
        own_error: How much less the model agrees with all labels than with that half. This
            estimates its error if the labels were right. It is a standard error on the low side.
        skill: Agreement on a scale from 0, which is guessing, to 1.
    """

    matches: np.ndarray
    wrong_labels: float
    own_error: float
    skill: float

    @classmethod
    def of(cls, outputs: np.ndarray, labels: np.ndarray) -> Self:
        weights, agrees = balancing_weights(labels), outputs.argmax(-1) == labels
        lead = np.diff(np.sort(outputs)[:, -2:])[:, 0]
        confident = lead >= np.median(lead)
        agreement, chance = float(np.mean(weights * agrees)), 1 / outputs.shape[-1]
        at_best = max(float(np.average(agrees[confident], weights=weights[confident])), chance)
        margin = math.sqrt(at_best * max(1 - at_best, 0) / confident.sum())
        own_error = max(1 - agreement / max(at_best - margin, chance), 0)
        return cls(weights * agrees, 1 - at_best, own_error, (agreement - chance) / (1 - chance))

    @property
    def agreement(self) -> float:
        return float(self.matches.mean())
