"""Rearranging padded `(batch, length)` token ids."""

from keras import ops

from keras_craug.ops.batch import gather
from keras_craug.types import Tensor


def is_any_of(tokens: Tensor, ids: tuple[int, ...]) -> Tensor:
    return ops.any(ops.equal(tokens[..., None], ops.convert_to_tensor(ids, tokens.dtype)), -1)


def count(flags: Tensor) -> Tensor:
    """Returns how many places of each row are flagged, as `(batch, 1)`."""
    return ops.sum(ops.cast(flags, "int32"), axis=1, keepdims=True)


def count_before(flags: Tensor) -> Tensor:
    """Returns how many earlier places of the row are flagged."""
    ones = ops.cast(flags, "int32")
    return ops.cumsum(ones, axis=1) - ones


def reorder(tokens: Tensor, keys: Tensor, fixed: Tensor) -> Tensor:
    """Sorts tokens by `keys`. The `fixed` ones stay where they are, and no token passes them."""
    length = ops.shape(tokens)[1]
    order = ops.argsort(keys, axis=1)
    runs = 2 * count_before(fixed) + ops.cast(fixed, "int32")
    by_run = gather(runs, order) * length + ops.arange(length, dtype="int32")
    return gather(tokens, gather(order, ops.argsort(by_run, axis=1)))


def pack(values: Tensor, kept: Tensor, length: Tensor, filler: int, left: Tensor = False) -> Tensor:
    """Closes the gaps between the kept values, and fills each row up on its right or `left`."""
    batch = ops.shape(values)[0]
    places = count_before(kept) + ops.where(left, length - count(kept), 0)
    places = ops.where(kept, places, 0) + length * ops.arange(batch, dtype="int32")[:, None]
    values = ops.where(kept, values - filler, ops.zeros_like(values))
    packed = ops.segment_sum(ops.reshape(values, (-1,)), ops.reshape(places, (-1,)), batch * length)
    return ops.reshape(packed, (batch, length)) + filler


def at_boundary(values: Tensor, boundaries: Tensor, filler: int, offset: int = 0) -> Tensor:
    """Gives each place the value at the next boundary, or with `offset` -1 at the last one."""
    packed = pack(values, boundaries, ops.shape(values)[1], filler)
    index = count_before(boundaries) + offset
    return ops.where(index >= 0, gather(packed, ops.maximum(index, 0)), filler)
