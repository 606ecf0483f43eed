"""Labels that a person has confirmed or changed, laid over a dataset. No file is touched."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from keras_craug.data import splits
from keras_craug.data.dataset import Dataset
from keras_craug.data.examples import (
    CONFLICT,
    DROPPED,
    DUPLICATE,
    EXCLUDED,
    MASK,
    SEEN_BEFORE,
    Example,
    canonical,
)
from keras_craug.data.sources import columns, tables
from keras_craug.errors import InputError, some_of
from keras_craug.media.files import existing
from keras_craug.tasks import SeveralLabels

type Corrections = Mapping[int, str]
"""The right label of some examples, by index. An empty one drops the example."""


class Stored(NamedTuple):
    """A correction as a run keeps it, with the label that the data gave."""

    location: str
    given: str
    label: str


def read(file: str | os.PathLike, dataset: Dataset) -> dict[int, str]:
    """Reads a table of `path` and `label`, and refuses it whole if a row cannot be used."""
    path, finder, found = existing(file), _Finder(dataset.unsplit), dict[int, str]()
    try:
        table = tables.read(path, lambda header: columns.fitness(header, {}))
        roles = columns.assign(table, {}, "named")
        cells = table.column(roles.single["path"]), roles.labels(table)
        for place, written, label in zip(table.rows, *cells, strict=True):
            if not (indices := finder.find(written, path.parent)):
                raise InputError(f"{place}: the data has no file {written!r}.")
            if len(where := {dataset.unsplit[index].location for index in indices}) > 1:
                raise InputError(f"{place}: {written!r} could be {some_of(sorted(where))}.")
            label = _known(label, dataset, place)
            if any(found.setdefault(index, label) != label for index in indices):
                raise InputError(f"{place}: an earlier row gives {written!r} another label.")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return found


def stored(corrections: Corrections, dataset: Dataset) -> list[Stored]:
    examples = dataset.unsplit
    return [Stored(examples[n].location, examples[n].label, x) for n, x in corrections.items()]


def restored(rows: Iterable[Stored], dataset: Dataset) -> dict[int, str]:
    """Returns those that still apply: their file is there, and has not been relabelled since."""
    finder, classes = _Finder(dataset.unsplit), set(dataset.classes)
    return {
        index: row.label
        for row in rows
        for index in finder.find(row.location, Path())
        if dataset.unsplit[index].label == row.given
        and classes.issuperset(dataset.task.named_in(row.label))
    }


def applied(dataset: Dataset, corrections: Corrections) -> Dataset:
    """Returns the dataset with the corrections, apart from those of its test split.

    Nothing enters or leaves the test split, so scores before and after can be compared.
    """
    if not corrections:
        return dataset
    examples, twins = list(dataset.examples), defaultdict(list)
    for index, digest in enumerate(dataset.digests):
        twins[digest].append(index)
    held_out = dataset.indices("val", "test")
    sets = set(dataset.copies.sets[held_out].tolist())
    groups = {examples[index].group for index in held_out} - {None}

    for members in (twins[digest] for digest in {dataset.digests[n] for n in corrections}):
        homes = {examples[index].split for index in members}
        if homes & {"test", SEEN_BEFORE, MASK}:
            continue
        leaks = any(dataset.copies.sets[n] in sets or examples[n].group in groups for n in members)
        home = next((x for x in ("val", "train") if x in homes), EXCLUDED if leaks else "train")
        _settle(examples, members, corrections, home)

    needed = [split for split in ("train", "val") if len(dataset.indices(split))]
    splits.check(examples, [str(x.split) for x in examples], type(dataset.task), needed)
    labels = dataset.task.encode([example.label for example in examples])
    return replace(dataset, examples=examples, labels=labels)


def _settle(examples: list[Example], twins: list[int], corrections: Corrections, home: str) -> None:
    """Lets one of some identical examples into `home`, if they now agree on the label."""
    checked = {corrections[index] for index in twins if corrections.get(index)}
    kept = [index for index in twins if corrections.get(index) != ""]
    labels = checked or {examples[index].label for index in kept} - {""}
    for index in twins:
        example = examples[index]
        if index not in kept:
            examples[index] = replace(example, split=DROPPED)
        elif len(labels) > 1:
            examples[index] = replace(example, split=CONFLICT)
        elif labels:
            split = home if index == kept[0] else DUPLICATE
            examples[index] = replace(
                example, label=min(labels), split=split, is_checked=bool(checked)
            )


def _known(label: str, dataset: Dataset, place: str) -> str:
    spellings = {_plain(name): name for name in dataset.classes}
    names = [spellings.get(_plain(name), name) for name in dataset.task.named_in(label)]
    if unknown := sorted(set(names) - set(dataset.classes)):
        raise InputError(
            f"{place}: the data has no class {unknown[0]!r}. It has {some_of(dataset.classes, 20)}."
        )
    joined = ";".join(names)
    return SeveralLabels.written(joined) if label and not dataset.task.is_exclusive else joined


def _plain(text: str) -> str:
    """Leaves out what a page or a spreadsheet cannot carry unchanged."""
    return " ".join(canonical(text.encode(errors="replace").decode()).replace("\\", "/").split())


class _Finder:
    """Finds examples by their whole path, their name within the data, or a path that has moved."""

    def __init__(self, examples: list[Example]) -> None:
        self.by_location, self.by_name = defaultdict(list), defaultdict(list)
        for index, example in enumerate(examples):
            self.by_location[_plain(example.location)].append(index)
            self.by_name[_plain(example.name)].append(index)

    def find(self, written: str, folder: Path) -> list[int]:
        written = _plain(written).removeprefix("./")
        if found := self.by_location.get(written) or self.by_name.get(written):
            return found
        for path in (folder / written, Path(written)):
            if found := self.by_location.get(_plain(os.path.abspath(path))):  # noqa: PTH100
                return found
        path, parts = Path(written.partition("#t=")[0]), written.split("/")
        is_whole = path.is_absolute() or parts[0].endswith(":")
        if not is_whole or (path.parent.is_dir() and not path.exists()):
            return []
        endings = ("/".join(parts[start:]) for start in range(1, len(parts)))
        return next((self.by_name[name] for name in endings if name in self.by_name), [])
