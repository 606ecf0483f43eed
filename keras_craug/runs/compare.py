"""`craug compare`."""

import functools
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from keras_craug import storage
from keras_craug.data import Dataset
from keras_craug.data.sources import Data, Inputs
from keras_craug.errors import InputError, choose
from keras_craug.evaluation import paired
from keras_craug.evaluation.groups import Groups
from keras_craug.experiments import controls, runner, trials
from keras_craug.experiments.records import Record
from keras_craug.options import Options, given
from keras_craug.reports import plots
from keras_craug.runs import output_folder
from keras_craug.training import fitting, recipe
from keras_craug.training.devices import Device


@dataclass(frozen=True)
class Comparison:
    """What `compare` measured, as balanced test accuracy from 0 to 1.

    Attributes:
        scores: Each method's score in each repeat.
        differences: Each other method's gain over augmentation alone.
        plot: A picture of the differences.
        over_probe: The default's gain over the frozen probe, if it has a pretrained encoder.
    """

    scores: dict[str, list[float]]
    differences: dict[str, paired.Difference]
    plot: Path
    over_probe: paired.Difference | None = None

    @property
    def verdict(self) -> str:
        ours = controls.TUNED if controls.TUNED in self.differences else controls.DEFAULT
        subject = "the default" if ours == controls.DEFAULT else "fine-tuning with consistency"
        verdict = _judged(subject, controls.CONTROL, self.differences[ours], " at equal compute")
        if self.differences[ours].high < 0:
            verdict += " Train with --views 1."
        if self.over_probe:
            verdict += " " + _judged("the default", f"the {controls.PROBE}", self.over_probe)
        return verdict


def _judged(subject: str, other: str, gain: paired.Difference, terms: str = "") -> str:
    mean, low, high = (100 * value for value in gain)
    size = f"{mean:+.1f} points (95% interval {low:+.1f} to {high:+.1f})"
    if not gain.is_measurable:
        return f"No measurable difference between {subject} and {other}: {size}."
    verb = "beats" if gain.mean > 0 else "is worse than"
    return f"{subject.capitalize()} {verb} {other}{terms}: {size}."


def compare(
    data: Data,
    out: str | os.PathLike = "comparison",
    *,
    seeds: int = 3,
    also: Sequence[str] = (),
    unlabeled: Inputs | None = None,
    config: str | os.PathLike | None = None,
    **options: Any,
) -> Comparison:
    """Measures whether consistency helps on this data, against controls at equal compute.

    Every repeat trains all methods on one split with one seed. With a pretrained encoder, the
    frozen probe is among them. A second call with the same `out` goes on from where the first
    stopped, and may add seeds or methods.

    Args:
        data: Anything that `train` takes.
        out: The folder for the runs' records, `comparison.json` and `comparison.png`.
        seeds: Number of repeats. Each draws anew any split that the data does not give.
        also: Further methods: "dac", and its baseline "added". See `train`'s `objective`.
        unlabeled: Examples without labels, for the default method.
        config: A TOML or JSON file of options.
        **options: Options of `train`. Those about consistency apply to the default method. With
            `folds`, each repeat tests on one fold of all the data, which suits small sets.
    """
    asked, folder = Options(**given(options, config)), Path(out).expanduser()
    if ((folds := asked.folds) or seeds) < 2:
        raise InputError("An interval needs at least 2 seeds or folds.")
    for name in also:
        choose("method", name, controls.EXTRA_METHODS)
    marker = folder / "plan.json"
    with output_folder.reserved(marker, resume=True):
        dataset = recipe.load_for(asked, data, unlabeled)
        output_folder.refuse_inside_data(folder, dataset.source)
        device = Device.at_hand()
        if marker.exists():  # Every method must be planned for one speed, wherever it runs.
            speed = json.loads(marker.read_text()).get("speed", device.flops_per_second)
            device = replace(device, flops_per_second=speed)
        plan = recipe.plan(asked, dataset, device)
        fitting.check(plan)
        stored = plan.settings(asked) | {"data": dataset.fingerprint()}
        stored = json.loads(json.dumps(stored | {"speed": device.flops_per_second}))
        if any(folder.glob("runs/repeat*-method*.json")):
            raise InputError(
                f"{folder} was begun by release 0.1.0, whose controls had too much weight decay. "
                "Its results still open, but a fair comparison needs a new folder."
            )
        if marker.exists():
            output_folder.refuse_changes(folder, json.loads(marker.read_text()), stored)
        storage.write_json(marker, stored)

        def measure(method: str, repeat: int, checkpoint: Path) -> Record:
            seed = asked.seed + repeat
            split = dataset.fold(repeat, folds, asked.seed) if folds else dataset.resplit(seed)
            arranged = controls.arrange(method, replace(asked, seed=seed), split, device)
            return trials.train_and_test(*arranged, checkpoint, device)[0]

        methods, repeats = [*controls.methods(plan), *also], range(folds or seeds)
        runner.run(
            runner.Experiment(_record(folder, method, n), functools.partial(measure, method, n))
            for n in repeats
            for method in methods
        )
        runs = {x: [_balanced(_record(folder, x, n), dataset) for n in repeats] for x in methods}
        return _summarise(runs, dataset.groups(), folder)


def _record(folder: Path, method: str, repeat: int) -> Path:
    return folder / "runs" / f"repeat{repeat + 1}-{re.sub('[^a-z0-9]+', '-', method.lower())}.json"


def _balanced(record: Path, dataset: Dataset) -> paired.Scores:
    """Returns scores by example whose mean is the run's balanced accuracy."""
    scores = Record.read(record).by_example()
    weights = dataset.task.weights(dataset.labels[list(scores)])
    return {index: x * weight for (index, x), weight in zip(scores.items(), weights, strict=True)}


def _summarise(runs: dict[str, list[paired.Scores]], groups: Groups, folder: Path) -> Comparison:
    control, probe = runs[controls.CONTROL], runs.get(controls.PROBE)
    result = Comparison(
        scores={k: [float(np.mean(list(run.values()))) for run in v] for k, v in runs.items()},
        differences={
            k: paired.difference(v, control, groups) for k, v in runs.items() if v is not control
        },
        plot=folder / "comparison.png",
        over_probe=paired.difference(runs[controls.DEFAULT], probe, groups) if probe else None,
    )
    with storage.atomically(result.plot) as partial:
        plots.differences(result.differences, controls.CONTROL).savefig(partial, dpi=150)
    differences = {method: x._asdict() for method, x in result.differences.items()}
    content = {"verdict": result.verdict, "scores": result.scores, "differences": differences}
    storage.write_json(folder / "comparison.json", content)
    return result
