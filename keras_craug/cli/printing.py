"""Results as text, on stdout."""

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
    from keras_craug.serving.events import Event
    from keras_craug.serving.exporting import Export
    from keras_craug.serving.predictions import Prediction


def as_json(content: Any) -> None:
    print(json.dumps(content, indent=2))


def trained(metrics: dict[str, Any], run: Path) -> None:
    if not metrics:  # Only the chief of a distributed run reports.
        return
    test, folds = {k.removeprefix("test_"): x for k, x in metrics.items()}, metrics.get("folds")
    print("Out-of-fold" if folds else "Test", _accuracy(test))
    if metrics.get("test_is_too_small") and not folds:
        print("The test split is too small to say much. --folds 5 tests on every file.")
    if "corrections" in metrics:
        _corrections(metrics["corrections"])
    if untested := metrics.get("untested_classes"):
        print(f"The score says nothing of {some_of(untested)}, for want of a test file.")
    if why := metrics.get("why_not_pretrained"):
        print(f"It was trained from scratch, because {why}.")
    kept = f"Kept epoch {metrics['kept_epoch']} of {metrics['epochs']}"
    print(f"{kept if metrics['epochs'] else 'Kept the frozen encoder'}. See {run / 'report.html'}")


def scores(scores: dict[str, Any]) -> None:
    print((text := _accuracy(scores))[0].upper() + text[1:])
    precision = {name: f"{x:.1%}" for name, x in scores["precision"].items()}
    rows = ((name, f"{x:.1%}", precision.get(name, "")) for name, x in scores["recall"].items())
    _table(("class", "recall", "precision"), rows)


def threshold(result: dict[str, Any]) -> None:
    label, limit = result["label"], result["threshold"]
    if limit is None:
        print(f"{label} has no threshold.")
    else:
        print(f"{label} is given from a probability of {limit:.4g}.")

    def rate(scores: dict[str, Any], name: str) -> str:
        if name not in scores:
            return ""
        return "{:.1%} ({:.1%} to {:.1%})".format(scores[name], *scores[f"{name}_interval"])

    titles = {"held_out": "held out, where it was chosen", "test": "test"}
    rows = [
        (x, rate(result[k], "recall"), rate(result[k], "precision"))
        for k, x in titles.items()
        if k in result
    ]
    _table(("labels", "recall (95% interval)", "precision (95% interval)"), rows)
    print("The run's SavedModel follows it. Make any other export again.")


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
    header = ["path", "label", "confidence", "unknown", "novelty"]
    header += [f"p_{name}" for answer in answers[:1] for name in answer.by_class]
    rows = (
        (
            *x[:2],
            round(x.confidence, 6),
            int(x.unknown),
            round(x.novelty, 3),
            *(round(p, 6) for p in x.by_class.values()),
        )
        for x in answers
    )
    safe_csv.write(sys.stdout, header, rows)


def events(found: list[Event]) -> None:
    rows = ((*x[:-1], round(x.confidence, 6)) for x in found)
    safe_csv.write(sys.stdout, ("path", "start", "end", "label", "confidence"), rows)


def exported(export: Export) -> None:
    print(
        f"Wrote {export.path}. Reloaded, it gives the model's label on {export.agreement:.1%} of "
        f"the checked inputs, and probabilities within {export.largest_difference:.1e}."
    )


def health(report: Health) -> None:
    totals = sum(report.counts.values(), Counter[str]())
    splits = [split for split in ("train", "val", "test", "all") if split in totals]
    print(report.reading)
    print(f"{report.readable} readable {report.modality} files in {len(report.counts)} classes")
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


def _corrections(fixes: dict[str, Any]) -> None:
    print(
        "Corrections: {relabelled} relabelled, {dropped} dropped, {confirmed} confirmed. "
        "{in_the_test} of the changes are to test files.".format(**fixes)
    )
    line = "  {}: {before:.1%} before and {after:.1%} after, a gain of {gain} on {examples} files"
    for key, title in (
        ("given_test_labels", "By the test labels as given"),
        ("corrected_test_labels", "By the corrected ones, which a model suggested"),
    ):
        if fixes[key]:
            print(line.format(title, **fixes[key]))


def _accuracy(scores: dict[str, Any]) -> str:
    several = "mean_average_precision" in scores
    first, second = (
        ("mean_average_precision", "f1") if several else ("accuracy", "balanced_accuracy")
    )
    low, high = scores[f"{first}_interval"]
    is_guessing = not scores.get("beats_guessing", True)  # A stored metrics.json may lack it.
    return (
        f"{first.replace('_', ' ')} {scores[first]:.2%} on {scores['examples']} examples (95% "
        f"interval {low:.1%} to {high:.1%}), {'F1' if several else 'balanced accuracy'} "
        f"{scores[second]:.2%}"
    ) + (": not measurably better than guessing" if is_guessing else "")


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *cells in lines:
        print("", name.ljust(first), *map(str.rjust, cells, others, strict=True), sep="  ")
