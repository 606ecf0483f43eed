"""Which files in a folder are data."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from keras_craug.errors import InputError
from keras_craug.types import ModalityName

# Formats that no decoder here reads are listed too, so that they are reported and not passed over.
_SUFFIXES: dict[ModalityName, str] = {
    "image": "avif bmp gif jfif jp2 jpe jpeg jpg mpo pbm pgm png pnm ppm tga tif tiff webp "
    "arw cr2 cr3 dcm dng heic heif jxl nef",
    "audio": "aif aifc aiff au caf flac mp3 oga ogg opus rf64 snd sph w64 wav wave "
    "3ga 3gp aac amr m4a m4b mka weba webm wma wv",
}
_MODALITIES = {f".{x}": modality for modality, names in _SUFFIXES.items() for x in names.split()}
SOUND_OR_VIDEO = (".3gp", ".webm")

_SYSTEM_NAMES = re.compile(
    r"\.\D.*|__macosx|__pycache__|thumbs\.db|desktop\.ini|@eadir|\$recycle\.bin|icon\r"
    r"|system volume information",
    re.IGNORECASE | re.DOTALL,
)
_PAPERWORK = re.compile(r"(licen[cs]e|readme|copying|notice).*|.*\.(txt|md|csv|tsv|jsonl?)", re.I)


def modality_of(path: Path) -> ModalityName | None:
    """Tells image from audio by the file's suffix, in any letter case."""
    return _MODALITIES.get(path.suffix.lower())


def is_clutter(name: str) -> bool:
    """Whether a system made a file or folder. A name such as `.22 LR` is a person's."""
    return bool(_SYSTEM_NAMES.fullmatch(name))


def walk(folder: Path) -> Iterator[Path]:
    """Yields the files below a folder that are not notes or tables."""
    return (x for x in walk_all(folder) if modality_of(x) or not _PAPERWORK.fullmatch(x.name))


def walk_all(folder: Path, _ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yields the files below a folder in sorted order, through links, without system clutter."""
    real = folder.resolve()
    if real in _ancestors:
        return
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        path = folder / entry.name
        if is_clutter(entry.name):
            continue
        if entry.is_dir():
            yield from walk_all(path, _ancestors | {real})
        else:
            yield path


def existing(path: str | os.PathLike) -> Path:
    """Returns the absolute path, or raises an error if nothing is there."""
    absolute = Path(path).expanduser().absolute()
    if not absolute.exists():
        raise InputError(f"No such file or folder: {path}")
    return absolute
