"""Which unlabelled examples a label would teach the most."""

import numpy as np


def most_telling(
    candidates: np.ndarray, ambiguity: np.ndarray, labeled: np.ndarray, count: int
) -> list[int]:
    """Picks examples that the model is unsure of, and that are unlike the labelled and each other.

    Args:
        candidates: The features of unlabelled examples.
        labeled: Those of labelled ones.
    """
    centred = (x - labeled.mean(0) for x in (candidates, labeled))
    candidates, labeled = (x / (np.linalg.norm(x, axis=-1, keepdims=True) + 1e-9) for x in centred)
    likeness, picked = (candidates @ labeled.T).max(-1), list[int]()
    for _ in range(min(count, len(candidates))):
        worth = ambiguity * (1 - likeness)
        worth[picked] = -np.inf
        picked.append(int(worth.argmax()))
        likeness = np.maximum(likeness, candidates @ candidates[picked[-1]])
    return picked
