"""`craug train`."""

import contextlib
import importlib.util
import os
from typing import Any

import keras

from keras_craug import storage, tables
from keras_craug.data import Dataset, load
from keras_craug.data.sources import Data, Inputs
from keras_craug.errors import InputError
from keras_craug.evaluation import diagnosis, metrics, report
from keras_craug.progress import log
from keras_craug.runs import claims, cluster, fitting, recipes, shipping
from keras_craug.runs.folder import RunFolder
from keras_craug.runs.settings import Settings


def train(
    data: Data,
    out: str | os.PathLike,
    *,
    unlabeled: Inputs | None = None,
    resume: bool = False,
    distribute: bool = False,
    tensorboard: bool = False,
    config: str | os.PathLike | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Trains a classifier with CR-Aug, tests it, exports it and writes a run folder.

    Args:
        data: Anything that `craug.data.load` takes.
        out: The run folder to make.
        unlabeled: A folder or an array of further examples that have no labels.
        resume: Whether to go on with an interrupted run in `out`. Options that are not given
            keep the values they had.
        distribute: Whether to share each batch among all local GPUs or, if `TF_CONFIG` is set,
            among its workers. They all make the same call, and must all see `out`.
        tensorboard: Whether to write TensorBoard's logs to `out/logs`.
        config: A TOML or JSON file of options.
        **options: The fields of `Settings`. They override the config file.

    Returns:
        The contents of `metrics.json`. Workers other than the chief return an empty dict.

    Raises:
        InputError: If the data, the options or the folder cannot be used.
    """
    settings, run = Settings.parse(options, config), RunFolder(out)
    if tensorboard and not all(map(importlib.util.find_spec, ("tensorboard", "tensorflow"))):
        raise InputError('The logs need the `tensorboard` extra: pip install ".[tensorboard]".')
    workers = cluster.everything() if distribute else cluster.ONE_DEVICE
    with claims.claimed(run.config_file, resume) if workers.is_chief else contextlib.nullcontext():
        started = run.config_file.exists()
        if started:
            given, settings = settings.model_dump(exclude_unset=True), run.settings()
            claims.refuse_changes(run.path, settings.model_dump(), given)
        dataset = load(data, unlabeled=unlabeled, **settings.for_data())
        claims.refuse_inside_data(run.path, dataset.source)
        if started and dataset.fingerprint() != run.config()["data_fingerprint"]:
            raise InputError(
                f"Cannot resume {run.path}: the data's files, labels or splits have changed."
            )

        if not run.metrics_file.exists():
            settings = recipes.complete(settings, dataset)
            log.info("%s", dataset)
            log.info("Training %s with the %r augmentation.", settings.backbone, settings.augment)
            training = fitting.Training(dataset, settings, workers)
            if workers.is_chief:
                run.describe(settings, dataset)
            logs = [keras.callbacks.TensorBoard(run.logs, write_graph=False)] if tensorboard else []
            fitted = training.run(run.checkpoint_file, logs)
            if workers.is_chief:
                _finish(run, dataset, fitted)
        if not workers.is_chief:
            return {}
        storage.remove(run.checkpoint_file)
        return run.metrics()


def _finish(run: RunFolder, dataset: Dataset, fitted: fitting.Fitted) -> None:
    predictor, history = fitted.predictor, fitted.history
    tables.save(run.history_file, list(history[0]), (row.values() for row in history))
    with storage.atomically(run.model_file) as partial:
        predictor.classifier.save(partial)
    storage.remove(run.saved_model)
    shipping.export_to_run_folder(run, predictor)

    results: dict[str, Any] = {
        "epochs": len(history),
        "kept_epoch": fitted.kept_epoch,
        "temperature": history[fitted.kept_epoch - 1]["temperature"],
    }
    logits = {split: predictor.logits(dataset.contents(split)) for split in ("val", "test")}
    for split, values in logits.items():
        scores = metrics.summary(values, dataset.labels[dataset.indices(split)], dataset.classes)
        results |= {f"{split}_{name}": value for name, value in scores.items()}
    results["test_accuracy_corrupted"] = diagnosis.robustness(predictor, dataset)

    suspects = diagnosis.suspects(predictor, dataset)
    tables.save(run.suspects_file, diagnosis.Suspect._fields[1:], (row[1:] for row in suspects))
    settings = run.config()["settings"]
    report.write(run.report_file, dataset, logits["test"], results, history, suspects, settings)
    storage.write_json(run.metrics_file, results)
