"""What the rest of the package may ask of a kind of label."""

from __future__ import annotations

import abc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from keras_craug.evaluation.calibration import Calibration
from keras_craug.types import Tensor

if TYPE_CHECKING:
    import keras


@dataclass(frozen=True)
class Task(abc.ABC):
    """A question that a classifier answers. Its methods take logits and encoded labels.

    Attributes:
        classes: The name of each logit.
        activation: The Keras activation that turns logits into probabilities.
    """

    classes: list[str]
    activation: ClassVar[str]

    @abc.abstractmethod
    def encode(self, labels: Sequence[str]) -> np.ndarray:
        """Turns written labels into what the loss takes. "" stands for an unlabelled example."""

    @abc.abstractmethod
    def loss(self, labels: np.ndarray, smoothing: float) -> Callable[[Tensor, Tensor], Tensor]:
        """Returns the loss for a training set with these labels."""

    @abc.abstractmethod
    def training_accuracy(self, labels: np.ndarray) -> keras.Metric:
        """Returns the metric whose error sets the weight of the consistency term."""

    @abc.abstractmethod
    def probabilities(self, logits: np.ndarray) -> np.ndarray: ...

    @abc.abstractmethod
    def answer(self, probabilities: np.ndarray) -> tuple[str, float]:
        """Returns one example's label and its confidence."""

    @abc.abstractmethod
    def served_answer(self, logits: Tensor) -> dict[str, Tensor]:
        """The TensorFlow graph form of `probabilities` and `answer`."""

    @abc.abstractmethod
    def calibration(self, logits: np.ndarray, labels: np.ndarray) -> Calibration: ...

    @abc.abstractmethod
    def is_right(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray: ...

    @abc.abstractmethod
    def balanced_losses(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Returns each example's loss, weighted so that every class counts equally."""

    @abc.abstractmethod
    def doubt(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Returns the log odds that each label is wrong."""

    @abc.abstractmethod
    def scores(self, logits: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        """Returns what `evaluate` reports."""
