"""What a folder is: a known set, class folders, or files with a table among them."""

import functools
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from keras_craug.data.examples import Example, Source, canonical, fragment
from keras_craug.data.sources import folders, layouts, manifest, named, selections, speech_commands
from keras_craug.data.sources.columns import Asked, Labels
from keras_craug.data.sources.tables import NoHeaderError
from keras_craug.errors import InputError, some_of
from keras_craug.media import files
from keras_craug.progress import log

_MOST_TABLES = 12  # More than this are notes on single files.
_AGREEMENT = 0.8


def read(root: Path, asked: Asked, is_wanted: Callable[[str], bool]) -> Source:
    paths = folders.media_files(root, is_wanted)
    if not asked.columns and speech_commands.recognises(paths):
        return speech_commands.read(root, paths)
    if not asked.columns and (spoken_digits := named.recognise_spoken_digits(root, paths)):
        return spoken_digits

    tables = _tables(root, is_wanted)
    selected = functools.partial(_selections, root, paths, asked, is_wanted)
    if not asked.columns:
        source = _by_selections_or_not(root, paths, tables, asked, selected)
    elif labeled := _labeled_by_tables(root, tables, asked) or selected():
        source = labeled
    else:
        raise InputError(f"--column needs a table with that column, and {root} has none.")
    listed = {example.content for example in source.examples}
    if rest := [path.relative_to(root) for path in paths if path not in listed]:
        log.warning("Left out, as they have no label (see --unlabeled): %s", some_of(rest))
    return speech_commands.grouped_by_speaker(source)


def _by_selections_or_not(
    root: Path,
    paths: list[Path],
    tables: list[Path],
    asked: Asked,
    selected: Callable[[], Source | None],
) -> Source:
    """Label tracks count where nothing else gives classes. Beside a few files they are notes."""
    try:
        usual = _from_folders_or_tables(root, paths, tables, asked)
    except folders.NoClassFoldersError:
        if timed := selected():
            return timed
        raise
    if len({example.label for example in usual.examples}) < 2:
        return selected() or usual
    try:
        timed = selected()
    except InputError as error:
        log.warning("This label track was not used: %s", error)
        return usual
    if timed and len({example.content for example in timed.examples}) > len(paths) / 2:
        raise InputError(
            f"In {root}, both {usual.reading} and label tracks give classes. Pass --exclude "
            "'*.txt' for the first, or --column label=annotation for the tracks."
        )
    return usual


def _selections(
    root: Path, paths: list[Path], asked: Asked, is_wanted: Callable[[str], bool]
) -> Source | None:
    recordings = [path for path in paths if files.modality_of(path) == "audio"]
    texts = [x for x in files.walk_all(root) if x.suffix.lower() == ".txt"] if recordings else []
    texts = [path for path in texts if is_wanted(path.relative_to(root).as_posix())]
    return selections.read(root, texts, recordings, asked.columns.get("label", ""))


def _from_folders_or_tables(
    root: Path, paths: list[Path], tables: list[Path], asked: Asked
) -> Source:
    try:
        by_folders = folders.read(root, paths)
    except folders.NoClassFoldersError:
        if by_tables := _labeled_by_tables(root, tables, asked):
            return by_tables
        raise
    if len({example.label for example in by_folders.examples}) < 2:
        return _labeled_by_tables(root, tables, asked) or by_folders
    try:
        by_tables = _from_tables(root, tables, asked, "optional")
    except InputError as error:
        log.warning("The class folders were read, and not this table: %s", error)
        return by_folders
    return _reconciled(by_folders, by_tables) if by_tables else by_folders


def _tables(root: Path, is_wanted: Callable[[str], bool]) -> list[Path]:
    found = []
    for suffix in layouts.TABLE_SUFFIXES:
        some = [path for depth in range(3) for path in root.glob("*/" * depth + f"[!.]*{suffix}")]
        found += some if len(some) <= _MOST_TABLES else []
    return sorted(
        path
        for path in found
        if is_wanted(path.relative_to(root).as_posix())
        and not layouts.NOT_LABELS.search(path.name)
        and not any(map(files.is_clutter, path.relative_to(root).parts))
    )


def _labeled_by_tables(root: Path, tables: list[Path], asked: Asked) -> Source | None:
    """Guesses the label column only if no table names one: Kaggle's test.csv has no labels."""
    return _from_tables(root, tables, asked, "named") or _from_tables(
        root, tables, asked, "guessed"
    )


def _from_tables(root: Path, tables: list[Path], asked: Asked, labels: Labels) -> Source | None:
    """Joins the tables that label files here, such as train.csv and test.csv."""
    sources, errors = {}, []
    for table in tables:
        try:
            sources[table] = manifest.read(table, asked, labels)
        except NoHeaderError:
            continue
        except InputError as error:
            errors.append(error)
    if errors and not sources:
        raise errors[0]
    for failure in errors:
        log.warning("This table was not used: %s", failure)
    if not sources:
        return None

    listings = Counter(x for source in sources.values() for x in _locations(source))
    repeated = sum(count > 1 for count in listings.values())
    if repeated > min(len(source.examples) for source in sources.values()) / 2:
        names = some_of(table.relative_to(root) for table in sources)
        raise InputError(
            f"Several tables label the same files: {names}. Give one of them as the data, or pass "
            "--exclude for the others."
        )
    relative = [table.relative_to(root) for table in sources] if len(sources) > 1 else []
    examples = [
        _in_folder(root, example, _split_of(table.relative_to(root)) if relative else None)
        for table, source in sources.items()
        for example in source.examples
    ]
    if "test" in map(_split_of, relative):  # Then the folds of train.csv only validate.
        tested = {
            x
            for table, s in sources.items()
            if _split_of(table.relative_to(root)) == "test"
            for x in _locations(s)
        }
        examples = [
            replace(x, split="val") if x.split == "test" and x.location not in tested else x
            for x in examples
        ]
    reading = "; ".join(dict.fromkeys(source.reading for source in sources.values()))
    reading += ", and splits from the tables' names" * any(map(_split_of, relative))
    unused = list(dict.fromkeys(x for source in sources.values() for x in source.unused_columns))
    task = min((source.task for source in sources.values()), key=lambda task: task.is_exclusive)
    return replace(Source.of_files(examples, str(root), reading, unused), task=task)


def _locations(source: Source) -> set[str]:
    return {example.location for example in source.examples}


def _split_of(table: Path) -> str | None:
    return folders.split_in(table.with_suffix("").as_posix())


def _in_folder(root: Path, example: Example, tables_split: str | None) -> Example:
    """A table that is named for a held-out split outranks the folder that its files lie in."""
    path, name = Path(str(example.content)), example.name
    if path.is_relative_to(root):
        name = path.relative_to(root).as_posix() + fragment(example.span)
    split = tables_split if tables_split in ("val", "test") else example.split or tables_split
    return replace(example, name=canonical(name), split=split)


def _reconciled(by_folders: Source, by_tables: Source) -> Source:
    """Keeps the folders' labels and takes a table's groups and splits, if the two mostly agree."""
    # Folders cannot say what such a table does.
    if not by_tables.task.is_exclusive or any(x.span for x in by_tables.examples):
        return by_tables if all(x.label for x in by_tables.examples) else by_folders
    rows = {example.location: example for example in by_tables.examples}
    pairs = [(x, rows[x.location]) for x in by_folders.examples if x.location in rows]
    # A table may spell the classes otherwise, so each folder is matched with one of its labels.
    counts = Counter((own.label, row.label) for own, row in pairs if row.label)
    commonest = {folder: label for (folder, label), _ in reversed(counts.most_common())}
    matched = {label: folder for folder, label in commonest.items()}
    if (
        sum(counts[folder, label] for label, folder in matched.items())
        < _AGREEMENT * counts.total()
    ):
        raise InputError(
            f"The folders in {by_folders.origin} and {by_tables.reading} give different labels. "
            "Give the table as the data, or pass --exclude for it."
        )
    if not any(row.group or _joint_split(own, row) != own.split for own, row in pairs):
        return by_folders
    joined = {
        own: replace(own, group=row.group, split=_joint_split(own, row), fold=own.fold or row.fold)
        for own, row in pairs
    }
    return replace(
        by_folders,
        examples=[joined.get(example, example) for example in by_folders.examples],
        reading=f"{by_folders.reading}, and the groups and splits of {by_tables.reading}",
        unused_columns=by_tables.unused_columns,
    )


def _joint_split(own: Example, row: Example) -> str | None:
    """Whichever of the folder and the table holds a file out is believed."""
    return own.split if own.split in ("val", "test") else row.split or own.split
