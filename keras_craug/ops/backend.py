"""Which backend and which devices Keras runs on."""

import keras

from keras_craug.types import Tensor

ON_TENSORFLOW = keras.backend.backend() == "tensorflow"

if ON_TENSORFLOW:
    import tensorflow as tf


def device_names() -> list[str]:
    """Names the devices that training would use: the accelerators, or else the CPU."""
    if not ON_TENSORFLOW:
        return list(keras.distribution.list_devices())
    return [detail.get("device_name", "gpu") for detail in _gpu_details()] or ["cpu:0"]


def on_cpu() -> bool:
    return device_names()[0].startswith("cpu")


def gpus_have_bfloat16() -> bool:
    """NVIDIA's have had it since Ampere, whose compute capability is 8."""
    if ON_TENSORFLOW:
        return all(x.get("compute_capability", (0,))[0] >= 8 for x in _gpu_details())
    import jax

    return all(float(getattr(x, "compute_capability", 8)) >= 8 for x in jax.devices())


def has_xla() -> bool:
    """Apple's plug-in for TensorFlow lacks it."""
    return "METAL" not in device_names()


def _gpu_details() -> list[dict]:
    return [*map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))]


def is_concrete(tensor: Tensor) -> bool:
    """Whether the tensor has values now, rather than standing for them in a trace."""
    if ON_TENSORFLOW:
        return not tf.is_symbolic_tensor(tensor)
    return not any(base.__name__ == "Tracer" for base in type(tensor).__mro__)
