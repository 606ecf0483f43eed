"""Speech Commands, and any folder that follows its `<word>/<speaker>_nohash_<n>.wav` naming."""

import hashlib
from dataclasses import replace
from pathlib import Path

from keras_craug.data.examples import Example, Source
from keras_craug.data.sources import folders

_NOISE_FOLDER = "_background_noise_"
_MARK = "_nohash_"
_LISTS = {"val": "validation_list.txt", "test": "testing_list.txt"}
_HASH_RANGE = 2**27
_FEWEST_SPEAKERS_TO_HASH = 100


def recognises(paths: list[Path]) -> bool:
    clips = _without_noise(paths)
    return sum(_MARK in path.name for path in clips) > len(clips) / 2


def grouped_by_speaker(source: Source) -> Source:
    """Gives each clip that is named for a speaker, and has no group yet, that speaker's."""
    examples = [replace(x, group=x.group or speaker_of(Path(x.name))) for x in source.examples]
    return replace(source, examples=examples)


def read(root: Path, paths: list[Path]) -> Source:
    """Groups the clips by speaker, and splits them by the official lists or the official hash."""
    source = grouped_by_speaker(folders.read(root, _without_noise(paths)))
    examples = source.examples
    if not any(example.split for example in examples):
        examples = _officially_split(root, examples)
    noise = root / _NOISE_FOLDER
    has_noise = any(path.is_relative_to(noise) for path in paths)
    source = replace(source, reading=f"{source.reading}, grouped by speaker as Speech Commands is")
    return replace(source, examples=examples, preset="words", noise=noise if has_noise else None)


def speaker_of(path: Path) -> str | None:
    return path.name.split(_MARK)[0] if _MARK in path.name else None


def _without_noise(paths: list[Path]) -> list[Path]:
    return [path for path in paths if _NOISE_FOLDER not in path.parts]


def _officially_split(root: Path, examples: list[Example]) -> list[Example]:
    if all((root / file).is_file() for file in _LISTS.values()):
        listed = {
            name: split
            for split, file in _LISTS.items()
            for name in (root / file).read_text(encoding="utf-8").split()
        }
        splits = [listed.get(example.name, "train") for example in examples]
    elif len({example.group for example in examples}) >= _FEWEST_SPEAKERS_TO_HASH:
        splits = [split_by_hash(example.group or example.name) for example in examples]
    else:
        return examples  # With few speakers the hash can leave a split empty or huge.
    return [replace(x, split=split) for x, split in zip(examples, splits, strict=True)]


def split_by_hash(speaker: str) -> str:
    """The data set's own rule, which keeps a speaker's split when clips are added."""
    digest = int(hashlib.sha1(speaker.encode()).hexdigest(), 16)
    percent = 100 * (digest % _HASH_RANGE) / (_HASH_RANGE - 1)
    return "val" if percent < 10 else "test" if percent < 20 else "train"
