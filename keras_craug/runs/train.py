"""`craug train`."""

import contextlib
import importlib.util
import os
from typing import Any

import keras

from keras_craug import storage
from keras_craug.data import Dataset
from keras_craug.data.sources import Data, Inputs
from keras_craug.errors import InputError
from keras_craug.experiments import folds
from keras_craug.options import given
from keras_craug.progress import log
from keras_craug.reports import announcement
from keras_craug.runs import description, output_folder, results
from keras_craug.runs.folder import RunFolder
from keras_craug.runs.job import Job
from keras_craug.training import checkpoint, cluster, fitting, recipe
from keras_craug.training.devices import Device
from keras_craug.training.plan import Plan, TransferPlan


def train(
    data: Data,
    out: str | os.PathLike,
    *,
    unlabeled: Inputs | None = None,
    from_: str | os.PathLike | None = None,
    corrections: str | os.PathLike | None = None,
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
        from_: A finished run to go on from. Its options, corrections and splits carry over, and so
            does its network if it trained one. If `data` has none of its files, they are added.
        corrections: A table of `path` and `label`, as the report saves it.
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
        if run.config_file.exists():
            job = Job.resumed(run, values, data, unlabeled, from_, corrections)
        else:
            job = Job.new(values, data, unlabeled, from_, corrections)
        output_folder.refuse_inside_data(run.path, job.dataset.source)
        if not run.metrics_file.exists():
            logs = [keras.callbacks.TensorBoard(run.logs, write_graph=False)] if tensorboard else []
            _carry_out(job, run, Device.at_hand(workers), logs)
        if not workers.is_chief:
            return {}
        checkpoint.remove(run.checkpoint_file)
        storage.remove(run.other_trainings)
        return run.metrics()


def _carry_out(
    job: Job, run: RunFolder, device: Device, callbacks: list[keras.callbacks.Callback]
) -> None:
    plan = recipe.plan(job.options, job.dataset, device, description.effort(run))
    fitting.check(plan)
    tests, controls = job.tests(), job.uncorrected()
    # A fold that began from the earlier network would have learnt its own test files.
    earlier = job.earlier.network() if job.earlier and not tests else None
    before = job.earlier.answers() if job.earlier and job.fixes else {}
    log.info("%s\n%s", job.dataset, announcement.of(plan, job.dataset, len(tests) + len(controls)))
    if device.cluster.is_chief:
        description.write(run, job, plan)

    def plan_for(dataset: Dataset) -> Plan | TransferPlan:
        effort = plan.effort if isinstance(plan, TransferPlan) else None
        return recipe.plan(job.options, dataset, device, effort)

    if controls:
        (indices, logits), _ = folds.predict(controls, plan_for, run.other_trainings / "before")
        answers = zip(indices, job.given.task.answers(logits), strict=True)
        before = {job.given.digests[index]: label for index, (label, _) in answers}
    out_of_fold = folds.predict(tests, plan_for, run.other_trainings / "folds") if tests else None
    fitted = fitting.fit(
        plan, job.dataset, run.checkpoint_file, callbacks, earlier, for_deployment=True
    )
    if device.cluster.is_chief:
        results.write(run, job, plan.network, fitted, out_of_fold, before)
