"""`craug export`."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from keras_craug import storage
from keras_craug.data import Dataset
from keras_craug.data.decoding import Decoder
from keras_craug.data.examples import MASK
from keras_craug.data.sources import Data
from keras_craug.errors import InputError, choose
from keras_craug.invariance import GROUPS
from keras_craug.ops import backend
from keras_craug.predictor import Predictor
from keras_craug.progress import log
from keras_craug.runs import averaging, shortcut
from keras_craug.runs.folder import RunFolder
from keras_craug.serving import exporting
from keras_craug.serving.exporting import Export

_CHECKED_EXAMPLES, _INT8_EXAMPLES = 4, 256


def export(
    run: str | os.PathLike,
    to: str | os.PathLike | None = None,
    format: str = "savedmodel",
    *,
    average: str | None = None,
    int8: bool = False,
    data: Data | None = None,
) -> Export:
    """Exports a run's model, reloads it in its own runtime, and checks its answers.

    Args:
        run: A finished run folder.
        to: The file or folder to make. By default it is under `saved_models/`.
        format: "savedmodel", "litert" or "onnx".
        average: A group to average the logits over: "mirror", "quarter_turns" or "dihedral".
        int8: Whether to quantize a LiteRT or ONNX model to eight bits.
        data: The run's data, if it is no longer where it was.
    """
    folder = RunFolder(run)
    if not backend.ON_TENSORFLOW:
        raise InputError("Export needs the TensorFlow backend. Set KERAS_BACKEND=tensorflow.")
    if int8 and format == "savedmodel":
        raise InputError("Only the litert and onnx formats have an int8 form.")
    if average is not None:
        choose("group", average, GROUPS)
    exporting.writer(format)
    suffix = ".int8" * int8 + {"litert": ".tflite", "onnx": ".onnx"}.get(format, "")
    path = Path(to or f"saved_models/{folder.path.resolve().name}{suffix}").expanduser()
    for target in (path, Path(f"{path}.json")) if suffix else (path,):
        if target.exists():
            raise InputError(f"{target} already exists. Choose another path.")

    predictor = averaging.predictor_of(folder, average)
    if not int8:
        checked = exporting.write_checked(predictor, path, format, _held_out(folder, data))
        if suffix and not average:
            shortcut.remember(folder, format, path)
        return checked
    calibration, probes = (_windows(folder, data, x, _INT8_EXAMPLES) for x in ("train", "val"))
    if not (calibration and probes):
        raise InputError("The run's examples cannot be read, and int8 needs them. Pass --data.")
    return exporting.write_checked(
        predictor, path, format, probes, np.array(calibration, "float32")
    )


def _held_out(run: RunFolder, data: Data | None) -> list[np.ndarray]:
    try:
        return _windows(run, data, "val", _CHECKED_EXAMPLES)
    except InputError:
        if data is not None:
            raise
        log.warning("The run's examples are not at hand, so the export is checked on noise alone.")
        return []


def _windows(run: RunFolder, data: Data | None, split: str, most: int) -> list[np.ndarray]:
    """Returns the middle windows of some of a split's examples, or of `data`'s."""
    format, random = run.format(), np.random.default_rng(len(split))
    examples = run.examples(split) if data is None else run.source(data).examples
    some = [examples[n] for n in random.permutation(len(examples))[:most]]
    decoded = Decoder([x for x in some if x.split != MASK], type(format)).decode(format)
    windows = ([window.content for window in format.windows(content)] for _, content in decoded)
    return [x[len(x) // 2] for x in windows]


def export_to_run_folder(
    run: RunFolder, predictor: Predictor, dataset: Dataset | None = None
) -> None:
    """Writes a run's own SavedModel, whichever backend trained it."""
    storage.remove(run.saved_model)
    if backend.ON_TENSORFLOW:
        some = dataset.indices("val")[:_CHECKED_EXAMPLES] if dataset else ()
        probes = [*map(dataset.window, some)] if dataset else _held_out(run, None)
        exporting.write_checked(predictor, run.saved_model, "savedmodel", probes)
    elif importlib.util.find_spec("tensorflow"):
        # A process cannot change its backend.
        command = [sys.executable, "-m", "keras_craug", "export", str(run.path)]
        command += ["--to", str(run.saved_model)]
        environment = os.environ | {"KERAS_BACKEND": "tensorflow"}
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
    else:
        log.warning("No SavedModel was written. Run `craug export` where TensorFlow is installed.")
