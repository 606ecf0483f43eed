"""Training batches that depend only on the seed and the step, so that a run resumes exactly."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np


class Steps(Protocol):
    """An endless sequence of `(inputs, labels)` batches of one shape, by step."""

    @property
    def steps_per_epoch(self) -> int: ...

    def __getitem__(self, step: int) -> tuple[Any, np.ndarray]: ...


class Shuffled:
    """Examples' indices by step, each with a random place from 0 to 1 for its window.

    An epoch's last batch is filled from its start, so that the step is compiled for one shape.

    Args:
        shown: The indices that an epoch shows.
        steps_per_epoch: By default, as many as it takes to show them once.
    """

    def __init__(
        self, shown: np.ndarray, batch_size: int, seed: int, steps_per_epoch: int = 0
    ) -> None:
        self.shown, self.batch_size, self.seed = shown, batch_size, seed
        self.steps_per_epoch = steps_per_epoch or math.ceil(len(shown) / batch_size)
        self._epoch = functools.lru_cache(2)(self._draw_epoch)

    def __getitem__(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        epoch, batch = divmod(int(step), self.steps_per_epoch)
        indices, places = (column[batch] for column in self._epoch(epoch))
        return indices, places

    def _draw_epoch(self, epoch: int) -> tuple[np.ndarray, np.ndarray]:
        random = np.random.default_rng([self.seed, epoch])
        shape = (self.steps_per_epoch, self.batch_size)
        return np.resize(random.permutation(self.shown), shape), random.random(shape)


@dataclass(frozen=True)
class Batches:
    """The `Steps` of a dataset. Unlabelled examples come along, and cycle at their own pace.

    Attributes:
        read: Gives one input from an example's index and its window's place.
        labels: Every example's label, by its index.
    """

    read: Callable[[int, float], Any]
    labels: np.ndarray
    labeled: Shuffled
    unlabeled: Shuffled | None

    @property
    def steps_per_epoch(self) -> int:
        return self.labeled.steps_per_epoch

    def __getitem__(self, step: int) -> tuple[Any, np.ndarray]:
        indices, places = self.labeled[step]
        inputs = np.stack([*map(self.read, indices, places, strict=True)])
        labels = self.labels[indices]
        if self.unlabeled is None:
            return inputs, labels
        unlabeled = np.stack([*map(self.read, *self.unlabeled[step], strict=True)])
        return {"labeled": inputs, "unlabeled": unlabeled}, labels
