"""The few things that `keras.ops` cannot say, each with a portable form for other backends.

TensorFlow is imported only when it is the backend.
"""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import keras
from keras import ops, tree

from keras_craug.types import Tensor

P = ParamSpec("P")
T = TypeVar("T")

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


def fused(function: Callable[P, T]) -> Callable[P, T]:
    """Makes a function run under XLA, even inside a graph that is not compiled.

    On a CPU, XLA is the fastest way through augmentation and the slowest through convolutions and
    random numbers, so TensorFlow compiles only parts of the step. JAX compiles all of it anyway.
    """

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        if not ON_TENSORFLOW or tf.executing_eagerly():
            return function(*args, **kwargs)
        # A fresh partial keeps TensorFlow from counting separate call sites as retracing.
        fresh = functools.partial(function, *args, **kwargs)
        return tf.function(fresh, jit_compile=True, autograph=False)()

    return call


def rfft(signals: Tensor, length: int) -> tuple[Tensor, Tensor]:
    """`ops.rfft`. Call it outside `fused` functions, where it is faster."""
    return _transform_rows(lambda x: ops.rfft(x, fft_length=length), signals)


def irfft(spectra: tuple[Tensor, Tensor], length: int) -> Tensor:
    """`ops.irfft`. Call it outside `fused` functions, where it is faster."""
    return _transform_rows(lambda x: ops.irfft(x, fft_length=length), spectra)


def _transform_rows(transform: Callable[[Any], Any], inputs: Any) -> Any:
    if not (ON_TENSORFLOW and tf.__internal__.get_enclosing_xla_context() and on_cpu()):
        return transform(inputs)
    # In TensorFlow's XLA for CPUs, a batched FFT waits for the thread pool that it runs in, so as
    # many FFTs at once as there are cores hang for ever. A single row never uses the pool.
    leading = ops.shape(tree.flatten(inputs)[0])[:-1]
    rows = tree.map_structure(lambda x: ops.reshape(x, (-1, 1, x.shape[-1])), inputs)
    dtypes = tf.float32 if isinstance(inputs, tuple) else (tf.float32, tf.float32)
    outputs = tf.map_fn(transform, rows, fn_output_signature=dtypes)
    return tree.map_structure(lambda x: ops.reshape(x, (*leading, x.shape[-1])), outputs)


def gather(values: Tensor, indices: Tensor) -> Tensor:
    """Picks `values[b, indices[b, ...]]` for each example `b`. Indices must be in range."""
    if ON_TENSORFLOW:
        # `take_along_axis` would broadcast the indices and copy element by element.
        return tf.gather(values, indices, batch_dims=1)
    return ops.vectorized_map(lambda pair: pair[0][pair[1]], (values, indices))


def fused_batch_norm(
    features: Tensor, scale: Tensor, offset: Tensor, epsilon: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Normalises `(batch, height, width, channels)` by its own statistics, on TensorFlow only.

    Returns:
        The normalised features, their mean and their biased variance.
    """
    outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(
        features, scale, offset, epsilon=epsilon
    )
    count = tf.cast(tf.size(features) // features.shape[-1], variance.dtype)
    return outputs, mean, variance * (count - 1) / count
