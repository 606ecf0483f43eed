"""Turns a DATA argument into a `Source`."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np

from keras_craug.data.examples import Example, Source, canonical
from keras_craug.data.sources import arrays, folders, manifest, named, speech_commands, tfds
from keras_craug.errors import InputError
from keras_craug.media.files import existing, modality_of
from keras_craug.types import ModalityName

Data: TypeAlias = str | os.PathLike | arrays.Pair | Mapping[str, arrays.Pair] | Source
Inputs: TypeAlias = str | os.PathLike | Iterable[str | os.PathLike] | np.ndarray


def read(data: Data) -> Source:
    """Lists the examples of a folder, a manifest, a named set, `tfds:NAME` or arrays."""
    if isinstance(data, Source):
        return data
    if not isinstance(data, str | os.PathLike):
        return arrays.read(data)

    check_exists(data)
    path = Path(data).expanduser().absolute()
    name, _, argument = str(data).partition(":")
    if path.is_dir():
        return _read_folder(path)
    if path.is_file():
        if modality_of(path):
            raise InputError(f"{data} is one file. Give a folder of class folders or a manifest.")
        return speech_commands.grouped_by_speaker(manifest.read(path))
    return tfds.read(argument) if name == "tfds" else named.read(name, argument)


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


def _read_folder(root: Path) -> Source:
    paths = folders.media_files(root)
    if speech_commands.recognises(paths):
        return speech_commands.read(root, paths)
    spoken_digits = named.recognise_spoken_digits(root, paths)
    return spoken_digits or speech_commands.grouped_by_speaker(folders.read(root, paths))
