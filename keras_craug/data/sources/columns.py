"""Which of a table's columns plays which role."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from keras_craug.data.examples import split_named
from keras_craug.data.sources.layouts import ALREADY_CUT, COLUMNS, plain
from keras_craug.data.sources.tables import NoHeaderError, Table
from keras_craug.errors import InputError, choose, some_of

type Labels = Literal["named", "guessed", "optional"]
"""Whether a table needs a column that is named as the label, any that could be, or none."""

_MARKS = {"0": False, "0.0": False, "false": False, "1": True, "1.0": True, "true": True}


class Asked(NamedTuple):
    """What the user said of a table.

    Attributes:
        columns: The column of some roles. An empty name means that no column has that role.
        several_labels: Whether a file may have any number of labels, whatever the cells show.
    """

    columns: Mapping[str, str] = {}
    several_labels: bool = False


class Roles(NamedTuple):
    """Columns by their place in the header.

    Attributes:
        single: The column of each role that has one.
        one_hot: If no column has the labels, a column for each class.
    """

    single: dict[str, int]
    one_hot: list[int]

    def labels(self, table: Table) -> list[str]:
        if "label" in self.single:
            return table.column(self.single["label"])
        return [
            ";".join(table.header[n] for n in self.one_hot if _MARKS[cells[n].lower()])
            for cells in table.rows.values()
        ]

    def unused(self, table: Table) -> list[str]:
        used = {*self.single.values(), *self.one_hot}
        return [title for n, title in enumerate(table.header) if title and n not in used]


def parse(choices: Sequence[str]) -> dict[str, str]:
    """Reads `ROLE=NAME`."""
    asked = {}
    for choice in choices:
        role, equals, name = choice.partition("=")
        if not equals:
            raise InputError(f"--column takes ROLE=NAME, such as label=breed. Received: {choice}")
        choose("role", role.strip(), COLUMNS)
        asked[role.strip()] = name
    return asked


def fitness(header: list[str], asked: Mapping[str, str]) -> int:
    """How much a row looks like a header: 0 without a path and another column, 2 with a label."""
    has_path, has_label = (bool(_candidates(header, x, asked)) for x in ("path", "label"))
    return (1 + has_label) * (has_path and sum(map(bool, header)) > 1)


def assign(table: Table, asked: Mapping[str, str], labels: Labels) -> Roles:
    header, single = table.header, dict[str, int]()
    for role in sorted(COLUMNS, key=lambda role: role not in asked):
        free = [n for n in _candidates(header, role, asked) if n not in single.values()]
        if asked.get(role) and not free:
            raise InputError(f"it has no column {asked[role]!r}. It has {some_of(header, 20)}.")
        if role in ("split", "fold") and role not in asked:
            free = [
                n
                for n in free
                if _holds_splits(table, n) or plain(header[n]) == role or role == "fold"
            ]
        if len(free) > 1 and plain(header[free[0]]) == plain(header[free[1]]):
            raise InputError(f"two columns are named {plain(header[free[0]])}. Rename one.")
        if free:
            single[role] = free[0]
    is_cut = "start" not in asked and plain(header[single["path"]]) in ALREADY_CUT
    if is_cut or not {"start", "end"} <= single.keys():
        single = {role: n for role, n in single.items() if role not in ("start", "end")}
    if "fold" in single and "split" not in single and _holds_splits(table, single["fold"]):
        single["split"] = single.pop("fold")
    if "label" in single or labels == "optional":
        return Roles(single, [])
    if labels == "named":
        raise NoHeaderError("no column is named as the label.")

    others = [n for n, title in enumerate(header) if title and n not in single.values()]
    if len(others) == 1:
        return Roles(single | {"label": others[0]}, [])
    marked = [n for n in others if {x.lower() for x in table.column(n)} <= _MARKS.keys()]
    if len(marked) < 2:
        spare = some_of([header[n] for n in others], 20)
        advice = f"Pass --column label=NAME with one of: {spare}" if others else "Add one"
        raise InputError(f"no column is named as the label. {advice}.")
    return Roles(single, marked)


def _candidates(header: list[str], role: str, asked: Mapping[str, str]) -> list[int]:
    names = [plain(asked[role])] if role in asked else COLUMNS[role].split()
    titles = [plain(title) for title in header]
    return [n for name in names if name for n, title in enumerate(titles) if title == name]


def _holds_splits(table: Table, column: int) -> bool:
    """A column named `set` may hold anything. One that names any split must name them in all."""
    return any(map(split_named, set(table.column(column))))
