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
    """Sets the default beside the control, which gets the better of two checkpoint rules."""
    runs: dict[str, dict[int, dict[bool, dict]]] = defaultdict(lambda: defaultdict(dict))
    for record in RECORDS:
        if record["stage"] == stage:
            runs[record["task"]][record["seed"]][record["method"] == "default"] = record
    rows = []
    for task, by_seed in runs.items():
        pairs = [pair for pair in by_seed.values() if len(pair) == 2]
        if not pairs:
            continue
        ours = [100 * pair[True]["accuracy"] for pair in pairs]
        rules = ("accuracy", "accuracy_lowest_loss_epoch")
        control = max(([100 * pair[False][rule] for pair in pairs] for rule in rules), key=sum)
        gain = f"{statistics.mean(ours) - statistics.mean(control):+.1f}"
        if len(pairs) > 2:
            gain += " ({:+.1f} to {:+.1f})".format(
                *stats.ttest_rel(ours, control).confidence_interval()
            )
        areas = [pair[True]["suspects_auc"] for pair in pairs if "suspects_auc" in pair[True]]
        area = f"{statistics.mean(areas):.3f}" if areas else ""
        method = pairs[0][False]["method"]
        rows.append(
            [task, str(len(pairs)), f"{spread(control)} (`{method}`)", spread(ours), gain, area]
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
    change = statistics.mean(100 * (x["accuracy_recalibrated"] - x["accuracy"]) for x in records)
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
