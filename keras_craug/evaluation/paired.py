"""Whether one method beats another, from runs that shared their splits and seeds."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from keras_craug.evaluation.groups import Groups, numbered, variance_of_mean

type Scores = Mapping[int, float]
"""A run's score on each of its test examples, by the example's index. Their mean is its score.

A run of which only that mean is known has it as its one entry.
"""


class Difference(NamedTuple):
    """A mean difference and its 95% interval."""

    mean: float
    low: float
    high: float

    @property
    def has_interval(self) -> bool:
        return math.isfinite(self.low)

    @property
    def is_measurable(self) -> bool:
        return self.low > 0 or self.high < 0

    def in_points(self) -> str:
        mean, low, high = (f"{100 * value:+.1f}" for value in self)
        return f"{mean} ({low} to {high})" if self.has_interval else mean


def difference(
    runs: Sequence[Scores], controls: Sequence[Scores], groups: Groups = ()
) -> Difference:
    """Compares pairs of runs. `groups` holds each example's at its index.

    Chance enters twice: in training, and in which examples happen to be tested. More seeds shrink
    only the first, so the interval adds both variances. That errs on the wide side. A source of
    which there is only one draw cannot be measured and is left out; with neither, the interval is
    endless.
    """
    by_run, by_example = [], defaultdict(list)
    for run, control in zip(runs, controls, strict=True):
        by_run.append(np.mean([score - control[index] for index, score in run.items()]))
        for index, score in run.items():
            by_example[index].append(score - control[index])
    tested = [groups[index] for index in by_example] if groups else ()
    samples = [
        (np.array(values), numbered(own, len(values)))
        for values, own in ((by_run, ()), ([*map(np.mean, by_example.values())], tested))
        if len(values) > 1
    ]
    variances = np.array([variance_of_mean(*sample) for sample in samples])
    freedoms = np.array([max(numbers.max(), 1) for _, numbers in samples])

    mean, variance = float(np.mean(by_run)), variances.sum()
    if not variance:
        margin = 0 if samples else math.inf
        return Difference(mean, mean - margin, mean + margin)
    welch = variance**2 / np.sum(variances**2 / freedoms)
    margin = float(scipy.stats.t.ppf(0.975, welch) * math.sqrt(variance))
    return Difference(mean, mean - margin, mean + margin)


def in_standard_errors(differences: np.ndarray) -> float:
    """Returns the mean of one run's differences by example, over its standard error."""
    return float(differences.mean() * math.sqrt(len(differences)) / (differences.std() + 1e-12))
