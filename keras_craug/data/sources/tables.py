"""From a CSV, JSON or JSON Lines file to rows of text."""

import csv
import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from keras_craug import safe_csv
from keras_craug.data.examples import canonical
from keras_craug.errors import InputError

_HEADER_SEARCH = 100


class NoHeaderError(InputError):
    """The file is not a table of files and labels at all."""


class Table(NamedTuple):
    """`rows` has the cells of each row by its place, such as "line 3", as many as the header's."""

    header: list[str]
    rows: dict[str, list[str]]

    def column(self, index: int) -> list[str]:
        return [cells[index] for cells in self.rows.values()]


def read(path: Path, fitness: Callable[[list[str]], int]) -> Table:
    """Reads a table. Its header is the row, and its delimiter the one, of the highest `fitness`."""
    lines = lines_of(path)
    if path.suffix.lower() in (".json", ".jsonl"):
        table = _from_json(lines, one_per_line=path.suffix.lower() == ".jsonl")
        if fitness(table.header):
            return table
    else:
        headers = [
            (start, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
            for start, line in enumerate(lines[:_HEADER_SEARCH], start=1)
            for delimiter in ",;\t|"
            if len(line) < csv.field_size_limit()
        ]
        if headers and fitness((best := max(headers, key=lambda x: fitness(x[2])))[2]):
            return _rows_below(lines, *best)
    raise NoHeaderError(
        "no row names the columns. Add the header path,label or pass --column path=NAME."
    )


def lines_of(path: Path) -> list[str]:
    from bs4 import UnicodeDammit  # `predict` starts faster without it.

    # Excel writes UTF-16 with a byte-order mark, UTF-8, or the Western code page of Windows.
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    return io.StringIO(text, newline=None).readlines()


def _rows_below(lines: list[str], start: int, delimiter: str, header: list[str]) -> Table:
    reader, rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True), {}
    for cells in reader:
        place = f"line {start + reader.line_num}"
        if not "".join(cells).strip() or cells == header:
            continue
        if "".join(cells[len(header) :]).strip():
            raise InputError(
                f"{place} has more cells than the header. Quote any name with a {delimiter!r}."
            )
        cells = (cells + [""] * len(header))[: len(header)]
        rows[place] = [safe_csv.unescape(canonical(cell)) for cell in cells]
    return Table([canonical(title) for title in header], rows)


def _from_json(lines: list[str], one_per_line: bool) -> Table:
    try:
        content = (
            [json.loads(x) for x in lines if x.strip()]
            if one_per_line
            else json.loads("".join(lines))
        )
        records = [_flat(record) for record in content]
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise NoHeaderError("it is not a JSON list of records.") from error
    header = list(dict.fromkeys(key for record in records for key in record))
    rows = {
        f"record {number}": [_text(record.get(key)) for key in header]
        for number, record in enumerate(records, start=1)
    }
    return Table(header, rows)


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """Label Studio's full export nests the file under `data`, and the label under `annotations`."""
    if not {"data", "annotations"} <= record.keys():
        return record
    results = (result for annotation in record["annotations"] for result in annotation["result"])
    choices = {choice for result in results for choice in result["value"].get("choices", ())}
    return record["data"] | {"choice": sorted(choices)}


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ";".join(map(_text, value))
    return "" if value is None else canonical(str(value))
