"""CSV manifests: `path,label[,group][,split]`."""

import csv
import functools
import io
from collections import defaultdict
from pathlib import Path

from keras_craug import safe_csv
from keras_craug.data.examples import Example, Source, canonical, split_named
from keras_craug.errors import InputError, some_of

_COLUMNS = {
    "path": ("path", "filepath", "file", "filename"),
    "label": ("label", "class", "category"),
    "group": ("group",),
    "split": ("split",),
}


def read(manifest: Path) -> Source:
    """Reads a UTF-8 manifest. Relative paths start at its folder, and every cell is text."""
    try:
        text = manifest.read_text(encoding="utf-8-sig")
        rows = _rows(text)
    except UnicodeDecodeError as error:
        raise InputError(f'{manifest} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except (InputError, csv.Error) as error:
        raise InputError(f"{manifest}: {error}") from error

    finder = _FileFinder(manifest.parent)
    examples = []
    for line, row in rows:
        where = f"{manifest}, line {line}"
        for column in ("path", "label"):
            if not row.get(column):
                raise InputError(f"{where}: the {column} is empty.")
        split = split_named(row.get("split", ""))
        if row.get("split") and not split:
            raise InputError(f"{where}: the split {row['split']!r} is not train, val or test.")
        path = finder.find(row["path"])
        inside = path.is_relative_to(manifest.parent)
        name = canonical((path.relative_to(manifest.parent) if inside else path).as_posix())
        # Pasted text brings no-break and doubled spaces, which would part one class in two.
        label, group = (" ".join(row.get(column, "").split()) for column in ("label", "group"))
        examples.append(Example(name, path, label, group or None, split))
    _refuse_labels_in_two_cases(manifest, {example.label for example in examples})
    return Source.of_files(examples, str(manifest))


def _rows(text: str) -> list[tuple[int, dict[str, str]]]:
    """Returns the numbered rows below the header, which also tells the delimiter."""
    lines = io.StringIO(text).readlines()
    for start, line in enumerate(lines, start=1):
        for delimiter in ",;\t|":
            header = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            columns = _columns(header)
            if {"path", "label"} <= columns.keys():
                return _rows_below(lines, start, delimiter, header)
    raise InputError("no row names the columns. Add the header: path,label")


def _rows_below(
    lines: list[str], start: int, delimiter: str, header: list[str]
) -> list[tuple[int, dict[str, str]]]:
    columns, rows = _columns(header), []
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        line = start + reader.line_num
        if not "".join(cells).strip() or cells == header:
            continue
        if "".join(cells[len(header) :]).strip():
            raise InputError(
                f"line {line} has more cells than the header. Quote any name with a {delimiter!r}."
            )
        row = {name: canonical(cells[at]) for name, at in columns.items() if at < len(cells)}
        if any("\n" in cell for cell in row.values()):
            raise InputError(f"a cell runs over several lines up to line {line}. Close its quote.")
        rows.append((line, {name: safe_csv.unescape(cell) for name, cell in row.items()}))
    return rows


def _columns(header: list[str]) -> dict[str, int]:
    """Returns where each known column is. A column's own name wins over its synonyms."""
    titles = ["".join(filter(str.isalnum, title.lower())) for title in header]
    columns = {}
    for column, names in _COLUMNS.items():
        if name := next((name for name in names if name in titles), None):
            if titles.count(name) > 1:
                raise InputError(f"two columns are named {name}. Rename one.")
            columns[column] = titles.index(name)
    return columns


def _refuse_labels_in_two_cases(manifest: Path, labels: set[str]) -> None:
    spellings = defaultdict(list)
    for label in sorted(labels):
        spellings[label.casefold()].append(repr(label))
    for folded, variants in spellings.items():
        if len(variants) > 1 and len(folded) > 1:  # The letters a and A are honest classes.
            raise InputError(
                f"{manifest}: the labels {some_of(variants)} differ only in letter case. "
                "Spell them alike, or make them differ more."
            )


class _FileFinder:
    """Finds files as Windows and macOS would, whatever the slashes, letter case and accents."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._listing = functools.cache(self._list)

    def find(self, written: str) -> Path:
        """Returns the file meant, or the path as written, for the decoder to report."""
        path = self.root / written.replace("\\", "/")
        return self.root / written if (self.root / written).exists() else self._respelled(path)

    def _respelled(self, path: Path) -> Path:
        if path.exists() or path == path.parent:
            return path
        folder = self._respelled(path.parent)
        matches = self._listing(folder).get(path.name.casefold(), [])
        return matches[0] if len(matches) == 1 else folder / path.name

    @staticmethod
    def _list(folder: Path) -> dict[str, list[Path]]:
        listing = defaultdict(list)
        for path in folder.iterdir() if folder.is_dir() else ():
            listing[canonical(path.name).casefold()].append(path)
        return listing
