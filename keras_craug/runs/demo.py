"""`craug demo`."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from keras_craug import storage
from keras_craug.runs.folder import RunFolder
from keras_craug.runs.train import train

_SIDE = 16
_SHOWN = 10


@dataclass(frozen=True)
class Demo:
    """What `demo` made.

    Attributes:
        metrics: The run's `metrics.json`.
        saved_model: Where the SavedModel is.
        answers: The true and the predicted label of some held-out digits, by the reloaded model.
    """

    metrics: dict[str, Any]
    saved_model: Path
    answers: list[tuple[str, str]]


def demo(out: str | os.PathLike | None = None, *, epochs: int = 20) -> Demo:
    """Trains on scikit-learn's 1,797 handwritten digits, then reloads the SavedModel and predicts.

    Args:
        out: The run folder. By default the first free one of `saved_models/digits-N`.
        epochs: Passes over the training digits.
    """
    import tensorflow as tf

    run = RunFolder(out or storage.first_free("saved_models/digits-{}"))
    digits = load_digits()
    images = np.rint(digits.images * (255 / 16))
    small: dict[str, Any] = {"backbone": "small_convnet", "image_size": _SIDE, "epochs": epochs}
    metrics = train((images, digits.target), run.path, **small)

    held_out = [int(row["path"].strip("[]")) for row in run.splits() if row["split"] == "test"]
    shown = held_out[:_SHOWN]
    serve = tf.saved_model.load(run.saved_model).signatures["serving_default"]
    labels = serve(tf.constant(np.stack([images[shown]] * 3, axis=-1), tf.float32))["label"].numpy()
    answers = [
        (str(digits.target[i]), label.decode()) for i, label in zip(shown, labels, strict=True)
    ]
    return Demo(metrics, run.saved_model, answers)
