"""The consistency term: which views are compared, and which of them may move."""

import itertools
from collections.abc import Sequence
from typing import Literal

from keras import ops

from keras_craug.losses import Distance
from keras_craug.types import Tensor

StopGradient = Literal["second", "first", "both", "none"]
Supervise = Literal["all", "first"]


def pairs_of(views: Sequence[Tensor], supervise: Supervise) -> list[tuple[Tensor, Tensor]]:
    """Returns all pairs of views, or those with the first if it alone is supervised."""
    pairs = list(itertools.combinations(views, 2))
    return pairs if supervise == "all" else pairs[: len(views) - 1]


def mean_distance(
    pairs: list[tuple[Tensor, Tensor]], distance: Distance, stop_gradient: StopGradient
) -> Tensor:
    """Returns each example's distance between views, averaged over the pairs."""
    swapped = [(second, first) for first, second in pairs]
    pairs = {"first": swapped, "both": pairs + swapped}.get(stop_gradient, pairs)
    hold = (lambda target: target) if stop_gradient == "none" else ops.stop_gradient
    return _mean_per_example([distance(view, hold(target)) for view, target in pairs])


def agreement(pairs: list[tuple[Tensor, Tensor]]) -> Tensor:
    """Returns, for each example, the share of the pairs that predict the same class."""
    matches = [ops.equal(ops.argmax(a, axis=-1), ops.argmax(b, axis=-1)) for a, b in pairs]
    return _mean_per_example([ops.cast(match, "float32") for match in matches])


def _mean_per_example(values: list[Tensor]) -> Tensor:
    stacked = ops.stack(values, axis=1)
    return ops.mean(stacked, axis=tuple(range(1, len(stacked.shape))))
