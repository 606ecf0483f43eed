"""What a test is worth if its examples come in groups, such as one patient's scans."""

from collections.abc import Sequence

import numpy as np

type Groups = Sequence[str | None]
"""Each example's group, or None if it stands alone. An empty sequence means that all do."""

# A few groups can all be right by luck, and then show nothing of how errors cluster.
_UNSEEN_GROUPS_THAT_FAIL_WHOLE = 0.5


def numbered(groups: Groups, count: int) -> np.ndarray:
    """Numbers the groups of so many examples, from 0."""
    keys, numbers = groups if len(groups) else [None] * count, dict[str | int, int]()
    return np.array([numbers.setdefault(x or n, len(numbers)) for n, x in enumerate(keys)])


def variance_of_mean(values: np.ndarray, numbers: np.ndarray) -> float:
    """Takes the groups as the independent draws, but never gives less than the examples would."""
    residuals = values - values.mean()
    sums = (residuals, np.bincount(numbers, residuals))
    return max(x @ x * len(x) / max(len(x) - 1, 1) for x in sums) / len(values) ** 2


def effective_count(is_hit: np.ndarray, groups: Groups) -> float:
    """Returns how many independent examples would measure the share of hits as well.

    That is all of them if errors ignore the groups, and one for each group if groups fail whole.
    """
    numbers = numbered(groups, len(is_hit))
    sizes, hits = np.bincount(numbers), np.bincount(numbers, is_hit)
    fewest = len(is_hit) ** 2 / (sizes @ sizes)
    telling = min(np.sum(hits > 0), np.sum(hits < sizes))
    if not telling or len(sizes) in (1, len(is_hit)):
        return float(fewest)
    measured = max(is_hit.var() / variance_of_mean(is_hit, numbers), fewest)
    weights = int(telling), _UNSEEN_GROUPS_THAT_FAIL_WHOLE
    return float(1 / np.average([1 / measured, 1 / fewest], weights=weights))


def worth_against_guessing(marks: np.ndarray, groups: Groups) -> float:
    """Returns what an example counts for, up to 1, against a guess that is the same for its group.

    One lucky guess gets all of a patient's scans right, but not all of a speaker's words.
    """
    centred = marks - marks.mean(0)
    sums = np.zeros_like(centred)
    np.add.at(sums, numbered(groups, len(marks)), centred)
    alone, together = np.square(centred).sum(), np.square(sums).sum()
    return float(alone / together) if together > alone else 1.0
