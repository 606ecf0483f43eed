"""The training loop of a run: `fit`, with validation, checkpoints and progress."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import keras

from keras_craug import progress
from keras_craug.data import Dataset
from keras_craug.data.batches import Batches
from keras_craug.errors import InputError
from keras_craug.evaluation import metrics
from keras_craug.runs import devices, recipes
from keras_craug.runs.checkpoint import Checkpoint, TrainingState
from keras_craug.runs.settings import Settings
from keras_craug.serving.predictor import Predictor


@dataclass(frozen=True)
class Fitted:
    """The float32 classifier of the best epoch, and how training went."""

    predictor: Predictor
    history: list[dict[str, float]]
    best_epoch: int


def fit(dataset: Dataset, settings: Settings, checkpoint_path: Path | None = None) -> Fitted:
    """Trains by completed settings, from the checkpoint if there is one. Never reads test data."""
    assert settings.epochs is not None
    keras.utils.set_random_seed(settings.seed)
    execution = devices.steps_per_execution()
    batches = Batches(dataset, settings.batch_size, settings.seed, multiple_of=execution)
    steps = settings.epochs * batches.steps_per_epoch

    with devices.training_scope():
        model = recipes.compiled_model(settings, dataset, steps, steps_per_execution=execution)
    checkpoint = Checkpoint(checkpoint_path, model) if checkpoint_path else None
    state = checkpoint.restore() if checkpoint else TrainingState()
    if state.history:
        progress.log.info("Resuming after epoch %d.", len(state.history))

    # Validation runs on a copy, which is float32 and on one device however training runs.
    predictor = Predictor(recipes.classifier(settings, dataset), dataset.format, dataset.classes)
    labels = dataset.labels[dataset.indices("val")]

    def finish_epoch(row: dict[str, float]) -> None:
        weights = model.classifier.get_weights()
        predictor.classifier.set_weights(weights)
        logits = predictor.logits(dataset.contents("val"))
        row["val_loss"] = float(metrics.example_losses(logits, labels).mean())
        row["val_accuracy"] = metrics.accuracy(logits, labels)
        _stop_unless_finite(row, settings)
        state.history.append(row)
        if state.best_epoch == row["epoch"]:
            state.best_weights = weights
        if checkpoint:
            checkpoint.save(state)

    if remaining := range(len(state.history) * batches.steps_per_epoch, steps):
        on_tensorflow = keras.backend.backend() == "tensorflow"
        with progress.bar() as bar:
            model.fit(
                batches.as_tf_dataset(remaining)
                if on_tensorflow
                else batches.as_py_dataset(remaining),
                steps_per_epoch=batches.steps_per_epoch,
                initial_epoch=len(state.history),
                epochs=settings.epochs,
                shuffle=False,
                verbose=0,
                callbacks=[_Epochs(finish_epoch, bar)],
            )
    predictor.classifier.set_weights(state.best_weights)
    return Fitted(predictor, state.history, state.best_epoch)


class _Epochs(keras.callbacks.Callback):
    """Hands each epoch's row to a function that completes it, and shows the progress."""

    def __init__(self, finish: Callable[[dict[str, float]], None], bar: progress.Progress) -> None:
        super().__init__()
        self.finish, self.bar = finish, bar
        self.task = bar.add_task("Training")

    def on_epoch_begin(self, epoch: int, logs: dict | None = None) -> None:
        self.epoch, self.started = epoch, time.monotonic()

    def on_train_batch_end(self, batch: int, logs: dict) -> None:
        steps, epochs = self.params["steps"], self.params["epochs"]
        self.bar.update(self.task, completed=self.epoch * steps + batch + 1, total=epochs * steps)
        if not math.isfinite(logs["loss"]):
            self.model.stop_training = True

    def on_epoch_end(self, epoch: int, logs: dict) -> None:
        row = {"epoch": epoch + 1}
        row |= {
            name.removeprefix("sparse_categorical_"): float(logs[name]) for name in sorted(logs)
        }
        row["seconds"] = round(time.monotonic() - self.started, 3)
        self.finish(row)
        progress.log.info(
            "Epoch %d/%d  loss %.3f  accuracy %.3f  validation loss %.3f  accuracy %.3f",
            epoch + 1,
            self.params["epochs"],
            *(row[name] for name in ("loss", "accuracy", "val_loss", "val_accuracy")),
        )


def _stop_unless_finite(row: dict[str, float], settings: Settings) -> None:
    if not math.isfinite(row["loss"] + row["val_loss"]):
        raise InputError(
            f"The loss stopped being finite in epoch {row['epoch']}. Start a new run with a lower "
            f"--learning-rate than {settings.learning_rate:g} or a lower --alpha than "
            f"{settings.alpha:g}."
        )
