"""Segmentation masks that lie among the pictures."""

from dataclasses import replace
from pathlib import PurePosixPath

from keras_craug.data.examples import MASK, Example
from keras_craug.data.sources import layouts


def marked(examples: list[Example]) -> list[Example]:
    """Marks each file that is named as the mask of another: x_mask.png, or masks/x.png."""
    keys = [_key(example) for example in examples]
    originals = {key for key, is_mask in keys if not is_mask}
    return [
        replace(example, split=MASK) if is_mask and key in originals else example
        for example, (key, is_mask) in zip(examples, keys, strict=True)
    ]


def _key(example: Example) -> tuple[tuple[str, ...], bool]:
    """Returns what a picture and its mask have in common, and whether it is named as a mask."""
    path = PurePosixPath(example.name.lower())
    named = layouts.MASK_NAME.fullmatch(path.stem)
    folders = [x for x in path.parent.parts if x != example.label.lower()]
    kept = (x for x in folders if x not in layouts.MASK_FOLDERS | layouts.FILLER_WORDS)
    is_mask = bool(named or layouts.MASK_FOLDERS.intersection(folders))
    is_mask &= path.suffix in layouts.MASK_SUFFIXES
    return (example.label, *kept, named[1] if named else path.stem), is_mask
