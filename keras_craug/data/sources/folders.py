"""Labels and splits from the folders that files lie in."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from keras_craug.data.examples import Example, Source, canonical, split_named
from keras_craug.data.sources import folds, layouts
from keras_craug.errors import InputError, some_of
from keras_craug.media import files
from keras_craug.progress import log

_Routes = dict[Path, tuple[str, ...]]
"""The folders above each file that are still to be explained, from the top."""


class NoClassFoldersError(InputError):
    """The folders name no classes, so a table may."""


def media_files(root: Path, is_wanted: Callable[[str], bool] = bool) -> list[Path]:
    """Lists the images and recordings below a folder, and notes what else is there."""
    paths = [x for x in files.walk(root) if is_wanted("/".join(x.parts[len(root.parts) :]))]
    media = [path for path in paths if files.modality_of(path)]
    if any(files.modality_of(path) == "image" for path in media):
        media = [path for path in media if path.suffix.lower() not in files.SOUND_OR_VIDEO]
    if others := sorted(path.relative_to(root) for path in {*paths} - {*media}):
        log.warning("Left out, as neither image nor audio by their names: %s", some_of(others))
    if not media:
        raise InputError(f"Found no images or recordings in {root}.")
    return media


def read(root: Path, paths: list[Path]) -> Source:
    """Goes down level by level. The first that is no wrapper, split or fold holds the classes."""
    routes = _routes(root, paths)
    levels: dict[str, dict[Path, str]] = {}
    while routes := {path: route for path, route in routes.items() if route}:
        kind = _kind_of_level(root, routes, above=set(levels))
        if "class" in levels and kind != "split":
            break
        levels.setdefault(kind, {path: route[0] for path, route in routes.items()})
        routes = {path: route[1:] for path, route in routes.items()}

    splits = {path: split_in(name) for path, name in levels.get("split", {}).items()}
    names = {path: canonical("/".join(path.parts[len(root.parts) :])) for path in paths}
    labels = {k: v for k, v in levels.get("class", {}).items() if splits.get(k, "no splits")}
    examples = [Example(names[x], x, canonical(labels[x]), split=splits.get(x)) for x in labels]
    if not examples:
        raise NoClassFoldersError(
            f"The files in {root} are in no class folder. Put each class in a folder of its own, "
            "or give a CSV manifest with the columns path and label."
        )
    how = "class folders" + (", with splits from the folders" if splits else "")
    if "fold" in levels and not splits:
        numbers = [layouts.FOLD_FOLDER.sub(r"\1", levels["fold"][x]) for x in labels]
        examples, held_out = folds.held_out(examples, numbers)
        how += f", with {held_out}"
    return Source.of_files(_with_one_spelling_per_class(examples), str(root), how)


def split_by_place(examples: list[Example]) -> list[Example] | None:
    """Gives a table's files the splits of their folders, if each lies below one."""
    placed = []
    for example in examples:
        folders = [] if Path(example.name).is_absolute() else example.name.split("/")[:-1]
        named = [x for x in folders if _is_only_a_split(x)]
        if named[1:] and example.label in named:  # A class may be called train.
            named.remove(example.label)
        found = set(map(split_in, named))
        if len(found - {None}) != 1:
            return None
        placed.append(replace(example, split=(found - {None}).pop()))
    return placed if {example.split for example in placed} > {"train"} else None


def _routes(root: Path, paths: list[Path]) -> _Routes:
    """Leaves out a folder that is all there is in one of the same name: seg_train/seg_train."""
    routes, children = {x: x.parts[len(root.parts) : -1] for x in paths}, defaultdict(set)
    for route in set(routes.values()):
        for depth, name in enumerate(route):
            children[route[:depth]].add(name)
    return {
        path: tuple(
            x for n, x in enumerate(route) if not n or children[route[:n]] != {route[n - 1]}
        )
        for path, route in routes.items()
    }


def _kind_of_level(root: Path, routes: _Routes, above: set[str]) -> str:
    names = {route[0] for route in routes.values()}
    holding_folders = {route[0] for route in routes.values() if len(route) > 1}
    holding_only_folders = holding_folders - {x[0] for x in routes.values() if len(x) == 1}
    if "split" not in above and any(map(split_in, names)):
        splits = set(filter(_is_only_a_split, names))
        # "test_tube" can be a class, but a class holds files where a split holds folders.
        if splits == names or (
            len(names) > 1
            and holding_only_folders
            and all(split_in(x) or x in splits for x in names)
        ):
            return "split"
        hold_splits = all(_is_only_a_split(route[1]) for route in routes.values() if route[1:])
        if "class" not in above and not hold_splits and any(map(split_named, holding_only_folders)):
            raise InputError(
                f"{root} has split folders ({some_of(sorted(splits))}) beside others "
                f"({some_of(sorted(names - splits))}). Pass --exclude for the others, or give a "
                "manifest."
            )
    if all(map(layouts.FOLD_FOLDER.fullmatch, names)):
        return "fold"
    telling = {x for x in names if layouts.words(x) - layouts.FILLER_WORDS}
    beside_masks = (
        len(names) - len(telling) == 1 and {x.lower() for x in telling} <= layouts.MASK_FOLDERS
    )
    if beside_masks or (len(names) == 1 and holding_only_folders):
        return "wrapper"
    return "class"


def split_in(name: str) -> str | None:
    """Reads names such as training_set and seg-test too."""
    splits = {split_named(word) for word in layouts.words(name)} - {None}
    return splits.pop() if len(splits) == 1 else None


def _is_only_a_split(name: str) -> bool:
    """Whether it names a split, or the files without labels, and nothing else."""
    telling = layouts.words(name) - layouts.FILLER_WORDS
    return len(telling) == 1 and bool(split_in(name) or telling <= layouts.UNLABELED_WORDS)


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
