"""Class folders, with or without split folders above them."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from keras_craug.data.examples import Example, Source, canonical, split_named
from keras_craug.errors import InputError, some_of
from keras_craug.media import files
from keras_craug.progress import log


def media_files(root: Path) -> list[Path]:
    """Lists the images and recordings below a folder, and notes what else is there."""
    paths = list(files.walk(root))
    if others := [path.relative_to(root) for path in paths if not files.modality_of(path)]:
        log.warning("Left out, as neither image nor audio by their names: %s", some_of(others))
    if len(others) == len(paths):
        raise InputError(f"Found no images or recordings in {root}.")
    return [path for path in paths if files.modality_of(path)]


def read(root: Path, paths: list[Path]) -> Source:
    """Labels each file by its topmost folder below the root or below its split."""
    routes = [path.parts[len(root.parts) :] for path in paths]
    depth = 1 if _has_split_folders(root, routes) else 0
    examples, loose = [], []
    for path, route in zip(paths, routes, strict=True):
        name = canonical("/".join(route))
        if len(route) < depth + 2:
            loose.append(name)
        else:
            split = _split_in(route[0]) if depth else None
            examples.append(Example(name, path, canonical(route[depth]), split=split))
    if not examples:
        raise InputError(
            f"The files in {root} are in no class folder. Put each class in a folder of its own, "
            "or give a CSV manifest with the columns path and label."
        )
    if loose:
        log.warning("Left out, as they are in no class folder: %s", some_of(loose))
    return Source.of_files(_with_one_spelling_per_class(examples), str(root))


def _split_in(name: str) -> str | None:
    """Reads names such as training_set and seg-test too."""
    splits = {split_named(word) for word in re.split(r"[\W_]+", name)} - {None}
    return splits.pop() if len(splits) == 1 else None


def _has_split_folders(root: Path, routes: list[tuple[str, ...]]) -> bool:
    tops = {route[0] for route in routes if len(route) > 1}
    splits = {top for top in tops if split_named(top)}
    # "train" and "valid" can be classes too, but a class holds files where a split holds folders.
    holding_folders = {route[0] for route in routes if len(route) > 2} & splits
    holding_files = {route[0] for route in routes if len(route) == 2}
    if splits == tops:
        return bool(tops)
    if len(tops) > 1 and all(map(_split_in, tops)) and tops - holding_files:
        return True
    if holding_folders - holding_files:
        raise InputError(
            f"{root} has split folders ({some_of(sorted(splits))}) beside others "
            f"({some_of(sorted(tops - splits))}). Move or rename the others, or give a manifest."
        )
    return False


def _with_one_spelling_per_class(examples: list[Example]) -> list[Example]:
    """Joins train/Cat with test/cat. Folders that stand side by side, like a and A, stay apart."""
    spellings: dict[str, dict[str | None, set[str]]] = defaultdict(lambda: defaultdict(set))
    for example in examples:
        spellings[example.label.casefold()][example.split].add(example.label)
    preferred = {
        folded: min(by_split.get("train") or set.union(*by_split.values()))
        for folded, by_split in spellings.items()
        if len(set.union(*by_split.values())) > 1 == max(map(len, by_split.values()))
    }
    return [
        replace(x, label=preferred[x.label.casefold()]) if x.label.casefold() in preferred else x
        for x in examples
    ]
