"""Consistency distances between two predictions.

All but the feature distances take two `(..., classes)` tensors of logits. Each returns one float32
value per example, 0 where the predictions are equal. They work in log space, so that a confidently
wrong view still has a finite value and a gradient.
"""

import math
from collections.abc import Callable

from keras import ops

from keras_craug.types import Tensor

Distance = Callable[[Tensor, Tensor], Tensor]


def cosine(logits: Tensor, target_logits: Tensor) -> Tensor:
    """One minus the cosine of the angle between the two probability vectors."""
    return feature_cosine(_probabilities(logits), _probabilities(target_logits))


def kl(logits: Tensor, target_logits: Tensor) -> Tensor:
    """KL(p || target), in nats."""
    return _kl(_log_probabilities(logits), _log_probabilities(target_logits))


def symmetric_kl(logits: Tensor, target_logits: Tensor) -> Tensor:
    """The mean of the KL divergences in both directions, as in R-Drop."""
    return (kl(logits, target_logits) + kl(target_logits, logits)) / 2


def js(logits: Tensor, target_logits: Tensor) -> Tensor:
    """The Jensen-Shannon divergence, in nats."""
    log_p, log_q = _log_probabilities(logits), _log_probabilities(target_logits)
    log_mixture = ops.logsumexp(ops.stack([log_p, log_q]), axis=0) - math.log(2)
    return (_kl(log_p, log_mixture) + _kl(log_q, log_mixture)) / 2


def mse(logits: Tensor, target_logits: Tensor) -> Tensor:
    """The squared difference of the probabilities, averaged over the classes."""
    return feature_mse(_probabilities(logits), _probabilities(target_logits))


def pseudo_label(logits: Tensor, target_logits: Tensor, confidence: float) -> Tensor:
    """The cross-entropy on the target's class if it has at least that probability, else 0."""
    log_p, log_q = _log_probabilities(logits), _log_probabilities(target_logits)
    label = ops.one_hot(ops.argmax(log_q, axis=-1), log_q.shape[-1], dtype="float32")
    is_confident = ops.exp(ops.max(log_q, axis=-1)) >= confidence
    return ops.where(is_confident, -ops.sum(label * log_p, axis=-1), 0.0)


def feature_cosine(features: Tensor, targets: Tensor) -> Tensor:
    """One minus the cosine of the angle between vectors along the last axis, taken as they are."""
    p, q = (
        x * ops.rsqrt(ops.sum(x * x, axis=-1, keepdims=True) + 1e-12) for x in (features, targets)
    )
    # For unit vectors this is 1 - cos, without the cancellation near 0.
    return ops.sum(ops.square(p - q), axis=-1) / 2


def feature_mse(features: Tensor, targets: Tensor) -> Tensor:
    """The squared difference of values taken as they are, averaged over the last axis."""
    return ops.mean(ops.square(features - targets), axis=-1)


DISTANCES: dict[str, Distance] = {f.__name__: f for f in (cosine, kl, js, symmetric_kl, mse)}
FEATURE_DISTANCES: dict[str, Distance] = {"cosine": feature_cosine, "mse": feature_mse}


def _probabilities(logits: Tensor) -> Tensor:
    return ops.exp(_log_probabilities(logits))


def _log_probabilities(logits: Tensor) -> Tensor:
    return ops.log_softmax(ops.cast(logits, "float32"), axis=-1)


def _kl(log_p: Tensor, log_q: Tensor) -> Tensor:
    return ops.sum(ops.exp(log_p) * (log_p - log_q), axis=-1)
