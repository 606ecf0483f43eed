"""Pieces that the backbones share."""

from collections.abc import Callable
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


def chained(input_shape: Shape, preprocessing: list[keras.Layer]) -> keras.Model:
    """Returns the layers as the model `preprocess`."""
    inputs = outputs = keras.Input(input_shape)
    for layer in preprocessing or [layers.Identity(dtype="float32")]:
        outputs = layer(outputs)
    return keras.Model(inputs, outputs, name="preprocess")


def in_three_parts(
    input_shape: Shape, preprocessing: list[keras.Layer], make: Callable[[Shape], keras.Model]
) -> keras.Model:
    """Returns a classifier of `preprocess`, `encoder` and `head`, from a network of logits."""
    preprocess = chained(input_shape, preprocessing)
    network = make(preprocess.output_shape[1:])
    head = network.layers[-1]
    head.name = "head"
    encoder = keras.Model(network.input, head.input, name="encoder")
    inputs = keras.Input(input_shape)
    return keras.Model(inputs, head(encoder(preprocess(inputs))), name="classifier")
