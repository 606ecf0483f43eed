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


def headlines() -> str:
    """Returns those of cells.toml's headlines that have been run, beside the paper's figures."""
    rows = []
    for entry in PLAN["headlines"]:
        ours, paper = (CELLS[tuple(entry[x].split("/", 2))] for x in ("ours", "paper"))
        scale, control = entry.get("scale", "full"), ours.configs.get("alpha 0")
        if found := accuracies(scale, own := ours.configs[OWN]):
            beside = ["it has no term", ""]
            if control:
                beside = [spread(accuracies(scale, control)), in_points(gain(scale, own, control))]
            rows.append([entry["says"], f"{paper.paper:.2f}", spread(found), *beside])
    return markdown([["", "the paper", "ours (seeds)", "with alpha 0", "gain of the term"], *rows])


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


def collapse_plot(scale: str) -> str:
    """Draws the paper's Figure 2 for CIFAR-10, and returns its path."""
    axis = (figure := Figure((5.5, 3.2), layout="constrained")).subplots()
    places = [cell for cell in CELLS.values() if (cell.table, cell.column) == ("III", "resnet18")]
    for colour, cell in enumerate(places):
        for number, record in enumerate(records(scale, cell.configs[OWN]).values()):
            curve = 100 * np.array(record.curves["val_accuracy"])
            label = None if number else cell.row
            axis.plot(1 + np.arange(len(curve)), curve, f"C{colour}", linewidth=1, label=label)
    axis.set(xlabel="epoch", ylabel="validation accuracy, %", ylim=(0, 60))
    axis.legend()
    figure.savefig(DOCS / (path := f"images/stop_gradient_{scale}.png"), dpi=80)
    return path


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
    helpers = {f.__name__: f for f in (headlines, table, claims, collapse_plot)}
    page = template.render(plan=PLAN, scales=SCALES, records=groups, **helpers)
    (DOCS / "reproduction.md").write_text(page, encoding="utf-8")
