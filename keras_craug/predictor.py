"""A classifier together with what it needs to answer about real inputs."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import keras
import numpy as np

from keras_craug.internals import layers_within
from keras_craug.modalities import Modality
from keras_craug.tasks import Task

_VALUES_PER_BATCH = 2**19


@dataclass(frozen=True)
class Predictor:
    """A trained classifier.

    Attributes:
        classifier: Takes a batch in `format` and returns logits.
        format: The shape of its inputs.
        task: What its logits mean.
        fills_batches: Whether every batch is padded to the one size.
    """

    classifier: keras.Model
    format: Modality
    task: Task
    fills_batches: bool = False

    def logits(self, contents: Iterable[np.ndarray]) -> np.ndarray:
        """Returns a row for each decoded example: for a long recording, its windows' mean."""
        windows = (
            (row, window.content)
            for row, content in enumerate(contents)
            for window in self.format.windows(content)
        )
        # Preprocessing may enlarge a small image many times over.
        within = layers_within(self.classifier)
        shapes = [
            self.format.shape,
            *(x.output_shape[1:] for x in within if x.name == "preprocess"),
        ]
        batch_size = max(8, _VALUES_PER_BATCH // max(map(math.prod, shapes)))
        rows, outputs = [], []
        while batch := list(itertools.islice(windows, batch_size)):
            # Few batch sizes mean few compilations.
            padded_size = min(batch_size, 4 ** math.ceil(math.log(len(batch), 4)))
            padded_size = batch_size if self.fills_batches else padded_size
            inputs = np.zeros((max(padded_size, len(batch)), *self.format.shape), "float32")
            inputs[: len(batch)] = [window for _, window in batch]
            outputs.append(self.classifier.predict_on_batch(inputs)[: len(batch)])
            rows += [row for row, _ in batch]
        if not rows:
            return np.zeros((0, len(self.task.classes)), "float32")
        _, starts, counts = np.unique(rows, return_index=True, return_counts=True)
        return np.add.reduceat(np.concatenate(outputs), starts) / counts[:, None].astype("float32")
