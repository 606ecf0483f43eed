"""How much each example, and each of its labels, counts."""

from typing import NamedTuple

from keras import ops

from keras_craug.ops.batch import per_example, take
from keras_craug.types import Tensor


class Target(NamedTuple):
    """Labels for the compiled loss, their sample weights, and that loss's share of the whole."""

    labels: Tensor
    weights: Tensor
    share: Tensor = 1.0


def mixed_targets(own: Target, partners: Tensor, shares: Tensor) -> list[Target]:
    """Returns the two targets whose losses add up to the loss on soft labels.

    Unlike soft labels themselves, they suit sparse labels and class weights. The weights of each
    are scaled to average 1, so the sum is right under any reduction of the loss.
    """
    weights = ops.ones_like(shares) if own.weights is None else ops.cast(own.weights, "float32")

    def target(labels: Tensor, weights: Tensor, shares: Tensor) -> Target:
        scaled = per_example(shares / ops.maximum(mean(shares), 1e-12), weights)
        return Target(labels, weights * scaled, mean(shares))

    return [
        target(own.labels, weights, shares),
        target(take(own.labels, partners), take(weights, partners), 1 - shares),
    ]


def dominant_target(own: Target, partners: Tensor, shares: Tensor) -> Target:
    """Returns the label, with its weight, that has the larger share of each mixed example."""
    larger = ops.where(shares >= 0.5, ops.arange(ops.shape(shares)[0], dtype="int32"), partners)
    return Target(
        take(own.labels, larger), None if own.weights is None else take(own.weights, larger)
    )


def weighted(values: Tensor, sample_weight: Tensor) -> Tensor:
    """Weights the first values, which are the labelled examples', and leaves the rest."""
    if sample_weight is None:
        return values
    weights = ops.cast(sample_weight, "float32")
    if len(weights.shape) > 1:
        weights = ops.mean(weights, axis=tuple(range(1, len(weights.shape))))
    count = ops.shape(weights)[0]
    return ops.concatenate([values[:count] * weights, values[count:]])


def mean(values: Tensor) -> Tensor:
    # A replica's batch can be empty, and its mean must then be 0.
    return ops.sum(values) / ops.maximum(ops.cast(ops.shape(values)[0], "float32"), 1.0)
