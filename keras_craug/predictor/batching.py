"""Running a model on every window of many examples, in batches that span the examples."""

import itertools
import math
import operator
from collections.abc import Iterable, Iterator
from typing import Any

import keras
import numpy as np

from keras_craug.internals import layers_within
from keras_craug.modalities import Modality
from keras_craug.modalities.base import Content
from keras_craug.ops import backend

_VALUES_PER_BATCH = 2**19
_ACCELERATORS_VALUES_PER_BATCH = 2**23  # With fewer, it waits for Python.


def by_example(
    model: keras.Model, format: Modality, contents: Iterable[Content], fills_batches: bool = False
) -> Iterator[Iterator[tuple[int, Any]]]:
    """Yields, for each example, an iterator over its windows' starts and the model's outputs.

    Nothing is kept, so a recording may be of any length.

    Args:
        fills_batches: Whether every batch is padded to the one size.
    """
    rows = _rows(model, format, contents, fills_batches)
    for _, own in itertools.groupby(rows, operator.itemgetter(0)):
        yield (row[1:] for row in own)


def stacked(
    model: keras.Model, format: Modality, contents: Iterable[Content], fills_batches: bool = False
) -> Iterator[np.ndarray]:
    """Yields, for each example, the model's outputs with a row for each window."""
    for windows in by_example(model, format, contents, fills_batches):
        yield np.stack([output for _, output in windows])


def smallest_batch(model: keras.Model) -> int:
    """On a single example, TensorFlow 2.22's oneDNN convolves hundreds of times too slowly."""
    kinds = keras.layers.Conv1D, keras.layers.Conv2D
    convolutions = [x for x in layers_within(model) if isinstance(x, kinds)]
    return 1 if all(hasattr(x, "is_a_matrix_product") for x in convolutions) else 2


def _rows(
    model: keras.Model, format: Modality, contents: Iterable[Content], fills_batches: bool
) -> Iterator[tuple[int, int, Any]]:
    windows = ((n, x) for n, content in enumerate(contents) for x in format.windows(content))
    # Preprocessing may enlarge a small image many times over.
    shapes = [x.output_shape[1:] for x in layers_within(model) if x.name == "preprocess"]
    values = _VALUES_PER_BATCH if backend.on_cpu() else _ACCELERATORS_VALUES_PER_BATCH
    batch_size = max(8, values // max(map(math.prod, [format.shape, *shapes])))
    smallest = smallest_batch(model)
    for batch in itertools.batched(windows, batch_size, strict=False):
        # Few batch sizes mean few compilations.
        size = min(batch_size, 4 ** math.ceil(math.log(len(batch), 4)))
        size = batch_size if fills_batches else max(size, len(batch), smallest)
        inputs = np.zeros((size, *format.shape), "float32")
        inputs[: len(batch)] = [window.content for _, window in batch]
        outputs = model.predict_on_batch(inputs)
        for row, (number, window) in enumerate(batch):
            yield number, window.start, keras.tree.map_structure(operator.itemgetter(row), outputs)
