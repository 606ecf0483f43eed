"""Seeded, stratified splits that keep groups and copies together."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from keras_craug.data.examples import SPLITS, UNLABELED, Example
from keras_craug.errors import InputError, some_of

EXCLUDED = "excluded"
"""The split of an example that would leak a held-out one into training."""

_HELD_OUT_SHARE = 0.1


@dataclass(eq=False)
class _Unit:
    """Examples that must share a split."""

    members: list[int]
    classes: Counter[str]
    split: str | None


def grouped_by(examples: list[Example], pattern: str | None) -> list[Example]:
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
    if unmatched := [example.name for example, match in pairs if example.label and not match]:
        raise InputError(f"The group pattern {pattern!r} does not match {some_of(unmatched)}.")
    return [
        replace(x, group=match[min(match.re.groups, 1)] if match else None) for x, match in pairs
    ]


def assign(examples: Sequence[Example], digests: Sequence[str], seed: int) -> list[str]:
    """Returns each example's split.

    Splits that the source gave are kept. A missing validation or test split is taken from the
    training examples, a tenth of each class. The result depends on names, not on their order.
    Examples without a label never affect the others, and are excluded if they would leak.
    """
    labeled = [index for index, example in enumerate(examples) if example.label]
    splits = _of_labeled([examples[i] for i in labeled], [digests[i] for i in labeled], seed)
    assigned = dict(zip(labeled, splits, strict=True))
    held_out = [index for index, split in assigned.items() if split in ("val", "test")]
    contents = {digests[i] for i in held_out}
    groups = {examples[i].group for i in held_out} - {None}
    return [
        assigned.get(index) or (EXCLUDED if digest in contents or x.group in groups else UNLABELED)
        for index, (x, digest) in enumerate(zip(examples, digests, strict=True))
    ]


def folds(
    examples: Sequence[Example], digests: Sequence[str], count: int, seed: int
) -> dict[int, int]:
    """Returns the fold of each labelled example, by index, ignoring any given splits."""
    units = _units(examples, digests, [None if x.label else EXCLUDED for x in examples], seed)
    _apportion(units, {str(fold): 1 / count for fold in range(count)})
    return {index: int(str(unit.split)) for unit in units for index in unit.members}


def _of_labeled(examples: Sequence[Example], digests: Sequence[str], seed: int) -> list[str]:
    _refuse_groups_across_splits(examples)
    given = _without_leaked_copies(examples, digests)
    units = _units(examples, digests, given, seed)

    missing = [split for split in ("test", "val") if split not in given]
    free = [unit for unit in units if unit.split is None]
    shares = dict.fromkeys(missing, _HELD_OUT_SHARE)
    _apportion(free, {"train": 1 - sum(shares.values())} | shares)
    for split in missing:
        _give_every_class(split, free)

    splits = [EXCLUDED] * len(examples)
    for unit in units:
        for index in unit.members:
            splits[index] = str(unit.split)
    _check(examples, splits)
    return splits


def groups_across_splits(examples: Sequence[Example]) -> list[str]:
    """Returns the groups that the source put in more than one split."""
    splits = defaultdict(set)
    for example in examples:
        if example.group and example.split:
            splits[example.group].add(example.split)
    return sorted(group for group, found in splits.items() if len(found) > 1)


def _refuse_groups_across_splits(examples: Sequence[Example]) -> None:
    if straddling := groups_across_splits(examples):
        raise InputError(
            f"These groups lie in more than one split, which inflates accuracy: "
            f"{some_of(straddling)}. Move each into one split, or pass --group-pattern '' to "
            "ignore groups."
        )


def _without_leaked_copies(examples: Sequence[Example], digests: Sequence[str]) -> list[str | None]:
    """Returns the given splits, with each content left only in its most guarded one."""
    guard: dict[str, int] = defaultdict(int)
    for example, digest in zip(examples, digests, strict=True):
        guard[digest] = max(guard[digest], SPLITS.index(example.split or "train"))
    return [
        example.split if SPLITS.index(example.split or "train") == guard[digest] else EXCLUDED
        for example, digest in zip(examples, digests, strict=True)
    ]


def _units(
    examples: Sequence[Example], digests: Sequence[str], given: list[str | None], seed: int
) -> list[_Unit]:
    """Returns the sets of examples that copies and groups link, in a seeded order."""
    from scipy.sparse import coo_array, csgraph  # Slow to import, and `check` does not split.

    kept = [index for index, split in enumerate(given) if split != EXCLUDED]
    first_with: dict[tuple[str, str | None], int] = {}
    links = [
        (index, first_with.setdefault(key, index))
        for index in kept
        for key in (("digest", digests[index]), ("group", examples[index].group))
        if key[1]
    ]
    graph = coo_array((np.ones(len(links)), np.transpose(links)), shape=(len(examples),) * 2)
    components = csgraph.connected_components(graph, directed=False)[1]

    members = defaultdict(list)
    for index in kept:
        members[components[index]].append(index)
    units = []
    for indices in members.values():
        splits = {given[index] for index in indices}
        fixed = next((split for split in ("test", "val") if split in splits), None)
        units.append(_Unit(indices, Counter(examples[index].label for index in indices), fixed))
    return sorted(units, key=lambda u: _shuffle_key(seed, min(examples[i].name for i in u.members)))


def _shuffle_key(seed: int, name: str) -> bytes:
    return hashlib.sha256(f"{seed}:{name}".encode(errors="surrogateescape")).digest()


def _apportion(units: list[_Unit], shares: dict[str, float]) -> None:
    """Gives each unit to the split furthest behind in its classes: the Sainte-Laguë method."""
    filled: dict[str, Counter[str]] = {split: Counter() for split in shares}
    for unit in units:
        fullness = {
            split: sum(n * (filled[split][label] + n / 2) for label, n in unit.classes.items())
            / share
            for split, share in shares.items()
        }
        new_to_training = "train" in shares and any(
            not filled["train"][label] for label in unit.classes
        )
        unit.split = "train" if new_to_training else min(fullness, key=fullness.__getitem__)
        filled[unit.split].update(unit.classes)


def _give_every_class(split: str, units: list[_Unit]) -> None:
    """Moves the smallest training units that a split needs, unless training would lose a class."""
    present = {label for unit in units if unit.split == split for label in unit.classes}
    training = [unit for unit in units if unit.split == "train"]
    left = Counter(label for unit in training for label in unit.classes.elements())
    for unit in sorted(training, key=lambda unit: len(unit.members)):
        spare = all(left[label] > count for label, count in unit.classes.items())
        if spare and not present.issuperset(unit.classes):
            unit.split = split
            present.update(unit.classes)
            left.subtract(unit.classes)


def _check(examples: Sequence[Example], splits: list[str]) -> None:
    trained = {x.label for x, split in zip(examples, splits, strict=True) if split == "train"}
    if untrained := sorted({example.label for example in examples} - trained):
        raise InputError(
            f"These classes have no training examples, other than copies of held-out ones: "
            f"{some_of(untrained)}."
        )
    if empty := [split for split in SPLITS if split not in splits]:
        raise InputError(
            f"Nothing is left for the {' or '.join(empty)} split. Some class needs at least three "
            "different files, from three groups "
            "if there are groups (--group-pattern '' ignores them)."
        )
