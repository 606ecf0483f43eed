"""`craug threshold`."""

import math
import os
from dataclasses import replace
from typing import Any

from keras_craug import storage
from keras_craug.errors import InputError
from keras_craug.evaluation import metrics, thresholds
from keras_craug.runs import output_folder, stored_model
from keras_craug.runs.export import export_to_run_folder
from keras_craug.runs.folder import RunFolder
from keras_craug.runs.stored_logits import StoredLogits
from keras_craug.tasks import Task


def threshold(
    run: str | os.PathLike,
    label: str,
    *,
    recall: float | None = None,
    precision: float | None = None,
    clear: bool = False,
) -> dict[str, Any]:
    """Sets the probability from which a run gives a class, and rewrites the run's SavedModel.

    It is chosen on held-out labels outside the test split. `predict`, `evaluate` and every later
    export follow it.

    Args:
        run: A finished run folder.
        label: The class.
        recall: The share of that class's examples that must be found, from 0 to 1.
        precision: Or the share of the examples given that class that must have it.
        clear: Or whether to remove the class's threshold.

    Returns:
        The `threshold`, and the class's recall and precision with their 95% intervals, on the
        `held_out` labels and on the `test` split. A run with folds has no separate test.
    """
    wanted = precision if recall is None else recall
    if (recall is not None) + (precision is not None) + clear != 1:
        raise InputError("Give one of --recall, --precision and --clear.")
    if wanted is not None and not 0 < wanted < 1:
        raise InputError(f"Give a share between 0 and 1, such as 0.95. Received: {wanted:g}")
    folder = RunFolder(run)
    predictor = stored_model.read(folder)
    with output_folder.reserved(folder.config_file, resume=True):
        task, held_out = folder.task(), StoredLogits.read(folder, "val")
        column = task.numbers([label])[label]
        limits = {name: x for name, x in task.thresholds.items() if name != label}
        if wanted:
            limits[label] = _found(task, held_out, column, wanted, is_recall=recall is not None)
        task = replace(task, thresholds=limits)
        result: dict[str, Any] = {"label": label, "threshold": limits.get(label)}
        result["held_out"] = _rates(folder, task, held_out, column)
        if not folder.options().folds:
            result["test"] = _rates(folder, task, StoredLogits.read(folder, "test"), column)
        storage.remove(folder.saved_model)  # It must never disagree with the thresholds.
        storage.write_json(folder.thresholds_file, limits)
        export_to_run_folder(folder, replace(predictor, task=task))
    return result


def _found(
    task: Task, held_out: StoredLogits, column: int, wanted: float, is_recall: bool
) -> float:
    has = task.marks(task.encode(held_out.labels.tolist()))[:, column]
    search = thresholds.for_recall if is_recall else thresholds.for_precision
    if (found := search(task.probabilities(held_out.logits)[:, column], has, wanted)) is not None:
        return found
    name, needed = task.classes[column], math.ceil(round(wanted / (1 - wanted), 6))
    if has.sum() < needed:
        raise InputError(
            f"To promise {wanted:.1%} takes {needed} held-out examples of {name}, and the run has "
            f"{has.sum()}. Ask for less, add examples, or train with --folds."
        )
    raise InputError(
        f"No threshold gives {name} a precision of {wanted:.1%} on the held-out labels. Ask for "
        "less, or correct the wrong labels."
    )


def _rates(folder: RunFolder, task: Task, stored: StoredLogits, column: int) -> dict[str, Any]:
    has = task.marks(task.encode(stored.labels.tolist()))[:, column]
    said, rates = task.chosen(stored.logits)[:, column], dict[str, Any]()
    for name, is_hit, counted in (("recall", said, has), ("precision", has, said)):
        if counted.any():
            groups = folder.groups(stored.digests[counted])
            rates[name], rates[f"{name}_interval"] = metrics.share(is_hit[counted], groups)
    return rates
