"""The paper's way to train and test: whole batches of arrays, and the last epoch's model."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_craug.experiments import records
from keras_craug.training import loop
from paper.corpora import Pair

Vary = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


class WholeBatches:
    """Shuffled batches by step. An epoch drops what does not fill a batch.

    Args:
        vary: Changes a batch of inputs, given their indices and the epoch.
    """

    def __init__(self, pair: Pair, size: int, seed: int, vary: Vary | None = None) -> None:
        (self.inputs, self.labels), self.size, self.vary = pair, size, vary
        self.steps_per_epoch = len(self.labels) // size
        self._order = functools.lru_cache(2)(
            lambda epoch: np.random.default_rng([seed, epoch]).permutation(len(self.labels))
        )

    def __getitem__(self, step: int) -> Pair:
        epoch, batch = divmod(int(step), self.steps_per_epoch)
        indices = self._order(epoch)[batch * self.size :][: self.size]
        inputs = self.inputs[indices]
        return self.vary(inputs, indices, epoch) if self.vary else inputs, self.labels[indices]


def train_and_test(
    settings: dict[str, Any],
    model: keras.Model,
    splits: dict[str, Pair],
    checkpoint: Path,
    vary: Vary | None = None,
) -> records.Record:
    # On JAX, a model with several steps to an execution takes one batch for a stack of batches.
    predictor = keras.Sequential([model])

    def is_right(split: str) -> np.ndarray:
        inputs, labels = splits[split]
        logits = [
            predictor.predict_on_batch(inputs[at : at + 200]) for at in range(0, len(labels), 200)
        ]
        return np.concatenate(logits).argmax(-1) == labels

    def validate() -> dict[str, float]:
        return {"val_accuracy": float(is_right("val").mean())} if "val" in splits else {}

    batches = WholeBatches(splits["train"], settings["batch_size"], settings["seed"], vary)
    model.optimizer.build(model.trainable_variables)
    state = loop.train(model, batches, settings["epochs"], validate, checkpoint)
    tested = is_right("test")
    return records.Record(
        settings | {"examples": {name: len(labels) for name, (_, labels) in splits.items()}},
        {"accuracy": float(tested.mean())},
        outcomes=records.outcomes(range(len(tested)), tested),
        curves=records.curves(state.history, ("loss", "accuracy", "val_accuracy")),
        precision=model.dtype_policy.name,
    )
