"""The models of `keras.applications`, with their own preprocessing and a new last layer."""

import inspect
import os

import keras
import numpy as np

from keras_craug.backbones.blocks import with_head
from keras_craug.backbones.preprocessing import IMAGENET_STDDEV
from keras_craug.errors import InputError, choose
from keras_craug.types import Shape


def application(
    name: str, input_shape: Shape, num_classes: int, weights: str | os.PathLike | None = None
) -> keras.Model:
    """Returns a logits model that takes 0-255 RGB images, unlike the other backbones.

    Args:
        name: A model in `keras.applications`, such as "EfficientNetV2B0".
        input_shape: `(height, width, 3)`.
        num_classes: Number of logits.
        weights: "imagenet", a Keras weights file of the model without its top, or None.
    """
    available = dict(inspect.getmembers(keras.applications, inspect.isfunction))
    build = choose("keras.applications model", name, available)
    try:
        base = build(include_top=False, weights=weights, input_shape=input_shape, pooling="avg")
    except Exception as error:  # Keras reports a failed download as a bare Exception.
        raise InputError(f"Cannot build {name}: {error}") from error
    if weights not in (None, "imagenet") and name.startswith("EfficientNetB"):
        _finish_normalizing(base)

    # Each family's `preprocess_input` is an affine map of the colours, found here by probing it.
    # As a frozen layer it can be saved, which the function cannot.
    colours = np.vstack([np.zeros(3), 255 * np.eye(3)]).astype("float32")[None, None]
    black, *primaries = inspect.getmodule(build).preprocess_input(colours)[0, 0]  # type: ignore[union-attr]
    preprocessing = keras.layers.Dense(3, trainable=False, dtype="float32", name="preprocessing")
    inputs = keras.Input(input_shape)
    features = keras.layers.Identity(name="features")(base(preprocessing(inputs)))
    preprocessing.set_weights([(np.array(primaries) - black) / 255, black])
    return with_head(inputs, features, num_classes, 0.0, name)


def _finish_normalizing(base: keras.Model) -> None:
    """EfficientNet's ImageNet file holds the deviations where the variances belong.

    Keras makes up for that with one more layer, but only if it downloads the file itself.
    """
    layer = next(x for x in base.layers if isinstance(x, keras.layers.Normalization))
    mean, variance, *count = layer.get_weights()
    if variance.size == 3 and np.allclose(variance, IMAGENET_STDDEV, atol=1e-4):
        layer.set_weights([mean, variance**2, *count])
        layer.finalize_state()
