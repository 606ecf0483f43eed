"""Logits for every example from models that never saw it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keras_craug import storage
from keras_craug.data import Dataset, corrections
from keras_craug.data.corrections import Corrections
from keras_craug.progress import log
from keras_craug.training import fitting
from keras_craug.training.features import Inputs
from keras_craug.training.fitted import Judged
from keras_craug.training.plan import Plan, TransferPlan


@dataclass(frozen=True)
class Fold:
    """Data to train on, and the examples to predict: its test split, and any copies of that."""

    dataset: Dataset
    predicted: np.ndarray


def of(dataset: Dataset, count: int, seed: int, fixes: Corrections) -> list[Fold]:
    """Splits by the labels as they were given, so that corrections move no file."""
    indices, numbers = np.transpose(sorted(dataset.folds(count, seed).items()))
    return [
        Fold(corrections.applied(dataset.fold(n, count, seed), fixes), indices[numbers == n])
        for n in range(count)
    ]


def predict(
    folds: list[Fold], plan_for: Callable[[Dataset], Plan | TransferPlan], folder: Path
) -> tuple[Judged, Judged]:
    """Returns the logits of the tested examples, and of all. `folder` keeps finished folds."""
    tested, parts = [], []
    for number, fold in enumerate(folds, start=1):
        if (file := folder / f"{number}.npz").exists():
            logits = storage.read_arrays(file)["logits"]
        else:
            log.info("Training for test %d of %d.", number, len(folds))
            plan = plan_for(fold.dataset)
            fitted = fitting.fit(plan, fold.dataset, folder / f"{number}-checkpoint.npz")
            logits = fitted.logits_of(Inputs.of(fold.dataset, fold.predicted))
            if plan.network.device.cluster.is_chief:
                storage.write_arrays(file, {"logits": logits})
        parts.append((fold.predicted, logits))
        tested.append(np.isin(fold.predicted, fold.dataset.indices("test")))
    every, is_tested = (
        Judged(*map(np.concatenate, zip(*parts, strict=True))),
        np.concatenate(tested),
    )
    return Judged(every.indices[is_tested], every.logits[is_tested]), every
