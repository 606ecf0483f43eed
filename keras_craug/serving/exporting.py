"""Writes an export, runs it in its own runtime, and keeps it only if it agrees with the model."""

import importlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from types import ModuleType

import keras
import numpy as np

from keras_craug import storage
from keras_craug.errors import InputError, choose
from keras_craug.model.sublayers import exportable
from keras_craug.predictor import Predictor
from keras_craug.serving import runtimes

FORMATS = {"savedmodel": "saved_model", "litert": "litert", "onnx": "onnx"}

_FLOAT_TOLERANCE = 1e-4
_INT8_AGREEMENT = 0.9


@dataclass(frozen=True)
class Export:
    """A checked export.

    Attributes:
        path: Where it is.
        largest_difference: Its largest departure from the model's probabilities.
        agreement: Share of the compared inputs on which it gives the model's label.
    """

    path: Path
    largest_difference: float
    agreement: float


def writer(format: str) -> ModuleType:
    """Returns the module that writes a format."""
    try:
        return importlib.import_module(f"keras_craug.serving.{choose('format', format, FORMATS)}")
    except ModuleNotFoundError as error:
        raise InputError(
            f"The {format} format needs {error.name}. Install keras_craug's `{format}` extra: "
            f'pip install ".[{format}]" in its folder.'
        ) from error


def write_checked(
    predictor: Predictor,
    path: Path,
    format: str,
    probes: Iterable[np.ndarray] = (),
    calibration: np.ndarray | None = None,
) -> Export:
    """Exports to `path`.

    Args:
        predictor: What to export.
        path: The file or folder to make.
        format: One of `FORMATS`.
        probes: Real inputs to compare on. A float export is compared on noise as well.
        calibration: Inputs that set the ranges of an int8 export.
    """
    module = writer(format)
    noise: Iterable[np.ndarray] = _noise(predictor) if calibration is None else []
    probes = np.array([*probes, *noise], "float32")
    # A GPU rounds float32 products to fewer bits, and differently in each runtime.
    with keras.device("cpu:0"), storage.atomically(path) as partial:
        verdicts = predictor.verdicts(probes)
        expected = predictor.task.probabilities(verdicts.logits)
        with exportable(predictor.classifier):
            module.write(predictor, partial, *([] if calibration is None else [calibration]))
        actual = runtimes.run(format, partial, probes)
        difference = float(np.abs(actual["probabilities"] - expected).max())
        agreement = float(
            (actual["chosen"] == predictor.task.chosen(verdicts.logits)).all(-1).mean()
        )
        if calibration is not None and agreement < _INT8_AGREEMENT:
            raise InputError(
                f"The int8 model gives the trained model's label on only {agreement:.0%} of the "
                "validation examples, so it was not kept. Export it in float."
            )
        if calibration is None and not difference <= _FLOAT_TOLERANCE:
            raise RuntimeError(f"The export differs from the model by {difference:.2g}.")
        if calibration is None and not np.allclose(actual["novelty"], verdicts.novelty, 0.01, 0.01):
            raise RuntimeError("The export differs from the model in what it finds unknown.")
        if format != "savedmodel":
            description = asdict(predictor.task) | asdict(predictor.format)
            storage.write_json(path.with_name(f"{path.name}.json"), description)
    return Export(path, difference, agreement)


def _noise(predictor: Predictor) -> np.ndarray:
    shape = predictor.format.shape
    levels = np.geomspace(0.01, 1, 4).reshape(-1, *[1] * len(shape))
    noise = np.random.default_rng(0).uniform(-1, 1, (len(levels), *shape)) * levels
    return predictor.format.from_unit_range(noise).astype("float32")
