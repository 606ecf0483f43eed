"""Keeping a small training set on the accelerator, so that a step is sent only indices."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_craug.data import Dataset
from keras_craug.data.examples import UNLABELED
from keras_craug.types import Tensor

TABLE = "resident_examples"

_MOST_BYTES = 2**30


def fits(dataset: Dataset) -> bool:
    """Whether the examples fit on a device, with no windows left to draw."""
    size = len(dataset.examples) * math.prod(dataset.format.shape) * dataset.window(0).itemsize
    fixed = max(dataset.store.lengths) <= dataset.format.shape[0]
    return fixed and size <= _MOST_BYTES


class Lookup(keras.layers.Layer):
    """Turns a batch of example indices into the examples."""

    def __init__(self, dataset: Dataset, **kwargs: Any) -> None:
        super().__init__(dtype="float32", autocast=False, **kwargs)
        first = dataset.window(0)
        table = np.zeros((len(dataset.examples), *first.shape), first.dtype)
        for index in (*dataset.indices("train"), *dataset.indices(UNLABELED)):
            table[index] = dataset.window(index)
        self.table = self.add_weight(
            shape=table.shape,
            dtype=table.dtype.name,
            initializer="zeros",
            trainable=False,
            name=TABLE,
        )
        self.table.assign(table)

    def call(self, indices: Tensor) -> Tensor:
        return ops.cast(ops.take(self.table, ops.cast(indices, "int32"), axis=0), "float32")
