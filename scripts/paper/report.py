"""Writes docs/reproduction.md and its plots from the records."""

import statistics
from pathlib import Path

import jinja2
import numpy as np
from matplotlib.figure import Figure

from keras_craug.evaluation.paired import Difference
from keras_craug.experiments import records as kept
from keras_craug.experiments.records import Record
from paper import cells
from paper.cells import OWN, PLAN, RECORDS, SCALES, Cell, Config, Run

DOCS = Path(__file__).parents[2] / "docs"
NOT_RUN = "not run"
CELLS = {(cell.table, cell.column, cell.row): cell for cell in cells.every()}


def records(scale: str, config: Config) -> dict[int, Record]:
    """Returns a configuration's records by seed."""
    paths = RECORDS.glob(f"{str(Run(scale, config, 0)).removesuffix('0')}*.json")
    return {x.settings["seed"]: x for x in map(Record.read, sorted(paths))}


def accuracies(scale: str, config: Config) -> dict[int, float]:
    return {seed: 100 * x.scores["accuracy"] for seed, x in records(scale, config).items()}


def spread(values: dict[int, float]) -> str:
    if not values:
        return NOT_RUN
    deviation = f" ± {statistics.stdev(values.values()):.1f}" if len(values) > 1 else ""
    return f"{statistics.mean(values.values()):.1f}{deviation} ({len(values)})"


def gain(scale: str, config: Config, control: Config) -> Difference | None:
    """Pairs the seeds that both have."""
    ours, theirs = records(scale, config), records(scale, control)
    seeds = sorted(ours.keys() & theirs.keys())
    return kept.gain([ours[x] for x in seeds], [theirs[x] for x in seeds]) if seeds else None


def in_points(difference: Difference | None) -> str:
    return NOT_RUN if difference is None else difference.in_points()


def markdown(rows: list[list[str]]) -> str:
    return "\n".join(
        f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])
    )


def table(scale: str, name: str, column: str) -> str | None:
    """Returns a column of one of the paper's tables beside our runs, if there are any."""
    places = [cell for cell in CELLS.values() if (cell.table, cell.column) == (name, column)]
    places = [cell for cell in places if any(records(scale, x) for x in cell.configs.values())]
    if not places:
        return None
    baseline = PLAN["tables"][name].get("baseline")
    controls = [f"over {baseline}"] if baseline else [f"over {x}" for x in PLAN["controls"]]

    def row(cell: Cell) -> list[str]:
        own, others = cell.configs[OWN], [cell.configs.get(x) for x in PLAN["controls"]]
        if baseline:
            others = [CELLS[name, column, baseline].configs[OWN]]
        differences = ["" if x in (None, own) else in_points(gain(scale, own, x)) for x in others]
        paper = "" if cell.paper is None else f"{cell.paper:.2f}"
        return [cell.row, paper, spread(accuracies(scale, own)), *differences]

    return markdown([["", "paper", "here (seeds)", *controls], *map(row, places)])


def claims(scale: str) -> str:
    """Judges each claim of cells.toml by the paired interval of the difference that it names."""

    def config(place: str) -> Config:
        (found,) = cells.select(place)
        return found

    def row(claim: dict[str, str]) -> list[str]:
        found = gain(scale, config(claim["better"]), config(claim["worse"]))
        verdict = "too few seeds"
        if found and found.has_interval:
            outcome = "held" if found.mean > 0 else "failed"
            verdict = outcome if found.is_measurable else "no measurable gain"
        return [claim["says"], in_points(found), verdict]

    rows = [x for x in map(row, PLAN["claims"]) if x[1] != NOT_RUN]
    return markdown([["claim", "gain", "verdict"], *rows]) if rows else ""


def collapse_plot(scale: str) -> str | None:
    """Draws the paper's Figure 2, and returns its path if any run belongs in it."""
    figure = Figure((9, 3.2), layout="constrained")
    columns = PLAN["tables"]["III"]["columns"]
    for axis, column in zip(figure.subplots(1, 2, sharey=True), columns, strict=True):
        places = [cell for cell in CELLS.values() if (cell.table, cell.column) == ("III", column)]
        for colour, cell in enumerate(places):
            for number, record in enumerate(records(scale, cell.configs[OWN]).values()):
                curve = 100 * np.array(record.curves["val_accuracy"])
                label = None if number else cell.row
                axis.plot(1 + np.arange(len(curve)), curve, f"C{colour}", linewidth=1, label=label)
        axis.set(title=column_title(scale, column), xlabel="epoch", ylim=(0, 100))
        if axis.lines:
            axis.legend()
        else:
            axis.text(0.5, 0.5, NOT_RUN, transform=axis.transAxes, ha="center")
    if not any(axis.lines for axis in figure.axes):
        return None
    figure.supylabel("validation accuracy, %", fontsize=10)
    figure.savefig(DOCS / (path := f"images/stop_gradient_{scale}.png"), dpi=80)
    return path


def column_title(scale: str, column: str) -> str:
    entry = PLAN["columns"][column]
    stand_in = SCALES[scale].stand_ins.get(entry["corpus"])
    return f"{stand_in}, standing in for {entry['title']}" if stand_in else entry["title"]


def write() -> None:
    everything = {path.stem: Record.read(path) for path in sorted(RECORDS.glob("*.json"))}
    groups = {
        name: [record for stem, record in everything.items() if stem.startswith(f"{name}-")]
        for name in (*SCALES, "fast")
    }
    template = jinja2.Template(
        (cells.HERE / "reproduction.md.jinja").read_text(encoding="utf-8"),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    helpers = {f.__name__: f for f in (table, claims, collapse_plot, column_title)}
    page = template.render(plan=PLAN, scales=SCALES, records=groups, **helpers)
    (DOCS / "reproduction.md").write_text(page, encoding="utf-8")
