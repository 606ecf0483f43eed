"""What the rest of the package may ask of a kind of label."""

import abc
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from keras_craug.errors import InputError, some_of
from keras_craug.evaluation.calibration import Allowance, Calibration
from keras_craug.evaluation.groups import Groups
from keras_craug.types import Tensor

if TYPE_CHECKING:
    import keras


@dataclass(frozen=True)
class Task(abc.ABC):
    """A question that a classifier answers. Its methods take logits and encoded labels.

    Attributes:
        classes: The name of each logit.
        thresholds: For some classes, the probability from which they are chosen.
        name: What run folders call it.
        activation: The Keras activation that turns logits into probabilities.
        is_exclusive: Whether an example has exactly one class.
        headline: The score that sums it up.
    """

    classes: list[str]
    thresholds: Mapping[str, float] = field(default_factory=dict)

    name: ClassVar[str]
    activation: ClassVar[str]
    is_exclusive: ClassVar[bool]
    headline: ClassVar[str]

    # Labels

    @classmethod
    def of(cls, labels: Iterable[str]) -> Self:
        """Takes the classes from written labels: sorted as text, or as numbers if they all are."""
        classes = sorted({name for label in labels for name in cls.named_in(label)})
        if all(name.removeprefix("-").isdecimal() for name in classes):
            classes.sort(key=int)
        if len(classes) < 2:
            raise InputError(
                f"A classifier needs at least two classes, and the data has only {classes}. "
                "If the class folders are inside that one, give it as the data."
            )
        return cls(classes)

    @staticmethod
    @abc.abstractmethod
    def named_in(label: str) -> list[str]:
        """Returns the classes that a written label names."""

    @abc.abstractmethod
    def encode(self, labels: Sequence[str]) -> np.ndarray:
        """Turns written labels into what the loss takes. "", for unlabelled, becomes -1."""

    def numbers(self, names: Iterable[str]) -> dict[str, int]:
        """Returns every class's place among the logits, and refuses names that are no class."""
        if unknown := sorted(set(names) - set(self.classes)):
            raise InputError(
                f"The model has no class {some_of(unknown)}. It knows {some_of(self.classes, 20)}."
            )
        return {name: number for number, name in enumerate(self.classes)}

    @staticmethod
    def is_labeled(labels: np.ndarray) -> np.ndarray:
        return labels.reshape(len(labels), -1)[:, 0] >= 0

    @abc.abstractmethod
    def marks(self, labels: np.ndarray) -> np.ndarray:
        """Returns `(examples, classes)` booleans. An unlabelled example has none."""

    @abc.abstractmethod
    def from_marks(self, marks: np.ndarray) -> np.ndarray:
        """The inverse of `marks`. It rounds any that lie between 0 and 1."""

    @abc.abstractmethod
    def weights(self, labels: np.ndarray) -> np.ndarray:
        """Returns how much each labelled example counts. The weights average 1."""

    # Training

    @abc.abstractmethod
    def loss(self, labels: np.ndarray, smoothing: float) -> Callable[[Tensor, Tensor], Tensor]:
        """Returns the loss for a training set with these labels."""

    @abc.abstractmethod
    def training_accuracy(self, labels: np.ndarray) -> keras.Metric:
        """Returns the metric whose error sets the weight of the consistency term."""

    @abc.abstractmethod
    def calibration(self, logits: np.ndarray, labels: np.ndarray) -> Calibration: ...

    @abc.abstractmethod
    def as_logits(self, outputs: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
        """Returns the scale and the offsets that calibrate a regression on the `marks`."""

    def allowance(self, logits: np.ndarray, labels: np.ndarray) -> Allowance:
        """Returns how to restore the confidence that wrong labels took from the calibration."""
        return Allowance()

    def tuned(self, logits: np.ndarray, labels: np.ndarray) -> Self:
        """Returns the task with the thresholds that it takes from held-out logits unasked."""
        return self

    # Answers

    @abc.abstractmethod
    def probabilities(self, logits: np.ndarray) -> np.ndarray: ...

    @abc.abstractmethod
    def choose(self, probabilities: Tensor) -> Tensor:
        """Returns the answers as `marks`. It is in `keras.ops`, so that the exports share it."""

    def chosen(self, logits: np.ndarray) -> np.ndarray:
        from keras import ops

        return ops.convert_to_numpy(self.choose(self.probabilities(logits).astype("float32")))

    def answers(self, logits: np.ndarray) -> list[tuple[str, float]]:
        """Returns each example's written label and its confidence."""
        return self.spelled(self.probabilities(logits), self.chosen(logits))

    def spelled(self, probabilities: np.ndarray, chosen: np.ndarray) -> list[tuple[str, float]]:
        """The same from an export's outputs."""
        names = np.array(self.classes, object)
        confidences = self._confidences(probabilities, chosen).tolist()
        return [(";".join(names[row]), x) for row, x in zip(chosen, confidences, strict=True)]

    @abc.abstractmethod
    def _confidences(self, probabilities: np.ndarray, chosen: np.ndarray) -> np.ndarray: ...

    # Scores

    def is_right(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return (self.chosen(logits) == self.marks(labels)).all(-1)

    @abc.abstractmethod
    def balanced_losses(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Returns each example's loss, times its weight."""

    @abc.abstractmethod
    def doubt(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Returns the log odds that each label is wrong."""

    @abc.abstractmethod
    def ambiguity(self, logits: np.ndarray) -> np.ndarray:
        """Returns how near each example is to getting another answer, from 0 to 1."""

    @abc.abstractmethod
    def claims(self, logits: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the probabilities that calibration is judged by, and which came true."""

    @abc.abstractmethod
    def scores(self, logits: np.ndarray, labels: np.ndarray, groups: Groups = ()) -> dict[str, Any]:
        """Returns what `evaluate` reports."""
