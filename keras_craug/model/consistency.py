"""The consistency term: which views are compared, and which of them may move."""

import itertools
from collections.abc import Sequence
from typing import Literal

from keras import ops

from keras_craug.losses import Distance
from keras_craug.types import Tensor

StopGradient = Literal["second", "both", "none"]


def mean_distance(
    views: Sequence[Tensor], distance: Distance, stop_gradient: StopGradient
) -> Tensor:
    """Returns each example's distance between views, averaged over all pairs of views."""
    pairs = itertools.permutations if stop_gradient == "both" else itertools.combinations
    hold = (lambda target: target) if stop_gradient == "none" else ops.stop_gradient
    distances = [distance(view, hold(target)) for view, target in pairs(views, 2)]
    return _mean_per_example(distances)


def agreement(views: Sequence[Tensor]) -> Tensor:
    """Returns, for each example, the share of pairs of views that predict the same class."""
    classes = [ops.argmax(view, axis=-1) for view in views]
    matches = [ops.cast(ops.equal(a, b), "float32") for a, b in itertools.combinations(classes, 2)]
    return _mean_per_example(matches)


def _mean_per_example(values: list[Tensor]) -> Tensor:
    stacked = ops.stack(values, axis=1)
    return ops.mean(stacked, axis=tuple(range(1, len(stacked.shape))))
