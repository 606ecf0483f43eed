"""Tables that list files and their labels."""

import csv
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from keras_craug.data.examples import Example, Source, canonical, split_named
from keras_craug.data.sources import columns, folders, folds, tables
from keras_craug.data.sources.file_finder import FileFinder
from keras_craug.errors import InputError, some_of


def read(
    manifest: Path, asked: Mapping[str, str] | None = None, labels: columns.Labels = "guessed"
) -> Source:
    """Reads a table whose every cell is text. `asked` names the column of some roles."""
    try:
        return _read(manifest, asked or {}, labels)
    except (InputError, csv.Error) as error:
        kind = type(error) if isinstance(error, InputError) else InputError
        raise kind(f"{manifest}: {error}") from error


def _read(manifest: Path, asked: Mapping[str, str], labels: columns.Labels) -> Source:
    table = tables.read(manifest, lambda header: columns.fitness(header, asked))
    if not table.rows:
        raise InputError("it has no rows below its header.")
    roles, finder = columns.assign(table, asked, labels), FileFinder(manifest)
    cells = {role: table.column(index) for role, index in roles.single.items()}
    cells["label"] = roles.labels(table)
    rows = [dict(zip(cells, values, strict=True)) for values in zip(*cells.values(), strict=True)]
    for place, row in zip(table.rows, rows, strict=True):
        _check_row(place, row, ("path",) if labels == "optional" else ("path", "label"))

    examples = []
    for row, path in zip(rows, finder.find_all(cells["path"]), strict=True):
        inside = path.is_relative_to(finder.root)
        name = canonical((path.relative_to(finder.root) if inside else path).as_posix())
        # Pasted text brings no-break and doubled spaces, which would part one class in two.
        label, group = (" ".join(row.get(role, "").split()) for role in ("label", "group"))
        examples.append(
            Example(name, path, label, group or None, split_named(row.get("split", "")))
        )
    _check_labels({example.label for example in examples}, bool(roles.one_hot))

    titles = {role: repr(table.header[index]) for role, index in roles.single.items()}
    if roles.one_hot:
        titles["label"] = f"{len(roles.one_hot)} one-hot columns"
    reading = [
        f"{role}s from {titles[role]}" for role in ("path", "label", "group") if role in titles
    ]
    if "split" in cells:
        reading.append(f"splits from {titles['split']}")
    elif "fold" in cells:
        examples, held_out = folds.held_out(examples, cells["fold"])
        reading.append(f"{held_out} of {titles['fold']}")
    elif "split" not in asked and (placed := folders.split_by_place(examples)):
        examples = placed
        reading.append("splits from the folders")
    how = f"the table {manifest.name}, with {', '.join(reading)}"
    return Source.of_files(examples, str(manifest), how, roles.unused(table))


def _check_row(place: str, row: dict[str, str], required: tuple[str, ...]) -> None:
    if any("\n" in cell for cell in row.values()):
        raise InputError(f"a cell runs over several lines up to {place}. Close its quote.")
    for role in required:
        if not row[role]:
            raise InputError(f"{place}: the {role} is empty. Fill it in, or remove the row.")
    if row.get("split") and not split_named(row["split"]):
        raise InputError(
            f"{place}: the split {row['split']!r} is not train, val or test. Mend it, or pass "
            "--column split= to ignore the column."
        )


def _check_labels(labels: set[str], is_one_hot: bool) -> None:
    """Refuses labels that may or may not be one class, or several."""
    spellings, uses = defaultdict(list), defaultdict(set)
    for label in sorted(labels):
        # The letters a and A are honest classes, and so are 007 and 7.
        folded = label.casefold() if len(label) > 1 else label
        spellings[re.sub(r"(?<=\d)[.,]0+$", "", folded)].append(repr(label))
        for part in filter(None, map(str.strip, label.split(";"))):
            uses[part].add(label)
    for variants in spellings.values():
        if len(variants) > 1:
            raise InputError(
                f"the labels {some_of(variants)} differ only in letter case or in how a number is "
                "written. Spell them alike, or make them differ more."
            )
    shared = {label for users in uses.values() if len(users) > 1 or is_one_hot for label in users}
    if several := sorted(label for label in shared if ";" in label):
        raise InputError(
            f"some files have several labels ({some_of(several)}), and a run takes one for each. "
            "Pass --column label=NAME for a column with one, or join them with another sign to "
            "make each combination a class."
        )
