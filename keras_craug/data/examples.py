"""The records that every source produces."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from keras_craug.errors import InputError, some_of
from keras_craug.media.files import modality_of
from keras_craug.types import ModalityName

SPLITS = ("train", "val", "test")
UNLABELED = "unlabeled"
LEARNT = ("train", "val", UNLABELED)

EXCLUDED, DUPLICATE, CONFLICT, MASK = "excluded", "duplicate", "conflict", "mask"
LEFT_OUT = {
    EXCLUDED: "copies or group mates of held-out files",
    DUPLICATE: "copies of files that are already counted",
    CONFLICT: "identical files under two labels",
    MASK: "masks of other pictures",
}
"""What stands in place of a split for an example that is not used, and why."""

_SPLIT_SPELLINGS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validate", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def split_named(name: str) -> str | None:
    """Returns which of `SPLITS` a folder name or a cell means, if any."""
    return _SPLIT_SPELLINGS.get(name.strip().lower())


def checked_split(name: str) -> str:
    if not (split := split_named(name)):
        raise InputError(f"The split {name!r} is not train, val or test.")
    return split


def canonical(text: str) -> str:
    """Removes the differences that a reader cannot see: outer spaces and macOS's split accents."""
    return unicodedata.normalize("NFC", text.strip())


@dataclass(frozen=True, eq=False, slots=True)
class Example:
    """One image or recording.

    Attributes:
        name: Identifies it within its source, wherever that source is kept.
        content: Its file, or its pixels or samples.
        label: Its class, or "" if it has none.
        group: Examples that share a group stay in one split.
        split: One of `SPLITS` or `LEFT_OUT`, or None until one is assigned.
    """

    name: str
    content: Path | np.ndarray
    label: str = ""
    group: str | None = None
    split: str | None = None

    @property
    def location(self) -> str:
        return str(self.content) if isinstance(self.content, Path) else self.name


@dataclass(frozen=True)
class Source:
    """A user's examples, before any is decoded.

    Attributes:
        modality: Whether they are images or recordings.
        examples: The examples.
        origin: A DATA argument that finds them again from any folder, or None for arrays.
        preset: The augmentation preset known to suit them.
        noise: A folder of background noise that came with them.
        reading: Where the labels, splits and groups came from, in words.
        unused_columns: The columns of its table that play no part.
    """

    modality: ModalityName
    examples: list[Example]
    origin: str | None = None
    preset: str | None = None
    noise: Path | None = None
    reading: str = "arrays"
    unused_columns: Sequence[str] = ()

    @classmethod
    def of_files(
        cls, examples: list[Example], origin: str, reading: str, unused_columns: Sequence[str] = ()
    ) -> Self:
        """Tells the modality from the files' suffixes."""
        one_of_each = {modality_of(Path(x.location)): x.location for x in examples}
        modalities = [modality for modality in one_of_each if modality]
        if not modalities:
            raise InputError(f"Found no images or recordings in {origin}.")
        if len(modalities) > 1:
            raise InputError(
                f"{origin} holds both images ({one_of_each['image']}) and recordings "
                f"({one_of_each['audio']}). A run takes one kind."
            )
        return cls(modalities[0], examples, origin, reading=reading, unused_columns=unused_columns)

    def __str__(self) -> str:
        """Says in two lines how the data was read."""
        classes = sorted({example.label for example in self.examples})
        groups = len({example.group for example in self.examples} - {None})
        return (
            f"Read {len(self.examples)} {self.modality} examples in {len(classes)} classes "
            f"({some_of(classes)}) and {groups or 'no'} groups from {self.reading}.\n"
            f"Columns not used: {some_of(self.unused_columns, 20) or 'none'}."
        )
