"""Turns a DATA argument into a `Source`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

from keras_craug.data.examples import Source
from keras_craug.data.sources import arrays, folders, manifest, named, speech_commands, tfds
from keras_craug.errors import InputError
from keras_craug.media.files import modality_of

Data: TypeAlias = str | os.PathLike | arrays.Pair | Mapping[str, arrays.Pair] | Source


def read(data: Data) -> Source:
    """Lists the examples of a folder, a manifest, a named set, `tfds:NAME` or arrays."""
    if isinstance(data, Source):
        return data
    if not isinstance(data, str | os.PathLike):
        return arrays.read(data)

    path = Path(data).expanduser().absolute()
    name, _, argument = str(data).partition(":")
    if path.is_dir():
        return _read_folder(path)
    if path.is_file():
        if modality_of(path):
            raise InputError(f"{data} is one file. Give a folder of class folders or a manifest.")
        return manifest.read(path)
    if name == "tfds":
        return tfds.read(argument)
    if name in named.READERS:
        return named.read(name, argument)
    raise InputError(
        f"No such file or folder: {data}. The named sets are {', '.join(named.READERS)} "
        "and tfds:NAME."
    )


def _read_folder(root: Path) -> Source:
    paths = folders.media_files(root)
    if speech_commands.recognises(paths):
        return speech_commands.read(root, paths)
    return named.recognise_spoken_digits(root, paths) or folders.read(root, paths)
