"""Exchanging the statistics of `(batch, ..., channels)` feature maps."""

from keras import ops

from keras_craug.ops import batch
from keras_craug.ops.fusion import fused
from keras_craug.types import Tensor


@fused
def mix(features: Tensor, partners: Tensor, shares: Tensor) -> Tensor:
    """Gives each map a blend of its own and its partner's channel means and deviations."""
    axes = tuple(range(1, len(features.shape) - 1))
    still = ops.stop_gradient(features)
    mean = ops.mean(still, axes, keepdims=True)
    deviation = ops.sqrt(ops.mean(ops.square(still - mean), axes, keepdims=True) + 1e-6)
    new_mean, new_deviation = (batch.blend(x, partners, shares) for x in (mean, deviation))
    return (features - mean) * (new_deviation / deviation) + new_mean
