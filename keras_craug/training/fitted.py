"""What training gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from keras_craug.data import Dataset
from keras_craug.predictor import Predictor
from keras_craug.training.checkpoint import TrainingState


class Stage(NamedTuple):
    """A step of the recipe, and what held-out labels made of it.

    Attributes:
        name: What it is.
        kept: Whether the final model has it.
        note: What it chose, or why it did not run.
        examples: How many held-out labels judged it. With 0, it did not run.
        before: Balanced accuracy on them without the stage.
        after: The same with it.
    """

    name: str
    kept: bool
    note: str
    examples: int = 0
    before: float = 0.0
    after: float = 0.0

    def __str__(self) -> str:
        if not self.examples:
            return f"{self.name.capitalize()}: not run, because {self.note}."
        return (
            f"{self.name.capitalize()} ({self.note}): {self.before:.1%} to {self.after:.1%} on "
            f"{self.examples} held-out labels; {'kept' if self.kept else 'not kept'}."
        )


@dataclass(frozen=True)
class Fitted:
    """A calibrated float32 classifier, and how it came about.

    Attributes:
        backbone: The name of its backbone.
        preset: The augmentation that proved to leave the labels as they are.
        temperature: What its logits were divided by.
        state: How its network trained. It has no history if only a head was fitted.
        kept_epoch: The epoch whose weights it has, or 0.
        held_out: By split, logits from models that did not see those examples' labels.
        from_cache: If the encoder is unchanged, gives examples' logits from cached features.
    """

    predictor: Predictor
    backbone: str
    preset: str
    temperature: float
    state: TrainingState = field(default_factory=TrainingState)
    kept_epoch: int = 0
    stages: list[Stage] = field(default_factory=list)
    held_out: dict[str, np.ndarray] = field(default_factory=dict)
    from_cache: Callable[[np.ndarray], np.ndarray] | None = None

    def logits(self, dataset: Dataset, split: str) -> np.ndarray:
        """Returns a split's held-out logits where there are any, and else the classifier's."""
        if split in self.held_out:
            return self.held_out[split]
        return self.predictor.logits(dataset.contents(split))
