"""`craug embed`."""

import os
from pathlib import Path

from keras_craug import storage
from keras_craug.data import sources
from keras_craug.errors import InputError
from keras_craug.runs.run import Embedding, Run


def embed(
    run: str | os.PathLike,
    inputs: sources.Inputs,
    to: str | os.PathLike | None = None,
    *,
    skip_unreadable: bool = False,
) -> Embedding:
    """Returns the features that the run's head sees of each input.

    Args:
        run: A finished run folder.
        inputs: As in `predict`.
        to: An `.npz` file to write, with the arrays `paths` and `features`.
        skip_unreadable: Whether to leave out unreadable files rather than stop.
    """
    file = Path(to).expanduser() if to else None
    if file and file.exists():
        raise InputError(f"{file} already exists. Choose another path.")
    embedding = Run(run).embed(inputs, skip_unreadable=skip_unreadable)
    if file:
        storage.write_arrays(file, embedding._asdict())
    return embedding
