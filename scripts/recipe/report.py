"""Rewrites the tables of docs/recipe.md from the records."""

import json
import re
import statistics
from collections import defaultdict
from pathlib import Path

from scipy import stats

HERE = Path(__file__).parent
PAGE = HERE.parents[1] / "docs" / "recipe.md"
RECORDS = [json.loads(path.read_text()) for path in sorted((HERE / "records").glob("*.json"))]


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def spread(values: list[float]) -> str:
    deviation = f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.1f}{deviation}"


def results(stage: str) -> str:
    """Sets the default beside its strongest control, under that control's best checkpoint rule."""
    runs: dict[tuple[str, str], dict[int, dict]] = defaultdict(dict)
    for record in RECORDS:
        if record["stage"] == stage:
            runs[record["task"], record["method"]][record["seed"]] = record
    rows = []
    for task in (task for task, method in runs if method == "default"):
        defaults = runs[task, "default"]
        # A control has no use for unlabelled data, so the shorter one of the clean task counts too.
        controls = [
            ([100 * by_seed[seed][rule] for seed in defaults], method)
            for (name, method), by_seed in runs.items()
            if method != "default" and name in (task, task.replace("unlabeled", "clean"))
            if by_seed.keys() >= defaults.keys()
            for rule in ("accuracy", "accuracy_last_epoch", "accuracy_lowest_loss_epoch")
        ]
        if not controls:
            continue
        control, method = max(controls, key=lambda pair: sum(pair[0]))
        ours = [100 * record["accuracy"] for record in defaults.values()]
        gain = f"{statistics.mean(ours) - statistics.mean(control):+.1f}"
        if len(ours) > 2:
            gain += " ({:+.1f} to {:+.1f})".format(
                *stats.ttest_rel(ours, control).confidence_interval()
            )
        areas = [x["suspects_auc"] for x in defaults.values() if "suspects_auc" in x]
        area = f"{statistics.mean(areas):.3f}" if areas else ""
        rows.append(
            [task, str(len(ours)), f"{spread(control)} (`{method}`)", spread(ours), gain, area]
        )
    header = [
        "task",
        "seeds",
        "augmentation alone",
        "default",
        "gain (95% interval)",
        "suspects AUC",
    ]
    return table(header, rows)


def search() -> str:
    records = [record for record in RECORDS if record["stage"] == "search"]
    tasks = sorted({record["task"] for record in records})
    cells = {
        (
            x["method"],
            x["task"],
        ): f"{100 * x['accuracy']:.1f} / {100 * x['accuracy_last_epoch']:.1f}"
        for x in records
    }
    methods = sorted({method for method, _ in cells})
    rows = [[f"`{x}`", *(cells.get((x, task), "") for task in tasks)] for x in methods]
    recalibrated = [x for x in records if "accuracy_recalibrated" in x]
    change = statistics.mean(
        100 * (x["accuracy_recalibrated"] - x["accuracy"]) for x in recalibrated
    )
    note = f"Recalibrating batch norm changed these runs by {change:+.1f} points on average."
    return f"{table(['method', *tasks], rows)}\n\n{note}"


if __name__ == "__main__":
    page = PAGE.read_text(encoding="utf-8")
    for name, text in {
        "final": results("final"),
        "confirm": results("confirm"),
        "search": search(),
    }.items():
        page = re.sub(f"(?s)(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>{text}\n\g<2>", page)
    PAGE.write_text(page, encoding="utf-8")
