"""Fourier transforms that cannot hang. They are faster outside `fused` functions than inside."""

from collections.abc import Callable
from typing import Any

from keras import ops, tree

from keras_craug import internals
from keras_craug.ops import backend
from keras_craug.types import Tensor


def rfft(signals: Tensor, length: int) -> tuple[Tensor, Tensor]:
    return _transform_rows(lambda x: ops.rfft(x, fft_length=length), signals)


def irfft(spectra: tuple[Tensor, Tensor], length: int) -> Tensor:
    return _transform_rows(lambda x: ops.irfft(x, fft_length=length), spectra)


def _transform_rows(transform: Callable[[Any], Any], inputs: Any) -> Any:
    if not (backend.ON_TENSORFLOW and internals.is_tracing_for_xla() and backend.on_cpu()):
        return transform(inputs)
    import tensorflow as tf

    # In TensorFlow's XLA for CPUs, a batched FFT waits for the thread pool that it runs in, so as
    # many FFTs at once as there are cores hang for ever. A single row never uses the pool.
    leading = ops.shape(tree.flatten(inputs)[0])[:-1]
    rows = tree.map_structure(lambda x: ops.reshape(x, (-1, 1, x.shape[-1])), inputs)
    dtypes = tf.float32 if isinstance(inputs, tuple) else (tf.float32, tf.float32)
    outputs = tf.map_fn(transform, rows, fn_output_signature=dtypes)
    return tree.map_structure(lambda x: ops.reshape(x, (*leading, x.shape[-1])), outputs)
