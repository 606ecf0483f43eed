"""Each example belongs to one class."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import scipy

from keras_craug.errors import InputError, some_of
from keras_craug.evaluation import metrics
from keras_craug.evaluation.calibration import Calibration, fit_temperature
from keras_craug.evaluation.imbalance import balancing_weights, class_shares
from keras_craug.tasks.base import Task
from keras_craug.types import Tensor

if TYPE_CHECKING:
    import keras


@dataclass(frozen=True)
class SingleLabel(Task):
    """A label is an index into the classes, or -1 for an example that has none."""

    activation = "softmax"

    @classmethod
    def of(cls, labels: Iterable[str]) -> Self:
        """Takes the classes from written labels: sorted as text, or as numbers if they all are."""
        classes = sorted(set(labels) - {""})
        if all(name.removeprefix("-").isdecimal() for name in classes):
            classes.sort(key=int)
        if len(classes) < 2:
            raise InputError(
                f"A classifier needs at least two classes, and the data has only {classes}. "
                "If the class folders are inside that one, give it as the data."
            )
        return cls(classes)

    def encode(self, labels: Sequence[str]) -> np.ndarray:
        numbers = {"": -1} | {name: number for number, name in enumerate(self.classes)}
        if unknown := sorted(set(labels) - numbers.keys()):
            raise InputError(
                f"The model has no class {some_of(unknown)}. It knows {some_of(self.classes, 20)}."
            )
        return np.array([numbers[label] for label in labels], "int32")

    def loss(self, labels: np.ndarray, smoothing: float) -> Callable[[Tensor, Tensor], Tensor]:
        """Returns a smoothed cross-entropy that does not let common classes crowd out rare ones.

        The classes' log frequencies are added to the logits in training only, so the model need
        not learn them (Menon et al.'s logit adjustment). On balanced data they change nothing.
        """
        from keras import ops

        prior = class_shares(labels)

        def cross_entropy(labels: Tensor, logits: Tensor) -> Tensor:
            targets = ops.one_hot(ops.cast(labels, "int32"), len(prior), dtype="float32")
            targets = targets * (1 - smoothing) + smoothing * prior
            return ops.categorical_crossentropy(targets, logits + np.log(prior), from_logits=True)

        return cross_entropy

    def training_accuracy(self, labels: np.ndarray) -> keras.Metric:
        """Scores the adjusted logits, as the loss does.

        Unadjusted logits miss much of a common class on purpose. On hard data, a weight that
        followed their error would stay high and flatten every prediction.
        """
        import keras

        log_prior = np.log(class_shares(labels))

        def is_right(labels: Tensor, logits: Tensor) -> Tensor:
            return keras.metrics.sparse_categorical_accuracy(labels, logits + log_prior)

        return keras.metrics.MeanMetricWrapper(is_right, name="accuracy")

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return scipy.special.softmax(logits, axis=-1)

    def answer(self, probabilities: np.ndarray) -> tuple[str, float]:
        return self.classes[probabilities.argmax()], float(probabilities.max())

    def served_answer(self, logits: Tensor) -> dict[str, Tensor]:
        import tensorflow as tf

        names = tf.constant([name.encode(errors="surrogateescape") for name in self.classes])
        label = tf.gather(names, tf.argmax(logits, axis=-1))
        return {"probabilities": tf.nn.softmax(logits), "label": label}

    def calibration(self, logits: np.ndarray, labels: np.ndarray) -> Calibration:
        return fit_temperature(logits, labels)

    def is_right(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return logits.argmax(-1) == labels

    def balanced_losses(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return metrics.example_losses(logits, labels) * balancing_weights(labels)

    def doubt(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return metrics.doubt(logits, labels)

    def scores(self, logits: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        return metrics.summary(logits, labels, self.classes)
