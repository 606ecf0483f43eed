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
    gpus = tf.config.get_visible_devices("GPU")
    details = [tf.config.experimental.get_device_details(gpu) for gpu in gpus]
    return [detail.get("device_name", "gpu") for detail in details] or ["cpu:0"]


def on_cpu() -> bool:
    return device_names()[0].startswith("cpu")


def is_concrete(tensor: Tensor) -> bool:
    """Whether the tensor has values now, rather than standing for them in a trace."""
    if ON_TENSORFLOW:
        return not tf.is_symbolic_tensor(tensor)
    return not any(base.__name__ == "Tracer" for base in type(tensor).__mro__)
