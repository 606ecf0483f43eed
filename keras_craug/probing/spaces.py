"""A choice of features, brought to one scale and to their principal components."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

_MOST_SAMPLES = 2000
_COMPONENTS = 512
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Space:
    """An affine map from `(examples, parts, width)` features to vectors of about unit length.

    Attributes:
        parts: The indices of the parts that it uses.
        centre: `(parts, width)`, of those parts.
        scale: One for each of those parts, which makes them count equally.
        basis: From the joined parts to the components.
    """

    parts: list[int]
    centre: np.ndarray
    scale: np.ndarray
    basis: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, parts: list[int]) -> Self:
        rows = np.random.default_rng(0).permutation(len(features))[:_MOST_SAMPLES]
        sample = features[rows][:, parts].astype("float32")
        centre = sample.mean(0)
        scale = 1 / np.sqrt(len(parts) * sample.var(0).sum(-1, keepdims=True) + 1e-6)
        joined = ((sample - centre) * scale).reshape(len(rows), -1)
        count = min(max(_COMPONENTS, features.shape[-1]), *joined.shape)
        basis = randomized_svd(joined, count, n_iter=1, random_state=0)[2].T
        return cls(parts, centre, scale, basis)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        chunks = np.split(features, range(_ROWS_AT_ONCE, len(features), _ROWS_AT_ONCE))
        scaled = ((x[:, self.parts].astype("float32") - self.centre) * self.scale for x in chunks)
        return np.concatenate([x.reshape(len(x), -1) @ self.basis for x in scaled])
