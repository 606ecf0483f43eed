"""One optimizer step on the TensorFlow backend."""

import contextlib
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import keras
import tensorflow as tf

from keras_craug.model.streams import stream_states
from keras_craug.ops.fusion import fused
from keras_craug.types import Tensor

if TYPE_CHECKING:
    from keras_craug.model.craug_model import CRAugModel

_SEEDS_PER_REPLICA = 1_000_003


def train_step(model: CRAugModel, data: Any) -> dict[str, Tensor]:
    x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
    replicas = tf.distribute.get_strategy().num_replicas_in_sync

    with _own_streams(model, replicas), tf.GradientTape() as tape:
        loss, logs = model.objective(x, y, sample_weight, replicas=replicas)
        loss = model.optimizer.scale_loss(loss)

    weights = model.trainable_weights
    gradients = tape.gradient(loss, weights)
    if replicas > 1 and isinstance(model.optimizer, keras.optimizers.LossScaleOptimizer):
        gradients = _with_any_overflow(gradients)
    apply = model.optimizer.apply
    if not tf.distribute.has_strategy() and _update_can_fuse(model, gradients):
        apply = fused(apply)
    apply(gradients, weights)
    return logs


def _with_any_overflow(gradients: list[Any]) -> list[Any]:
    """Shows one replica's overflow to all, because Keras looks only at the first one's."""
    values = [getattr(x, "values", x) for x in gradients if x is not None]
    is_finite = tf.reduce_all([tf.reduce_all(tf.math.is_finite(x)) for x in values])
    poison = tf.distribute.get_replica_context().all_reduce(
        "SUM", tf.where(is_finite, 0.0, math.nan)
    )
    first = next(n for n, gradient in enumerate(gradients) if gradient is not None)
    marked = tf.convert_to_tensor(gradients[first]) + tf.cast(poison, values[0].dtype)
    return [*gradients[:first], marked, *gradients[first + 1 :]]


def _update_can_fuse(model: keras.Model, gradients: list[Any]) -> bool:
    """Unfused, Keras's optimizers pass over every weight a dozen times. Only theirs are trusted."""
    return (
        type(model.optimizer).__module__.startswith("keras.")
        and all(isinstance(gradient, tf.Tensor) for gradient in gradients)
        and all(weight.constraint is None for weight in model.trainable_weights)
    )


@contextlib.contextmanager
def _own_streams(model: keras.Model, replicas: int) -> Iterator[None]:
    """Gives each replica its own seeds, then restores the shared ones so that they can be saved."""
    states = stream_states(model) if replicas > 1 else []
    replica = tf.distribute.get_replica_context().replica_id_in_sync_group
    offset = tf.stack([replica * _SEEDS_PER_REPLICA, 0])
    for state in states:
        state.assign_add(tf.cast(offset, state.dtype))
    yield
    for state in states:
        state.assign_sub(tf.cast(offset, state.dtype))
