"""Compiling one function with XLA."""

import functools
from collections.abc import Callable

from keras_craug.ops.backend import ON_TENSORFLOW, has_xla

if ON_TENSORFLOW:
    import tensorflow as tf


def fused[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Makes a function run under XLA, even inside a graph that is not compiled.

    On a CPU, XLA is the fastest way through augmentation and the slowest through convolutions and
    random numbers, so TensorFlow compiles only parts of the step. JAX compiles all of it anyway.
    """

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        if not ON_TENSORFLOW or tf.executing_eagerly() or not has_xla():
            return function(*args, **kwargs)
        # A fresh partial keeps TensorFlow from counting separate call sites as retracing.
        fresh = functools.partial(function, *args, **kwargs)
        return tf.function(fresh, jit_compile=True, autograph=False)()

    return call
