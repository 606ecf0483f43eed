"""Everything that an interrupted run needs to go on, in one file that is replaced atomically."""

import json
import math
import time
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import keras
import numpy as np

from keras_craug.errors import InputError
from keras_craug.storage import atomically
from keras_craug.training import resident

_LARGEST_SHARE_OF_TIME = 0.05


@dataclass
class TrainingState:
    """What training has produced besides the model's and the optimizer's variables.

    Attributes:
        history: A row for each finished epoch.
        best_weights: The classifier's weights after the best epoch so far.
    """

    history: list[dict[str, float]] = field(default_factory=list)
    best_weights: list[np.ndarray] = field(default_factory=list)

    @property
    def best_epoch(self) -> int:
        """The epoch with the lowest validation loss, counted from 1."""
        return int(min(self.history, key=lambda row: row["val_loss"])["epoch"])


class Checkpoint:
    """Saves and restores a compiled model, its random streams included, with a `TrainingState`."""

    def __init__(self, path: Path, model: keras.Model) -> None:
        self.path = path
        self._variables = [x for x in model.variables if x.name != resident.TABLE]
        self._variables += model.optimizer.variables
        self._next_save = -math.inf

    def save(self, state: TrainingState) -> None:
        """Writes the checkpoint, unless epochs are so short that this would slow training."""
        start = time.monotonic()
        if start < self._next_save:
            return
        arrays = {f"variable_{i}": variable.numpy() for i, variable in enumerate(self._variables)}
        arrays |= {f"best_{i}": weight for i, weight in enumerate(state.best_weights)}
        with atomically(self.path) as partial:
            np.savez(partial, history=json.dumps(state.history), **arrays)
        self._next_save = start + (time.monotonic() - start) / _LARGEST_SHARE_OF_TIME

    def restore(self) -> TrainingState:
        """Loads the checkpoint into the model, if there is one."""
        if not self.path.exists():
            return TrainingState()
        try:
            with np.load(self.path, allow_pickle=False) as saved:
                for index, variable in enumerate(self._variables):
                    variable.assign(saved[f"variable_{index}"])
                count = sum(name.startswith("best_") for name in saved)
                best_weights = [saved[f"best_{index}"] for index in range(count)]
                return TrainingState(json.loads(str(saved["history"])), best_weights)
        except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
            raise InputError(
                f"Cannot restore {self.path}: {error}. Delete it to train again from the start."
            ) from error


def of_second_network(path: Path) -> Path:
    """Returns where a run that trains two networks keeps the other's checkpoint."""
    return path.with_stem(f"{path.stem}-second")


def remove(path: Path) -> None:
    for file in (path, of_second_network(path)):
        file.unlink(missing_ok=True)
