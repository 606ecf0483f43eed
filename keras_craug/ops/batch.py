"""Broadcasting of per-example values."""

from keras import ops

from keras_craug.ops import native
from keras_craug.types import Tensor


def per_example(values: Tensor, like: Tensor) -> Tensor:
    """Reshapes `(batch,)` values so that they broadcast against the batch `like`."""
    return ops.reshape(values, (-1,) + (1,) * (len(like.shape) - 1))


@native.fused
def select(chosen: Tensor, if_chosen: Tensor, otherwise: Tensor) -> Tensor:
    """Takes each example from one of two batches, by a `(batch,)` boolean."""
    return ops.where(per_example(chosen, if_chosen), if_chosen, otherwise)


def positions(count: int | Tensor) -> Tensor:
    """Returns `0, 1, ..., count - 1` as float32."""
    return ops.cast(ops.arange(count, dtype="int32"), "float32")
