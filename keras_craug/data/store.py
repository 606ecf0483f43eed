"""Decoded examples, in memory while they are few and in a scratch file once they are many."""

import math
import tempfile
import threading
import weakref

import numpy as np

from keras_craug.storage import cache_folder

MEMORY_LIMIT = 512 * 2**20


class Store:
    """An append-only list of arrays that differ only in the length of their first axis.

    Each file is decoded once, however many epochs follow. The scratch file has no name, so it
    goes away even if the process is killed.
    """

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(MEMORY_LIMIT, dir=str(cache_folder()))  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._offsets: list[int] = []
        self.lengths: list[int] = []

    def append(self, array: np.ndarray) -> int:
        """Keeps an array and returns its key."""
        self._dtype, self._row_shape = array.dtype, array.shape[1:]
        with self._lock:
            self._offsets.append(self._file.seek(0, 2))
            self._file.write(array.tobytes())
        self.lengths.append(len(array))
        return len(self.lengths) - 1

    def read(self, key: int, start: int = 0, length: int | None = None) -> np.ndarray:
        """Returns an array, or at most `length` of its rows from `start` on."""
        remaining = self.lengths[key] - start
        length = remaining if length is None else min(length, remaining)
        row_bytes = math.prod(self._row_shape) * self._dtype.itemsize
        with self._lock:
            self._file.seek(self._offsets[key] + start * row_bytes)
            content = self._file.read(length * row_bytes)
        return np.frombuffer(content, self._dtype).reshape(length, *self._row_shape)
