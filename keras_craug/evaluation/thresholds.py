"""The probability from which a class is chosen, from held-out examples of it and of others.

The first two count the next example as a miss, as conformal prediction does. So they aim a little
past what is wanted, and return None if the examples cannot show that it is reached.
"""

import math

import numpy as np

_F1_WORTH_A_MOVE = 0.01


def for_recall(probabilities: np.ndarray, has: np.ndarray, wanted: float) -> float | None:
    """Returns the highest threshold that a new example of the class reaches that often."""
    rank = math.floor(round((1 - wanted) * (has.sum() + 1), 6))
    if rank < 1:
        return None
    lowest_kept = np.sort(probabilities[has])[min(rank, has.sum()) - 1]
    # Every other class's examples may lie far below. The gap is free recall.
    return _midway(lowest_kept, probabilities[probabilities < lowest_kept].max(initial=0))


def for_precision(probabilities: np.ndarray, has: np.ndarray, wanted: float) -> float | None:
    """Returns the lowest threshold at which that share of the chosen examples have the class."""
    limits, hits, chosen = _cuts(probabilities, has)
    reached = limits[hits / (chosen + 1) >= wanted]
    return float(reached[-1]) if len(reached) else None


def for_best_f1(probabilities: np.ndarray, has: np.ndarray) -> float:
    """Returns the threshold nearest to a half among those with about the best F1."""
    limits, hits, chosen = _cuts(probabilities, has)
    f1 = 2 * hits / (chosen + has.sum())
    nearest = np.clip(0.5, np.nextafter(np.append(limits[1:], 0), 1), limits)
    good = nearest[f1 >= f1.max() - _F1_WORTH_A_MOVE]
    return float(good[abs(good - 0.5).argmin()])


def _cuts(probabilities: np.ndarray, has: np.ndarray) -> tuple[np.ndarray, ...]:
    """Returns each threshold from the highest down, with its hits and its chosen examples."""
    negated, inverse, counts = np.unique(-probabilities, return_inverse=True, return_counts=True)
    return -negated, np.bincount(inverse, has).cumsum(), counts.cumsum()


def _midway(high: float, low: float) -> float:
    return float(high + low) / 2
