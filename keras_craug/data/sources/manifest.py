"""Tables that list files and their labels."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from keras_craug.data.examples import Example, Source, canonical, split_named
from keras_craug.data.sources import columns, folders, folds, pieces, tables
from keras_craug.data.sources.file_finder import FileFinder
from keras_craug.errors import InputError, some_of
from keras_craug.media import files
from keras_craug.tasks import SeveralLabels, SingleLabel


def read(manifest: Path, asked: columns.Asked, labels: columns.Labels = "guessed") -> Source:
    """Reads a table whose every cell is text."""
    try:
        return _read(manifest, *asked, labels)
    except (InputError, csv.Error) as error:
        kind = type(error) if isinstance(error, InputError) else InputError
        raise kind(f"{manifest}: {error}") from error


def _read(
    manifest: Path, asked: Mapping[str, str], several: bool, labels: columns.Labels
) -> Source:
    table = tables.read(manifest, lambda header: columns.fitness(header, asked))
    if not table.rows:
        raise InputError("it has no rows below its header.")
    roles, finder = columns.assign(table, asked, labels), FileFinder(manifest)
    cells = {role: table.column(index) for role, index in roles.single.items()}
    cells["label"] = roles.labels(table)
    rows = [dict(zip(cells, values, strict=True)) for values in zip(*cells.values(), strict=True)]
    several = several or _hold_several(set(cells["label"]), bool(roles.one_hot))
    several &= "label" in roles.single or bool(roles.one_hot)
    for place, row in zip(table.rows, rows, strict=True):
        _check_row(place, row, ("path",) if labels == "optional" or several else ("path", "label"))

    examples = []
    for row, path in zip(rows, finder.find_all(cells["path"]), strict=True):
        inside = path.is_relative_to(finder.root)
        name = canonical((path.relative_to(finder.root) if inside else path).as_posix())
        # Pasted text brings no-break and doubled spaces, which would part one class in two.
        label, group = (" ".join(row.get(role, "").split()) for role in ("label", "group"))
        label = SeveralLabels.written(label) if several else label
        examples.append(
            Example(name, path, label, group or None, split_named(row.get("split", "")))
        )
    task = SeveralLabels if several else SingleLabel
    _check_spelling({name for example in examples for name in task.named_in(example.label)})

    if "start" in cells:
        timed = [*map(pieces.Row, table.rows, examples, cells["start"], cells["end"], strict=True)]
        is_sound = files.modality_of(Path(examples[0].location)) == "audio"
        if is_sound and ("start" in asked or not pieces.are_cut_already(timed)):
            examples = pieces.cut(timed)
        else:
            del roles.single["start"], roles.single["end"]

    titles = {role: repr(table.header[index]) for role, index in roles.single.items()}
    if roles.one_hot:
        titles["label"] = f"{len(roles.one_hot)} one-hot columns"
    told = ("path", "label", "group", "start", "end")
    reading = [f"{role}s from {titles[role]}" for role in told if role in titles]
    if "split" in cells:
        reading.append(f"splits from {titles['split']}")
    elif "fold" in cells:
        examples, held_out = folds.held_out(examples, cells["fold"])
        reading.append(f"{held_out} of {titles['fold']}")
    elif "split" not in asked and (placed := folders.split_by_place(examples)):
        examples = placed
        reading.append("splits from the folders")
    how = f"the table {manifest.name}, with {', '.join(reading)}"
    return replace(Source.of_files(examples, str(manifest), how, roles.unused(table)), task=task)


def _check_row(place: str, row: dict[str, str], required: tuple[str, ...]) -> None:
    if any("\n" in cell for cell in row.values()):
        raise InputError(f"a cell runs over several lines up to {place}. Close its quote.")
    for role in required:
        if not row[role]:
            hint = " If a file may have no class, pass --several-labels." * (role == "label")
            raise InputError(f"{place}: the {role} is empty. Fill it in, or remove the row.{hint}")
    if row.get("split") and not split_named(row["split"]):
        raise InputError(
            f"{place}: the split {row['split']!r} is not train, val or test. Mend it, or pass "
            "--column split= to ignore the column."
        )


def _hold_several(labels: set[str], is_one_hot: bool) -> bool:
    """Whether a part of `a;b` occurs in another label too. Otherwise it may be one class's name."""
    uses = Counter(name for label in labels for name in SeveralLabels.named_in(label))
    joined = (name for label in labels if ";" in label for name in SeveralLabels.named_in(label))
    return any(is_one_hot or uses[name] > 1 for name in joined)


def _check_spelling(labels: set[str]) -> None:
    """Refuses labels that may or may not be one class."""
    spellings = defaultdict(list)
    for label in sorted(labels):
        # The letters a and A are honest classes, and so are 007 and 7.
        folded = label.casefold() if len(label) > 1 else label
        spellings[re.sub(r"(?<=\d)[.,]0+$", "", folded)].append(repr(label))
    for variants in spellings.values():
        if len(variants) > 1:
            raise InputError(
                f"the labels {some_of(variants)} differ only in letter case or in how a number is "
                "written. Spell them alike, or make them differ more."
            )
