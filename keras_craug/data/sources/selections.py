"""Audacity's label tracks and Raven's selection tables, each beside the recording of its name."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from keras_craug import safe_csv
from keras_craug.data.examples import Example, Source, canonical
from keras_craug.data.sources import folders, layouts, pieces, tables
from keras_craug.errors import InputError, some_of


def read(
    root: Path, texts: Sequence[Path], recordings: Iterable[Path], label_column: str
) -> Source | None:
    """Returns the labelled stretches, or None if none of the text files holds any."""
    by_name = defaultdict(list)
    for path in recordings:
        by_name[canonical(path.stem).casefold()].append(path)

    examples = []
    for text in texts:
        if not (recording := _recording_of(text, by_name)):
            continue
        name = canonical(recording.relative_to(root).as_posix())
        try:
            examples += pieces.cut(
                [
                    pieces.Row(place, Example(name, recording, " ".join(label.split())), *times)
                    for place, label, *times in _selections(text, label_column)
                ]
            )
        except (InputError, csv.Error) as error:
            raise InputError(f"{text}: {error}") from error
    if not examples:
        return None
    placed = folders.split_by_place(examples)
    how = "the label tracks and selection tables" + ", with splits from the folders" * bool(placed)
    return Source.of_files(placed or examples, str(root), how)


def _recording_of(text: Path, by_name: dict[str, list[Path]]) -> Path | None:
    """Raven adds to the name, as in owl.Table.1.selections.txt. The longest match wins."""
    parts = canonical(text.stem).casefold().split(".")
    names = (".".join(parts[:count]) for count in range(len(parts), 0, -1))
    found = next((by_name[name] for name in names if name in by_name), [])
    found = [path for path in found if path.parent == text.parent] or found
    if len(found) > 1 and any(_selections(text, "")):
        raise InputError(f"{text} could belong to {some_of(found)}. Keep one of them beside it.")
    return found[0] if found else None


def _selections(path: Path, label_column: str) -> Iterator[tuple[str, str, str, str]]:
    """Yields the place, label, start and end of each. Other text files yield nothing."""
    lines = enumerate(csv.reader(tables.lines_of(path), delimiter="\t", quoting=csv.QUOTE_NONE), 1)
    # After a backslash, Audacity gives the frequencies of the label above.
    rows = [
        (n, [safe_csv.unescape(canonical(cell)) for cell in x])
        for n, x in lines
        if "".join(x).strip() and x[0] != "\\"
    ]
    if not rows:
        return
    titles = [layouts.plain(title) for title in rows[0][1]]
    if {"begintimes", "endtimes"} <= set(titles):
        names, asked = layouts.SELECTION_LABELS.split(), layouts.plain(label_column)
        names = names if asked in ("", "annotation") else [asked]
        if not (label := next((name for name in names if name in titles), None)):
            raise InputError(
                f"no column is named as the label. Pass --column label=NAME with one of: "
                f"{some_of(rows[0][1], 20)}."
            )
        columns, rows = [titles.index(x) for x in (label, "begintimes", "endtimes")], rows[1:]
    elif len(titles) in (2, 3) and titles[0].isdecimal() and titles[1].isdecimal():
        columns = [2, 0, 1]
    else:
        return
    seen = set()  # Raven lists a selection once for each view.
    for number, cells in rows:
        label, start, end = (cells[n] if n < len(cells) else "" for n in columns)
        if not label:
            raise InputError(f"line {number}: the label is empty. Fill it in, or remove the row.")
        if (label, start, end) not in seen:
            seen.add((label, start, end))
            yield f"line {number}", label, start, end
