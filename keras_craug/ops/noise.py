"""Gaussian noise for whole images and waveforms."""

import math

import numpy as np
from keras import ops
from scipy.special import ndtri

from keras_craug.ops.fusion import fused
from keras_craug.types import Tensor

_BITS = 12
_QUANTILES = ndtri((np.arange(2**_BITS) + 0.5) / 2**_BITS).astype("float32")
# The shifts and multipliers of Chris Wellons's integer hash "lowbias32", as int32.
_ROUNDS = ((16, 0x7FEB352D), (15, 0x846CA68B - 2**32))


@fused
def gaussian(keys: Tensor, shape: tuple) -> Tensor:
    """Returns standard normal `(batch, *shape)` values, up to 3.7 deviations, from int32 `keys`.

    A hash of each value's place picks one of 4,096 quantiles. That is ten times as fast on a CPU
    as TensorFlow's own generator.
    """
    state = keys[:, None] + ops.arange(math.prod(shape), dtype="int32")
    for shift, multiplier in _ROUNDS:
        state = ops.bitwise_xor(state, _top(state, 32 - shift)) * multiplier
    return ops.reshape(ops.take(_QUANTILES, _top(state, _BITS)), (ops.shape(keys)[0], *shape))


def _top(values: Tensor, bits: int) -> Tensor:
    return ops.bitwise_and(ops.right_shift(values, 32 - bits), 2**bits - 1)
