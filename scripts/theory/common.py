"""What the claims share."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf


class Finding(NamedTuple):
    claim: str
    measured: str
    holds: bool


def compile_for_full_batches(
    model: keras.Model, rate: float, steps: int, loss: Any = "mse"
) -> None:
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(rate, steps))
    model.compile(optimizer, loss, jit_compile=True, steps_per_execution=steps)
    model.optimizer.build(model.trainable_variables)


def descend(model: keras.Model, inputs: Any, targets: Any) -> None:
    """Takes `steps_per_execution` steps on one batch, with the optimizer as new."""
    for variable in model.optimizer.variables:
        variable.assign(keras.ops.zeros_like(variable))
    batches = tf.data.Dataset.from_tensors((inputs, targets)).repeat(model.steps_per_execution)
    model.fit(batches, shuffle=False, verbose=0)
