"""report.html, which is one file that needs no network, and the tables that go with it."""

import base64
import hashlib
import io
from collections.abc import Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve, roc_curve

from keras_craug import safe_csv
from keras_craug.evaluation import calibration, metrics
from keras_craug.reports import diagnosis, plots, review
from keras_craug.reports.diagnosis import Suspect
from keras_craug.reports.findings import Findings
from keras_craug.storage import atomically

_MOST_CLASSES_IN_MATRIX = 40
_MISTAKES_SHOWN = 15


def write(
    folder: Path, findings: Findings, results: Mapping[str, Any], settings: Mapping[str, Any]
) -> list[Suspect]:
    """Writes `report.html`, `suspects.csv` and `to_label.csv`, and returns the suspects."""
    dataset, fitted, task = findings.dataset, findings.fitted, findings.task
    suspects = diagnosis.suspects(dataset, task, findings.learnt)
    safe_csv.save(folder / "suspects.csv", Suspect._fields[1:], (row[1:] for row in suspects))
    if unlabeled := diagnosis.worth_labeling(dataset, fitted):
        rows = ((x.path, x.predicted, x.confidence) for x in unlabeled)
        safe_csv.save(folder / "to_label.csv", ("path", "predicted", "confidence"), rows)
    tested = [] if findings.is_cross_validated else diagnosis.suspects(dataset, task, findings.test)
    errors = [x for x in tested if x.predicted != x.label]

    logits, labels = findings.test.logits, findings.test_labels
    marks, history = task.marks(labels), fitted.state.history
    confusion = metrics.confusion(task.chosen(logits), marks)
    script = resources.files(__package__).joinpath("review.js").read_text(encoding="utf-8")
    page = _template().render(
        name=folder.resolve().name,
        dataset=dataset,
        fitted=fitted,
        results=results,
        settings=settings,
        training_counts=task.marks(dataset.labels[dataset.indices("train")]).sum(0),
        test_counts=marks.sum(0),
        confusion=confusion,
        show_matrix=len(confusion) <= _MOST_CLASSES_IN_MATRIX,
        mistakes=_commonest_mistakes(confusion, dataset.classes),
        lines=dict(_lines(task.probabilities(logits), marks, dataset.classes)),
        latency=diagnosis.latency(fitted.predictor, dataset),
        curves=history and _figure_uri(plots.curves(history, fitted.kept_epoch)),
        reliability=_figure_uri(
            plots.reliability(calibration.reliability(*task.claims(logits, labels)))
        ),
        disputed=sum(suspect.doubt > 0 for suspect in suspects),
        review=review.sections(dataset, suspects, errors, unlabeled),
        state=_state(findings),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with atomically(folder / "report.html") as partial:
        partial.write_text(page, encoding="utf-8", errors="replace", newline="\n")
    return suspects


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["percent"] = "{:.1%}".format
    environment.filters["as_text"] = _as_text
    return environment.get_template("report.html.jinja")


def _state(findings: Findings) -> dict[str, Any]:
    """Returns what review.js starts from."""
    examples = findings.dataset.examples
    return {
        "key": findings.dataset.fingerprint(),
        "classes": [*map(_as_text, findings.dataset.classes)],
        "several": not findings.task.is_exclusive,
        "formula": safe_csv.FORMULA.pattern.replace(r"\Z", "$"),
        "decided": [
            [_as_text(examples[n].location), _as_text(x)] for n, x in findings.fixes.items()
        ],
    }


def _as_text(name: str) -> str:
    """File names need not be valid text, and a page must be."""
    return name.encode(errors="replace").decode()


def _lines(
    probabilities: np.ndarray, marks: np.ndarray, classes: list[str]
) -> Iterator[tuple[str, list[str]]]:
    """Yields each class's ROC and precision-recall curve, as SVG points in a square of 100."""
    for name, values, has in zip(classes, probabilities.T, marks.T, strict=True):
        if has.any() and not has.all():
            precision, recall, _ = precision_recall_curve(has, values)
            curves = (roc_curve(has, values)[:2], (recall, precision))
            points = (
                (f"{100 * x:.0f},{100 - 100 * y:.0f}" for x, y in np.transpose(c)) for c in curves
            )
            yield name, [" ".join(dict.fromkeys(x)) for x in points]


def _commonest_mistakes(confusion: np.ndarray, classes: list[str]) -> list[tuple[int, str, str]]:
    cells = zip(*np.nonzero(confusion), strict=True)
    mistakes = [(int(confusion[i, j]), classes[i], classes[j]) for i, j in cells if i != j]
    return sorted(mistakes, reverse=True)[:_MISTAKES_SHOWN]


def _figure_uri(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None})
    return review.data_uri("image/svg+xml", file.getvalue())
