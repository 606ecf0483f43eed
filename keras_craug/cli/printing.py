"""Results as text, on stdout."""

from __future__ import annotations

import json
import statistics
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_craug import safe_csv
from keras_craug.errors import some_of

if TYPE_CHECKING:
    from keras_craug.runs.check import Health
    from keras_craug.runs.compare import Comparison
    from keras_craug.runs.demo import Demo
    from keras_craug.runs.predict import Prediction
    from keras_craug.serving.exporting import Export


def as_json(content: Any) -> None:
    print(json.dumps(content, indent=2))


def trained(metrics: dict[str, Any], run: Path) -> None:
    if not metrics:  # Only the chief of a distributed run reports.
        return
    print("Test", _accuracy({name.removeprefix("test_"): x for name, x in metrics.items()}))
    if untested := metrics.get("untested_classes"):
        print(f"The score says nothing of {some_of(untested)}, for want of a test file.")
    if why := metrics.get("why_not_pretrained"):
        print(f"It was trained from scratch, because {why}.")
    kept = f"Kept epoch {metrics['kept_epoch']} of {metrics['epochs']}"
    print(f"{kept if metrics['epochs'] else 'Kept the frozen encoder'}. See {run / 'report.html'}")


def scores(scores: dict[str, Any]) -> None:
    print(_accuracy(scores).capitalize())
    _table(("class", "recall"), ((name, f"{x:.1%}") for name, x in scores["recall"].items()))


def demo(result: Demo) -> None:
    print("Held-out", _accuracy({k.removeprefix("test_"): x for k, x in result.metrics.items()}))
    print(f"Reloaded {result.saved_model} and read {len(result.answers)} held-out digits:")
    print("  written  ", *(written for written, _ in result.answers))
    print("  predicted", *(predicted for _, predicted in result.answers))


def comparison(result: Comparison) -> None:
    rows = []
    for method, repeats in result.scores.items():
        score = f"{100 * statistics.mean(repeats):.1f} ± {100 * statistics.stdev(repeats):.1f}"
        gain = result.differences.get(method)
        rows.append((method, score, gain.in_points() if gain else "control"))
    _table(("method", "balanced accuracy", "gain (95% interval)"), rows)
    print(result.verdict)
    print(f"The plot is {result.plot}")


def predictions(answers: list[Prediction]) -> None:
    rows = ((x.path, x.label, round(x.confidence, 6)) for x in answers)
    safe_csv.write(sys.stdout, ("path", "label", "confidence"), rows)


def exported(export: Export) -> None:
    print(
        f"Wrote {export.path}. Reloaded, it gives the model's label on {export.agreement:.1%} of "
        f"the checked inputs, and probabilities within {export.largest_difference:.1e}."
    )


def health(report: Health) -> None:
    totals = sum(report.counts.values(), Counter[str]())
    splits = [split for split in ("train", "val", "test", "all") if split in totals]
    print(report.reading)
    print(f"{totals.total()} readable {report.modality} files in {len(report.counts)} classes")
    _table(("class", *splits), ((k, *(row[s] for s in splits)) for k, row in report.counts.items()))
    if report.sizes:
        print("Sizes:", some_of(f"{w} x {h} ({n})" for (h, w), n in report.sizes.most_common()))
    if report.seconds:
        print("Rates:", some_of(f"{hz} Hz ({n})" for hz, n in report.sample_rates.most_common()))
        shortest, median, longest = (f(report.seconds) for f in (min, statistics.median, max))
        print(f"Lengths: {shortest:.2f} to {longest:.2f} s, median {median:.2f} s")

    print(f"Unreadable files: {len(report.unreadable)}")
    for path, reason in report.unreadable.items():
        print(f"  {path}: {reason}")
    for title, sets in (
        ("Sets of copies", report.duplicates),
        ("Under two labels", report.conflicts),
        ("In two splits", report.leaks),
    ):
        print(f"{title}: {len(sets)}")
        for copies in sets:
            print(" ", " = ".join(f"{example.name} ({example.label})" for example in copies))
    if report.picture:
        print(f"Pairs of them are drawn in {report.picture}")
    if report.crowded:
        print("Too alike to tell copies from look-alikes:", some_of(report.crowded, 20))
    if report.masks:
        print(f"Masks, which are left out: {some_of(x.name for x in report.masks)}")
    if report.leaked_groups:
        print("Groups in two splits:", some_of(report.leaked_groups, 20))
    if report.refusal:
        print(f"`craug train` would stop: {report.refusal}")


def _accuracy(scores: dict[str, Any]) -> str:
    low, high = scores["accuracy_interval"]
    is_guessing = not scores.get("beats_guessing", True)  # A stored metrics.json may lack it.
    return (
        f"accuracy {scores['accuracy']:.2%} on {scores['examples']} examples (95% interval "
        f"{low:.1%} to {high:.1%}), balanced accuracy {scores['balanced_accuracy']:.2%}"
    ) + (": not measurably better than guessing" if is_guessing else "")


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *cells in lines:
        print("", name.ljust(first), *map(str.rjust, cells, others), sep="  ")
