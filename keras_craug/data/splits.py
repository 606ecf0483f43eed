"""Seeded, stratified splits that keep groups and copies together."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from keras_craug.data import apportioning
from keras_craug.data.apportioning import Unit
from keras_craug.data.copies import components
from keras_craug.data.examples import (
    CONFLICT,
    DUPLICATE,
    EXCLUDED,
    LEFT_OUT,
    MASK,
    SPLITS,
    UNLABELED,
    Example,
)
from keras_craug.errors import InputError, some_of


def grouped_by(
    examples: list[Example], pattern: str | None, must_match: bool = True
) -> list[Example]:
    """Sets each group to the pattern's first capture in the example's name. "" clears them."""
    if pattern is None:
        return examples
    if not pattern:
        return [replace(example, group=None) for example in examples]
    try:
        matches = [re.search(pattern, example.name) for example in examples]
    except re.error as error:
        raise InputError(f"The group pattern {pattern!r} is invalid: {error}.") from error
    pairs = list(zip(examples, matches, strict=True))
    if unmatched := [
        example.name for example, match in pairs if example.label and must_match and not match
    ]:
        raise InputError(f"The group pattern {pattern!r} does not match {some_of(unmatched)}.")
    return [
        replace(x, group=match[min(match.re.groups, 1)] if match else None) for x, match in pairs
    ]


def assign(
    examples: Sequence[Example], digests: Sequence[str], copies: Sequence[Hashable], seed: int
) -> list[str]:
    """Returns each example's split, or which of `LEFT_OUT` it is.

    Splits that the source gave are kept. A missing validation or test split is taken from the
    training examples. The result depends on names, not on their order. Examples without a label
    never affect the others, and are excluded if they would leak.

    Args:
        digests: Equal for identical examples.
        copies: Equal for near-copies too.
    """
    _refuse_groups_across_splits(examples)
    splits = _given(examples, digests, copies)
    units = _units(examples, copies, splits, seed)
    missing = [split for split in ("test", "val") if split not in splits]
    apportioning.hold_out([unit for unit in units if unit.split is None], missing)
    for unit in units:
        for index in unit.members:
            splits[index] = unit.split

    held_out = [index for index, split in enumerate(splits) if split in ("val", "test")]
    sets, groups = {copies[i] for i in held_out}, {examples[i].group for i in held_out} - {None}
    # Near-copies are free augmentation for training, but a score must count them once.
    counted = set()
    for index in sorted(range(len(examples)), key=lambda i: examples[i].name):
        example, split = examples[index], splits[index]
        if split == UNLABELED and (copies[index] in sets or example.group in groups):
            splits[index] = EXCLUDED
        elif split in ("val", "test"):
            splits[index] = DUPLICATE if (copies[index], example.label) in counted else split
            counted.add((copies[index], example.label))
    assigned = [str(split) for split in splits]
    _check(examples, assigned)
    return assigned


def folds(
    examples: Sequence[Example], copies: Sequence[Hashable], count: int, seed: int
) -> dict[int, int]:
    """Returns the fold of each labelled example, by index, ignoring any given splits."""
    given = [None if x.label and x.split != MASK else EXCLUDED for x in examples]
    units = _units(examples, copies, given, seed)
    apportioning.into_folds(units, count)
    return {index: int(str(unit.split)) for unit in units for index in unit.members}


def groups_across_splits(examples: Sequence[Example]) -> list[str]:
    """Returns the groups that the source put in more than one split."""
    splits = defaultdict(set)
    for example in examples:
        if example.group and example.split in SPLITS:
            splits[example.group].add(example.split)
    return sorted(group for group, found in splits.items() if len(found) > 1)


def _refuse_groups_across_splits(examples: Sequence[Example]) -> None:
    if straddling := groups_across_splits(examples):
        raise InputError(
            f"These groups lie in more than one split, which inflates accuracy: "
            f"{some_of(straddling)}. Move each into one split, or pass --group-pattern '' to "
            "ignore groups."
        )


def _given(
    examples: Sequence[Example], digests: Sequence[str], copies: Sequence[Hashable]
) -> list[str | None]:
    """Returns the given splits, less the leaks, contradictions and repeats."""
    splits = [x.split if x.label else UNLABELED for x in examples]
    ranks = {n: SPLITS.index(x or "train") for n, x in enumerate(splits) if x in (*SPLITS, None)}
    guard: dict[Hashable, int] = defaultdict(int)
    for index, rank in ranks.items():
        guard[copies[index]] = max(guard[copies[index]], rank)
    identical = defaultdict(list)
    for index in sorted(ranks, key=lambda i: examples[i].name):
        if ranks[index] < guard[copies[index]]:
            splits[index] = EXCLUDED
        else:
            identical[digests[index]].append(index)
    for first, *others in identical.values():
        is_conflict = any(examples[index].label != examples[first].label for index in others)
        for index in [first, *others] if is_conflict else others:
            splits[index] = CONFLICT if is_conflict else DUPLICATE
    return splits


def _units(
    examples: Sequence[Example], copies: Sequence[Hashable], given: list[str | None], seed: int
) -> list[Unit]:
    """Returns the sets of examples that copies and groups link, in a seeded order."""
    # A repeat is left out, but its group still holds the same content.
    linking = [index for index, split in enumerate(given) if split in (*SPLITS, None, DUPLICATE)]
    first_with: dict[tuple[str, Hashable], int] = {}
    links = [
        (index, first_with.setdefault(key, index))
        for index in linking
        for key in (("copies", copies[index]), ("group", examples[index].group))
        if key[1] is not None
    ]
    numbers = components(len(examples), *np.array(links, int).reshape(-1, 2).T)

    members = defaultdict(list)
    for index in linking:
        if given[index] not in LEFT_OUT:
            members[numbers[index]].append(index)
    units = []
    for indices in members.values():
        splits = {given[index] for index in indices}
        fixed = next((split for split in ("test", "val") if split in splits), None)
        units.append(Unit(indices, Counter(examples[index].label for index in indices), fixed))
    return sorted(units, key=lambda unit: _place([examples[i] for i in unit.members], seed))


def _place(members: list[Example], seed: int) -> tuple[bytes, str]:
    """Leaves out the folders, so that a file keeps its place when it moves to another class."""
    groups = [x.group for x in members if x.group]
    key = min(groups or [x.name.rpartition("/")[2] for x in members])
    shuffled = hashlib.sha256(f"{seed}:{key}".encode(errors="surrogateescape")).digest()
    return shuffled, min(x.name for x in members)


def _check(examples: Sequence[Example], splits: list[str]) -> None:
    trained = {x.label for x, split in zip(examples, splits, strict=True) if split == "train"}
    if untrained := sorted({x.label for x in examples if x.split != MASK} - trained - {""}):
        raise InputError(
            f"These classes have no training examples, other than copies of held-out ones "
            f"or files under two labels: "
            f"{some_of(untrained)}."
        )
    if empty := [split for split in SPLITS if split not in splits]:
        raise InputError(
            f"Nothing is left for the {' or '.join(empty)} split. Some class needs at least three "
            "different files, from three groups "
            "if there are groups (--group-pattern '' ignores them)."
        )
