"""CR-Aug for a linear head under a squared loss, where it has a closed form.

The head minimises its error on the mean of each example's views, plus `consistency` times the
variance of its outputs among those views, plus `strength` times its squared weights. A fold is held
out by taking its rows out of the normal equations, so cross-validation costs almost nothing.
"""

from typing import NamedTuple

import numpy as np
import scipy


class Penalties(NamedTuple):
    strength: float
    consistency: float = 0.0


class Equations:
    """The normal equations of some examples, whatever their targets and the penalties.

    Args:
        views: `(views, examples, components)`. The first is the example itself.
        weights: How much each example's target counts. With 0, only its views' agreement does.
        folds: Each example's fold.
    """

    def __init__(self, views: np.ndarray, weights: np.ndarray, folds: np.ndarray) -> None:
        self.plain = views[0]
        views = np.pad(views, [(0, 0), (0, 0), (0, 1)], constant_values=1)  # For the bias.
        mean = views.mean(0)
        self.weighted = mean * weights[:, None].astype("float32")
        self.folds = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        self.grams = [(self.weighted[x].T @ mean[x]).astype("float64") for x in self.folds]
        self.gram = np.sum(self.grams, axis=0)
        spread = sum((view - mean).T @ (view - mean) for view in views) if len(views) > 1 else 0
        self.spread = spread * weights.sum() / (len(views) * len(mean))


class Ridge:
    """Equations, factorised once for any number of targets."""

    def __init__(self, equations: Equations, penalties: Penalties) -> None:
        self.equations = equations
        strengths = np.append(np.full(len(equations.gram) - 1, penalties.strength), 1e-3)
        self._whole = equations.gram + penalties.consistency * equations.spread + np.diag(strengths)
        self._without_fold = [
            scipy.linalg.cho_factor(self._whole - gram, check_finite=False)
            for gram in equations.grams
        ]

    def out_of_fold(self, targets: np.ndarray, inputs: np.ndarray | None = None) -> np.ndarray:
        """Returns each example's outputs from a head that saw no target of its fold.

        Args:
            inputs: A row for each example, to be classified in its place.
        """
        inputs = self.equations.plain if inputs is None else inputs
        outputs = np.empty(targets.shape, "float32")
        for fold, solution in zip(
            self.equations.folds, self.without_each_fold(targets), strict=True
        ):
            outputs[fold] = inputs[fold] @ solution[:-1] + solution[-1]
        return outputs

    def solve(
        self, targets: np.ndarray, without: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns the kernel and the bias that fit all targets, or all but one fold's."""
        if without is None:
            solution = np.linalg.solve(self._whole, self.equations.weighted.T @ targets)
        else:
            solution = self.without_each_fold(targets)[without]
        return solution[:-1], solution[-1]

    def without_each_fold(self, targets: np.ndarray) -> list[np.ndarray]:
        """Returns, for each fold, a kernel whose last row is the bias."""
        weighted, targets = self.equations.weighted, targets.astype("float32")
        sums = [weighted[fold].T @ targets[fold] for fold in self.equations.folds]
        total = sum(sums)
        return [
            scipy.linalg.cho_solve(factor, total - own, check_finite=False).astype("float32")
            for factor, own in zip(self._without_fold, sums, strict=True)
        ]
