"""Treating the examples of a batch differently."""

from collections.abc import Callable, Sequence
from typing import Any

from keras import ops, tree

from keras_craug.ops import backend
from keras_craug.ops.fusion import fused
from keras_craug.types import Tensor


def batch_size(inputs: Any) -> int | Tensor:
    """Returns the number of examples in a batch, which may be nested."""
    return ops.shape(tree.flatten(inputs)[0])[0]


def per_example(values: Tensor, like: Tensor) -> Tensor:
    """Reshapes `(batch,)` values so that they broadcast against the batch `like`."""
    return ops.reshape(values, (-1,) + (1,) * (len(like.shape) - 1))


@fused
def select(chosen: Tensor, if_chosen: Tensor, otherwise: Tensor) -> Tensor:
    """Takes each example from one of two batches, by a `(batch,)` boolean."""
    return ops.where(per_example(chosen, if_chosen), if_chosen, otherwise)


@fused
def blend(values: Tensor, partners: Tensor, shares: Tensor) -> Tensor:
    """Takes `shares` of each example, and the rest from the one whose index is in `partners`."""
    shares = per_example(shares, values)
    return shares * values + (1 - shares) * ops.take(values, partners, axis=0)


def deal(inputs: Any, functions: Sequence[Callable[[Any], Any]], lots: Tensor) -> Any:
    """Puts each example through one of the functions, at the cost of one pass over the batch.

    The examples are dealt into equal hands, which keeps every shape known to the compiler. `lots`
    are `(batch, len(functions))` uniform draws. Spare places repeat an example, and are dropped.
    """
    batch, count = ops.shape(lots)[0], len(functions)
    size = (batch + count - 1) // count
    order = ops.argsort(ops.reshape(lots, (-1,))[: count * size])
    hands = ops.unstack(ops.reshape(ops.mod(order, ops.maximum(batch, 1)), (count, size)))
    outputs = [
        function(take(inputs, hand)) for function, hand in zip(functions, hands, strict=True)
    ]
    joined = tree.map_structure(lambda *parts: ops.concatenate(parts), *outputs)
    return take(joined, ops.argsort(order)[:batch])


def take(inputs: Any, indices: Tensor) -> Any:
    """Picks examples from a batch, which may be nested."""
    return tree.map_structure(lambda part: ops.take(part, indices, axis=0), inputs)


def positions(count: int | Tensor) -> Tensor:
    """Returns `0, 1, ..., count - 1` as float32."""
    return ops.cast(ops.arange(count, dtype="int32"), "float32")


def gather(values: Tensor, indices: Tensor, axis: int = 1) -> Tensor:
    """Picks `indices[b]` along an axis of each example `b`. They must be in range."""
    if backend.ON_TENSORFLOW:
        import tensorflow as tf

        # `take_along_axis` would broadcast the indices and copy element by element.
        return tf.gather(values, indices, axis=axis, batch_dims=1)
    before = (slice(None),) * (axis - 1)
    return ops.vectorized_map(lambda pair: pair[0][*before, pair[1]], (values, indices))


def mean(values: Tensor) -> Tensor:
    """Averages a value for each example. A replica's batch can be empty, and then gives 0."""
    return ops.sum(values) / ops.maximum(ops.cast(ops.shape(values)[0], "float32"), 1.0)
