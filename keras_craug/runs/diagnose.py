"""The report and the suspect labels, for a classifier that the user trained."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import keras

from keras_craug import storage
from keras_craug.data import Dataset
from keras_craug.errors import InputError
from keras_craug.model.outputs import ends_in_probabilities
from keras_craug.predictor import Predictor
from keras_craug.reports import report
from keras_craug.reports.diagnosis import Suspect
from keras_craug.reports.findings import Findings
from keras_craug.runs import output_folder
from keras_craug.training.fitted import Fitted


class Diagnosis(NamedTuple):
    """The scores as in a run's `metrics.json`, the rows of `suspects.csv`, and the page."""

    metrics: dict[str, Any]
    suspects: list[Suspect]
    report: Path


def diagnose(model: keras.Model, data: Dataset, out: str | os.PathLike) -> Diagnosis:
    """Tests a classifier, and writes `report.html`, `suspects.csv` and `metrics.json` for it.

    Args:
        model: A classifier that returns logits, or a `CRAugModel` around one.
        data: What `craug.data.load` returned. The model must not have learnt its test split.
        out: The folder to make.
    """
    classifier, folder = getattr(model, "classifier", model), Path(out).expanduser()
    if not isinstance(data, Dataset):
        raise InputError(
            "Give the data as `craug.data.load` returned it, since that has the splits."
        )
    if ends_in_probabilities(classifier):
        raise InputError("The classifier must return logits. Take off its last activation.")
    try:
        outputs = classifier(data.window(0)[None].astype("float32"))
    except ValueError as error:
        raise InputError(
            f"The classifier does not take inputs of {data.format}: {error}"
        ) from error
    if outputs.shape[-1] != len(data.classes):
        raise InputError(
            f"The data has {len(data.classes)} classes, and the model {outputs.shape[-1]} outputs."
        )
    output_folder.refuse_inside_data(folder, data.source)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Choose a new folder.")

    fitted = Fitted(Predictor(classifier, data.format, data.task), classifier.name, "", 1.0)
    findings = Findings.of(data, fitted, None, {})
    results = {
        "backbone": classifier.name,
        "why_not_pretrained": "",
        "temperature": 1,
        "folds": None,
    }
    results |= findings.scores()
    suspects = report.write(folder, findings, results, {})
    storage.write_json(folder / "metrics.json", results)
    return Diagnosis(results, suspects, folder / "report.html")
