"""Sets of examples that are one picture or one sound: identical, or linked as near-copies."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from keras_craug.copies import Links
from keras_craug.modalities import Modality

# A share of a class and a number of files. A set is too large if it passes both.
_CHAIN, _SET_IN_A_CROWD = (0.5, 12), (0.05, 4)
_UNLABELED_CHAIN = 100  # Unlabelled files are no class, and may well all show one thing.
_HUDDLE = 4
_TIGHTENING, _ROUNDS = 0.7, 15


class Copies(NamedTuple):
    """What is a copy of what.

    Attributes:
        sets: For each example, the number of its set.
        crowded: The classes whose files are so alike that only the closest were joined.
    """

    sets: np.ndarray
    crowded: list[str]


def find(
    format: Modality,
    fingerprints: Sequence[np.ndarray],
    digests: Sequence[str],
    labels: Sequence[str],
) -> Copies:
    """Joins copies, but cuts any chain that takes over half of a class: those are look-alikes."""
    if not digests:
        return Copies(np.zeros(0, int), [])
    _, distinct, inverse = np.unique(digests, return_index=True, return_inverse=True)
    first, second, distance = _links(format, [fingerprints[index] for index in distinct])
    names = np.array(labels, object)[distinct]
    sizes, kept = Counter(names), np.ones(len(first), bool)

    def joined() -> np.ndarray:
        return components(len(distinct), first[kept], second[kept])

    def too_large(sets: np.ndarray, share: float, count: int) -> list[tuple[int, str]]:
        counts = Counter(zip(sets.tolist(), names, strict=True)).items()
        least = {name: max(share * size, count) for name, size in sizes.items()}
        least[""] = max(least.get("", 0), _UNLABELED_CHAIN)
        return [key for key, n in counts if n > least[key[1]]]

    chains = too_large(sets := joined(), *_CHAIN)
    in_a_chain = np.isin(sets, [number for number, _ in chains])
    for limit in [*_TIGHTENING ** np.arange(1, _ROUNDS), -1] if chains else ():
        large = np.isin(sets, [number for number, _ in too_large(sets, *_SET_IN_A_CROWD)])
        kept &= ~(in_a_chain & large)[first] | (distance < limit)
        sets = joined()
    return Copies(sets[inverse], sorted({name or "the unlabelled set" for _, name in chains}))


def _links(format: Modality, fingerprints: list[np.ndarray]) -> Links:
    """Several close copies are each other's only candidates, so one of each huddle asks again."""
    links = found = format.near_copies(fingerprints)
    while len(found.first):
        sets = components(len(fingerprints), links.first, links.second)
        _, firsts, sizes = np.unique(sets, return_index=True, return_counts=True)
        if len(envoys := firsts[sizes >= _HUDDLE]) < 2:
            break
        found = format.near_copies([fingerprints[index] for index in envoys])
        more = envoys[found.first], envoys[found.second], found.distance
        links = Links(*map(np.concatenate, zip(links, more, strict=True)))
    return links


def components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Numbers the sets that links join."""
    graph = scipy.sparse.coo_array((np.ones(len(first)), (first, second)), shape=(count, count))
    return scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
