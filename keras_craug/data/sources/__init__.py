"""Turns a DATA argument into a `Source`."""

import fnmatch
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from keras_craug.data.examples import MASK, Example, Source, canonical, fragment
from keras_craug.data.sources import (
    arrays,
    columns,
    discovery,
    folders,
    manifest,
    masks,
    named,
    selections,
    speech_commands,
    tfds,
)
from keras_craug.errors import InputError, some_of
from keras_craug.media.files import existing, modality_of
from keras_craug.options import as_list
from keras_craug.progress import log
from keras_craug.tasks import SeveralLabels
from keras_craug.types import ModalityName

type Data = str | os.PathLike | arrays.Pair | Mapping[str, arrays.Pair] | Source
type Inputs = str | os.PathLike | Iterable[str | os.PathLike] | np.ndarray

_NOT_TABLES = {
    **dict.fromkeys(
        [".zip", ".tar", ".gz", ".tgz", ".xz", ".7z", ".rar"],
        "an archive. Unpack it, and give its folder.",
    ),
    **dict.fromkeys([".xlsx", ".xls", ".ods", ".parquet"], "not a text table. Save it as CSV."),
}


def read(
    data: Data,
    column: Sequence[str] = (),
    exclude: Sequence[str] = (),
    several_labels: bool = False,
) -> Source:
    """Lists the examples of a folder, a manifest, a named set, `tfds:NAME` or arrays.

    Args:
        column: `ROLE=NAME` for any column of a table that is not found by its name.
        exclude: Patterns for the files to leave out. Each may match a name, a folder or a path.
        several_labels: Whether a file's rows are joined, and its label may name several classes.
    """
    if isinstance(data, Source):
        return data
    if not isinstance(data, str | os.PathLike):
        return _with_rows_joined(arrays.read(data)) if several_labels else arrays.read(data)
    column, exclude, matched = as_list(column), as_list(exclude), set()

    def is_wanted(name: str) -> bool:
        matches = {pattern for pattern in exclude if _matches(name, pattern)}
        matched.update(matches)
        return not matches

    source = _read_named(data, columns.Asked(columns.parse(column), several_labels), is_wanted)
    examples = [
        example
        for example in source.examples
        if is_wanted(example.name.removesuffix(fragment(example.span)))
    ]
    if idle := [pattern for pattern in exclude if pattern not in matched]:
        log.warning("--exclude %s matches no file.", some_of(idle))
    source = replace(source, examples=masks.marked(examples))
    return _with_rows_joined(source) if several_labels or not source.task.is_exclusive else source


def joined(source: Source, others: Sequence[Mapping[str, Any]]) -> Source:
    """Adds the examples of other data, less their splits. Each is given as arguments of `read`."""
    more = [x for arguments in others for x in read(**arguments).examples]
    more = [x if x.split == MASK else replace(x, split=None, fold=None) for x in more]
    own = [replace(x, fold=None) for x in source.examples] if more else source.examples
    return replace(source, examples=own + more)


def _with_rows_joined(source: Source) -> Source:
    """Makes one example of the rows that name the same file in the same split."""
    first: dict[tuple, Example] = {}
    for x in source.examples:
        earlier = first.get(key := (x.location, x.split), x)
        first[key] = replace(earlier, label=SeveralLabels.written(f"{earlier.label};{x.label}"))
    return replace(source, examples=list(first.values()), task=SeveralLabels)


def _read_named(
    data: str | os.PathLike, asked: columns.Asked, is_wanted: Callable[[str], bool]
) -> Source:
    check_exists(data)
    path = Path(data).expanduser().absolute()
    name, _, argument = str(data).partition(":")
    if path.is_dir():
        return discovery.read(path, asked, is_wanted)
    if path.is_file():
        if modality_of(path):
            raise InputError(f"{data} is one file. Give a folder of class folders or a manifest.")
        if advice := _NOT_TABLES.get(path.suffix.lower()):
            raise InputError(f"{data} is {advice}")
        if path.suffix.lower() == ".txt":
            beside = (x for x in path.parent.iterdir() if modality_of(x) == "audio")
            if timed := selections.read(
                path.parent, [path], beside, asked.columns.get("label", "")
            ):
                return replace(timed, origin=str(path))
        return speech_commands.grouped_by_speaker(manifest.read(path, asked))
    return tfds.read(argument) if name == "tfds" else named.read(name, argument)


def _matches(name: str, pattern: str) -> bool:
    pattern = pattern.replace("\\", "/").removeprefix("./").strip("/")
    return fnmatch.fnmatch(f"/{name}/", f"*/{pattern}/*")


def exists(data: str | os.PathLike) -> bool:
    """Whether `data` is a path that exists or the name of a set."""
    return Path(data).expanduser().exists() or str(data).split(":")[0] in ("tfds", *named.READERS)


def check_exists(data: str | os.PathLike) -> None:
    if not exists(data):
        raise InputError(
            f"No such file or folder: {data}. The named sets are {', '.join(named.READERS)} "
            "and tfds:NAME."
        )


def read_unlabeled(inputs: Inputs, modality: ModalityName) -> list[Example]:
    """Lists files, every file below folders, or the rows of an array."""
    if isinstance(inputs, list | tuple) and all(isinstance(x, np.ndarray) for x in inputs):
        inputs = np.asarray(inputs)
    if isinstance(inputs, np.ndarray):
        contents = arrays.checked_inputs(inputs)
        check_modality("The array", arrays.modality_of(contents), modality)
        return [Example(f"unlabeled[{index}]", content) for index, content in enumerate(contents)]

    examples = []
    for given in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
        root = existing(given)
        for path in folders.media_files(root) if root.is_dir() else [root]:
            check_modality(str(path), modality_of(path), modality)
            name = path.relative_to(root).as_posix() if root.is_dir() else path.name
            examples.append(Example(canonical(name), path, group=speech_commands.speaker_of(path)))
    return examples


def check_modality(subject: str, found: ModalityName | None, expected: ModalityName) -> None:
    if found not in (None, expected):
        raise InputError(f"{subject} holds {found} data, where {expected} data is expected.")
