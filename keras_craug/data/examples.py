"""The records that every source produces."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from keras_craug.errors import InputError, some_of
from keras_craug.media.files import modality_of
from keras_craug.tasks import SingleLabel, Task
from keras_craug.tasks.several_labels import NO_CLASS
from keras_craug.types import ModalityName, Span

SPLITS = ("train", "val", "test")
UNLABELED = "unlabeled"
LEARNT = ("train", "val", UNLABELED)

EXCLUDED, DUPLICATE, CONFLICT, MASK = "excluded", "duplicate", "conflict", "mask"
DROPPED, SEEN_BEFORE = "dropped", "seen"
LEFT_OUT = {
    EXCLUDED: "copies or group mates of held-out files",
    DUPLICATE: "copies of files that are already counted",
    CONFLICT: "identical files under two labels",
    MASK: "masks of other pictures",
    DROPPED: "files that the corrections drop",
    SEEN_BEFORE: "test files that the earlier run learnt from",
}
"""What stands in place of a split for an example that is not used, and why."""

_PIECE = re.compile(r"(?s)(.+)#t=([\d.e-]+),([\d.e-]+)")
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


def fragment(span: Span | None) -> str:
    """Returns what follows a recording's name to name a piece of it, as in a web address."""
    return "#t={:.10g},{:.10g}".format(*span) if span else ""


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
        fold: Its fold, if the source comes with folds.
        span: If it is a piece of a recording, its start and end in seconds.
        is_checked: Whether a person has confirmed or corrected its label.
    """

    name: str
    content: Path | np.ndarray
    label: str = ""
    group: str | None = None
    split: str | None = None
    fold: str | None = None
    span: Span | None = None
    is_checked: bool = False

    @classmethod
    def at(cls, location: str, label: str) -> Self:
        """The inverse of `location`, for a file."""
        if piece := _PIECE.fullmatch(location):
            return cls(location, Path(piece[1]), label, span=(float(piece[2]), float(piece[3])))
        return cls(location, Path(location), label)

    @property
    def spelled_out(self) -> str:
        """Its label for a table, where having no class is an empty cell."""
        return "" if self.label == NO_CLASS else self.label

    @property
    def location(self) -> str:
        return (
            f"{self.content}{fragment(self.span)}" if isinstance(self.content, Path) else self.name
        )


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
        task: The kind of its labels.
    """

    modality: ModalityName
    examples: list[Example]
    origin: str | None = None
    preset: str | None = None
    noise: Path | None = None
    reading: str = "arrays"
    unused_columns: Sequence[str] = ()
    task: type[Task] = SingleLabel

    @classmethod
    def of_files(
        cls, examples: list[Example], origin: str, reading: str, unused_columns: Sequence[str] = ()
    ) -> Self:
        """Tells the modality from the files' suffixes."""
        one_of_each = {modality_of(Path(str(x.content))): x.location for x in examples}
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
        classes = sorted({name for x in self.examples for name in self.task.named_in(x.label)})
        groups = len({example.group for example in self.examples} - {None})
        several = "" if self.task.is_exclusive else "; several to a file"
        return (
            f"Read {len(self.examples)} {self.modality} examples in {len(classes)} classes "
            f"({some_of(classes)}{several}) and {groups or 'no'} groups from {self.reading}.\n"
            f"Columns not used: {some_of(self.unused_columns, 20) or 'none'}."
        )
