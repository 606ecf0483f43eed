"""Making a classifier's confidence mean what it says."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from keras_craug.evaluation.imbalance import balancing_weights

_TEMPERATURES = (0.02, 20.0)


class Calibration(NamedTuple):
    """The divisor of the logits that fits the labels best, and the loss that it leaves."""

    temperature: float
    loss: float


class Bin(NamedTuple):
    """Predictions of similar confidence."""

    confidence: float
    accuracy: float
    examples: int


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> Calibration:
    """Minimises the cross-entropy, with every class counting equally."""
    count, classes = logits.shape
    # As in Platt scaling: a validation set with no mistakes is no proof of certainty.
    smoothing = 1 / (count + 2)
    targets = np.full(logits.shape, smoothing / classes)
    targets[np.arange(count), labels] += 1 - smoothing
    weights = balancing_weights(labels)

    def loss(log_temperature: float) -> float:
        log_probabilities = scipy.special.log_softmax(logits / math.exp(log_temperature), axis=-1)
        return np.average(-(targets * log_probabilities).sum(-1), weights=weights)

    best = scipy.optimize.minimize_scalar(loss, bounds=np.log(_TEMPERATURES), method="bounded")
    return Calibration(math.exp(best.x), float(best.fun))


def reliability(logits: np.ndarray, labels: np.ndarray, bins: int = 10) -> list[Bin]:
    """Groups predictions into equally wide bins of confidence, and leaves out the empty ones."""
    confidence = scipy.special.softmax(logits, axis=-1).max(-1)
    correct = logits.argmax(-1) == labels
    which = np.minimum((confidence * bins).astype(int), bins - 1)
    members = (which == index for index in np.unique(which))
    return [
        Bin(float(confidence[m].mean()), float(correct[m].mean()), int(m.sum())) for m in members
    ]


def expected_error(logits: np.ndarray, labels: np.ndarray) -> float:
    """Returns the mean gap between confidence and accuracy."""
    bins = reliability(logits, labels)
    return sum(x.examples * abs(x.confidence - x.accuracy) for x in bins) / len(labels)
