"""Everything that leans on what Keras and TensorFlow do not promise.

Each has no public equivalent, and a test in `tests/test_internals.py` that names it when an
upgrade breaks it.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from keras_craug.types import Tensor

if TYPE_CHECKING:
    import keras


def layers_within(layer: keras.Layer | None) -> list[keras.Layer]:
    """Returns the layer and all that it holds, at any depth."""
    return [] if layer is None else layer._flatten_layers()


def logits_behind(probabilities: Tensor) -> Tensor | None:
    """Returns the input of the softmax or sigmoid that made a tensor, where Keras kept it."""
    return getattr(probabilities, "_keras_logits", None)


def is_tracing_for_xla() -> bool:
    """Whether TensorFlow will compile the graph that it is tracing."""
    import tensorflow as tf

    return tf.__internal__.get_enclosing_xla_context() is not None


@contextlib.contextmanager
def outputs_of(layer: keras.Layer) -> Iterator[list[Tensor]]:
    """Collects what a layer returns meanwhile, however the model around it is written."""
    outputs: list[Tensor] = []
    tap = vars(layer).setdefault("call", _Tap(layer.call))
    tap.outputs[threading.get_ident()] = outputs
    try:
        yield outputs
    finally:
        del tap.outputs[threading.get_ident()]
        if not tap.outputs:
            del vars(layer)["call"]


class _Tap:
    """Stands in for a layer's `call`, with a list for each thread: replicas trace by turns."""

    def __init__(self, call: Callable) -> None:
        self.call = call
        self.outputs: dict[int, list[Tensor]] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Tensor:
        output = self.call(*args, **kwargs)
        self.outputs.get(threading.get_ident(), []).append(output)
        return output
