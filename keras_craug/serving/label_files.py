"""Events in the forms that Audacity and Raven open."""

from collections.abc import Sequence
from pathlib import Path

from keras_craug import safe_csv
from keras_craug.serving.events import Event
from keras_craug.storage import atomically

_RAVEN_COLUMNS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"),
    *("Low Freq (Hz)", "High Freq (Hz)", "Annotation", "Confidence"),
)


def for_audacity(path: Path, events: Sequence[Event]) -> None:
    _save(path, [(f"{x.start:.3f}", f"{x.end:.3f}", x.label) for x in events])


def for_raven(path: Path, events: Sequence[Event], highest_hertz: float) -> None:
    rows = [
        (
            number,
            "Spectrogram 1",
            1,
            x.start,
            x.end,
            0,
            highest_hertz,
            x.label,
            round(x.confidence, 4),
        )
        for number, x in enumerate(events, start=1)
    ]
    _save(path, [_RAVEN_COLUMNS, *rows])


def _save(path: Path, rows: Sequence[Sequence[object]]) -> None:
    """Neither program knows of quotes, so a cell can hold no tab and no line break."""
    cells = ((safe_csv.escape(" ".join(str(cell).split())) for cell in row) for row in rows)
    text = "".join("\t".join(map(str, row)) + "\n" for row in cells)
    with atomically(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="replace")
