"""The layers of a transformer encoder, which DINOv2, ViT and Whisper share.

Their weights start empty, because a checkpoint always fills them.
"""

from collections.abc import Sequence
from typing import Any

import keras
from keras import layers, ops

from keras_craug.layers.base import register
from keras_craug.ops.fusion import fused
from keras_craug.types import Shape, Tensor


@register
class TransformerBlock(layers.Layer):
    """Self-attention and then an MLP, each after a layer norm and added back with a learnt scale.

    Args:
        heads: Number of attention heads.
        hidden: Width of the MLP.
        epsilon: Of the layer norms.
        gated: Whether the MLP is SwiGLU rather than GELU.
    """

    def __init__(
        self, *, heads: int, hidden: int, epsilon: float, gated: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.heads, self.hidden, self.epsilon, self.gated = heads, hidden, epsilon, gated

    def build(self, input_shape: Shape) -> None:
        width = int(input_shape[-1] or 0)

        def dense(inputs: int, outputs: int) -> layers.Dense:
            layer = layers.Dense(outputs, kernel_initializer="zeros", dtype=self.dtype_policy)
            layer.build((None, inputs))
            return layer

        def norm() -> layers.LayerNormalization:
            layer = layers.LayerNormalization(epsilon=self.epsilon, dtype=self.dtype_policy)
            layer.build((None, width))
            return layer

        self.attention_norm, self.mlp_norm = norm(), norm()
        self.queries_keys_values, self.merge = dense(width, 3 * width), dense(width, width)
        self.expand = dense(width, self.hidden * (2 if self.gated else 1))
        self.contract = dense(self.hidden, width)
        self.attention_scale = self.add_weight((width,), "ones", name="attention_gamma")
        self.mlp_scale = self.add_weight((width,), "ones", name="mlp_gamma")

    def call(self, tokens: Tensor, training: bool = False) -> Tensor:
        # Exports must hold no XLA, so for inference the caller compiles if it may.
        return fused(self._forward)(tokens) if training else self._forward(tokens)

    def _forward(self, tokens: Tensor) -> Tensor:
        _, length, width = tokens.shape
        x = ops.reshape(tokens, (-1, width))
        x += self.attention_scale * self.merge(self._attend(self.attention_norm(x), length))
        hidden = self.expand(self.mlp_norm(x))
        if self.gated:
            hidden = ops.silu(hidden[:, : self.hidden]) * hidden[:, self.hidden :]
        else:
            hidden = gelu(hidden)
        x += self.mlp_scale * self.contract(hidden)
        return ops.reshape(x, (-1, length, width))

    def _attend(self, x: Tensor, length: int) -> Tensor:
        width = x.shape[-1]
        size = width // self.heads
        queries, keys, values = (
            ops.transpose(ops.reshape(part, (-1, length, self.heads, size)), (0, 2, 1, 3))
            for part in ops.split(self.queries_keys_values(x), 3, axis=-1)
        )
        scores = ops.matmul(queries * size**-0.5, ops.swapaxes(keys, 2, 3))
        mixed = ops.matmul(ops.softmax(scores), values)
        return ops.reshape(ops.transpose(mixed, (0, 2, 1, 3)), (-1, width))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape


def gelu(x: Tensor) -> Tensor:
    return ops.gelu(x, approximate=False)


@register
class Patches(layers.Conv2D):
    """A convolution whose stride is its size, as one matrix product."""

    is_a_matrix_product = True

    def convolution_op(self, inputs: Tensor, kernel: Tensor) -> Tensor:
        (_, height, width, channels), side = inputs.shape, self.strides[0]
        strips = ops.reshape(inputs, (-1, side, width // side, side * channels))
        patches = ops.reshape(ops.swapaxes(strips, 1, 2), (-1, side * side * channels))
        tokens = ops.matmul(patches, ops.reshape(kernel, (-1, self.filters)))
        return ops.reshape(tokens, (-1, height // side, width // side, self.filters))


@register
class Frames(layers.Conv1D):
    """An unpadded convolution over time, as one matrix product."""

    is_a_matrix_product = True

    def call(self, inputs: Tensor) -> Tensor:
        (_, length, channels), (taps,), (stride,) = inputs.shape, self.kernel_size, self.strides
        shifted = [inputs[:, tap : length - taps + tap + 1 : stride] for tap in range(taps)]
        frames = ops.reshape(ops.concatenate(shifted, axis=-1), (-1, taps * channels))
        outputs = ops.matmul(frames, ops.reshape(self.kernel, (-1, self.filters))) + self.bias
        return ops.reshape(self.activation(outputs), (-1, shifted[0].shape[1], self.filters))


@register
class Positions(layers.Layer):
    """Adds a learnt vector to each token.

    Args:
        class_token: Whether to put one more token first, which has only its learnt vector.
    """

    def __init__(self, *, class_token: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.class_token = class_token

    def build(self, input_shape: Shape) -> None:
        self.table = self.add_weight(self.compute_output_shape(input_shape)[1:], "zeros")

    def call(self, tokens: Tensor) -> Tensor:
        return ops.pad(tokens, [[0, 0], [int(self.class_token), 0], [0, 0]]) + self.table

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        batch, length, width = input_shape
        return batch, int(length or 0) + self.class_token, width


@register
class TokenPooling(layers.Layer):
    """Sums up `(batch, tokens, width)` in several ways, and joins the results.

    Args:
        poolings: Any of "class", which is the first token, "mean", "deviation" and "max".
    """

    def __init__(self, *, poolings: Sequence[str], **kwargs: Any) -> None:
        super().__init__(**{"dtype": "float32", **kwargs})
        self.poolings = list(poolings)

    def call(self, tokens: Tensor) -> Tensor:
        mean = ops.mean(tokens, axis=1)
        ways = {
            "class": lambda: tokens[:, 0],
            "mean": lambda: mean,
            "deviation": lambda: ops.sqrt(ops.mean(ops.square(tokens - mean[:, None]), 1) + 1e-6),
            "max": lambda: ops.max(tokens, axis=1),
        }
        return ops.concatenate([ways[name]() for name in self.poolings], axis=-1)


@register
class FixedAffine(keras.layers.Layer):
    """Centres and scales each feature by weights that are set and never trained."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"dtype": "float32", **kwargs})

    def build(self, input_shape: Shape) -> None:
        self.centre = self.add_weight(input_shape[1:], "zeros", trainable=False, name="centre")
        self.scale = self.add_weight(input_shape[1:], "ones", trainable=False, name="scale")

    def call(self, features: Tensor) -> Tensor:
        return (features - self.centre) * self.scale
