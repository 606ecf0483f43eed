"""`craug train`."""

import contextlib
import importlib.util
import os
from dataclasses import asdict
from typing import Any

import keras

from keras_craug.data.sources import Data, Inputs
from keras_craug.errors import InputError
from keras_craug.options import Options, given
from keras_craug.progress import log
from keras_craug.reports import announcement
from keras_craug.runs import output_folder, results
from keras_craug.runs.folder import RunFolder
from keras_craug.training import checkpoint, cluster, fitting, recipe
from keras_craug.training.devices import Device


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
    """Trains a classifier, tests it, exports it and writes a run folder.

    By default it fits a head to a pretrained encoder, repairs the labels and fine-tunes with
    CR-Aug, and keeps each stage only if held-out labels support it.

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
        **options: The fields of `Options`. They override the config file.

    Returns:
        The contents of `metrics.json`. Workers other than the chief return an empty dict.

    Raises:
        InputError: If the data, the options or the folder cannot be used.
    """
    values, run = given(options, config), RunFolder(out)
    if tensorboard and not all(map(importlib.util.find_spec, ("tensorboard", "tensorflow"))):
        raise InputError('The logs need the `tensorboard` extra: pip install ".[tensorboard]".')
    workers = cluster.everything() if distribute else cluster.ONE_DEVICE
    reservation = output_folder.reserved(run.config_file, resume)
    with reservation if workers.is_chief else contextlib.nullcontext():
        started = run.config_file.exists()
        asked = run.options() if started else Options(**values)
        output_folder.refuse_changes(run.path, asdict(asked), values)
        dataset = (
            run.dataset(data, unlabeled) if started else recipe.load_for(asked, data, unlabeled)
        )
        output_folder.refuse_inside_data(run.path, dataset.source)
        if started and dataset.fingerprint() != run.config()["data_fingerprint"]:
            raise InputError(
                f"Cannot resume {run.path}: the data's files, labels or splits have changed."
            )

        if not run.metrics_file.exists():
            plan = recipe.plan(
                asked, dataset, Device.at_hand(workers), run.effort() if started else None
            )
            fitting.check(plan)
            log.info("%s\n%s", dataset, announcement.of(plan, dataset))
            if workers.is_chief:
                run.describe(asked, plan, dataset)
            logs = [keras.callbacks.TensorBoard(run.logs, write_graph=False)] if tensorboard else []
            fitted = fitting.fit(plan, dataset, run.checkpoint_file, logs)
            if workers.is_chief:
                results.write(run, plan.network, dataset, fitted)
        if not workers.is_chief:
            return {}
        checkpoint.remove(run.checkpoint_file)
        return run.metrics()
