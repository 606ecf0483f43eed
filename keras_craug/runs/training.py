"""`craug train`."""

import os
from pathlib import Path
from typing import Any

from keras_craug import storage, tables
from keras_craug.data import Dataset, load
from keras_craug.data.sources import Data
from keras_craug.errors import InputError
from keras_craug.evaluation import metrics
from keras_craug.progress import log
from keras_craug.runs import claims, fitting, recipes, shipping
from keras_craug.runs.folder import RunFolder
from keras_craug.runs.settings import Settings


def train(
    data: Data,
    out: str | os.PathLike,
    *,
    resume: bool = False,
    config: str | os.PathLike | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Trains a classifier with CR-Aug, tests it, exports it and writes a run folder.

    Args:
        data: Anything that `craug.data.load` takes.
        out: The run folder to make.
        resume: Whether to go on with an interrupted run in `out`. Options that are not given
            keep the values they had.
        config: A TOML or JSON file of options.
        **options: The fields of `Settings`. They override the config file.

    Returns:
        The contents of `metrics.json`.

    Raises:
        InputError: If the data, the options or the folder cannot be used.
    """
    settings, run = Settings.parse(options, config), RunFolder(out)
    with claims.claimed(run.config_file, resume):
        started = run.config_file.exists()
        if started:
            given, settings = settings.model_dump(exclude_unset=True), run.settings()
            claims.refuse_changes(run.path, settings.model_dump(), given)
        dataset = load(data, **settings.for_data())
        _refuse_run_inside_data(run, dataset)
        if started and dataset.fingerprint() != run.config()["data_fingerprint"]:
            raise InputError(
                f"Cannot resume {run.path}: the data's files, labels or splits have changed."
            )
        if not run.metrics_file.exists():
            settings = recipes.complete(settings, dataset)
            log.info("%s", dataset)
            log.info("Training %s with the %r augmentation.", settings.backbone, settings.augment)
            run.describe(settings, dataset)
            _finish(run, dataset, fitting.fit(dataset, settings, run.checkpoint_file))
        storage.remove(run.checkpoint_file)
        return run.metrics()


def _refuse_run_inside_data(run: RunFolder, dataset: Dataset) -> None:
    origin = dataset.source.origin
    if (
        origin
        and Path(origin).is_dir()
        and run.path.resolve().is_relative_to(Path(origin).resolve())
    ):
        raise InputError(f"{run.path} is inside the data folder. Choose a folder outside it.")


def _finish(run: RunFolder, dataset: Dataset, fitted: fitting.Fitted) -> None:
    tables.save(run.history_file, list(fitted.history[0]), (row.values() for row in fitted.history))
    with storage.atomically(run.model_file) as partial:
        fitted.predictor.classifier.save(partial)
    storage.remove(run.saved_model)
    shipping.export_to_run_folder(run, fitted.predictor)

    results: dict[str, Any] = {"epochs": len(fitted.history), "best_epoch": fitted.best_epoch}
    for split in ("val", "test"):
        logits = fitted.predictor.logits(dataset.contents(split))
        scores = metrics.summary(logits, dataset.labels[dataset.indices(split)], dataset.classes)
        results |= {f"{split}_{name}": value for name, value in scores.items()}
    storage.write_json(run.metrics_file, results)
