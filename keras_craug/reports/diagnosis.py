"""Where a trained classifier is weak, and which of its training labels are."""

import timeit
from typing import NamedTuple

import numpy as np

from keras_craug.data import Dataset
from keras_craug.predictor import Predictor
from keras_craug.training.fitted import Fitted

_CORRUPTED_EXAMPLES = (40, 1000)


class Suspect(NamedTuple):
    """A training example, and how much the model disagrees with its label.

    Attributes:
        example: Its index in the dataset.
        path: Where it is.
        label: The label that it was given.
        predicted: The model's label.
        confidence: The model's probability for `predicted`.
        doubt: The log odds of the best other class against `label`.
    """

    example: int
    path: str
    label: str
    predicted: str
    confidence: float
    doubt: float


def suspects(fitted: Fitted, dataset: Dataset) -> list[Suspect]:
    """Returns every example that was learnt from, the likeliest to be mislabelled first."""
    splits = list(fitted.held_out) or ["train"]
    indices = np.concatenate([dataset.indices(split) for split in splits])
    logits = np.concatenate([fitted.logits(dataset, split) for split in splits])
    task = dataset.task
    doubts, probabilities = task.doubt(logits, dataset.labels[indices]), task.probabilities(logits)
    found = []
    for index, row, doubt in zip(indices.tolist(), probabilities, doubts.tolist(), strict=True):
        example, (predicted, confidence) = dataset.examples[index], task.answer(row)
        scores = round(confidence, 4), round(doubt, 4)
        found.append(Suspect(index, example.location, example.label, predicted, *scores))
    return sorted(found, key=lambda suspect: -suspect.doubt)


def robustness(predictor: Predictor, dataset: Dataset, count: int) -> tuple[dict[str, float], int]:
    """Returns the accuracy undamaged and under each corruption, and the size of the test sample."""
    indices = np.random.default_rng(0).permutation(dataset.indices("test"))
    indices = indices[: np.clip(count, *_CORRUPTED_EXAMPLES)]
    damages = {"none": np.asarray} | dataset.format.corruptions()
    accuracies = {}
    for name, damage in damages.items():
        logits = predictor.logits(map(damage, map(dataset.store.read, indices)))
        accuracies[name] = float(dataset.task.is_right(logits, dataset.labels[indices]).mean())
    return accuracies, len(indices)


def latency(predictor: Predictor, dataset: Dataset) -> float:
    """Returns the seconds that the classifier takes for one window, once it is compiled."""
    inputs = dataset.window(0)[None].astype("float32")
    return min(
        timeit.repeat(lambda: predictor.classifier.predict_on_batch(inputs), repeat=4, number=1)
    )
