"""Reading an inner layer's output as the classifier runs, however the classifier is written."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import keras

from keras_craug.model import sublayers
from keras_craug.types import Tensor


class _Tap:
    """Stands in for a layer's `call`, with a list for each thread: replicas trace by turns."""

    def __init__(self, call: Callable) -> None:
        self.call = call
        self.outputs: dict[int, list[Tensor]] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Tensor:
        output = self.call(*args, **kwargs)
        self.outputs.get(threading.get_ident(), []).append(output)
        return output


@contextlib.contextmanager
def outputs_of(model: keras.Model, name: str | None) -> Iterator[list[Tensor]]:
    """Collects what the layer of that name returns, or nothing for None."""
    outputs: list[Tensor] = []
    if name is None:
        yield outputs
        return
    layer = sublayers.named(model, name)
    tap = vars(layer).setdefault("call", _Tap(layer.call))
    tap.outputs[threading.get_ident()] = outputs
    try:
        yield outputs
    finally:
        del tap.outputs[threading.get_ident()]
        if not tap.outputs:
            del vars(layer)["call"]
    if not outputs or keras.tree.is_nested(outputs[-1]):
        raise ValueError(f"The classifier's layer {name!r} must run, and must return one tensor.")
