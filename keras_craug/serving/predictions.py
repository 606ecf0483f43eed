"""What `predict` returns."""

from typing import NamedTuple

import numpy as np

from keras_craug.data.examples import Example
from keras_craug.tasks import Task


class Prediction(NamedTuple):
    """One answer.

    Attributes:
        path: The file, or the row of an array.
        label: The class. Where a file may have several, they are joined by `;`.
        confidence: The probability of the class, or of the least sure of several decisions.
        probabilities: In the order of the run's classes.
        unknown: Whether the input is blank or unlike the training data. It gets a label even so.
        novelty: How unlike the training data it is. Past 1 it is `unknown`.
        by_class: The probabilities under their classes' names, if they were asked for.
    """

    path: str
    label: str
    confidence: float
    probabilities: np.ndarray
    unknown: bool
    novelty: float
    by_class: dict[str, float]


def predictions(
    task: Task,
    examples: list[Example],
    probabilities: np.ndarray,
    chosen: np.ndarray,
    novelty: np.ndarray,
    by_class: bool,
) -> list[Prediction]:
    names = task.classes if by_class else []
    columns = examples, task.spelled(probabilities, chosen), probabilities, novelty.tolist()
    return [
        Prediction(
            x.location, *said, row, odd > 1, odd, dict(zip(names, row.tolist(), strict=False))
        )
        for x, said, row, odd in zip(*columns, strict=True)
    ]
