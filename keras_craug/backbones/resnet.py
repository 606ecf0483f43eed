"""ResNets that compute the same function as torchvision's, from the same parameters."""

import os
from collections.abc import Callable
from typing import Literal

import keras
from keras import layers

from keras_craug.backbones.blocks import conv_norm, image_input, residual, with_head
from keras_craug.backbones.timm_weights import load_timm_weights
from keras_craug.errors import choose
from keras_craug.types import Shape, Tensor

Stem = Literal["imagenet", "small"]


def resnet18(
    input_shape: Shape,
    num_classes: int,
    stem: Stem = "imagenet",
    dropout: float = 0.0,
    weights: str | os.PathLike | None = None,
) -> keras.Model:
    """Returns ResNet-18.

    Args:
        input_shape: `(height, width, channels)`, or `(frames, bands)` for spectrograms.
        num_classes: Number of logits.
        stem: "imagenet" shrinks the input fourfold with a 7 x 7 convolution and a max-pool.
            "small" is one 3 x 3 convolution that keeps the resolution, for 32 px images.
        dropout: Rate of dropout before the last layer.
        weights: "imagenet" for timm's weights from the Hugging Face hub, "torchvision" for
            torchvision's, or a local file or folder of them. The model then expects ImageNet's
            normalisation.
    """
    inputs, features = _resnet(input_shape, stem, _basic_branch, depths=(2, 2, 2, 2))
    return _loaded(with_head(inputs, features, num_classes, dropout, "resnet18"), weights)


def resnet50(
    input_shape: Shape,
    num_classes: int,
    stem: Stem = "imagenet",
    dropout: float = 0.0,
    weights: str | os.PathLike | None = None,
) -> keras.Model:
    """Returns ResNet-50 v1.5. The arguments are those of `resnet18`."""
    inputs, features = _resnet(input_shape, stem, _bottleneck_branch, depths=(3, 4, 6, 3))
    return _loaded(with_head(inputs, features, num_classes, dropout, "resnet50"), weights)


def _loaded(model: keras.Model, weights: str | os.PathLike | None) -> keras.Model:
    if weights:
        load_timm_weights(model, weights)
    return model


def _resnet(
    input_shape: Shape, stem: Stem, branch: Callable[..., Tensor], depths: tuple[int, ...]
) -> tuple[Tensor, Tensor]:
    inputs, x = image_input(input_shape)
    x = choose("stem", stem, {"imagenet": _imagenet_stem, "small": _small_stem})(x)
    for stage, depth in enumerate(depths):
        for block in range(depth):
            name = f"stage{stage + 1}_block{block + 1}"
            strides = 2 if stage > 0 and block == 0 else 1
            x = residual(x, branch(x, 64 * 2**stage, strides, name), strides, name=name)
    return inputs, layers.GlobalAveragePooling2D(name="features")(x)


def _imagenet_stem(x: Tensor) -> Tensor:
    x = layers.ReLU()(conv_norm(x, 64, 7, 2, name="stem"))
    # After a ReLU, padding with zeros is the same as PyTorch's padding with minus infinity.
    return layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x))


def _small_stem(x: Tensor) -> Tensor:
    return layers.ReLU()(conv_norm(x, 64, 3, name="stem"))


def _basic_branch(x: Tensor, width: int, strides: int, name: str) -> Tensor:
    x = layers.ReLU()(conv_norm(x, width, 3, strides, name=f"{name}_1"))
    return conv_norm(x, width, 3, name=f"{name}_2")


def _bottleneck_branch(x: Tensor, width: int, strides: int, name: str) -> Tensor:
    x = layers.ReLU()(conv_norm(x, width, 1, name=f"{name}_1"))
    x = layers.ReLU()(conv_norm(x, width, 3, strides, name=f"{name}_2"))
    return conv_norm(x, 4 * width, 1, name=f"{name}_3")
