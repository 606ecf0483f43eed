"""`craug compare`."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_craug import storage
from keras_craug.data import Dataset, load
from keras_craug.data.sources import Data, Inputs
from keras_craug.errors import InputError, choose
from keras_craug.evaluation import paired, plots
from keras_craug.evaluation.imbalance import balancing_weights
from keras_craug.progress import log
from keras_craug.runs import claims, controls, fitting, recipes
from keras_craug.runs.settings import Settings


@dataclass(frozen=True)
class Comparison:
    """What `compare` measured, as balanced test accuracy from 0 to 1.

    Attributes:
        scores: Each method's score in each repeat.
        differences: Each other method's gain over augmentation alone.
        plot: A picture of the differences.
    """

    scores: dict[str, list[float]]
    differences: dict[str, paired.Difference]
    plot: Path

    @property
    def verdict(self) -> str:
        gain = self.differences[controls.DEFAULT]
        mean, low, high = (100 * value for value in gain)
        size = f"{mean:+.1f} points (95% interval {low:+.1f} to {high:+.1f})"
        if not gain.is_measurable:
            return f"No measurable difference between the default and {controls.CONTROL}: {size}."
        if gain.mean > 0:
            return f"The default beats {controls.CONTROL} at equal compute: {size}."
        return f"The default is worse than {controls.CONTROL}: {size}. Train with --views 1."


def compare(
    data: Data,
    out: str | os.PathLike = "comparison",
    *,
    seeds: int = 3,
    folds: int | None = None,
    also: Sequence[str] = (),
    unlabeled: Inputs | None = None,
    config: str | os.PathLike | None = None,
    **options: Any,
) -> Comparison:
    """Measures whether consistency helps on this data, against controls at equal compute.

    Every repeat trains five methods on one split with one seed. A second call with the same `out`
    goes on from where the first stopped, and may add seeds or methods.

    Args:
        data: Anything that `train` takes.
        out: The folder for the runs' records, `comparison.json` and `comparison.png`.
        seeds: Number of repeats. Each draws anew any split that the data does not give.
        folds: Test on each of this many folds of all the data instead, which suits small sets.
        also: Further methods: "dac", and its baseline "added". See `train`'s `objective`.
        unlabeled: Examples without labels, for the default method.
        config: A TOML or JSON file of options.
        **options: Options of `train`. Those about consistency apply to the default method.
    """
    if (folds or seeds) < 2:
        raise InputError("An interval needs at least 2 seeds or folds.")
    for name in also:
        choose("method", name, controls.EXTRA_METHODS)
    settings, folder = Settings.parse(options, config), Path(out).expanduser()
    marker = folder / "plan.json"
    with claims.claimed(marker, resume=True):
        dataset = load(data, unlabeled=unlabeled, **settings.for_data())
        claims.refuse_inside_data(folder, dataset.source)
        settings = recipes.complete(settings, dataset)
        plan = settings.model_dump() | {"folds": folds, "data": dataset.fingerprint()}
        recipes.model(settings, dataset, steps=1)  # Finds a bad name before anything is written.
        if marker.exists():
            claims.refuse_changes(folder, json.loads(marker.read_text()), plan)
        storage.write_json(marker, plan)

        runs: dict[str, list[paired.Scores]] = {x: [] for x in (*controls.METHODS, *also)}
        numbers = list(controls.METHODS | controls.EXTRA_METHODS)
        for repeat in range(folds or seeds):
            seed = settings.seed + repeat
            split = dataset.fold(repeat, folds, settings.seed) if folds else dataset.resplit(seed)
            for method in runs:
                number = numbers.index(method) + 1
                record = folder / "runs" / f"repeat{repeat + 1}-method{number}.json"
                if not record.exists():
                    log.info("Repeat %d of %d: %s", repeat + 1, folds or seeds, method)
                    _train(record, method, settings.model_copy(update={"seed": seed}), split)
                runs[method].append(dict(json.loads(record.read_text())["scores"]))
        return _summarise(runs, folder)


def _train(record: Path, method: str, settings: Settings, dataset: Dataset) -> None:
    settings, dataset = controls.arrange(method, settings, dataset)
    training = fitting.Training(dataset, settings)
    checkpoint = record.parent.parent / f"{record.stem}.npz"
    fitted = training.run(checkpoint)

    indices = dataset.indices("test")
    labels = dataset.labels[indices]
    correct = fitted.predictor.logits(dataset.contents("test")).argmax(-1) == labels
    scores = list(
        zip(indices.tolist(), (correct * balancing_weights(labels)).tolist(), strict=True)
    )
    storage.write_json(
        record, {"method": method, "settings": settings.model_dump(), "scores": scores}
    )
    storage.remove(checkpoint)
    keras.backend.clear_session()


def _summarise(runs: dict[str, list[paired.Scores]], folder: Path) -> Comparison:
    control = runs[controls.CONTROL]
    result = Comparison(
        scores={k: [float(np.mean(list(run.values()))) for run in v] for k, v in runs.items()},
        differences={k: paired.difference(v, control) for k, v in runs.items() if v is not control},
        plot=folder / "comparison.png",
    )
    with storage.atomically(result.plot) as partial:
        plots.differences(result.differences, controls.CONTROL).savefig(partial, dpi=150)
    differences = {method: x._asdict() for method, x in result.differences.items()}
    content = {"verdict": result.verdict, "scores": result.scores, "differences": differences}
    storage.write_json(folder / "comparison.json", content)
    return result
