"""Running a mixed-precision model in float32."""

import contextlib
from collections.abc import Iterator

import keras


@contextlib.contextmanager
def computing_in_float32(model: keras.Model) -> Iterator[None]:
    """Switches every mixed-precision layer to float32 for a while. The weights already are."""
    policies = {
        layer: layer.dtype_policy
        for layer in model._flatten_layers()  # Keras has no public way into nested layers.
        if layer.dtype_policy.name.startswith("mixed_")
    }
    try:
        for layer in policies:
            layer.dtype_policy = "float32"
        yield
    finally:
        for layer, policy in policies.items():
            layer.dtype_policy = policy
