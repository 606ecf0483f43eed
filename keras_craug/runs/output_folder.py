"""Taking a folder to write in, without harming what is there or racing another process."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from keras_craug import storage
from keras_craug.data.examples import Source
from keras_craug.errors import InputError

_LOCK = ".lock"


@contextlib.contextmanager
def reserved(marker: Path, resume: bool) -> Iterator[None]:
    """Locks the folder of `marker`, the file whose presence shows that work has begun there.

    The system drops the lock when the process ends, however it ends. If the job fails before it
    writes the marker, the folder is left as it was found.
    """
    folder = marker.parent
    if folder.is_file():
        raise InputError(f"{folder} is a file. Choose a new folder.")
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    if not marker.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(f"{folder} is not empty. Choose a new folder.")

    _refuse_started(marker, resume)
    is_ours = False
    try:
        with storage.locked(folder / _LOCK) as is_ours:
            if not is_ours:
                raise InputError(f"Another process is writing to {folder}.")
            _refuse_started(marker, resume)  # Another process may have begun and ended meanwhile.
            for partial in folder.glob(f"{storage.PARTIAL_PREFIX}*"):
                storage.remove(partial)
            yield
    finally:
        if is_ours and not marker.exists():
            with contextlib.suppress(OSError):
                (folder / _LOCK).unlink(missing_ok=True)
                if is_new:
                    folder.rmdir()


def _refuse_started(marker: Path, resume: bool) -> None:
    if marker.exists() and not resume:
        raise InputError(
            f"{marker.parent} already holds a run, or another {marker.name}. Choose a new folder, "
            "or pass --resume."
        )


def refuse_inside_data(folder: Path, source: Source) -> None:
    """What a job writes there would be read as data by the next one."""
    data = Path(source.origin or "")
    if data.is_absolute() and folder.resolve().is_relative_to(data.resolve()):
        raise InputError(f"{folder} is inside the data folder. Choose a place outside it.")


def refuse_changes(folder: Path, stored: dict[str, Any], given: dict[str, Any]) -> None:
    """Raises an error that names every given option that differs from the stored one."""
    changes = [
        f"{name} was {stored.get(name)!r} and is now {value!r}"
        for name, value in given.items()
        if value != stored.get(name)
    ]
    if changes:
        raise InputError(f"Cannot resume {folder} with other settings: {'; '.join(changes)}.")
