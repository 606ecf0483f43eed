"""A batch's labels and weights, and what MixUp or CutMix makes of them."""

from typing import Any, NamedTuple, Self

import keras
from keras import ops

from keras_craug.model import inputs
from keras_craug.ops.batch import mean, per_example, take
from keras_craug.types import Tensor


class Share(NamedTuple):
    """Labels for the compiled loss, their sample weights, and that loss's share of the whole."""

    labels: Tensor
    weights: Tensor
    share: Tensor = 1.0


class Targets(NamedTuple):
    """What the labelled rows of the views should give. Unlabelled rows follow them.

    Attributes:
        rows: Number of labelled rows.
        labels: Each row's main label, which the metrics see.
        weights: Its sample weight, or None.
        shares: The labels whose losses add up to the rows' loss.
    """

    rows: Tensor
    labels: Tensor
    weights: Tensor
    shares: list[Share]

    @classmethod
    def of(cls, rows: Tensor, labels: Tensor, weights: Tensor) -> Self:
        return cls(rows, labels, weights, [Share(labels, weights)])

    def weighted_mean(self, values: Tensor) -> Tensor:
        """Averages a value for each row. Unlabelled rows have the weight 1."""
        if self.weights is None:
            return mean(values)
        weights = ops.cast(self.weights, "float32")
        if len(weights.shape) > 1:
            weights = ops.mean(weights, axis=tuple(range(1, len(weights.shape))))
        return mean(ops.concatenate([values[: self.rows] * weights, values[self.rows :]]))


def mix(layer: keras.Layer, views: list[Any], own: Targets) -> tuple[list[Any], Targets]:
    """Mixes the labelled rows of all views alike, and their targets to match."""
    mixed, partners, shares = layer.mix(inputs.rows(views, stop=own.rows))
    larger = ops.where(shares >= 0.5, ops.arange(ops.shape(shares)[0], dtype="int32"), partners)
    weights = None if own.weights is None else take(own.weights, larger)
    targets = Targets(own.rows, take(own.labels, larger), weights, _shares(own, partners, shares))
    return inputs.concatenate(mixed, inputs.rows(views, start=own.rows)), targets


def _shares(own: Targets, partners: Tensor, shares: Tensor) -> list[Share]:
    """Returns the two targets whose losses add up to the loss on soft labels.

    Unlike soft labels themselves, they suit sparse labels and class weights. The weights of each
    are scaled to average 1, so the sum is right under any reduction of the loss.
    """
    weights = ops.ones_like(shares) if own.weights is None else ops.cast(own.weights, "float32")

    def share(labels: Tensor, weights: Tensor, shares: Tensor) -> Share:
        scaled = per_example(shares / ops.maximum(mean(shares), 1e-12), weights)
        return Share(labels, weights * scaled, mean(shares))

    return [
        share(own.labels, weights, shares),
        share(take(own.labels, partners), take(weights, partners), 1 - shares),
    ]
