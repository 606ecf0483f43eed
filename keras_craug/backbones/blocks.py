"""Pieces that the backbones share."""

from typing import Any

import keras
from keras import layers

from keras_craug.backbones.convolution import CenteredConv2D
from keras_craug.backbones.normalization import FusedBatchNormalization
from keras_craug.types import Shape, Tensor


def image_input(input_shape: Shape) -> tuple[Tensor, Tensor]:
    """Returns a model's input, and that input with a channel axis if it had none."""
    if len(input_shape) not in (2, 3):
        raise ValueError(
            "`input_shape` must be (height, width, channels) or (frames, bands). "
            f"Received: input_shape={input_shape}"
        )
    inputs = keras.Input(input_shape)
    return inputs, inputs if len(input_shape) == 3 else keras.ops.expand_dims(inputs, -1)


def conv_norm(x: Tensor, filters: int, kernel_size: Any, strides: Any = 1, *, name: str) -> Tensor:
    x = CenteredConv2D(filters, kernel_size, strides, name=f"{name}_conv")(x)
    return FusedBatchNormalization(name=f"{name}_norm")(x)


def residual(x: Tensor, branch: Tensor, strides: Any, *, name: str) -> Tensor:
    """Adds a branch to its input, which is projected if the branch changed the shape."""
    if strides != 1 or x.shape[-1] != branch.shape[-1]:
        x = conv_norm(x, branch.shape[-1], 1, strides, name=f"{name}_shortcut")
    return layers.ReLU(name=name)(layers.Add()([x, branch]))


def with_head(
    inputs: Tensor, features: Tensor, num_classes: int, dropout: float, name: str
) -> keras.Model:
    """Finishes a model with dropout and a linear layer on `(batch, features)`."""
    if dropout:
        features = layers.Dropout(dropout)(features)
    logits = layers.Dense(num_classes, dtype="float32", name="logits")(features)
    return keras.Model(inputs, logits, name=name)
