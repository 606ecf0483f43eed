"""Batches in the forms that Keras's `fit` takes: tf.data, unless another backend trains."""

from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
from keras import tree

from keras_craug.data.batches import Steps


def for_fit(batches: Steps, steps: range) -> Any:
    """Returns those steps' batches."""
    if keras.backend.backend() != "tensorflow":
        return _Sequence(batches, steps)
    import tensorflow as tf

    return _loaded(batches, tf.data.Dataset.range(steps.start, steps.stop))


def shuffled_epochs(batches: Steps, seed: int) -> Any:
    """Returns a `tf.data.Dataset` that gives a differently shuffled epoch on every pass."""
    import tensorflow as tf

    count = batches.steps_per_epoch
    epochs = tf.data.Dataset.random(seed, rerandomize_each_iteration=True).take(1)
    steps = epochs.flat_map(lambda e: tf.data.Dataset.range(e * count, (e + 1) * count))
    return _loaded(batches, steps.apply(tf.data.experimental.assert_cardinality(count)))


def in_order(rows: Callable[[], Iterator[tuple[np.ndarray, np.ndarray]]], batch_size: int) -> Any:
    """Returns a `tf.data.Dataset` of what `rows` yields, whose length is known."""
    import tensorflow as tf

    signature = tuple(tf.TensorSpec(part.shape, part.dtype) for part in next(rows()))
    stream = tf.data.Dataset.from_generator(rows, output_signature=signature)
    count = sum(1 for _ in rows())
    return stream.apply(tf.data.experimental.assert_cardinality(count)).batch(batch_size)


def _loaded(batches: Steps, steps: Any) -> Any:
    import tensorflow as tf

    sample = batches[0]

    @tf.autograph.experimental.do_not_convert
    def load(step: tf.Tensor) -> Any:
        flat = tree.flatten(sample)
        parts = tf.numpy_function(
            lambda i: tree.flatten(batches[i]), [step], [x.dtype for x in flat]
        )
        shaped = [tf.ensure_shape(part, x.shape) for part, x in zip(parts, flat, strict=True)]
        return tree.pack_sequence_as(sample, shaped)

    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
    return steps.map(load).with_options(options).prefetch(2)


class _Sequence(keras.utils.PyDataset):
    def __init__(self, batches: Steps, steps: range) -> None:
        super().__init__()
        self.batches, self.steps = batches, steps

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, index: int) -> tuple[Any, np.ndarray]:
        return self.batches[self.steps[index]]
