"""Writing files so that a crash leaves the old version or the new one, never a part."""

import contextlib
import itertools
import json
import os
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import platformdirs

from keras_craug.errors import InputError

PARTIAL_PREFIX = ".partial-"


def cache_folder() -> Path:
    """Returns the folder for downloads and scratch files, which `CRAUG_CACHE` overrides."""
    folder = Path(os.environ.get("CRAUG_CACHE") or platformdirs.user_cache_dir("keras_craug"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder.absolute()


@contextlib.contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yields a place to write a file or a folder, and moves it to `path` once that succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL_PREFIX}{os.getpid()}-{path.name}")
    try:
        yield partial
        for written in filter(Path.is_file, [partial, *partial.rglob("*")]):
            with written.open("rb+") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        remove(partial)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[bool]:
    """Yields whether the lock file was free, and holds it if so. It ends with the process."""
    import filelock  # Slow to import, and `craug --help` reads this module.

    lock = filelock.FileLock(path, blocking=False)
    with contextlib.suppress(filelock.Timeout):
        lock.acquire()
    try:
        yield lock.is_locked
    finally:
        lock.release()


def first_free(pattern: str, folder: Path = Path()) -> Path:
    """Returns the path with the lowest number in place of `{}` that does not exist."""
    return next(
        path for n in itertools.count(1) if not (path := folder / pattern.format(n)).exists()
    )


def remove(path: Path) -> None:
    """Deletes a file or a folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_json(path: Path, content: Any) -> None:
    with atomically(path) as partial:
        partial.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    import numpy as np  # `craug --help` reads this module.

    with atomically(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


def read_arrays(path: Path) -> dict[str, Any]:
    import numpy as np

    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
            return dict(saved)
    except (OSError, EOFError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is missing or damaged: {error}") from error
