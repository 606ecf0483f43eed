"""A finished run as an object, for programs that ask it many things."""

import functools
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import keras
import numpy as np

from keras_craug.data import sources
from keras_craug.data.decoding import digest
from keras_craug.data.examples import Example
from keras_craug.errors import InputError
from keras_craug.modalities.base import Content
from keras_craug.predictor import batching
from keras_craug.runs import averaging
from keras_craug.runs.folder import RunFolder
from keras_craug.serving import events
from keras_craug.serving.answers import answer, for_each
from keras_craug.serving.events import Event
from keras_craug.serving.predictions import Prediction, predictions
from keras_craug.training.feature_cache import FeatureCache, as_the_head_sees


class Embedding(NamedTuple):
    """A row of `features` for each of the `paths`."""

    paths: list[str]
    features: np.ndarray


class Heard(NamedTuple):
    """A recording, its length in seconds and its events."""

    example: Example
    seconds: float
    events: list[Event]


class Run:
    """A finished run, loaded once. `inputs` are files, folders or the rows of an array.

    An array holds 0-255 images, or waveforms at the run's rate. With `skip_unreadable`, a method
    leaves out unreadable files rather than stop.

    Args:
        path: The run folder.
        average: A group to average the logits over ("mirror", "quarter_turns" or "dihedral"), or
            a number of views to draw from the run's augmentation.
    """

    def __init__(self, path: str | os.PathLike, *, average: str | int | None = None) -> None:
        self.folder = RunFolder(path)
        self.predictor = averaging.predictor_of(self.folder, average)

    @property
    def model(self) -> keras.Model:
        """The Keras classifier, from raw inputs to calibrated logits."""
        return self.predictor.classifier

    @property
    def classes(self) -> list[str]:
        return self.predictor.task.classes

    @functools.cached_property
    def metrics(self) -> dict[str, Any]:
        """The contents of `metrics.json`."""
        return self.folder.metrics()

    def predict(
        self, inputs: sources.Inputs, *, probabilities: bool = False, skip_unreadable: bool = False
    ) -> list[Prediction]:
        """Gives one answer for each input. With `probabilities`, each has `by_class` filled in."""
        return self.answer(self.examples_in(inputs), probabilities, skip_unreadable)

    def events(self, inputs: sources.Inputs, *, skip_unreadable: bool = False) -> list[Event]:
        """Says what was heard in recordings of any length, and when."""
        return [
            x
            for heard in self.listen(self.examples_in(inputs), skip_unreadable)
            for x in heard.events
        ]

    def embed(self, inputs: sources.Inputs, *, skip_unreadable: bool = False) -> Embedding:
        """Returns what the head sees of each input: for a long recording, its windows' mean."""
        found = for_each(
            self.examples_in(inputs), self.predictor.format, self._features, skip_unreadable
        )
        features = np.array([row for _, row in found], "float32")
        return Embedding([example.location for example, _ in found], features)

    def answer(
        self, examples: list[Example], by_class: bool, skip_unreadable: bool
    ) -> list[Prediction]:
        task, found = self.predictor.task, answer(self.predictor, examples, skip_unreadable)
        columns = task.probabilities(found.logits), task.chosen(found.logits), found.novelty
        return predictions(task, found.examples, *columns, by_class)

    def listen(self, examples: list[Example], skip_unreadable: bool) -> list[Heard]:
        predictor, format = self.predictor, self.predictor.format
        if not format.has_time:
            raise InputError(
                f"Events are found in recordings, and {self.folder.path} takes images."
            )
        if not predictor.detector:
            raise InputError(
                f"{self.folder.path} is older than the search for events. Bring it up to date with "
                f"`craug train DATA --from {self.folder.path} --out NEW`."
            )
        found = []
        for example, (starts, scores) in for_each(
            examples, format, predictor.heard, skip_unreadable
        ):
            own = events.joined(example.location, format, starts, scores, self.classes)
            found.append(Heard(example, events.length(format, starts), own))
        return found

    def _features(self, contents: Iterator[Content]) -> Iterator[np.ndarray]:
        """Takes them from the cache where training left them there."""
        stored = None if self.predictor.average else self.metrics.get("cached_features")
        cache, known = stored and FeatureCache(**stored["cache"]), []

        def missing() -> Iterator[Content]:
            for content in contents:
                found = (
                    cache.get([digest(content)]).values()
                    if cache and isinstance(content, np.ndarray)
                    else ()
                )
                known.append(next((x.mean(0, keepdims=True, dtype="float32") for x in found), None))
                if known[-1] is None:
                    yield content

        computed = batching.stacked(self.predictor.body, self.predictor.format, missing())
        fresh = iter([windows.mean(0) for windows in computed])
        cached: Iterator[np.ndarray] = (x for x in known if x is not None)
        cached = as_the_head_sees(self.model, stored["parts"], cached) if stored else cached
        return (next(fresh) if x is None else next(cached)[0] for x in known)

    def examples_in(self, inputs: sources.Inputs) -> list[Example]:
        return sources.read_unlabeled(inputs, self.predictor.format.name)


def load(run: str | os.PathLike, *, average: str | int | None = None) -> Run:
    """Loads a finished run. The arguments are those of `Run`."""
    return Run(run, average=average)
