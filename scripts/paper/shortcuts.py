"""Layers that train the paper's networks to the same function in less time."""

from typing import Any

import keras
from keras import ops

from keras_craug.backbones.convolution import CenteredConv2D
from keras_craug.backbones.normalization import FusedBatchNormalization
from keras_craug.ops import backend
from keras_craug.types import Tensor


def stacks_views() -> bool:
    """On a GPU, one pass over both views launches half as many kernels as a pass for each."""
    return not backend.on_cpu()


def applied(network: keras.Model, views: int) -> keras.Model:
    def replaced(layer: keras.Layer) -> keras.Layer:
        if isinstance(layer, FusedBatchNormalization) and stacks_views():
            return NormalizedByView.like(layer, views)
        return without_idle_taps(layer)

    return keras.models.clone_model(network, clone_function=replaced)


def without_idle_taps(layer: keras.Layer) -> keras.Layer:
    """Keeps only the centre of a kernel that meets a single pixel.

    At 32 px the other taps are over half of ResNet-18's weights, and every step would update them.
    """
    if not isinstance(layer, CenteredConv2D) or layer.input.shape[1:3] != (1, 1):
        return layer
    row, column = (size // 2 for size in layer.kernel_size)
    centre = CenteredConv2D(layer.filters, 1, name=layer.name)
    centre.build(layer.input.shape)
    centre.kernel.assign(layer.kernel[row : row + 1, column : column + 1])
    return centre


class NormalizedByView(FusedBatchNormalization):
    """Normalizes each view in a stack by its own statistics, as a pass for each view would."""

    def __init__(self, views: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.views = views

    @classmethod
    def like(cls, layer: FusedBatchNormalization, views: int) -> keras.Layer:
        copy = cls(views, **layer.get_config())
        copy.build(layer.input.shape)
        copy.set_weights(layer.get_weights())
        return copy

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        if not training:
            return super().call(inputs, training=training)
        views = ops.reshape(ops.cast(inputs, "float32"), (self.views, -1, inputs.shape[-1]))
        # Both moments come from one read of the feature map.
        mean, mean_square = (ops.mean(x, axis=1, keepdims=True) for x in (views, views * views))
        variance = ops.relu(mean_square - mean * mean)
        for moving, values in ((self.moving_mean, mean), (self.moving_variance, variance)):
            for value in ops.unstack(values[:, 0]):
                moving.assign(moving * self.momentum + value * (1 - self.momentum))
        gain = self.gamma * ops.rsqrt(variance + self.epsilon)
        outputs = ops.reshape(views * gain + (self.beta - mean * gain), ops.shape(inputs))
        return ops.cast(outputs, self.compute_dtype)
