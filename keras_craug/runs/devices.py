"""What is fast on the hardware at hand."""

import contextlib
import os
import platform
from collections.abc import Iterator

import keras

from keras_craug.ops import native


def steps_per_execution() -> int:
    """An accelerator finishes a small step sooner than Python can start the next."""
    return 1 if native.on_cpu() else 8


@contextlib.contextmanager
def training_scope() -> Iterator[None]:
    """Makes the models built inside use mixed precision on an accelerator."""
    previous = keras.config.dtype_policy()
    keras.config.set_dtype_policy("float32" if native.on_cpu() else "mixed_float16")
    try:
        yield
    finally:
        keras.config.set_dtype_policy(previous)


def hardware() -> dict[str, object]:
    return {
        "machine": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
        "backend": keras.backend.backend(),
        "devices": native.device_names(),
    }
