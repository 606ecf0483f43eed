"""A frozen encoder's features, computed once and kept on disk by content."""

import contextlib
import functools
import hashlib
import sqlite3
from collections.abc import Iterator

import numpy as np

from keras_craug import progress, storage
from keras_craug.backbones.record import Encoder
from keras_craug.data import Dataset
from keras_craug.errors import InputError
from keras_craug.predictor import Predictor
from keras_craug.training import classifiers, devices
from keras_craug.training.plan import Plan

_VERSION = 1  # Raise it when the same weights and inputs would give other features.
_EXAMPLES_PER_COMMIT = 128
_SECONDS_TO_WAIT_FOR_OTHERS = 600


class Features:
    """Gives the `(parts, width)` features of a dataset's examples, in float16.

    A long recording has the mean of its windows', as its logits will. The encoder is only built
    if the cache lacks something.
    """

    def __init__(self, plan: Plan, encoder: Encoder, dataset: Dataset) -> None:
        self.plan, self.dataset = plan, dataset
        self.precision = plan.device.precision(gains_from_bfloat16=not plan.device.cluster.strategy)
        self.shape = len(encoder.files.parts), encoder.files.family.sizes.width
        identity = repr((_VERSION, encoder.files.digest, plan.format, self.precision))
        name = hashlib.sha256(identity.encode()).hexdigest()[:32]
        self.path = storage.cache_folder() / "features" / f"{name}.sqlite"

    def of(self, indices: np.ndarray, view: str = "") -> np.ndarray:
        """Returns the features of those examples, or of one of the modality's fixed views."""
        features, missing = np.empty((len(indices), *self.shape), "float16"), []
        keys = [f"{self.dataset.digests[index]}{view}" for index in indices]
        change = self.plan.format.fixed_views()[view].change if view else np.asarray
        with self._cache() as cache, progress.bar() as bar:
            for row, key in enumerate(keys):
                if found := cache.execute("SELECT value FROM f WHERE key = ?", [key]).fetchone():
                    features[row] = np.frombuffer(found[0], "float16").reshape(self.shape)
                else:
                    missing.append(row)
            task = bar.add_task(f"Encoding {view}".strip(), total=len(missing))
            for start in range(0, len(missing), _EXAMPLES_PER_COMMIT):
                rows = missing[start : start + _EXAMPLES_PER_COMMIT]
                contents = map(change, map(self.dataset.store.read, indices[rows]))
                features[rows] = self._extractor.logits(contents).reshape(-1, *self.shape)
                if not np.isfinite(features[rows]).all():
                    raise InputError(f"{self.plan.backbone.name} overflows on this data.")
                with cache:
                    values = ((keys[row], features[row].tobytes()) for row in rows)
                    cache.executemany("INSERT OR REPLACE INTO f VALUES (?, ?)", values)
                bar.advance(task, len(rows))
        return features

    @functools.cached_property
    def _extractor(self) -> Predictor:
        with devices.computing_in(self.precision):
            model = classifiers.without_head(classifiers.build(self.plan))
        model.compile(jit_compile=True)
        # One batch shape is compiled once, and rounds an example alike whatever its neighbours.
        return Predictor(model, self.plan.format, self.plan.task, fills_batches=True)

    @contextlib.contextmanager
    def _cache(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(exist_ok=True)
        try:
            with contextlib.closing(sqlite3.connect(self.path, _SECONDS_TO_WAIT_FOR_OTHERS)) as db:
                db.execute("CREATE TABLE IF NOT EXISTS f (key TEXT PRIMARY KEY, value BLOB)")
                yield db
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"Cannot use the feature cache {self.path}: {error}. Delete it, or set "
                "CRAUG_CACHE to a folder with room."
            ) from error
