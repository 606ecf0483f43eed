"""Publishers' archives, fetched once and checked."""

import shutil
from pathlib import Path
from typing import NamedTuple

from keras_craug.errors import InputError
from keras_craug.progress import log
from keras_craug.storage import atomically, cache_folder


class Archive(NamedTuple):
    url: str
    sha256: str


def unpacked(name: str, archive: Archive) -> Path:
    """Returns the cache folder that holds the archive's contents."""
    folder = cache_folder() / name
    if folder.exists():
        return folder

    import pooch  # Slow to import, and needed once.

    log.info("Downloading %s", archive.url)
    pooch.get_logger().setLevel("WARNING")
    try:
        file = pooch.retrieve(archive.url, f"sha256:{archive.sha256}", path=folder.parent)
    except Exception as error:  # A dropped connection comes as any of several libraries' errors.
        raise InputError(
            f"Could not download {archive.url}: {error}\nTo use a local copy, give {name}:FOLDER."
        ) from error
    with atomically(folder) as partial:
        shutil.unpack_archive(file, partial, filter="data")
    Path(file).unlink()
    return folder
