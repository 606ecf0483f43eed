"""Each example has any number of classes, or none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import scipy

from keras_craug.evaluation import calibration, metrics, thresholds
from keras_craug.evaluation.calibration import Calibration
from keras_craug.evaluation.groups import Groups
from keras_craug.tasks.base import Task
from keras_craug.types import Tensor

if TYPE_CHECKING:
    import keras

NO_CLASS = ";"
"""The label of an example that was looked at and has no class. "" would mean unlabelled."""

_FEWEST_FOR_A_THRESHOLD = 10


@dataclass(frozen=True)
class SeveralLabels(Task):
    """A label is a row with 1 or 0 for each class. It is written with `;` between the classes."""

    name = "several labels"
    activation = "sigmoid"
    is_exclusive = False
    headline = "mean_average_precision"

    @staticmethod
    def named_in(label: str) -> list[str]:
        return sorted({name.strip() for name in label.split(";")} - {""})

    @classmethod
    def written(cls, label: str) -> str:
        """Returns the one spelling of a set of classes."""
        return ";".join(cls.named_in(label)) or NO_CLASS

    def encode(self, labels: Sequence[str]) -> np.ndarray:
        named = [self.named_in(label) for label in labels]
        numbers = self.numbers(name for names in named for name in names)
        rows = np.zeros((len(labels), len(self.classes)), "int32")
        for row, label, names in zip(rows, labels, named, strict=True):
            row[[numbers[name] for name in names]] = 1
            row -= not label
        return rows

    def marks(self, labels: np.ndarray) -> np.ndarray:
        return labels > 0

    def from_marks(self, marks: np.ndarray) -> np.ndarray:
        return (marks > 0.5).astype("int32")

    def weights(self, labels: np.ndarray) -> np.ndarray:
        return np.ones(len(labels))

    def loss(self, labels: np.ndarray, smoothing: float) -> Callable[[Tensor, Tensor], Tensor]:
        """Smooths towards each class's own frequency, since a half would swamp the rare ones."""
        from keras import ops

        prior = labels.mean(0).astype("float32")

        def cross_entropy(labels: Tensor, logits: Tensor) -> Tensor:
            targets = ops.cast(labels, "float32") * (1 - smoothing) + smoothing * prior
            return ops.mean(ops.binary_crossentropy(targets, logits, from_logits=True), axis=-1)

        return cross_entropy

    def training_accuracy(self, labels: np.ndarray) -> keras.Metric:
        import keras

        def is_right(labels: Tensor, logits: Tensor) -> Tensor:
            return keras.metrics.binary_accuracy(labels, logits, threshold=0.0)

        return keras.metrics.MeanMetricWrapper(is_right, name="accuracy")

    def calibration(self, logits: np.ndarray, labels: np.ndarray) -> Calibration:
        return calibration.fit_temperature(*_yes_or_no(logits, labels), balanced=False)

    def as_logits(self, outputs: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
        return calibration.fit_sigmoids(outputs, self.marks(labels))

    def tuned(self, logits: np.ndarray, labels: np.ndarray) -> Self:
        columns = zip(self.classes, self.probabilities(logits).T, self.marks(labels).T, strict=True)
        found = {
            name: thresholds.for_best_f1(p, has) if has.sum() >= _FEWEST_FOR_A_THRESHOLD else 0.5
            for name, p, has in columns
        }
        return replace(self, thresholds=found)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return scipy.special.expit(logits)

    def choose(self, probabilities: Tensor) -> Tensor:
        from keras import ops

        limits = np.array([self.thresholds.get(name, 0.5) for name in self.classes], "float32")
        return ops.greater_equal(probabilities, limits)

    def _confidences(self, probabilities: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """An answer is as sure as the least sure of its yeses and noes."""
        return np.where(chosen, probabilities, 1 - probabilities).min(-1)

    def balanced_losses(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return metrics.example_losses(*_yes_or_no(logits, labels)).reshape(logits.shape).mean(-1)

    def doubt(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.where(self.marks(labels), -logits, logits).max(-1)

    def ambiguity(self, logits: np.ndarray) -> np.ndarray:
        return 1 - abs(2 * self.probabilities(logits) - 1).min(-1)

    def claims(self, logits: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.probabilities(logits).ravel(), self.marks(labels).ravel()

    def scores(self, logits: np.ndarray, labels: np.ndarray, groups: Groups = ()) -> dict[str, Any]:
        """`accuracy` counts the examples whose every class is right."""
        marks, chosen = self.marks(labels), self.chosen(logits)
        probabilities = self.probabilities(logits)
        by_class = metrics.by_class(probabilities, chosen, marks, self.classes)
        hits, misses = (chosen & marks).sum(0), (chosen != marks).sum(0)
        f1 = 2 * hits / np.maximum(2 * hits + misses, 1)
        precision, interval = metrics.mean_average_precision(probabilities, marks, groups)
        return {
            **metrics.accuracy((chosen == marks).all(-1), groups),
            "mean_average_precision": precision,
            "mean_average_precision_interval": interval,
            "f1": float(2 * hits.sum() / max(2 * hits.sum() + misses.sum(), 1)),
            "macro_f1": float(f1.sum() / max(marks.any(0).sum(), 1)),
            "beats_guessing": metrics.ranks_better_than_guessing(probabilities, marks, groups),
            "loss": float(self.balanced_losses(logits, labels).mean()),
            "calibration_error": calibration.expected_error(*self.claims(logits, labels)),
            **by_class,
        }


def _yes_or_no(logits: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Makes each class of each example a question with two answers."""
    return np.stack([np.zeros(logits.size), logits.ravel()], axis=-1), labels.ravel()
