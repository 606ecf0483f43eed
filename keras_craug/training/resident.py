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
    size = len(dataset.examples) * math.prod(dataset.format.shape) * _dtype(dataset).itemsize
    fixed = max(dataset.store.lengths) <= dataset.format.shape[0]
    return fixed and size <= _MOST_BYTES


def _dtype(dataset: Dataset) -> np.dtype:
    """Workers cannot send bytes to each other, and float16 holds every one of them exactly."""
    return np.promote_types(dataset.window(dataset.indices("train")[0]).dtype, "float16")


class Lookup(keras.layers.Layer):
    """Turns a batch of example indices into the examples."""

    def __init__(self, dataset: Dataset, **kwargs: Any) -> None:
        super().__init__(dtype="float32", autocast=False, **kwargs)
        table = np.zeros((len(dataset.examples), *dataset.format.shape), _dtype(dataset))
        for index in dataset.indices("train", UNLABELED):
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
