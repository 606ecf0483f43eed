"""From windows to one answer for an example. Python and the exports share this arithmetic.

`look` gives each window its share of some sums, the caller adds those up over an example's windows,
and `conclude` reads the totals.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import keras
import numpy as np
from keras import ops

from keras_craug.modalities import Modality
from keras_craug.modalities.base import Content
from keras_craug.predictor import batching
from keras_craug.predictor.detector import Detector
from keras_craug.predictor.novelty import Novelty
from keras_craug.tasks import Task
from keras_craug.types import Tensor

SCOPE = "answer"
"""Names the operations that follow the head, which an int8 export leaves in float."""

_NOVELTY_OF_A_BLANK = 100.0
_EXAMPLES_AT_ONCE = 256

type Look = dict[str, Tensor]


class Verdicts(NamedTuple):
    """What a predictor makes of whole examples. Past a `novelty` of 1, one counts as unknown."""

    logits: Tensor
    novelty: Tensor


@dataclass(frozen=True)
class Predictor:
    """A trained classifier.

    Attributes:
        classifier: Takes a batch in `format` and returns logits.
        format: The shape of its inputs.
        task: What its logits mean.
        novelty: Tells unknown inputs. Without it, only blank ones are.
        detector: Finds events in recordings.
        average: Wraps a model so that it averages over copies of its input.
    """

    classifier: keras.Model
    format: Modality
    task: Task
    novelty: Novelty | None = None
    detector: Detector | None = None
    average: Callable[[keras.Model], keras.Model] | None = None

    @functools.cached_property
    def body(self) -> keras.Model:
        """From inputs to what the head takes. The head is linear, so averaging may happen here."""
        body = without_head(self.classifier) if self._has_parts else self.classifier
        return self.average(body) if self.average else body

    def logits(self, contents: Iterable[Content]) -> np.ndarray:
        """Returns a row for each decoded example."""
        return self.verdicts(contents).logits

    def verdicts(self, contents: Iterable[Content]) -> Verdicts:
        examples = batching.by_example(self._looking, self.format, contents)
        return self._concluded(
            functools.reduce(np.add, (look["sums"] for _, look in windows)) for windows in examples
        )

    def verdicts_on(self, features: Iterable[np.ndarray]) -> Verdicts:
        """The same from what `body` gave for each example's windows."""

        def totals() -> Iterator[np.ndarray]:
            for some in itertools.batched(features, _EXAMPLES_AT_ONCE, strict=False):
                rows = np.concatenate(some, dtype="float32")
                sums = self._weigh(rows, np.ones((len(rows), 1), "float32"))["sums"]
                starts = np.cumsum([0, *map(len, some[:-1])])
                yield from np.add.reduceat(ops.convert_to_numpy(sums), starts)

        return self._concluded(totals())

    def heard(self, contents: Iterable[Content]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yields each recording's windows' starts, and the detector's probabilities for them."""
        for windows in batching.by_example(self._looking, self.format, contents):
            # A row would keep its whole batch alive.
            rows = [(start, look["heard"].copy()) for start, look in windows]
            starts, probabilities = map(np.array, zip(*rows, strict=True))
            yield starts, probabilities

    def look(self, windows: Tensor) -> Look:
        """Returns each window's `sums` and any detector's probabilities of what is `heard`."""
        features = ops.cast(self.body(windows, training=False), "float32")
        with keras.name_scope(SCOPE):
            has_content = ops.cast(self.format.has_content(windows), "float32")[:, None]
        return self._weigh(features, has_content)

    def conclude(self, totals: Tensor) -> Verdicts:
        count = len(self.task.classes)
        logits = totals[:, :count] / totals[:, count : 2 * count]
        novelty = ops.zeros_like(logits[:, 0])
        if self.novelty:
            features = totals[:, 2 * count + 2 :] / totals[:, 2 * count + 1, None]
            novelty = self.novelty(features, self.leads(logits))
        return Verdicts(logits, ops.where(totals[:, 2 * count] > 0, novelty, _NOVELTY_OF_A_BLANK))

    def leads(self, logits: Tensor) -> Tensor:
        """How far the best class stands out. Where none need apply, that says nothing."""
        if not self.task.is_exclusive:
            return ops.zeros_like(logits[:, 0])
        return ops.max(logits, axis=-1) - ops.mean(logits, axis=-1)

    def _weigh(self, features: Tensor, has_content: Tensor) -> Look:
        logits = self.classifier.get_layer("head")(features) if self._has_parts else features
        with keras.name_scope(SCOPE):
            look, weights = {}, ops.ones_like(logits)
            if self.detector:
                log_odds = self.detector(features)
                look["heard"] = ops.sigmoid(log_odds) * has_content
                weights = self.detector.weights(log_odds)
            most = ops.max(weights, axis=-1, keepdims=True)
            weights = (
                ops.tile(most, (1, len(self.task.classes))) if self.task.is_exclusive else weights
            )
            sums = [weights * logits, weights, has_content, most]
            sums += [most * features] if self.novelty else []
            return look | {"sums": ops.concatenate(sums, axis=-1)}

    def _concluded(self, totals: Iterator[np.ndarray]) -> Verdicts:
        parts = [(np.zeros((0, len(self.task.classes)), "float32"), np.zeros(0, "float32"))]
        for some in itertools.batched(totals, _EXAMPLES_AT_ONCE, strict=False):
            verdicts = self.conclude(ops.convert_to_tensor(np.stack(some)))
            parts.append(tuple(map(ops.convert_to_numpy, verdicts)))
        return Verdicts(*map(np.concatenate, zip(*parts, strict=True)))

    @functools.cached_property
    def _has_parts(self) -> bool:
        return [x.name for x in self.classifier.layers[1:]] == ["preprocess", "encoder", "head"]

    @functools.cached_property
    def _looking(self) -> keras.Model:
        return _Compiled(self.look, [self.body, self.classifier])


class _Compiled(keras.Model):
    """Lets Keras compile a function of some models, on either backend."""

    def __init__(self, function: Callable[[Tensor], Look], models: list[keras.Model]) -> None:
        super().__init__(dtype="float32", autocast=False, name="looking")
        self.function, self.models, self.built = function, models, True

    def call(self, inputs: Tensor) -> Look:
        return self.function(inputs)


def without_head(classifier: keras.Model) -> keras.Model:
    """Returns a model from raw inputs to features, which shares the classifier's weights."""
    inputs = keras.Input(classifier.input_shape[1:])
    preprocess, encoder = map(classifier.get_layer, ("preprocess", "encoder"))
    return keras.Model(inputs, encoder(preprocess(inputs)))
