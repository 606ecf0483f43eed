"""Examples that are stretches of recordings."""

import contextlib
import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from keras_craug.data.examples import Example, fragment
from keras_craug.errors import InputError
from keras_craug.types import Span

_ROUNDING = 0.05  # Decoders and editors differ by this much about a recording's length.
_AROUND_A_POINT = 0.5


class Row(NamedTuple):
    """A whole recording, and the times that a table's row at `place` gives for it."""

    place: str
    example: Example
    start: str
    end: str


def cut(rows: Sequence[Row]) -> list[Example]:
    """Returns each row's piece, in its recording's group. A row without times is the whole."""
    length_of, examples = functools.cache(_length), []
    for row in rows:
        whole, span = row.example, _span(row, length_of(row.example.location))
        group = whole.group or whole.name
        examples.append(replace(whole, name=whole.name + fragment(span), span=span, group=group))
    return examples


def are_cut_already(rows: Sequence[Row]) -> bool:
    """Whether the times say where each file came from: most files are as long as their row."""
    if len({row.example.content for row in rows}) < len(rows):
        return False
    matches = 0
    for row in rows:
        with contextlib.suppress(InputError):
            asked = _seconds(row.end, row) - _seconds(row.start, row)
            matches += math.isclose(asked, _length(row.example.location), abs_tol=2 * _ROUNDING)
    return matches > len(rows) / 2


def _span(row: Row, length: float) -> Span | None:
    if not (row.start or row.end):
        return None
    start, end = _seconds(row.start, row), _seconds(row.end, row)
    if end < start:
        raise InputError(f"{row.place}: the end, {row.end}, is before the start, {row.start}.")
    if start < 0 or start >= length or end > length + _ROUNDING:
        raise InputError(
            f"{row.place}: {row.start} to {row.end} lies outside {row.example.name}, which lasts "
            f"{length:.2f} s. Give seconds from its start, or pass --column start= to ignore times."
        )
    if start == end:
        start, end = max(start - _AROUND_A_POINT, 0), end + _AROUND_A_POINT
    return round(start, 3), round(min(end, length), 3)


def _seconds(text: str, row: Row) -> float:
    """Reads seconds, or hours and minutes before them as a clock has it."""
    with contextlib.suppress(ValueError):
        parts = [float(part) for part in text.replace(",", ".").split(":")]
        if math.isfinite(seconds := sum(x * 60**n for n, x in enumerate(reversed(parts)))):
            return seconds
    raise InputError(f"{row.place}: {text!r} is not a time. Write seconds, such as 75.5 or 1:15.5.")


def _length(path: str) -> float:
    from keras_craug.media import audio  # Pictures need no FFmpeg.

    try:
        return audio.probe(Path(path)).seconds
    except InputError:  # The decoder names it, with all other unreadable files.
        return math.inf
