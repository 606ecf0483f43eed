"""Where a trained classifier is weak, and which of its training labels are."""

import timeit
from typing import NamedTuple

import numpy as np

from keras_craug.data import Dataset
from keras_craug.data.examples import UNLABELED
from keras_craug.predictor import Predictor
from keras_craug.probing import asking
from keras_craug.tasks import Task
from keras_craug.training.features import Inputs
from keras_craug.training.fitted import Fitted, Judged

_CORRUPTED_EXAMPLES = (40, 1000)
_CANDIDATES, _VARIED = 2000, 200


class Suspect(NamedTuple):
    """An example, and what the model makes of it.

    Attributes:
        example: Its index in the dataset.
        path: Where it is.
        label: The label that it has.
        predicted: The model's label.
        confidence: The model's probability for `predicted`.
        doubt: The log odds that `label` is wrong. Without a label, how unsure the model is.
    """

    example: int
    path: str
    label: str
    predicted: str
    confidence: float
    doubt: float


def suspects(dataset: Dataset, task: Task, judged: Judged) -> list[Suspect]:
    """Returns the examples, the likeliest to be mislabelled first."""
    doubts = task.doubt(judged.logits, dataset.labels[judged.indices])
    return sorted(_described(dataset, task, judged, doubts), key=lambda suspect: -suspect.doubt)


def worth_labeling(dataset: Dataset, fitted: Fitted) -> list[Suspect]:
    """Returns the unlabelled examples, those whose labels would teach the most first."""
    if not dataset.has_unlabeled:
        return []
    indices, logits = fitted.judged(dataset, UNLABELED)
    ambiguity = dataset.task.ambiguity(logits)
    order = np.argsort(-ambiguity, kind="stable")
    pool, labeled = order[:_CANDIDATES], dataset.sample(dataset.indices("train"), _CANDIDATES)
    features = [fitted.mean_features(Inputs.of(dataset, x)) for x in (indices[pool], labeled)]
    first = pool[asking.most_telling(features[0], ambiguity[pool], features[1], _VARIED)]
    order = np.concatenate([first, order[~np.isin(order, first)]])
    judged = Judged(indices[order], logits[order])
    return _described(dataset, fitted.predictor.task, judged, ambiguity[order])


def _described(dataset: Dataset, task: Task, judged: Judged, doubts: np.ndarray) -> list[Suspect]:
    found = []
    rows = zip(judged.indices.tolist(), task.answers(judged.logits), doubts.tolist(), strict=True)
    for index, (predicted, confidence), doubt in rows:
        example, scores = dataset.examples[index], (round(confidence, 4), round(doubt, 4))
        found.append(Suspect(index, example.location, example.spelled_out, predicted, *scores))
    return found


def robustness(fitted: Fitted, dataset: Dataset, count: int) -> tuple[dict[str, float], int]:
    """Returns the accuracy undamaged and under each corruption, and the size of the test sample."""
    indices = np.random.default_rng(0).permutation(dataset.indices("test"))
    indices, accuracies = indices[: np.clip(count, *_CORRUPTED_EXAMPLES)], {}
    for name in ("", *dataset.format.corruptions()):
        logits = fitted.logits_of(Inputs.of(dataset, indices, name))
        is_right = fitted.predictor.task.is_right(logits, dataset.labels[indices])
        accuracies[name or "none"] = float(is_right.mean())
    return accuracies, len(indices)


def latency(predictor: Predictor, dataset: Dataset) -> float:
    """Returns the seconds that the classifier takes for one window, once it is compiled."""
    window = dataset.window(dataset.indices("train")[0])
    return min(timeit.repeat(lambda: predictor.logits([window]), repeat=4, number=1))
