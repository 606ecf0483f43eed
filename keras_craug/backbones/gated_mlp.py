"""gMLP, from Liu et al., "Pay Attention to MLPs"."""

import keras
from keras import layers, ops

from keras_craug.backbones.blocks import image_input, with_head
from keras_craug.ops.fusion import fused
from keras_craug.types import Shape, Tensor


def gmlp(
    input_shape: Shape,
    num_classes: int,
    patch_size: int | None = None,
    width: int = 128,
    depth: int = 6,
    dropout: float = 0.0,
) -> keras.Model:
    """Returns a gMLP whose blocks expand fourfold.

    Args:
        input_shape: `(height, width, channels)`, or `(frames, bands)` for spectrograms.
        num_classes: Number of logits.
        patch_size: Side of a patch. By default an eighth of the shorter side.
        width: Features per patch.
        depth: Number of blocks.
        dropout: Rate of dropout in each block and before the last layer.
    """
    inputs, x = image_input(input_shape)
    patch_size = patch_size or max(1, min(x.shape[1:3]) // 8)
    x = layers.Conv2D(width, patch_size, patch_size, name="patches")(x)
    x = layers.Reshape((x.shape[1] * x.shape[2], width))(x)
    for block in range(1, depth + 1):
        tokens = keras.Input(x.shape[1:], dtype=x.dtype)
        body = keras.Model(tokens, tokens + _gated_branch(tokens, dropout))
        x = FusedBlock(body, name=f"block{block}")(x)
    features = layers.GlobalAveragePooling1D(name="features")(_normalized(x))
    return with_head(inputs, features, num_classes, dropout, "gmlp")


@keras.saving.register_keras_serializable("keras_craug")
class FusedBlock(layers.Wrapper):
    """Trains a block under XLA. Apart, its GELU and layer norms cost more than its matmuls."""

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not training:
            return self.layer(inputs, training=False)
        return fused(lambda: self.layer(inputs, training=True))()

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape


def _gated_branch(x: Tensor, dropout: float) -> Tensor:
    _, patches, width = x.shape
    x = layers.Dense(4 * width, activation="gelu")(_normalized(x))
    if dropout:
        x = layers.Dropout(dropout)(x)
    content, gate = ops.split(x, 2, axis=-1)
    # Weights near 0 and a bias of 1 open the gate, so each block starts as a plain MLP.
    gate = layers.EinsumDense(
        "bpc,pq->bqc",
        (patches, 2 * width),
        bias_axes="q",
        kernel_initializer=keras.initializers.RandomNormal(stddev=1e-3),
        bias_initializer="ones",
    )(_normalized(gate))
    return layers.Dense(width)(content * gate)


def _normalized(x: Tensor) -> Tensor:
    return layers.LayerNormalization(epsilon=1e-5)(x)
