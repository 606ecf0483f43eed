"""Making a classifier's confidence mean what it says."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from keras_craug.evaluation.imbalance import balancing_weights

_TEMPERATURES = (0.02, 20.0)
_WRONG_LABELS_STEP = 0.02
_LOG_LIKELIHOOD_MARGIN = 1.92  # Half of chi-squared's 95th percentile.


class Calibration(NamedTuple):
    """The divisor of the logits that fits the labels best, and the loss that it leaves."""

    temperature: float
    loss: float


class Allowance(NamedTuple):
    """A share of labels that are wrong, and the further temperature that allows for them."""

    wrong_labels: float = 0.0
    temperature: float = 1.0


class Bin(NamedTuple):
    """Predictions of similar confidence."""

    confidence: float
    accuracy: float
    examples: int


def fit_temperature(
    logits: np.ndarray, labels: np.ndarray, balanced: bool = True, wrong_labels: float = 0.0
) -> Calibration:
    """Minimises the cross-entropy.

    Args:
        balanced: Whether every class counts equally.
        wrong_labels: The share of labels that are taken to name another class at random.
    """
    count, classes = logits.shape
    # As in Platt scaling: a validation set with no mistakes is no proof of certainty.
    smoothing = 1 / (count + 2)
    by_mistake = wrong_labels / max(classes - 1, 1)
    log_floor = math.log(by_mistake) if by_mistake else -math.inf
    weights = balancing_weights(labels) if balanced else None

    def loss(log_temperature: float) -> float:
        log_probabilities = scipy.special.log_softmax(logits / math.exp(log_temperature), axis=-1)
        if_true = log_probabilities[np.arange(count), labels] + math.log1p(-classes * by_mistake)
        with np.errstate(invalid="ignore"):  # The training loop reports logits that diverged.
            of_labels = np.logaddexp(if_true, log_floor, dtype="float64")
        smoothed = (1 - smoothing) * of_labels + smoothing * log_probabilities.mean(-1)
        return -np.average(smoothed, weights=weights)

    best = scipy.optimize.minimize_scalar(loss, bounds=np.log(_TEMPERATURES), method="bounded")
    return Calibration(math.exp(best.x), float(best.fun))


def allow_for_wrong_labels(logits: np.ndarray, labels: np.ndarray) -> Allowance:
    """Returns what makes calibrated logits speak of the true classes, not of the given labels.

    A model's own errors thin out as its logits grow, and wrong labels do not. The share of those is
    the low end of its 95% likelihood interval, so that a weak model is never made overconfident.
    """
    shares = np.arange(0, 0.9 - 1 / logits.shape[-1], _WRONG_LABELS_STEP)
    fits = [fit_temperature(logits, labels)]
    for share in shares[1:]:
        fits.append(fit_temperature(logits, labels, wrong_labels=share))
        if fits[-1].loss > fits[-2].loss:
            break
    weights, losses = balancing_weights(labels), np.array([fit.loss for fit in fits])
    effective_count = weights.sum() ** 2 / np.square(weights).sum()
    lowest = int(np.argmax(effective_count * (losses - losses.min()) <= _LOG_LIKELIHOOD_MARGIN))
    return Allowance(lowest * _WRONG_LABELS_STEP, fits[lowest].temperature / fits[0].temperature)


def fit_sigmoids(outputs: np.ndarray, marks: np.ndarray) -> tuple[float, np.ndarray]:
    """Returns one scale, and an offset for each class, that turn outputs into log odds."""
    centre, spread = outputs.mean(0), float(outputs.std()) + 1e-9
    standard, positives = (outputs - centre).astype("float64") / spread, marks.sum(0)
    targets = np.where(marks, 1 - 1 / (positives + 2), 1 / (len(marks) - positives + 2))

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        logits = values[0] * standard + values[1:]
        errors = scipy.special.expit(logits) - targets
        gradient = np.append((errors * standard).sum(), errors.sum(0))
        return (np.logaddexp(0, logits) - targets * logits).sum(), gradient

    start, bounds = np.ones(1 + len(centre)), [(0.05, None)] + [(None, None)] * len(centre)
    scale, *offsets = scipy.optimize.minimize(loss, start, jac=True, bounds=bounds).x
    return float(scale / spread), (np.array(offsets) - scale * centre / spread).astype("float32")


def reliability(confidence: np.ndarray, is_right: np.ndarray, bins: int = 10) -> list[Bin]:
    """Groups claims into equally wide bins of confidence, and leaves out the empty ones."""
    which = np.minimum((confidence * bins).astype(int), bins - 1)
    members = (which == index for index in np.unique(which))
    return [
        Bin(float(confidence[m].mean()), float(is_right[m].mean()), int(m.sum())) for m in members
    ]


def expected_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    """Returns the mean gap between confidence and accuracy."""
    bins = reliability(confidence, is_right)
    return sum(x.examples * abs(x.confidence - x.accuracy) for x in bins) / len(is_right)
