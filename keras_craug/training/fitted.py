"""What training gives back."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from keras_craug.data import Dataset
from keras_craug.predictor import Predictor, batching
from keras_craug.training.checkpoint import TrainingState
from keras_craug.training.feature_cache import as_the_head_sees
from keras_craug.training.features import Features, Inputs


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


class Judged(NamedTuple):
    """Some examples by their indices, and the logits that they got."""

    indices: np.ndarray
    logits: np.ndarray


class Frozen(NamedTuple):
    """An unchanged encoder's features, in two precisions, and the parts that the head uses."""

    fast: Features
    exact: Features
    parts: list[int]

    @property
    def description(self) -> dict[str, Any]:
        """What finds those features again."""
        return {"cache": asdict(self.fast.cache), "parts": self.parts}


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
        labels: Every example's label after repair, if the labels were repaired.
        frozen: Where the features are cached, if the encoder is as it was downloaded.
        wrong_labels: The share of wrong labels that its calibration allows for.
    """

    predictor: Predictor
    backbone: str
    preset: str
    temperature: float
    state: TrainingState = field(default_factory=TrainingState)
    kept_epoch: int = 0
    stages: list[Stage] = field(default_factory=list)
    held_out: dict[str, np.ndarray] = field(default_factory=dict)
    labels: np.ndarray | None = None
    frozen: Frozen | None = None
    wrong_labels: float = 0.0

    def logits(self, dataset: Dataset, split: str) -> np.ndarray:
        """Returns a split's held-out logits where there are any, and else the classifier's."""
        if split in self.held_out:
            return self.held_out[split]
        return self.logits_of(Inputs.of(dataset, dataset.indices(split)), exact=split == "test")

    def judged(self, dataset: Dataset, *splits: str) -> Judged:
        parts = [(dataset.indices(split), self.logits(dataset, split)) for split in splits]
        return Judged(*map(np.concatenate, zip(*parts, strict=True)))

    def unseen(self, dataset: Dataset) -> Judged:
        """Returns what this kind of model makes of labels that it did not learn, the test aside."""
        return self.judged(dataset, *(("train", "val") if self.frozen else ("val",)))

    def logits_of(self, inputs: Inputs, exact: bool = True) -> np.ndarray:
        return self.predictor.verdicts_on(self.features(inputs, exact)).logits

    def features(self, inputs: Inputs, exact: bool = False) -> Iterator[np.ndarray]:
        """Yields what the head sees of each example, with a row for each window.

        Args:
            exact: Whether it must be computed in float32, as the exports do.
        """
        if not self.frozen:
            return batching.stacked(self.predictor.body, self.predictor.format, inputs.contents())
        cached = (self.frozen.exact if exact else self.frozen.fast).by_window(inputs)
        return as_the_head_sees(self.predictor.classifier, self.frozen.parts, cached)

    def mean_features(self, inputs: Inputs) -> np.ndarray:
        return np.stack([windows.mean(0) for windows in self.features(inputs)])
