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
    DROPPED,
    DUPLICATE,
    EXCLUDED,
    LEFT_OUT,
    MASK,
    SPLITS,
    UNLABELED,
    Example,
)
from keras_craug.data.sources.folds import in_order
from keras_craug.errors import InputError, some_of
from keras_craug.tasks import SingleLabel, Task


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


def with_recordings_whole(examples: list[Example]) -> list[Example]:
    """Merges the groups that share a recording, as two speakers in a conversation do."""
    pairs = sorted({(x.group, str(x.content)) for x in examples if x.span and x.group})
    if not pairs:
        return examples
    (groups, first), (_, second) = (
        np.unique(x, return_inverse=True) for x in zip(*pairs, strict=True)
    )
    sets, leaders = (
        components(2 * len(pairs), first, len(pairs) + second).tolist(),
        dict[int, str](),
    )
    merged = {x: leaders.setdefault(n, x) for x, n in zip(groups.tolist(), sets, strict=False)}
    return [replace(x, group=merged.get(x.group, x.group)) for x in examples]


def assign(
    examples: Sequence[Example],
    digests: Sequence[str],
    copies: Sequence[Hashable],
    seed: int,
    task: type[Task] = SingleLabel,
    pins: Sequence[str | None] = (),
    needs_test: bool = True,
) -> list[str]:
    """Returns each example's split, or which of `LEFT_OUT` it is.

    Splits that the source gave are kept. A missing validation or test split is taken from the
    training examples. The result depends on names, not on their order. Examples without a label
    never affect the others, and are excluded if they would leak.

    Args:
        digests: Equal for identical examples.
        copies: Equal for near-copies too.
        task: Tells the classes in a label, each of which is shared out evenly.
        pins: The split that an earlier run gave each example, which it keeps if it can.
    """
    _refuse_groups_across_splits(examples)
    splits = _given(examples, digests, copies)
    units = _units(examples, copies, splits, seed, task)
    for unit in units if pins else ():
        pinned = {pins[index] for index in unit.members}
        unit.pin = next((split for split in SPLITS if split in pinned), None)
    needed = SPLITS if needs_test else ("train", "val")
    missing = [split for split in needed[:0:-1] if split not in splits]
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
            key = copies[index], example.label, example.span
            splits[index] = DUPLICATE if key in counted else split
            counted.add(key)
    assigned = [str(split) for split in splits]
    check(examples, assigned, task, needed)
    return assigned


def folds(
    examples: Sequence[Example],
    copies: Sequence[Hashable],
    count: int,
    seed: int,
    task: type[Task] = SingleLabel,
) -> dict[int, int]:
    """Returns the fold of each labelled example, by index, ignoring any given splits."""
    given = [None if x.label and x.split not in (MASK, DROPPED) else EXCLUDED for x in examples]
    units = _units(examples, copies, given, seed, task)
    apportioning.into_folds(units, count)
    return {index: int(str(unit.split)) for unit in units for index in unit.members}


def given_folds(examples: Sequence[Example], count: int) -> dict[int, int]:
    """Returns, by index, the source's own folds, merged in turn if fewer are wanted."""
    order = in_order({x.fold for x in examples if x.fold})
    return {
        index: order.index(x.fold) % count
        for index, x in enumerate(examples)
        if x.fold and x.label and x.split != MASK
    }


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
    examples: Sequence[Example],
    copies: Sequence[Hashable],
    given: list[str | None],
    seed: int,
    task: type[Task],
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
        labels = (examples[index].label for index in indices)
        classes = Counter(name for label in labels for name in task.named_in(label) or [label])
        units.append(Unit(indices, classes, fixed))
    return sorted(units, key=lambda unit: _place([examples[i] for i in unit.members], seed))


def _place(members: list[Example], seed: int) -> tuple[bytes, str]:
    """Leaves out the folders, so that a file keeps its place when it moves to another class."""
    groups = [x.group for x in members if x.group]
    key = min(groups or [x.name.rpartition("/")[2] for x in members])
    shuffled = hashlib.sha256(f"{seed}:{key}".encode(errors="surrogateescape")).digest()
    return shuffled, min(x.name for x in members)


def check(
    examples: Sequence[Example], splits: list[str], task: type[Task], needed: Sequence[str]
) -> None:
    """Refuses splits that leave a class untrained, or a needed split empty."""
    every, trained = set[str](), set[str]()
    for example, split in zip(examples, splits, strict=True):
        every.update(task.named_in(example.label) if example.split != MASK else ())
        trained.update(task.named_in(example.label) if split == "train" else ())
    if untrained := sorted(every - trained):
        raise InputError(
            f"These classes have no training examples, other than copies of held-out ones "
            f"or files that are dropped or under two labels: {some_of(untrained)}."
        )
    if empty := [split for split in needed if split not in splits]:
        raise InputError(
            f"Nothing is left for the {' or '.join(empty)} split. Some class needs at least three "
            "different files, from three groups "
            "if there are groups (--group-pattern '' ignores them)."
        )
