"""Questions and changes that reach every layer inside a layer."""

import contextlib
from collections.abc import Iterator

import keras

from keras_craug.errors import some_of
from keras_craug.internals import layers_within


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
def computing_in_float32(model: keras.Model) -> Iterator[None]:
    """Switches every mixed-precision layer to float32 for a while. The weights already are."""
    policies = {
        layer: layer.dtype_policy
        for layer in layers_within(model)
        if layer.dtype_policy.name.startswith("mixed_")
    }
    try:
        for layer in policies:
            layer.dtype_policy = "float32"
        yield
    finally:
        for layer, policy in policies.items():
            layer.dtype_policy = policy
