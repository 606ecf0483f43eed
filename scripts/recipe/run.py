"""Runs the experiments of plan.toml that have no record yet.

    python scripts/recipe/run.py cifar=cifar10 speech=mini_speech_commands fsdd=fsdd

Each argument says where a corpus is, as DATA does for `craug train`. Start several copies to share
the work: each takes the next experiment that no other holds.
"""

import argparse
import itertools
import json
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import keras
import numpy as np
import tasks
import variants
from sklearn.metrics import roc_auc_score

import keras_craug as craug
from keras_craug import storage
from keras_craug.evaluation import metrics
from keras_craug.runs import controls, devices, fitting, folder, recipes
from keras_craug.runs.settings import Settings

HERE = Path(__file__).parent


class Experiment(NamedTuple):
    stage: str
    task: str
    method: str
    seed: int

    @property
    def record(self) -> Path:
        return HERE / "records" / f"{'-'.join(map(str, self))}.json"


def planned() -> Iterator[tuple[Experiment, dict[str, Any]]]:
    plan = tomllib.loads((HERE / "plan.toml").read_text())
    for block in plan["block"]:
        for seed, task, method in itertools.product(
            block["seeds"], block["tasks"], block["methods"]
        ):
            yield Experiment(block["stage"], task, method, seed), dict(plan["methods"][method])


def measure(experiment: Experiment, options: dict[str, Any], data: str) -> dict[str, Any]:
    task, searching = tasks.TASKS[experiment.task], experiment.stage == "search"
    options = tasks.OPTIONS[task.corpus] | options
    cache = storage.cache_folder() / f"recipe-{task.corpus}.npz"
    full = tasks.corpus(data, cache, options.get("image_size"))
    splits, spare, is_wrong = tasks.draw(task, full, experiment.seed, searching)

    variant, compute = options.pop("variant", None), options.pop("compute", 1)
    length = options.pop("length", 1)
    settings = Settings(seed=experiment.seed, **options)
    dataset = craug.data.load(
        splits, unlabeled=spare if task.unlabeled else None, **settings.for_data()
    )
    epochs = recipes.complete(settings, dataset).epochs
    if task.unlabeled and settings.views > 1:
        settings = settings.model_copy(update={"epochs": round(length * epochs)})
    settings = recipes.complete(settings, dataset)
    if not task.unlabeled or settings.views == 1:  # Spend what the default's two views would.
        two_views = settings.model_copy(update={"views": 2})
        epochs = compute * controls.equal_epochs(two_views, settings.views, task.unlabeled)
        settings = settings.model_copy(update={"epochs": round(epochs)})
        dataset = dataset.without_unlabeled()

    started = time.process_time()
    training = fitting.Training(dataset, settings, make_model=variants.VARIANTS[variant])
    fitted = training.run()
    seconds = time.process_time() - started

    def accuracy(split: str) -> float:
        return metrics.accuracy(fitted.predictor.logits(splits[split][0]), splits[split][1])

    result = {"accuracy": accuracy("test"), "val_accuracy": accuracy("val")}
    result["val_loss"] = fitted.history[fitted.kept_epoch - 1]["val_loss"]
    if np.any(is_wrong):
        doubt = metrics.doubt(fitted.predictor.logits(splits["train"][0]), splits["train"][1])
        result["suspects_auc"] = float(roc_auc_score(is_wrong, doubt))
    if searching and not settings.weights:
        variants.recalibrate_batch_norm(fitted.predictor, splits["train"][0])
        result["accuracy_recalibrated"] = accuracy("test")
    for name, weights in (
        ("last_epoch", training.model.classifier.get_weights()),
        ("lowest_loss_epoch", training.state.best_weights),
    ):
        fitted.predictor.classifier.set_weights(weights)
        result[f"accuracy_{name}"] = accuracy("test")
    return {
        **experiment._asdict(),
        **{name: round(value, 5) for name, value in result.items()},
        "kept_epoch": fitted.kept_epoch,
        "cpu_seconds": round(seconds),
        "variant": variant,
        "settings": settings.model_dump(exclude_none=True),
        "precision": training.model.dtype_policy.name,
        "versions": folder.versions(),
        "hardware": devices.hardware(),
    }


def run_next(corpora: dict[str, str]) -> bool:
    """Runs one experiment, and returns whether there was one. The plan may change in between."""
    for experiment, options in planned():
        data = corpora.get(tasks.TASKS[experiment.task].corpus)
        if not data or experiment.record.exists():
            continue
        lock = storage.cache_folder() / f"{experiment.record.stem}.lock"
        try:
            with filelock.FileLock(lock, blocking=False):
                record = measure(experiment, options, data)
                with storage.atomically(experiment.record) as partial:
                    partial.write_text(json.dumps(record) + "\n")
        except filelock.Timeout:
            continue
        print(*experiment, f"{record['accuracy']:.2%}", flush=True)
        keras.backend.clear_session()
        return True
    return False


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpora", nargs="+", metavar="CORPUS=DATA")
    corpora = dict(argument.split("=", 1) for argument in parser.parse_args().corpora)
    while run_next(corpora):
        pass
