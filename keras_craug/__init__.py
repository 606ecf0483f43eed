"""CR-Aug for Keras 3: train on two augmented views and make their predictions agree."""

import importlib
import os
import platform
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from keras_craug import backbones, data, layers, losses, presets, schedules
    from keras_craug.data.health import check
    from keras_craug.errors import InputError
    from keras_craug.invariance import OrbitAverage
    from keras_craug.model import CRAugModel
    from keras_craug.runs.comparison import compare
    from keras_craug.runs.demonstration import demo
    from keras_craug.runs.inference import evaluate, predict
    from keras_craug.runs.previews import preview
    from keras_craug.runs.shipping import export
    from keras_craug.runs.training import train

__version__ = "0.1.0"
__all__ = [
    "CRAugModel",
    "InputError",
    "OrbitAverage",
    "backbones",
    "check",
    "compare",
    "data",
    "demo",
    "evaluate",
    "export",
    "layers",
    "losses",
    "predict",
    "presets",
    "preview",
    "schedules",
    "train",
]

_DEFINED_IN = {
    "CRAugModel": "model",
    "InputError": "errors",
    "OrbitAverage": "invariance",
    "check": "data.health",
    "compare": "runs.comparison",
    "demo": "runs.demonstration",
    "evaluate": "runs.inference",
    "export": "runs.shipping",
    "predict": "runs.inference",
    "preview": "runs.previews",
    "train": "runs.training",
}


def __getattr__(name: str) -> Any:
    if name in _DEFINED_IN:
        return getattr(importlib.import_module(f"{__name__}.{_DEFINED_IN[name]}"), name)
    if name in __all__:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


# TensorFlow leaves oneDNN off on older x86 processors, where it still doubles convolution speed.
if platform.machine() in ("x86_64", "AMD64"):
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

# Importing the package registers its classes with Keras, so that .keras files load. The command
# line skips that: Keras takes seconds to import, and `craug --help` should not.
if Path(sys.argv[0]).stem != "craug" and sys.orig_argv[1:3] != ["-m", __name__]:
    for _module in ("backbones", "invariance", "layers", "model", "schedules"):
        importlib.import_module(f"{__name__}.{_module}")
