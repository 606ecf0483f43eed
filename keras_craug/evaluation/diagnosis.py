"""Where a trained classifier is weak, and which of its training labels are."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from keras_craug.data import Dataset
from keras_craug.evaluation import corruptions, metrics
from keras_craug.serving.predictor import Predictor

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
    doubts, probabilities = metrics.doubt(logits, dataset.labels[indices]), softmax(logits, axis=-1)
    found = [
        Suspect(
            int(index),
            dataset.examples[index].location,
            dataset.examples[index].label,
            dataset.classes[row.argmax()],
            round(float(row.max()), 4),
            round(float(doubt), 4),
        )
        for index, row, doubt in zip(indices, probabilities, doubts, strict=True)
    ]
    return sorted(found, key=lambda suspect: -suspect.doubt)


def robustness(predictor: Predictor, dataset: Dataset) -> dict[str, float]:
    """Returns the accuracy on one sample of the test split, undamaged and under each corruption."""
    indices = np.random.default_rng(0).permutation(dataset.indices("test"))
    indices = indices[:_MOST_CORRUPTED_EXAMPLES]
    damages = {"none": np.asarray} | corruptions.for_format(dataset.format)
    return {
        name: metrics.accuracy(
            predictor.logits(map(damage, map(dataset.store.read, indices))), dataset.labels[indices]
        )
        for name, damage in damages.items()
    }
