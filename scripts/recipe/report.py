"""Rewrites the tables of docs/recipe.md, docs/scratch.md and docs/events.md from the records."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import event_tasks
import peer_tasks

from keras_craug.experiments import records
from keras_craug.experiments.records import Record

HERE = Path(__file__).parent
DOCS = HERE.parents[1] / "docs"
GAIN = "gain (95% interval)"
PEER_FORMS = {
    "peer": "plain",
    "peer_cleanlab": "with cleanlab",
    "peer_layers": "every layer",
    "peer_layers_cleanlab": "every layer, with cleanlab",
}


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def spread(runs: list[Record]) -> str:
    values = [100 * record.scores["accuracy"] for record in runs]
    deviation = f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.1f}{deviation}"


def by_task_and_method(stage: str) -> dict[tuple[str, str], list[Record]]:
    runs = defaultdict(list)
    for path in sorted(HERE.glob(f"records/{stage}-*.json")):
        _, task, method, _ = path.stem.split("-")
        runs[task, method].append(Record.read(path))
    return runs


def under_each_rule(runs: list[Record]) -> Iterator[list[Record]]:
    """Yields the runs as scored by each rule for choosing the epoch that their records hold."""
    for rule in ("accuracy", "accuracy_last_epoch", "accuracy_lowest_loss_epoch"):
        if all(rule in record.scores for record in runs):
            yield [replace(x, scores={"accuracy": x.scores[rule]}, outcomes="") for x in runs]


def from_scratch() -> str:
    """Sets the small networks' recipe beside its strongest control."""
    runs, rows = by_task_and_method("scratch"), []
    for task in (task for task, method in runs if method == "default"):
        ours = runs[task, "default"]
        # A control has no use for unlabelled data, so the shorter one of the clean task counts too.
        controls = [
            scored
            for (name, method), theirs in runs.items()
            if method != "default" and name in (task, task.replace("unlabeled", "clean"))
            if len(theirs) == len(ours)
            for scored in under_each_rule(theirs)
        ]
        control = max(controls, key=records.mean_accuracy)
        areas = [x.scores["suspects_auc"] for x in ours if "suspects_auc" in x.scores]
        area = f"{statistics.mean(areas):.3f}" if areas else ""
        alone = [spread(control), f"{control[0].settings['weight_decay']:.2g}"]
        gain = records.gain(ours, control).in_points()
        rows.append([f"`{task}`", str(len(ours)), *alone, spread(ours), gain, area])
    of_control = ["augmentation alone", "its weight decay"]
    return table(["task", "seeds", *of_control, "CR-Aug", GAIN, "suspects AUC"], rows)


def beside_peer(stage: str) -> str:
    """Sets the default beside whichever form of the peer tested best."""
    runs, rows = by_task_and_method(stage), []
    for task in (task for task in peer_tasks.TASKS if (task, "default") in runs):
        ours = runs[task, "default"]
        peers = {
            method: theirs
            for (name, method), theirs in runs.items()
            if name == task and method.startswith("peer") and len(theirs) == len(ours)
        }
        beside = ["not run", "", "", ""]
        if peers:
            best = max(peers, key=lambda method: records.mean_accuracy(peers[method]))
            errors = (1 - records.mean_accuracy(ours), 1 - records.mean_accuracy(peers[best]))
            ratio = f"{errors[0] / errors[1]:.2f}" if errors[1] else ""
            gain = records.gain(ours, peers[best]).in_points()
            beside = [spread(peers[best]), PEER_FORMS[best], gain, ratio]
        rows.append([f"`{task}`", str(len(ours)), spread(ours), *beside])
    header = ["task", "seeds", "default", "peer", "its form", GAIN, "our errors over the peer's"]
    return table(header, rows)


def events() -> str:
    """Sets the default beside the sliding window, on each task that has both."""
    runs, rows = by_task_and_method("events"), []
    for task in (x for x in event_tasks.TASKS if (x, "peer") in runs):
        ours = runs.get((task, "default")) or runs[task, "head"]
        sides = [ours[0].scores, runs[task, "peer"][0].scores]
        main = (f"{x.get('f1', x.get('mean_average_precision')):.2f}" for x in sides)
        false = (f"{x['false_an_hour']:.0f}" if "f1" in x else "" for x in sides)
        rows.append([f"`{task}`", *main, *false])
    return table(["task", "ours", "peer", "our false events an hour", "the peer's"], rows)


def rewrite(page: Path, stage: str, text: str) -> None:
    pattern = f"(?s)(<!-- {stage} -->\n).*?(<!-- end -->)"
    content = re.sub(pattern, rf"\g<1>{text}\n\g<2>", page.read_text(encoding="utf-8"))
    page.write_text(content, encoding="utf-8")


if __name__ == "__main__":
    rewrite(DOCS / "recipe.md", "pretrained", beside_peer("pretrained"))
    rewrite(DOCS / "scratch.md", "scratch", from_scratch())
    rewrite(DOCS / "events.md", "events", events())
