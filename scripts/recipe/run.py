"""Runs the experiments of plan.toml that have no record yet, and whose data is given.

    python scripts/recipe/run.py cifar=cifar10 speech=FOLDER peers=.venv-peers/bin/python

Each NAME=PLACE says where a corpus is, as DATA does for `craug train`; docs/recipe.md lists the
names. `--only` takes a regular expression for the records' names. Start several copies to share the
work: each takes the next experiment that no other holds.
"""

import argparse
import functools
import itertools
import logging
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

import event_tasks
import measures
import peer_tasks
import scratch_tasks

from keras_craug.experiments import runner

HERE = Path(__file__).parent


def planned(places: dict[str, str]) -> Iterator[runner.Experiment]:
    plan = tomllib.loads((HERE / "plan.toml").read_text(encoding="utf-8"))
    for block in plan["block"]:
        for seed, task, method in itertools.product(*map(block.get, ("seeds", "tasks", "methods"))):
            options = plan["methods"][method] | {"seed": seed}
            if task in scratch_tasks.TASKS:
                measure, needed = measures.from_scratch, {scratch_tasks.TASKS[task].corpus}
            elif task in event_tasks.TASKS:
                measure, needed = event_tasks.measure, event_tasks.TASKS[task]
            else:
                measure, needed = measures.beside_peer, {*peer_tasks.TASKS[task].corpora}
            if needed | ({"peers"} if "peer" in options else set()) <= places.keys():
                record = HERE / "records" / f"{block['stage']}-{task}-{method}-{seed}.json"
                yield runner.Experiment(record, functools.partial(measure, task, places, options))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("places", nargs="*", metavar="NAME=PLACE")
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("keras_craug").setLevel(logging.INFO)
    experiments = planned(dict(x.split("=", 1) for x in arguments.places))
    runner.run(x for x in experiments if re.search(arguments.only, x.record.stem))
