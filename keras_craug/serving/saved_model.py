"""The SavedModel, which holds the preprocessing and the class names too."""

import functools
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from keras_craug.modalities.base import Signature
from keras_craug.predictor import Predictor


def write(predictor: Predictor, path: Path) -> None:
    archive = keras.export.ExportArchive()
    archive.track(predictor.classifier)

    def add_endpoint(name: str, signature: Signature) -> None:
        spec, to_logits = signature
        archive.add_endpoint(name, lambda x: predictor.task.served_answer(to_logits(x)), [spec])

    infer = functools.partial(predictor.classifier, training=False)
    for name, signature in predictor.format.signatures(infer).items():
        add_endpoint(name, signature)
    archive.write_out(str(path), verbose=False)


def run(path: Path, inputs: np.ndarray) -> np.ndarray:
    """Reloads the export and returns its probabilities."""
    loaded = tf.saved_model.load(str(path))
    return loaded.signatures["serving_default"](tf.constant(inputs))["probabilities"].numpy()
