"""The parts of the consistency term: which views are compared, and by what distance."""

import itertools
from collections.abc import Sequence
from typing import Literal

from keras import ops

from keras_craug import losses
from keras_craug.model.predictions import Predictions
from keras_craug.types import Tensor

StopGradient = Literal["second", "first", "both", "none"]
Supervise = Literal["all", "first"]


def measure(
    consistency: str | losses.Distance, predictions: Predictions
) -> tuple[losses.Distance, list[Tensor]]:
    """Returns the distance, and what it takes of each view."""
    if callable(consistency):
        return consistency, predictions.features or predictions.probabilities
    if predictions.features:
        return losses.FEATURE_DISTANCES[consistency], predictions.features
    return losses.DISTANCES[consistency], predictions.distributions


def pairs(
    views: Sequence[Tensor], supervise: Supervise, stop_gradient: StopGradient = "second"
) -> list[tuple[Tensor, Tensor]]:
    """Returns `(view, target)` for all pairs, or those with the first if only it is supervised."""
    forward = list(itertools.combinations(views, 2))
    forward = forward if supervise == "all" else forward[: len(views) - 1]
    backward = [(second, first) for first, second in forward]
    return {"first": backward, "both": forward + backward}.get(stop_gradient, forward)


def agreement(predictions: Predictions, supervise: Supervise) -> Tensor:
    """Returns, for each example, the share of the pairs that predict the same class."""
    classes = [ops.argmax(view, axis=-1) for view in predictions.distributions]
    return mean_per_example([ops.cast(a == b, "float32") for a, b in pairs(classes, supervise)])


def mean_per_example(values: list[Tensor]) -> Tensor:
    stacked = ops.stack(values, axis=1)
    return ops.mean(stacked, axis=tuple(range(1, len(stacked.shape))))
