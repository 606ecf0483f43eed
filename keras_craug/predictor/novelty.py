"""How unlike the training data an input is."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from keras import ops

from keras_craug.types import Tensor

_COMPONENTS, _NEIGHBOURS = 128, 5
_MARKED_SHARE = 0.05
_LEAST_SPREADS = (0.03, 0.3)


@dataclass(frozen=True)
class Novelty:
    """Adds two signs: that no training example is near, and that no class stands out.

    Either alone misses much. Distance is fooled by a new word in a known voice, and a linear head
    is surest far from all that it has seen.

    Attributes:
        centre: The mean of the training examples' features.
        basis: From centred features to their principal components.
        known: The components of some training examples, each over its features' length.
        usual: The median of each sign on held-out examples.
        spread: Its standard deviation there.
        limit: The sum of the signs that 5% of the held-out examples pass.
    """

    centre: np.ndarray
    basis: np.ndarray
    known: np.ndarray
    usual: np.ndarray
    spread: np.ndarray
    limit: np.ndarray

    @classmethod
    def fit(
        cls, known: np.ndarray, held_out: np.ndarray, leads: np.ndarray, is_mate: np.ndarray
    ) -> Self:
        """Takes the features of training examples, and of held-out ones.

        Args:
            leads: How far each held-out example's best class stands out.
            is_mate: `(held_out, known)`. Whether two are one example, copies or of one group.
        """
        from sklearn.utils.extmath import randomized_svd  # `predict` starts faster without it.

        centre = known.mean(0)
        count = min(_COMPONENTS, *known.shape)
        basis = randomized_svd(known - centre, count, n_iter=2, random_state=0)[2].T
        neutral = np.ones(2, "float32")
        self = cls(centre, basis, known, 0 * neutral, neutral, neutral[0])
        self = replace(self, known=ops.convert_to_numpy(self._directions(known)))
        signs = ops.convert_to_numpy(self._signs(held_out, leads, is_mate.astype("float32")))
        spread = np.maximum(signs.std(0), np.array(_LEAST_SPREADS, "float32"))
        self = replace(self, usual=np.median(signs, axis=0), spread=spread)
        sums = ops.convert_to_numpy(self._sum(signs))
        return replace(self, limit=np.quantile(sums, 1 - _MARKED_SHARE, method="higher"))

    def __call__(self, features: Tensor, leads: Tensor) -> Tensor:
        """Returns a score for each example. Past 1 it counts as unknown."""
        return self._sum(self._signs(features, leads)) / float(self.limit)

    def _directions(self, features: Tensor) -> Tensor:
        """What lies outside the components counts in the length, and so lowers every likeness."""
        centred = ops.subtract(features, self.centre)
        length = ops.sqrt(ops.sum(ops.square(centred), axis=-1, keepdims=True) + 1e-12)
        return ops.matmul(centred, self.basis) / length

    def _signs(self, features: Tensor, leads: Tensor, is_mate: Tensor = 0.0) -> Tensor:
        likeness = ops.matmul(self._directions(features), self.known.T) * (1 - is_mate)
        nearest, _ = ops.top_k(likeness, min(_NEIGHBOURS, len(self.known)))
        return -ops.stack([ops.mean(nearest, axis=-1), leads], axis=-1)

    def _sum(self, signs: Tensor) -> Tensor:
        """A very familiar sign counts as 0, so that it cannot outweigh a strange one."""
        standard = ops.subtract(signs, self.usual) / self.spread
        return ops.sum(standard + ops.sqrt(ops.square(standard) + 2), axis=-1)
