"""CSV in which a spreadsheet never takes a name for a formula."""

import csv
import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from keras_craug.storage import atomically

# Leading apostrophes are part of the pattern, which makes `unescape` an exact inverse.
FORMULA = re.compile(r"'*(?![-+]\d+(\.\d+)?\Z)\s*[=+\-@\t\r]")


def escape(cell: object) -> object:
    """Puts an apostrophe before text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def write(stream: TextIO, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    # A spreadsheet set to split on semicolons or tabs would find a cell inside an unquoted name.
    quoting_writer = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for row in itertools.chain([header], rows):
        cells = [escape(cell) for cell in row]
        splittable = any(re.search(r"[;\t\r]", str(cell)) for cell in cells)
        (quoting_writer if splittable else writer).writerow(cells)


def save(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with atomically(path) as partial, _open(partial, "w") as stream:
        write(stream, header, rows)


def load(path: Path) -> list[dict[str, str]]:
    """Reads back what `save` wrote."""
    with _open(path, "r") as stream:
        return [{k: unescape(v) for k, v in row.items()} for row in csv.DictReader(stream)]


def _open(path: Path, mode: str) -> TextIO:
    # File names need not be valid UTF-8.
    return path.open(mode, encoding="utf-8", errors="surrogateescape", newline="")  # type: ignore[return-value]
