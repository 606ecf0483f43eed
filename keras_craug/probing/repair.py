"""Repairing wrong labels and guessing missing ones, by letting the examples vote on each other.

In each round, every example takes the class that an out-of-fold head and its nearest neighbours
give it, with its own label as one more voice. Errors that people make alike, such as deer for
horses, would fool a single head. They fade over the rounds, because the features do not share them.
"""

import numpy as np
import scipy

from keras_craug.probing.heads import Examples, Head
from keras_craug.probing.ridge import Equations, Ridge

_ROUNDS = 10
_NEIGHBOURS, _NEIGHBOURS_SHARE, _SEARCHED_AT_ONCE = 8, 0.25, 4000
_SHARPNESS = 6.0
_DOUBTED_LABELS_VOICE = 1.0
_FEWEST_TO_DOUBT = 5
_STRONGEST = 1.0


def repaired(head: Head, examples: Examples, doubt_labels: bool) -> Head:
    """Returns the head refitted to voted labels. Unless they are doubted, given labels stand."""
    penalties = head.penalties._replace(strength=min(head.penalties.strength, _STRONGEST))
    ridge = Ridge(Equations(head.views, examples.weights(1), examples.folds), penalties)
    neighbours, given = _neighbours(head.views.mean(0)), examples.targets
    counts = given.sum(0)
    # Other examples cannot speak for a class that has hardly any.
    doubted = examples.is_labeled & doubt_labels & (counts[examples.labels] >= _FEWEST_TO_DOUBT)
    doubted &= np.logical_not(examples.is_checked)

    def vote(is_known: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        known = given * is_known[:, None]
        targets = np.where(is_known[:, None], known, _sharpened(outputs))
        for _ in range(_ROUNDS):
            votes = ridge.out_of_fold(targets)
            votes += _NEIGHBOURS_SHARE * (neighbours @ targets - votes)
            targets = _sharpened(votes, _DOUBTED_LABELS_VOICE * known)
            targets = _nearer_to(counts / counts.sum(), targets)
            targets = np.where((is_known & ~doubted)[:, None], known, targets)
        return targets

    # To be evidence, an example's outputs must come from a vote in which its label had no voice.
    held_out = ridge.out_of_fold(targets := vote(examples.is_labeled, head.held_out))
    for fold in reversed(ridge.equations.folds):
        is_known = examples.is_labeled.copy()
        is_known[fold] = False
        blind = vote(is_known, head.ridge.out_of_fold(given * is_known[:, None]))
        held_out[fold] = ridge.out_of_fold(blind)[fold]
    return head._replace(
        ridge=ridge, penalties=penalties, targets=targets, blind_targets=blind, held_out=held_out
    )


def _sharpened(outputs: np.ndarray, voices: np.ndarray | float = 0.0) -> np.ndarray:
    outputs = outputs - outputs.mean(-1, keepdims=True)
    typical_lead = outputs.max(-1).mean() + 1e-9
    return scipy.special.softmax(_SHARPNESS * outputs / typical_lead + voices, axis=-1)


def _nearer_to(shares: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Keeps a class from swallowing another, without forcing the labels' shares on the rest."""
    targets = targets * shares / (targets.mean(0) + 1e-9)
    return targets / targets.sum(-1, keepdims=True)


def _neighbours(vectors: np.ndarray) -> scipy.sparse.csr_array:
    """Returns the matrix that averages over each example's neighbours, by angle.

    A large set is searched in random blocks, which keeps the time linear.
    """
    units = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    order, pairs = np.random.default_rng(0).permutation(len(units)), []
    for block in np.array_split(order, -(-len(order) // _SEARCHED_AT_ONCE)):
        distances, count = -units[block] @ units[block].T, min(_NEIGHBOURS, len(block) - 1)
        np.fill_diagonal(distances, np.inf)
        nearest = block[np.argpartition(distances, count - 1)[:, :count]]
        pairs.append([block.repeat(count), nearest.ravel()])
    rows, columns = np.concatenate(pairs, axis=1)
    links = scipy.sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(units),) * 2)
    links = links + links.T
    return links.multiply(1 / links.sum(1)[:, None]).tocsr()
