"""A frozen encoder's features, computed once."""

import functools
import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

import keras
import numpy as np

from keras_craug import progress
from keras_craug.backbones.record import Encoder
from keras_craug.data import Dataset
from keras_craug.data.decoding import digest
from keras_craug.errors import InputError
from keras_craug.ops import backend
from keras_craug.predictor import batching, without_head
from keras_craug.training import classifiers, devices
from keras_craug.training.feature_cache import FeatureCache
from keras_craug.training.plan import Plan

_VERSION = 2  # Raise it when the same weights and inputs would give other features.


class Inputs(NamedTuple):
    """Decoded examples that are read, by their position, only if their keys are not cached."""

    keys: Sequence[str]
    read: Callable[[int], np.ndarray]

    @classmethod
    def of(cls, dataset: Dataset, indices: np.ndarray, change: str = "") -> Self:
        """`change` names one of the modality's fixed views or corruptions."""
        views = {name: view.change for name, view in dataset.format.fixed_views().items()}
        apply = (views | dataset.format.corruptions())[change] if change else np.asarray
        keys = [dataset.digests[index] + change for index in indices]
        return cls(keys, lambda position: apply(dataset.store.read(indices[position])))

    @classmethod
    def of_arrays(cls, contents: Sequence[np.ndarray]) -> Self:
        return cls([*map(digest, contents)], contents.__getitem__)

    def contents(self) -> Iterator[np.ndarray]:
        return map(self.read, range(len(self.keys)))


class Features:
    """Gives `(parts, width)` features in float16. The encoder is built only if the cache lacks any.

    Args:
        precision: The encoder's dtype policy. By default the fastest.
    """

    def __init__(self, plan: Plan, encoder: Encoder, precision: str = "") -> None:
        fastest = plan.device.precision(gains_from_bfloat16=not plan.device.cluster.strategy)
        self.plan, self.precision = plan, precision or fastest
        identity = repr((_VERSION, encoder.files.digest, plan.format, self.precision))
        shape = len(encoder.files.parts), encoder.files.family.sizes.width
        self.cache = FeatureCache(hashlib.sha256(identity.encode()).hexdigest()[:32], shape)

    def of(self, inputs: Inputs) -> np.ndarray:
        """Returns a row for each example: for a long recording, the mean of its windows.

        Several workers each encode a share, so all of them must make this call.
        """
        cluster, count = self.plan.device.cluster, len(inputs.keys)
        share = np.array_split(np.arange(count), cluster.workers)[cluster.worker].tolist()
        own = Inputs([inputs.keys[n] for n in share], lambda position: inputs.read(share[position]))
        features = np.empty((len(share), *self.cache.shape), "float16")
        for row, windows in zip(features, self.by_window(own), strict=True):
            row[:] = windows.mean(0, dtype="float32") if len(windows) > 1 else windows[0]
        return cluster.joined(features)

    def by_window(self, inputs: Inputs) -> Iterator[np.ndarray]:
        """Yields each example's features, with a row for each window."""
        with progress.bar() as bar:
            encode = functools.partial(self._encode, inputs)
            cached = self.cache.through(inputs.keys, encode)
            yield from bar.track(cached, len(inputs.keys), description="Encoding")

    def _encode(self, inputs: Inputs, positions: list[int]) -> Iterator[np.ndarray]:
        contents = map(inputs.read, positions)
        # One batch shape is compiled once, and rounds an example alike whatever its neighbours.
        for rows in batching.stacked(self._extractor, self.plan.format, contents, True):
            with np.errstate(over="ignore"):
                features = rows.astype("float16").reshape(-1, *self.cache.shape)
            if not np.isfinite(features).all():
                raise InputError(f"{self.plan.backbone.name} overflows on this data.")
            yield features

    @functools.cached_property
    def _extractor(self) -> keras.Model:
        with devices.computing_in(self.precision):
            model = without_head(classifiers.build(self.plan))
        model.compile(jit_compile=backend.has_xla())
        return model
