"""Writes docs/reproduction.md and its plots from the records."""

import json
import statistics
from pathlib import Path

import jinja2
import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from paper import tables
from paper.tables import OWN, PLAN, RECORDS, SCALES, Cell, Config, Run

DOCS = Path(__file__).parents[2] / "docs"
NOT_RUN = "not run"
CELLS = {(cell.table, cell.column, cell.row): cell for cell in tables.cells()}


def records(scale: str, config: Config) -> dict[int, dict]:
    """Returns a configuration's records by seed."""
    paths = RECORDS.glob(f"{str(Run(scale, config, 0)).removesuffix('0')}*.json")
    return {x["settings"]["seed"]: x for x in (json.loads(p.read_text()) for p in sorted(paths))}


def accuracies(scale: str, config: Config) -> dict[int, float]:
    return {seed: 100 * record["accuracy"] for seed, record in records(scale, config).items()}


def spread(values: dict[int, float]) -> str:
    if not values:
        return NOT_RUN
    deviation = f" ± {statistics.stdev(values.values()):.1f}" if len(values) > 1 else ""
    return f"{statistics.mean(values.values()):.1f}{deviation} ({len(values)})"


def gains(scale: str, config: Config, control: Config) -> list[float]:
    ours, theirs = accuracies(scale, config), accuracies(scale, control)
    return [ours[seed] - theirs[seed] for seed in ours if seed in theirs]


def interval(values: list[float]) -> tuple[float, float] | None:
    return stats.ttest_1samp(values, 0).confidence_interval() if len(values) > 2 else None


def gain(values: list[float]) -> str:
    if not values:
        return NOT_RUN
    bounds = interval(values)
    return f"{statistics.mean(values):+.1f}" + (
        " ({:+.1f} to {:+.1f})".format(*bounds) if bounds else ""
    )


def markdown(rows: list[list[str]]) -> str:
    return "\n".join(
        f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])
    )


def table(scale: str, name: str, column: str) -> str | None:
    """Returns a column of one of the paper's tables beside our runs, if there are any."""
    cells = [cell for cell in CELLS.values() if (cell.table, cell.column) == (name, column)]
    if not any(records(scale, config) for cell in cells for config in cell.configs.values()):
        return None
    baseline = PLAN["tables"][name].get("baseline")
    controls = [f"over {baseline}"] if baseline else [f"over {x}" for x in PLAN["controls"]]

    def row(cell: Cell) -> list[str]:
        own, others = cell.configs[OWN], [cell.configs.get(x) for x in PLAN["controls"]]
        if baseline:
            others = [CELLS[name, column, baseline].configs[OWN]]
        differences = ["" if x in (None, own) else gain(gains(scale, own, x)) for x in others]
        paper = "" if cell.paper is None else f"{cell.paper:.2f}"
        return [cell.row, paper, spread(accuracies(scale, own)), *differences]

    return markdown([["", "paper", "here (seeds)", *controls], *map(row, cells)])


def claims(scale: str) -> str:
    """Judges each claim of tables.toml by the paired interval of the difference that it names."""

    def config(place: str) -> Config:
        (found,) = tables.select(place)
        return found

    def row(claim: dict[str, str]) -> list[str]:
        values = gains(scale, config(claim["better"]), config(claim["worse"]))
        verdict = "too few seeds" if values else "untested"
        if bounds := interval(values):
            verdict = (
                "held" if bounds[0] > 0 else "failed" if bounds[1] < 0 else "no measurable gain"
            )
        return [claim["says"], gain(values), verdict]

    return markdown([["claim", "gain", "verdict"], *map(row, PLAN["claims"])])


def collapse_plot(scale: str) -> str | None:
    """Draws the paper's Figure 2, and returns its path if any run belongs in it."""
    figure = Figure((9, 3.2), layout="constrained")
    columns = PLAN["tables"]["III"]["columns"]
    for axis, column in zip(figure.subplots(1, 2, sharey=True), columns, strict=True):
        cells = [cell for cell in CELLS.values() if (cell.table, cell.column) == ("III", column)]
        for colour, cell in enumerate(cells):
            for number, record in enumerate(records(scale, cell.configs[OWN]).values()):
                curve = 100 * np.array(record["curves"]["val_accuracy"])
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
    everything = {
        path.stem: json.loads(path.read_text()) for path in sorted(RECORDS.glob("*.json"))
    }
    groups = {
        name: [record for stem, record in everything.items() if stem.startswith(f"{name}-")]
        for name in (*SCALES, "fast")
    }
    template = jinja2.Template(
        (tables.HERE / "reproduction.md.jinja").read_text(encoding="utf-8"),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    helpers = {f.__name__: f for f in (table, claims, collapse_plot, column_title)}
    page = template.render(plan=PLAN, scales=SCALES, records=groups, **helpers)
    (DOCS / "reproduction.md").write_text(page, encoding="utf-8")
