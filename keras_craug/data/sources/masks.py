"""Segmentation masks that lie among the pictures."""

from dataclasses import replace
from pathlib import Path, PurePosixPath

from keras_craug.data.examples import MASK, Example
from keras_craug.data.sources import layouts
from keras_craug.errors import InputError
from keras_craug.media import images

_MOST_EXAMINED, _COLOURS_OF_A_MASK, _NEARLY_ALL = 30, 8, 0.9
_LOSSLESS = (".png", ".bmp", ".gif", ".tif", ".tiff")


def marked(examples: list[Example]) -> list[Example]:
    """Marks each mask of another file: x_mask.png, masks/x.png, or a flat x.png beside x.jpg."""
    twins = _flat_twins(examples)
    keys = [_key(example) for example in examples]
    originals = {key for key, is_mask in keys if not is_mask}
    return [
        replace(example, split=MASK)
        if (is_mask and key in originals) or example in twins
        else example
        for example, (key, is_mask) in zip(examples, keys, strict=True)
    ]


def _flat_twins(examples: list[Example]) -> set[Example]:
    """Only its pixels tell such a mask from another photo that happens to have the same name."""
    paths = {x: x.content for x in examples if isinstance(x.content, Path)}
    photos = {x.with_suffix("") for x in paths.values() if x.suffix.lower() in (".jpg", ".jpeg")}
    lossless = {x: path for x, path in paths.items() if path.suffix.lower() in _LOSSLESS}
    twins = {x: path for x, path in lossless.items() if path.with_suffix("") in photos}
    if len(twins) <= len(lossless) / 2:
        return set()
    sample = [*twins.values()][:: len(twins) // _MOST_EXAMINED + 1]
    return set(twins) if sum(map(_is_flat, sample)) >= _NEARLY_ALL * len(sample) else set()


def _is_flat(path: Path) -> bool:
    try:
        counts = sorted(count for count, _ in images.small_copy(path).getcolors(2**14) or ())
    except InputError:  # It is named later, with all the other unreadable files.
        return False
    return sum(counts[-_COLOURS_OF_A_MASK:]) >= _NEARLY_ALL * sum(counts)


def _key(example: Example) -> tuple[tuple[str, ...], bool]:
    """Returns what a picture and its mask have in common, and whether it is named as a mask."""
    path = PurePosixPath(example.name.lower())
    named = layouts.MASK_NAME.fullmatch(path.stem)
    folders = [x for x in path.parent.parts if x != example.label.lower()]
    kept = (x for x in folders if x not in layouts.MASK_FOLDERS | layouts.FILLER_WORDS)
    is_mask = bool(named or layouts.MASK_FOLDERS.intersection(folders))
    is_mask &= path.suffix in layouts.MASK_SUFFIXES
    return (example.label, *kept, named[1] if named else path.stem), is_mask
