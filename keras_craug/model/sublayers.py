"""Questions and changes that reach every layer inside a layer."""

import contextlib
import functools
from collections.abc import Iterator

import keras

from keras_craug.errors import some_of
from keras_craug.internals import layers_within
from keras_craug.types import Tensor


def preprocesses(layer: keras.Layer | None) -> bool:
    """Whether it changes its inputs' scale. A generator, which has weights, changes it back."""
    kinds = (keras.layers.Rescaling, keras.layers.Normalization)
    scalers = [nested for nested in layers_within(layer) if isinstance(nested, kinds)]
    if layer is None or not scalers:
        return False
    return len(layer.weights) == sum(len(scaler.weights) for scaler in scalers)


def mixes_labels(layer: keras.Layer | None) -> bool:
    """Knows Keras's and KerasCV's mixers by name, because KerasCV cannot always be imported."""
    return any(
        getattr(x, "mixes_labels", False) or type(x).__name__ in ("MixUp", "CutMix", "FourierMix")
        for x in layers_within(layer)
    )


def may_add_weights(layer: keras.Layer | None) -> bool:
    """Whether any of it still has a `build` method to run."""
    return any(not x.built and type(x).build is not keras.Layer.build for x in layers_within(layer))


def named(model: keras.Model, name: str) -> keras.Layer:
    """Returns the one layer of that name, however deeply it is nested."""
    found = [layer for layer in layers_within(model) if layer.name == name]
    if len(found) != 1:
        names = [layer.name for layer in layers_within(model)[1:]]
        raise ValueError(
            f"The classifier has {len(found)} layers named {name!r}, and must have one. "
            f"Its layers are {some_of(names, 30)}."
        )
    return found[0]


@contextlib.contextmanager
def exportable(model: keras.Model) -> Iterator[None]:
    """Makes a model compute in float32, and without XLA, for a while. Its weights stay as they are.

    Keras runs a grouped convolution through XLA, which TensorFlow Serving and ONNX lack.
    """
    convolutions = [
        x for x in layers_within(model) if isinstance(x, keras.layers.Conv2D) and x.built
    ]
    depthwise = [x for x in convolutions if x.groups == x.filters > 1 == x.kernel.shape[2]]
    policies = {
        layer: layer.dtype_policy
        for layer in layers_within(model)
        if layer.dtype_policy.name.startswith("mixed_")
    }
    try:
        for layer in policies:
            layer.dtype_policy = "float32"
        for layer in depthwise:
            vars(layer)["convolution_op"] = functools.partial(_channel_by_channel, layer)
        yield
    finally:
        for layer, policy in policies.items():
            layer.dtype_policy = policy
        for layer in depthwise:
            vars(layer).pop("convolution_op", None)


def _channel_by_channel(layer: keras.layers.Conv2D, inputs: Tensor, kernel: Tensor) -> Tensor:
    geometry = layer.strides, layer.padding, layer.data_format, layer.dilation_rate
    return keras.ops.depthwise_conv(inputs, keras.ops.swapaxes(kernel, 2, 3), *geometry)
