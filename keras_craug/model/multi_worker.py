"""Lets Keras's `fit` run under `tf.distribute.MultiWorkerMirroredStrategy`."""

from typing import Any

import tensorflow as tf
import wrapt


def mended(strategy: tf.distribute.Strategy) -> tf.distribute.Strategy:
    is_multi_worker = isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)
    return _Mended(strategy) if is_multi_worker else strategy


class _Mended(wrapt.ObjectProxy):
    """The strategy, answering the two calls of `reduce` that Keras gets wrong (keras#20585)."""

    def reduce(self, reduce_op: Any, value: Any, axis: int | None = None) -> Any:
        if tf.nest.is_nested(value):
            # Keras averages a whole batch over the replicas, only to learn its shapes.
            return self.experimental_local_results(value)[0]
        # Keras averages each log over axis 0, which a scalar lacks.
        is_scalar = self.experimental_local_results(value)[0].shape.rank == 0
        return self.__wrapped__.reduce(reduce_op, value, None if is_scalar else axis)
