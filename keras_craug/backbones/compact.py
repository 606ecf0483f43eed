"""Small networks that train in minutes on a CPU."""

import keras
from keras import layers

from keras_craug.backbones.blocks import conv_norm, image_input, residual, with_head
from keras_craug.types import Shape


def small_convnet(
    input_shape: Shape, num_classes: int, width: int = 32, dropout: float = 0.0
) -> keras.Model:
    """Returns a residual network of seven or more convolutions, for small images.

    Args:
        input_shape: `(height, width, channels)`, or `(frames, bands)` for spectrograms.
        num_classes: Number of logits.
        width: Channels of the stem. The last stage has four times as many.
        dropout: Rate of dropout before the last layer.
    """
    inputs, x = image_input(input_shape)
    # Larger inputs are strided down to about 32 px first, where the stages are affordable.
    shrinks = 0
    while min(x.shape[1] or 0, x.shape[2] or 0) >= 48:
        shrinks += 1
        x = layers.ReLU()(conv_norm(x, width, 3, 2, name=f"shrink{shrinks}"))
    for stage, filters in enumerate((width, 2 * width, 4 * width), start=1):
        x = conv_norm(x, filters, 3, name=f"stage{stage}_1")
        x = layers.ReLU()(layers.MaxPooling2D(padding="same")(x))
        x = residual(x, conv_norm(x, filters, 3, name=f"stage{stage}_2"), 1, name=f"stage{stage}")
    x = layers.ReLU()(conv_norm(x, 4 * width, 3, name="top"))
    features = layers.GlobalAveragePooling2D(name="features")(x)
    return with_head(inputs, features, num_classes, dropout, "small_convnet")


def tc_resnet(
    input_shape: Shape, num_classes: int, width: int = 32, dropout: float = 0.0
) -> keras.Model:
    """Returns a TC-ResNet, which convolves over time and treats the bands as channels.

    Args:
        input_shape: `(frames, bands)`.
        num_classes: Number of logits.
        width: Channels of the stem. The last stage has three times as many.
        dropout: Rate of dropout before the last layer.
    """
    inputs = keras.Input(input_shape)
    x = layers.Reshape((1, -1, input_shape[1]))(inputs)
    x = layers.ReLU()(conv_norm(x, width, (1, 3), name="stem"))
    for stage, filters in enumerate((3 * width // 2, 2 * width, 3 * width), start=1):
        name = f"stage{stage}"
        branch = layers.ReLU()(conv_norm(x, filters, (1, 9), 2, name=f"{name}_1"))
        x = residual(x, conv_norm(branch, filters, (1, 9), name=f"{name}_2"), 2, name=name)
    features = layers.GlobalAveragePooling2D(name="features")(x)
    return with_head(inputs, features, num_classes, dropout, "tc_resnet")
