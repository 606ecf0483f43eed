"""What is fast on the hardware at hand."""

import contextlib
import os
import platform
from collections.abc import Iterator
from pathlib import Path

import keras

from keras_craug.ops import native


def steps_per_execution() -> int:
    """An accelerator finishes a small step sooner than Python can start the next."""
    return 1 if native.on_cpu() else 8


def precision(backbone: str) -> str:
    """Returns the fastest dtype policy. A CPU needs its own instructions for bfloat16."""
    if not native.on_cpu():
        return "mixed_float16"
    if "resnet" not in backbone and "convnet" not in backbone:
        return "float32"  # Only oneDNN's convolutions gain. Other operations lose.
    cpu_info = Path("/proc/cpuinfo")
    has_bfloat16 = cpu_info.exists() and "avx512_bf16" in cpu_info.read_text()
    uses_onednn = native.ON_TENSORFLOW and os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1"
    return "mixed_bfloat16" if has_bfloat16 and uses_onednn else "float32"


@contextlib.contextmanager
def fastest_precision(backbone: str) -> Iterator[None]:
    """Makes the models built inside use the fastest precision."""
    previous = keras.config.dtype_policy()
    keras.config.set_dtype_policy(precision(backbone))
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
