"""Runs the experiments of plan.toml that have no record yet.

    python scripts/recipe/run.py cifar=cifar10 speech=mini_speech_commands fsdd=fsdd

Each argument says where a corpus is, as DATA does for `craug train`. Start several copies to share
the work: each takes the next experiment that no other holds.
"""

import argparse
import functools
import itertools
import logging
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tasks
from sklearn.metrics import roc_auc_score

from keras_craug import storage
from keras_craug.experiments import controls, runner, trials
from keras_craug.experiments.records import Record
from keras_craug.options import Options
from keras_craug.training import recipe

HERE = Path(__file__).parent


def planned(corpora: dict[str, str]) -> Iterator[runner.Experiment]:
    plan = tomllib.loads((HERE / "plan.toml").read_text(encoding="utf-8"))
    for block in plan["block"]:
        for seed, name, method in itertools.product(*map(block.get, ("seeds", "tasks", "methods"))):
            task = tasks.TASKS[name]
            if data := corpora.get(task.corpus):
                options = plan["methods"][method] | {"seed": seed}
                work = functools.partial(measure, task, data, options, block["stage"] == "search")
                record = HERE / "records" / f"{block['stage']}-{name}-{method}-{seed}.json"
                yield runner.Experiment(record, work)


def measure(
    task: tasks.Task, data: str, options: dict[str, Any], for_search: bool, checkpoint: Path
) -> Record:
    options = tasks.OPTIONS[task.corpus] | options
    method, asked = options.pop("method", controls.DEFAULT), Options(**options)
    full = tasks.corpus(
        data, storage.cache_folder() / f"recipe-{task.corpus}.npz", asked.image_size
    )
    splits, spare, is_wrong = tasks.draw(task, full, asked.seed, for_search)
    dataset = recipe.load_for(asked, splits, spare if task.unlabeled else None)
    record, fitted = trials.train_and_test(*controls.arrange(method, asked, dataset), checkpoint)
    if is_wrong.any():
        inputs, labels = splits["train"]
        doubt = dataset.task.doubt(fitted.predictor.logits(inputs), labels)
        record.scores["suspects_auc"] = float(roc_auc_score(is_wrong, doubt))
    return record


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpora", nargs="+", metavar="CORPUS=DATA")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("keras_craug").setLevel(logging.INFO)
    runner.run(planned(dict(x.split("=", 1) for x in parser.parse_args().corpora)))
