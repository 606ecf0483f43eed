"""A run's classifier and its further heads, on disk."""

import zipfile
from dataclasses import asdict
from typing import Any

import keras

from keras_craug import storage
from keras_craug.backbones import blocks
from keras_craug.errors import InputError
from keras_craug.predictor import Detector, Novelty, Predictor
from keras_craug.runs.folder import RunFolder

_HEADS = {"novelty": Novelty, "detector": Detector}


def read(run: RunFolder) -> Predictor:
    task = run.task()
    if not run.model_file.exists():
        raise InputError(f"{run.path} has no model yet. Finish it with `craug train --resume`.")
    if not zipfile.is_zipfile(run.model_file):
        raise InputError(f"{run.model_file} is cut short or damaged. Restore it from a copy.")
    try:
        classifier = keras.saving.load_model(run.model_file, compile=False, safe_mode=True)
    except (ValueError, TypeError, OSError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot load {run.model_file}: {error}") from error
    if run.has_results_of_version_1():
        return Predictor(_in_three_parts(classifier), run.format(), task)
    heads: dict[str, Any] = {}
    for key, array in storage.read_arrays(run.heads_file).items():
        head, field = key.split(".")
        heads.setdefault(head, {})[field] = array
    parts: dict[str, Any] = {name: _HEADS[name](**fields) for name, fields in heads.items()}
    return Predictor(classifier, run.format(), task, **parts)


def write(run: RunFolder, predictor: Predictor) -> None:
    with storage.atomically(run.model_file) as partial:
        predictor.classifier.save(partial)
    heads = {name: asdict(head) for name in _HEADS if (head := getattr(predictor, name))}
    arrays = {f"{name}.{key}": x for name, head in heads.items() for key, x in head.items()}
    storage.write_arrays(run.heads_file, arrays)
    storage.write_json(run.thresholds_file, predictor.task.thresholds)


def _in_three_parts(classifier: keras.Model) -> keras.Model:
    """A classifier of version 1 is its preprocessing layers, and then a network with its head."""
    _, *preprocessing, network = classifier.layers
    return blocks.in_three_parts(classifier.input_shape[1:], preprocessing, lambda _: network)
