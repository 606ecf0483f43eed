"""Whether one method beats another, from runs that shared their splits and seeds."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

Scores = Mapping[int, float]
"""A run's score on each of its test examples, by the example's index. Their mean is its score."""


class Difference(NamedTuple):
    """A mean difference and its 95% interval."""

    mean: float
    low: float
    high: float

    @property
    def is_measurable(self) -> bool:
        return self.low > 0 or self.high < 0


def difference(runs: Sequence[Scores], controls: Sequence[Scores]) -> Difference:
    """Compares two or more pairs of runs.

    Chance enters twice: in training, and in which examples happen to be tested. More seeds shrink
    only the first, so the interval adds both variances. That errs on the wide side.
    """
    by_run, by_example = [], defaultdict(list)
    for run, control in zip(runs, controls, strict=True):
        by_run.append(np.mean([score - control[index] for index, score in run.items()]))
        for index, score in run.items():
            by_example[index].append(score - control[index])
    samples = [by_run, [np.mean(values) for values in by_example.values()]]
    variances = [np.var(sample, ddof=1) / len(sample) for sample in samples]

    mean, variance = float(np.mean(by_run)), sum(variances)
    if not variance:
        return Difference(mean, mean, mean)
    welch = variance**2 / sum(v**2 / (len(s) - 1) for v, s in zip(variances, samples, strict=True))
    margin = float(stats.t.ppf(0.975, welch) * math.sqrt(variance))
    return Difference(mean, mean - margin, mean + margin)
