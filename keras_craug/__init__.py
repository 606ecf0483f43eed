"""CR-Aug for Keras 3: train on two augmented views and make their predictions agree."""

import importlib
import os
import platform
from typing import TYPE_CHECKING, Any

from keras_craug.registration import register_with_keras

if TYPE_CHECKING:
    from keras_craug import backbones, data, layers, losses, presets, schedules
    from keras_craug.errors import InputError
    from keras_craug.invariance import OrbitAverage
    from keras_craug.model import CRAugModel
    from keras_craug.runs.check import check
    from keras_craug.runs.compare import compare
    from keras_craug.runs.demo import demo
    from keras_craug.runs.diagnose import diagnose
    from keras_craug.runs.embed import embed
    from keras_craug.runs.evaluate import evaluate
    from keras_craug.runs.export import export
    from keras_craug.runs.predict import predict
    from keras_craug.runs.preview import preview
    from keras_craug.runs.run import Run, load
    from keras_craug.runs.threshold import threshold
    from keras_craug.runs.train import train
    from keras_craug.training.own_fit import RecipeModel

__version__ = "0.1.0"
__all__ = [
    "CRAugModel",
    "InputError",
    "OrbitAverage",
    "RecipeModel",
    "Run",
    "backbones",
    "check",
    "compare",
    "data",
    "demo",
    "diagnose",
    "embed",
    "evaluate",
    "export",
    "layers",
    "load",
    "losses",
    "predict",
    "presets",
    "preview",
    "schedules",
    "threshold",
    "train",
]

_PACKAGES = ("backbones", "data", "layers", "losses", "presets", "schedules")
# Every other name is a function in the module of its name under `runs`.
_DEFINED_IN = {"CRAugModel": "model", "InputError": "errors", "OrbitAverage": "invariance"}
_DEFINED_IN |= {"RecipeModel": "training.own_fit", "Run": "runs.run", "load": "runs.run"}


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in __all__:
        module = _DEFINED_IN.get(name, f"runs.{name}")
        return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


# TensorFlow leaves oneDNN off on older x86 processors, where it still doubles convolution speed.
if platform.machine() in ("x86_64", "AMD64"):
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

register_with_keras()
