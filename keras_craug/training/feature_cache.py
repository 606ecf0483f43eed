"""Features on disk, by the content that they came from."""

import contextlib
import itertools
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import keras
import numpy as np

from keras_craug import storage
from keras_craug.errors import InputError

_EXAMPLES_PER_COMMIT = 128
_SECONDS_TO_WAIT_FOR_OTHERS = 600


@dataclass(frozen=True)
class FeatureCache:
    """One encoder's features of one shape of input, as `(windows, *shape)` in float16."""

    name: str
    shape: tuple[int, ...]

    def through(
        self, keys: Iterable[str], compute: Callable[[list[int]], Iterable[np.ndarray]]
    ) -> Iterator[np.ndarray]:
        """Yields each key's features. `compute` gets the positions of some that are missing."""
        for some in itertools.batched(enumerate(keys), _EXAMPLES_PER_COMMIT, strict=False):
            found = self.get(key for _, key in some)
            if missing := {key: position for position, key in some if key not in found}:
                new = dict(zip(missing, compute(list(missing.values())), strict=True))
                with self._opened() as db, db:
                    values = ((key, features.tobytes()) for key, features in new.items())
                    db.executemany("INSERT OR REPLACE INTO f VALUES (?, ?)", values)
                found |= new
            yield from (found[key] for _, key in some)

    def get(self, keys: Iterable[str]) -> dict[str, np.ndarray]:
        with self._opened() as db:
            rows = (
                (x, db.execute("SELECT value FROM f WHERE key = ?", [x]).fetchone()) for x in keys
            )
            return {
                key: np.frombuffer(row[0], "float16").reshape(-1, *self.shape)
                for key, row in rows
                if row
            }

    @contextlib.contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        path = storage.cache_folder() / "features" / f"{self.name}.sqlite"
        path.parent.mkdir(exist_ok=True)
        try:
            with contextlib.closing(sqlite3.connect(path, _SECONDS_TO_WAIT_FOR_OTHERS)) as db:
                db.execute("CREATE TABLE IF NOT EXISTS f (key TEXT PRIMARY KEY, value BLOB)")
                yield db
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"Cannot use the feature cache {path}: {error}. Delete it, or set CRAUG_CACHE to a "
                "folder with room."
            ) from error


def as_the_head_sees(
    classifier: keras.Model, parts: list[int], cached: Iterable[np.ndarray]
) -> Iterator[np.ndarray]:
    """Takes those parts of cached features, and scales them as the classifier's encoder does."""
    centre, scale = classifier.get_layer("encoder").get_layer("features").get_weights()
    return ((x[:, parts].reshape(len(x), -1) - centre) * scale for x in cached)
