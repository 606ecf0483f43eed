"""Public data sets, given as `NAME` to download them or `NAME:FOLDER` for a local copy."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from keras_craug.data.examples import Example, Source
from keras_craug.data.sources import downloads, folders, speech_commands
from keras_craug.data.sources.downloads import Archive
from keras_craug.errors import InputError
from keras_craug.media import files

ARCHIVES = {
    "cifar10": Archive(
        "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz",
        "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
    ),
    "speech_commands": Archive(
        "https://storage.googleapis.com/download.tensorflow.org/data/speech_commands_v0.01.tar.gz",
        "743935421bb51cccdb6bdd152e04c5c70274e935c82119ad7faeec31780d811d",
    ),
    "fsdd": Archive(
        "https://github.com/Jakobovski/free-spoken-digit-dataset/archive/v1.0.9.tar.gz",
        "8bc44cde129d505cbbb6b365c09f80c663f2aa77578afc634e6141a2f87100c0",
    ),
}

_CIFAR10_CLASSES = (
    "airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck",
)  # fmt: skip
_SPOKEN_DIGIT = re.compile(r"(?P<digit>\d)_(?P<speaker>[^_]+)_(?P<take>\d+)\.wav")
_FSDD_TEST_TAKES = 5


def read(name: str, local_copy: str) -> Source:
    archive_name = name.removesuffix("_speakers")
    if local_copy:
        root = files.existing(local_copy)
    elif archive_name in ARCHIVES:
        root = downloads.unpacked(archive_name, ARCHIVES[archive_name])
    else:
        raise InputError(f"{name} has no fixed archive to download. Give {name}:FOLDER.")
    origin = f"{name}:{root}" if local_copy else name
    return replace(READERS[name](root), origin=origin, reading=f"the named set {name}")


def recognise_spoken_digits(root: Path, paths: list[Path]) -> Source | None:
    """Reads a flat folder of `<digit>_<speaker>_<take>.wav` files, if that is what it is."""
    if not all(path.parent == root and _SPOKEN_DIGIT.fullmatch(path.name) for path in paths):
        return None
    numbered_speakers = all(path.name.split("_")[1].isdigit() for path in paths)
    name = "audiomnist" if numbered_speakers else "fsdd"
    return replace(
        READERS[name](root), origin=str(root), reading=f"file names like those of {name}"
    )


def _cifar10(root: Path) -> Source:
    """Reads the binary edition, which unlike the Python one needs no unpickling."""
    examples = []
    for file in sorted(root.rglob("*_batch*.bin")):
        split = "test" if file.name.startswith("test") else "train"
        records = np.fromfile(file, "uint8").reshape(-1, 1 + 3 * 32 * 32)
        images = records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        examples += [
            Example(f"{file.stem}[{index}]", image, _CIFAR10_CLASSES[label], split=split)
            for index, (label, image) in enumerate(zip(records[:, 0], images, strict=True))
        ]
    if not examples:
        raise InputError(f"{root} lacks CIFAR-10's binary files, such as data_batch_1.bin.")
    return Source("image", examples, preset="photos")


def _spoken_digits(root: Path, *, label: str, official_split: bool) -> Source:
    examples = []
    for path in files.walk(root):
        if match := _SPOKEN_DIGIT.fullmatch(path.name):
            example = Example(path.name, path, match[label])
            if official_split:
                is_test = int(match["take"]) < _FSDD_TEST_TAKES
                example = replace(example, split="test" if is_test else "train")
            elif label == "digit":
                example = replace(example, group=match["speaker"])
            examples.append(example)
    if not examples:
        raise InputError(f"{root} has no files named <digit>_<speaker>_<take>.wav.")
    return Source("audio", examples, preset="words" if label == "digit" else "speakers")


READERS: dict[str, Callable[[Path], Source]] = {
    "cifar10": _cifar10,
    "speech_commands": lambda root: speech_commands.read(root, folders.media_files(root)),
    "fsdd": partial(_spoken_digits, label="digit", official_split=True),
    "fsdd_speakers": partial(_spoken_digits, label="speaker", official_split=True),
    "audiomnist": partial(_spoken_digits, label="digit", official_split=False),
    "audiomnist_speakers": partial(_spoken_digits, label="speaker", official_split=False),
}
