"""Batch normalization in one kernel."""

from typing import Any

import keras
from keras import ops

from keras_craug.ops import backend
from keras_craug.types import Tensor


@keras.saving.register_keras_serializable("keras_craug")
class FusedBatchNormalization(keras.layers.BatchNormalization):
    """Keras's layer with PyTorch's defaults, trained through TensorFlow's fused kernel.

    Without XLA, Keras's own form makes a dozen passes over the feature map.
    """

    def __init__(self, *, momentum: float = 0.9, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(momentum=momentum, epsilon=epsilon, **kwargs)

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        if not (backend.ON_TENSORFLOW and training and self.trainable):
            return super().call(inputs, training=training)
        import tensorflow as tf

        scale, offset = (ops.cast(x, "float32") for x in (self.gamma, self.beta))
        outputs, mean, unbiased = tf.compat.v1.nn.fused_batch_norm(
            inputs, scale, offset, epsilon=self.epsilon
        )
        count = tf.cast(tf.size(inputs) // inputs.shape[-1], unbiased.dtype)
        variance = unbiased * (count - 1) / count  # Keras keeps the biased one.
        for moving, value in ((self.moving_mean, mean), (self.moving_variance, variance)):
            moving.assign(moving * self.momentum + value * (1 - self.momentum))
        return outputs
