"""Where a trained classifier is weak, and which of its training labels are."""

from typing import NamedTuple

import numpy as np

from keras_craug.data import Dataset
from keras_craug.predictor import Predictor

_MOST_CORRUPTED_EXAMPLES = 1000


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


def suspects(predictor: Predictor, dataset: Dataset) -> list[Suspect]:
    """Returns every training example, the likeliest to be mislabelled first."""
    indices = dataset.indices("train")
    logits = predictor.logits(dataset.contents("train"))
    task = dataset.task
    doubts, probabilities = task.doubt(logits, dataset.labels[indices]), task.probabilities(logits)
    found = []
    for index, row, doubt in zip(indices.tolist(), probabilities, doubts.tolist(), strict=True):
        example, (predicted, confidence) = dataset.examples[index], task.answer(row)
        scores = round(confidence, 4), round(doubt, 4)
        found.append(Suspect(index, example.location, example.label, predicted, *scores))
    return sorted(found, key=lambda suspect: -suspect.doubt)


def robustness(predictor: Predictor, dataset: Dataset) -> dict[str, float]:
    """Returns the accuracy on one sample of the test split, undamaged and under each corruption."""
    indices = np.random.default_rng(0).permutation(dataset.indices("test"))
    indices = indices[:_MOST_CORRUPTED_EXAMPLES]
    damages = {"none": np.asarray} | dataset.format.corruptions()
    accuracies = {}
    for name, damage in damages.items():
        logits = predictor.logits(map(damage, map(dataset.store.read, indices)))
        accuracies[name] = float(dataset.task.is_right(logits, dataset.labels[indices]).mean())
    return accuracies
