"""`craug predict`."""

import os
from typing import NamedTuple

import numpy as np

from keras_craug.data import sources
from keras_craug.runs import averaging
from keras_craug.runs.folder import RunFolder
from keras_craug.serving.answers import answer


class Prediction(NamedTuple):
    """One answer. `probabilities` is in the order of the run's classes."""

    path: str
    label: str
    confidence: float
    probabilities: np.ndarray


def predict(
    run: str | os.PathLike,
    inputs: sources.Inputs,
    *,
    average: str | int | None = None,
    skip_unreadable: bool = False,
) -> list[Prediction]:
    """Classifies files, every file below folders, or the rows of an array.

    Args:
        run: A finished run folder.
        inputs: Paths, or an array of 0-255 images or of waveforms at the run's rate.
        average: A group to average the logits over ("mirror", "quarter_turns" or "dihedral"), or
            a number of views to draw from the run's augmentation.
        skip_unreadable: Whether to leave out unreadable files rather than stop.
    """
    predictor = averaging.predictor_of(RunFolder(run), average)
    examples = sources.read_unlabeled(inputs, predictor.format.name)
    answered, _, _, logits = answer(predictor, examples, skip_unreadable)
    return [
        Prediction(example.location, *predictor.task.answer(row), row)
        for example, row in zip(answered, predictor.task.probabilities(logits), strict=True)
    ]
