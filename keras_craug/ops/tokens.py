"""Rearranging padded `(batch, length)` token ids."""

from keras import ops

from keras_craug.ops import native
from keras_craug.types import Tensor


def is_any_of(tokens: Tensor, ids: tuple[int, ...]) -> Tensor:
    return ops.any(ops.equal(tokens[..., None], ops.convert_to_tensor(ids, tokens.dtype)), -1)


def count_before(flags: Tensor) -> Tensor:
    """Returns how many earlier places of the row are flagged."""
    ones = ops.cast(flags, "int32")
    return ops.cumsum(ones, axis=1) - ones


def reorder(tokens: Tensor, keys: Tensor, fixed: Tensor) -> Tensor:
    """Sorts tokens by `keys`. The `fixed` ones stay where they are, and no token passes them."""
    length = ops.shape(tokens)[1]
    order = ops.argsort(keys, axis=1)
    runs = 2 * count_before(fixed) + ops.cast(fixed, "int32")
    by_run = native.gather(runs, order) * length + ops.arange(length, dtype="int32")
    return native.gather(tokens, native.gather(order, ops.argsort(by_run, axis=1)))


def pack(tokens: Tensor, kept: Tensor, like: Tensor, padding_id: int) -> Tensor:
    """Closes the gaps between the kept tokens, and pads as `like` is: its length, its side."""
    batch, length = ops.shape(like)
    is_padding = ops.equal(like, padding_id)
    pads_left = ops.any(ops.logical_and(is_padding[:, 0], ops.logical_not(is_padding[:, -1])))
    spare = length - ops.sum(ops.cast(kept, "int32"), axis=1, keepdims=True)
    places = count_before(kept) + ops.where(pads_left, spare, 0)
    places = ops.where(kept, places, 0) + length * ops.arange(batch, dtype="int32")[:, None]
    values = ops.where(kept, tokens - padding_id, ops.zeros_like(tokens))
    packed = ops.segment_sum(ops.reshape(values, (-1,)), ops.reshape(places, (-1,)), batch * length)
    return ops.reshape(packed, (batch, length)) + padding_id
