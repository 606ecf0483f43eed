"""The one training loop, for runs and experiments alike: `fit`, with checkpoints and progress."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import keras

from keras_craug import progress
from keras_craug.data import pipelines
from keras_craug.data.batches import Steps
from keras_craug.errors import InputError
from keras_craug.training.checkpoint import Checkpoint, TrainingState
from keras_craug.training.cluster import ONE_DEVICE, Cluster

_SHOWN = {"loss": "loss", "accuracy": "accuracy"}
_SHOWN |= {"val_loss": "validation loss", "val_accuracy": "validation accuracy"}


def train(
    model: keras.Model,
    batches: Steps,
    epochs: int,
    validate: Callable[[], dict[str, float]] = dict,
    checkpoint: Path | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    cluster: Cluster = ONE_DEVICE,
) -> TrainingState:
    """Trains a compiled `CRAugModel`, from the checkpoint if there is one.

    Args:
        validate: Returns what to add to each epoch's row. If that has a `val_loss`, the weights
            of the lowest one are remembered.
    """
    saver = Checkpoint(checkpoint, model) if checkpoint else None
    state = saver.restore() if saver else TrainingState()
    done, per_epoch = len(state.history), batches.steps_per_epoch
    cluster.check_all_resume_after(done)
    if done:
        progress.log.info("Resuming after epoch %d.", done)

    def finish_epoch(row: dict[str, float]) -> None:
        row |= validate()
        if not math.isfinite(row["loss"] + row.get("val_loss", 0)):
            raise InputError(
                f"The loss stopped being finite in epoch {row['epoch']}. Start a new run with a "
                "lower --learning-rate."
            )
        state.history.append(row)
        if "val_loss" in row and state.best_epoch == row["epoch"]:
            state.best_weights = model.classifier.get_weights()
        if saver and cluster.is_chief:
            saver.save(state)

    if done < epochs:
        with progress.bar() as bar:
            model.fit(
                pipelines.for_fit(batches, range(done * per_epoch, epochs * per_epoch)),
                steps_per_epoch=per_epoch,
                initial_epoch=done,
                epochs=epochs,
                shuffle=False,
                verbose=0,
                callbacks=[_Epochs(finish_epoch, bar), *callbacks],
            )
    return state


class _Epochs(keras.callbacks.Callback):
    """Hands each epoch's row to a function that completes it, and shows the progress."""

    async_safe = True  # On JAX the next step then need not wait for this one's loss.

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
        scores = (f"{title} {row[name]:.3f}" for name, title in _SHOWN.items() if name in row)
        progress.log.info("Epoch %d/%d  %s", epoch + 1, self.params["epochs"], "  ".join(scores))
