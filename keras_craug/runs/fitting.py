"""The training loop of a run: `fit`, with validation, checkpoints and progress."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
from scipy import stats

from keras_craug import progress
from keras_craug.data import Dataset
from keras_craug.data.batches import Batches
from keras_craug.errors import InputError
from keras_craug.evaluation import calibration, metrics
from keras_craug.evaluation.imbalance import balancing_weights
from keras_craug.runs import classifiers, devices, recipes, resident
from keras_craug.runs.checkpoint import Checkpoint, TrainingState
from keras_craug.runs.cluster import ONE_DEVICE, Cluster
from keras_craug.runs.settings import Settings
from keras_craug.serving.predictor import Predictor

_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Fitted:
    """The calibrated float32 classifier of the kept epoch, and how training went."""

    predictor: Predictor
    history: list[dict[str, float]]
    kept_epoch: int


class Training:
    """A model, ready to train by completed settings. It never reads the test split.

    Making it finds any mistake in the settings, before anything is written.
    """

    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        cluster: Cluster = ONE_DEVICE,
        make_model: recipes.ModelMaker = recipes.model,
    ) -> None:
        if settings.batch_size % cluster.replicas:
            raise InputError(
                f"The batch size must be a multiple of the {cluster.replicas} devices."
            )
        self.dataset, self.settings, self.cluster = dataset, settings, cluster
        self.batches = Batches(
            dataset,
            settings.batch_size,
            settings.seed,
            settings.unlabeled_ratio,
            multiple_of=devices.steps_per_execution(),
            as_indices=resident.is_worthwhile(dataset),
        )
        self.steps = (settings.epochs or 0) * self.batches.steps_per_epoch

        keras.utils.set_random_seed(settings.seed)
        # Validation runs on a copy, which is float32 and on one device however training runs.
        copy = classifiers.build(settings, dataset)
        self.predictor = Predictor(copy, dataset.format, dataset.classes)
        with cluster.scope(), devices.fastest_precision(str(settings.backbone)):
            self.model = make_model(settings, dataset, self.steps)
            recipes.compile_model(self.model, settings, dataset, self.steps)

    def run(
        self,
        checkpoint_path: Path | None = None,
        callbacks: Sequence[keras.callbacks.Callback] = (),
    ) -> Fitted:
        """Trains, from the checkpoint if there is one."""
        self._checkpoint = Checkpoint(checkpoint_path, self.model) if checkpoint_path else None
        self.state = state = self._checkpoint.restore() if self._checkpoint else TrainingState()
        classifier, done = self.predictor.classifier, len(state.history)
        self.cluster.check_all_resume_after(done)
        if done:
            progress.log.info("Resuming after epoch %d.", done)
        elif self.settings.weights:
            classifiers.fit_head(classifier, self.dataset)
            self.model.classifier.set_weights(classifier.get_weights())

        if remaining := range(done * self.batches.steps_per_epoch, self.steps):
            with progress.bar() as bar:
                self.model.fit(
                    self.batches.for_fit(remaining),
                    steps_per_epoch=self.batches.steps_per_epoch,
                    initial_epoch=done,
                    epochs=self.settings.epochs,
                    shuffle=False,
                    verbose=0,
                    callbacks=[_Epochs(self._finish_epoch, bar), *callbacks],
                )
        epoch, weights = self._epoch_to_keep()
        classifier.set_weights(weights)
        for weight in classifiers.head(classifier).weights:
            weight.assign(weight / state.history[epoch - 1]["temperature"])
        return Fitted(self.predictor, state.history, epoch)

    def _epoch_to_keep(self) -> tuple[int, list[np.ndarray]]:
        """Returns the last epoch, unless the best one on validation is measurably better.

        On a small validation set the best of many epochs is mostly the luckiest, and tests worse
        than the end of the schedule. So the test is corrected for the number of epochs.
        """
        best = self.state.best_epoch, self.state.best_weights
        last = len(self.state.history), self.model.classifier.get_weights()
        if best[0] == last[0]:
            return last
        gains = self._validation_losses(*last) - self._validation_losses(*best)
        test = stats.ttest_1samp(gains, 0.0, alternative="greater")
        return best if test.pvalue < _SIGNIFICANCE / last[0] else last

    def _validation_losses(self, epoch: int, weights: list[np.ndarray]) -> np.ndarray:
        labels = self.dataset.labels[self.dataset.indices("val")]
        self.predictor.classifier.set_weights(weights)
        logits = self.predictor.logits(self.dataset.contents("val"))
        logits /= self.state.history[epoch - 1]["temperature"]
        return metrics.example_losses(logits, labels) * balancing_weights(labels)

    def _finish_epoch(self, row: dict[str, float]) -> None:
        weights = self.model.classifier.get_weights()
        self.predictor.classifier.set_weights(weights)
        row |= _validate(self.predictor, self.dataset)
        _stop_unless_finite(row, self.settings)
        self.state.history.append(row)
        if self.state.best_epoch == row["epoch"]:
            self.state.best_weights = weights
        if self._checkpoint and self.cluster.is_chief:
            self._checkpoint.save(self.state)


def _validate(predictor: Predictor, dataset: Dataset) -> dict[str, float]:
    logits = predictor.logits(dataset.contents("val"))
    labels = dataset.labels[dataset.indices("val")]
    # Consistency lowers confidence, which an uncalibrated loss would mistake for a worse model.
    temperature, loss = calibration.fit_temperature(logits, labels)
    accuracy = metrics.accuracy(logits, labels)
    return {"val_loss": loss, "val_accuracy": accuracy, "temperature": temperature}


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
        row = {"epoch": epoch + 1} | {name: float(logs[name]) for name in sorted(logs)}
        row["seconds"] = round(time.monotonic() - self.started, 3)
        self.finish(row)
        logs.update({name: row[name] for name in row if name.startswith("val_")})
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
            f"--learning-rate than {settings.learning_rate:g}."
        )
