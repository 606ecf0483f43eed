"""Each example belongs to one class."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from keras_craug.evaluation import metrics
from keras_craug.evaluation.calibration import (
    Allowance,
    Calibration,
    allow_for_wrong_labels,
    expected_error,
    fit_temperature,
)
from keras_craug.evaluation.groups import Groups
from keras_craug.evaluation.imbalance import balancing_weights, class_shares
from keras_craug.tasks.base import Task
from keras_craug.types import Tensor

if TYPE_CHECKING:
    import keras


@dataclass(frozen=True)
class SingleLabel(Task):
    """A label is an index into the classes, or -1 for an example that has none."""

    name = "single label"
    activation = "softmax"
    is_exclusive = True
    headline = "accuracy"

    @staticmethod
    def named_in(label: str) -> list[str]:
        return [label] if label else []

    def encode(self, labels: Sequence[str]) -> np.ndarray:
        numbers = self.numbers(filter(None, labels)) | {"": -1}
        return np.array([numbers[label] for label in labels], "int32")

    def marks(self, labels: np.ndarray) -> np.ndarray:
        return labels[:, None] == np.arange(len(self.classes))

    def from_marks(self, marks: np.ndarray) -> np.ndarray:
        return marks.argmax(-1).astype("int32")

    def weights(self, labels: np.ndarray) -> np.ndarray:
        return balancing_weights(labels)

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

    def calibration(self, logits: np.ndarray, labels: np.ndarray) -> Calibration:
        return fit_temperature(logits, labels)

    def as_logits(self, outputs: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
        spread = float(outputs.std()) + 1e-9
        temperature = spread * fit_temperature(outputs / spread, labels).temperature
        return 1 / temperature, np.zeros(len(self.classes), "float32")

    def allowance(self, logits: np.ndarray, labels: np.ndarray) -> Allowance:
        return allow_for_wrong_labels(logits, labels)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return scipy.special.softmax(logits, axis=-1)

    def choose(self, probabilities: Tensor) -> Tensor:
        """A class that reaches its threshold beats all others, and one that misses it loses."""
        from keras import ops

        if self.thresholds:
            limits = np.array([self.thresholds.get(name, 0) for name in self.classes], "float32")
            has_one = np.array([name in self.thresholds for name in self.classes], "float32")
            probabilities += has_one * (2 * ops.cast(probabilities >= limits, "float32") - 1)
        # Keras's argmax holds an operation that ONNX lacks.
        is_best = ops.cast(probabilities >= ops.max(probabilities, -1, keepdims=True), "float32")
        return ops.equal(is_best * ops.cumsum(is_best, axis=-1), 1.0)

    def _confidences(self, probabilities: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        return probabilities[chosen]

    def balanced_losses(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return metrics.example_losses(logits, labels) * balancing_weights(labels)

    def doubt(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return metrics.doubt(logits, labels)

    def ambiguity(self, logits: np.ndarray) -> np.ndarray:
        return 1 - np.diff(np.sort(self.probabilities(logits))[:, -2:])[:, 0]

    def claims(self, logits: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.probabilities(logits).max(-1), logits.argmax(-1) == labels

    def scores(self, logits: np.ndarray, labels: np.ndarray, groups: Groups = ()) -> dict[str, Any]:
        marks, chosen = self.marks(labels), self.chosen(logits)
        by_class = metrics.by_class(self.probabilities(logits), chosen, marks, self.classes)
        return {
            **metrics.accuracy((chosen == marks).all(-1), groups),
            "balanced_accuracy": float(np.mean([*by_class["recall"].values()])),
            "beats_guessing": metrics.beats_guessing(chosen, marks, groups),
            "loss": float(metrics.example_losses(logits, labels).mean()),
            "calibration_error": expected_error(*self.claims(logits, labels)),
            **by_class,
        }
