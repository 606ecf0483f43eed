"""Splits from the folds that a data set comes with."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from keras_craug.data.examples import Example


def in_order(folds: set[str]) -> list[str]:
    return sorted(folds, key=lambda fold: (len(fold), fold))


def held_out(examples: list[Example], folds: Sequence[str]) -> tuple[list[Example], str]:
    """Tests on the last fold and validates on the one before, and says so.

    A group that straddles folds goes with its last one.
    """
    order = in_order(set(folds) - {""})
    splits = dict(zip(order[:0:-1], ("test", "val"), strict=False))
    ranks, last = {fold: rank for rank, fold in enumerate(["", *order])}, defaultdict[str, str](str)
    for example, fold in zip(examples, folds, strict=True):
        if example.group:
            last[example.group] = max(last[example.group], fold, key=ranks.__getitem__)
    folds = [last[x.group] if x.group else fold for x, fold in zip(examples, folds, strict=True)]
    placed = [
        replace(x, split=splits.get(fold, "train"), fold=fold or None)
        for x, fold in zip(examples, folds, strict=True)
    ]
    return placed, " and ".join(
        f"{split} from fold {x}" for x, split in splits.items()
    ) or "no split"
