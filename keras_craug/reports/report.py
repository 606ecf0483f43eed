"""report.html: one file that needs no network and runs no script."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from keras_craug.data import Dataset
from keras_craug.evaluation import calibration, metrics
from keras_craug.reports import plots
from keras_craug.reports.diagnosis import Suspect, latency
from keras_craug.storage import atomically
from keras_craug.training.fitted import Fitted

_SUSPECTS_SHOWN = 24
_MOST_CLASSES_IN_MATRIX = 40
_MISTAKES_SHOWN = 15


def write(
    path: Path,
    dataset: Dataset,
    fitted: Fitted,
    test_logits: np.ndarray,
    results: Mapping[str, Any],
    suspects: Sequence[Suspect],
    settings: Mapping[str, Any],
) -> None:
    """Writes the report of a run whose `metrics.json` is `results`."""
    labels = dataset.labels[dataset.indices("test")]
    history = fitted.state.history
    confusion = metrics.confusion(test_logits, labels)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["percent"] = "{:.1%}".format
    page = environment.get_template("report.html.jinja").render(
        name=path.resolve().parent.name,
        dataset=dataset,
        results=results,
        settings=settings,
        training_counts=np.bincount(dataset.labels[dataset.indices("train")]),
        confusion=confusion,
        show_matrix=len(confusion) <= _MOST_CLASSES_IN_MATRIX,
        mistakes=_commonest_mistakes(confusion, dataset.classes),
        fitted=fitted,
        latency=latency(fitted.predictor, dataset),
        curves=history and _figure_uri(plots.curves(history, fitted.kept_epoch)),
        reliability=_figure_uri(plots.reliability(calibration.reliability(test_logits, labels))),
        disputed=sum(suspect.doubt > 0 for suspect in suspects),
        suspects=[(x, _example_uri(dataset, x.example)) for x in suspects[:_SUSPECTS_SHOWN]],
    )
    with atomically(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")


def _commonest_mistakes(confusion: np.ndarray, classes: list[str]) -> list[tuple[int, str, str]]:
    cells = zip(*np.nonzero(confusion), strict=True)
    mistakes = [(int(confusion[i, j]), classes[i], classes[j]) for i, j in cells if i != j]
    return sorted(mistakes, reverse=True)[:_MISTAKES_SHOWN]


def _figure_uri(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None})
    return _uri("image/svg+xml", file.getvalue())


def _example_uri(dataset: Dataset, index: int) -> str:
    return _uri(*dataset.format.for_page(dataset.window(index)))


def _uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
