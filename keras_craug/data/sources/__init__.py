"""Turns a DATA argument into a `Source`."""

import fnmatch
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from keras_craug.data.examples import Example, Source, canonical
from keras_craug.data.sources import (
    arrays,
    columns,
    discovery,
    folders,
    manifest,
    masks,
    named,
    speech_commands,
    tfds,
)
from keras_craug.errors import InputError, some_of
from keras_craug.media.files import existing, modality_of
from keras_craug.options import as_list
from keras_craug.progress import log
from keras_craug.types import ModalityName

Data: TypeAlias = str | os.PathLike | arrays.Pair | Mapping[str, arrays.Pair] | Source
Inputs: TypeAlias = str | os.PathLike | Iterable[str | os.PathLike] | np.ndarray

_NOT_TABLES = {
    **dict.fromkeys(
        [".zip", ".tar", ".gz", ".tgz", ".xz", ".7z", ".rar"],
        "an archive. Unpack it, and give its folder.",
    ),
    **dict.fromkeys([".xlsx", ".xls", ".ods", ".parquet"], "not a text table. Save it as CSV."),
}


def read(data: Data, column: Sequence[str] = (), exclude: Sequence[str] = ()) -> Source:
    """Lists the examples of a folder, a manifest, a named set, `tfds:NAME` or arrays.

    Args:
        column: `ROLE=NAME` for any column of a table that is not found by its name.
        exclude: Patterns for the files to leave out. Each may match a name, a folder or a path.
    """
    if isinstance(data, Source):
        return data
    if not isinstance(data, str | os.PathLike):
        return arrays.read(data)
    column, exclude, matched = as_list(column), as_list(exclude), set()

    def is_wanted(name: str) -> bool:
        matches = {pattern for pattern in exclude if _matches(name, pattern)}
        matched.update(matches)
        return not matches

    source = _read_named(data, columns.parse(column), is_wanted)
    examples = [example for example in source.examples if is_wanted(example.name)]
    if idle := [pattern for pattern in exclude if pattern not in matched]:
        log.warning("--exclude %s matches no file.", some_of(idle))
    return replace(source, examples=masks.marked(examples))


def _read_named(
    data: str | os.PathLike, asked: dict[str, str], is_wanted: Callable[[str], bool]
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
        return speech_commands.grouped_by_speaker(manifest.read(path, asked))
    return tfds.read(argument) if name == "tfds" else named.read(name, argument)


def _matches(name: str, pattern: str) -> bool:
    pattern = pattern.replace("\\", "/").removeprefix("./").strip("/")
    return fnmatch.fnmatch(f"/{name}/", f"*/{pattern}/*")


def check_exists(data: str | os.PathLike) -> None:
    """Raises an error unless `data` is a path that exists or the name of a set."""
    if not (
        Path(data).expanduser().exists() or str(data).split(":")[0] in ("tfds", *named.READERS)
    ):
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
