"""Reading many examples at once, within a memory budget, and collecting every failure."""

import hashlib
import math
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from keras_craug import progress
from keras_craug.data.examples import MASK, Example
from keras_craug.errors import InputError
from keras_craug.media.header import Header
from keras_craug.modalities import Modality, Probed, Wishes

_VALUES_IN_FLIGHT = 2**27
_EXAMPLES_IN_FLIGHT = 256
_SMALLEST_WORTH_A_THREAD = 128 * 128


def digest(array: np.ndarray) -> str:
    """Identifies decoded content, so that copies match however they were saved."""
    return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()[:32]


class Decoder:
    """Reads the headers of examples when made, and their contents on request.

    Attributes:
        headers: The header of each example whose header could be read.
        failures: Why each unreadable example could not be read, by location.
    """

    def __init__(
        self, examples: Iterable[Example], modality: type[Modality], array_rate: int | None = None
    ) -> None:
        self.modality = modality
        self.headers: dict[Example, Header] = {}
        self.failures: dict[str, str] = {}
        for example in examples:
            try:
                self.headers[example] = modality.probe(example.content, array_rate)
            except InputError as error:
                self.failures[example.location] = str(error)

    def suitable_format(self, wishes: Wishes) -> Modality:
        """Fills in the shape and the decoding, leaving out a test split that the source gave."""
        if not self.headers:
            self.report_failures(skip=False)
        learnt = [x for x in self.headers if x.label and x.split not in ("test", MASK)]
        probed = [Probed(x.content, x.label, self.headers[x]) for x in learnt or self.headers]
        return self.modality.suiting(probed, wishes)

    def decode(self, format: Modality) -> Iterator[tuple[Example, np.ndarray]]:
        """Yields the readable examples with their contents, in order."""

        def attempt(example: Example) -> np.ndarray | InputError:
            try:
                return format.decode(example.content)
            except InputError as error:
                return error
            except MemoryError:
                return InputError("there is not enough memory to decode it")

        with ThreadPoolExecutor(os.cpu_count()) as pool, progress.bar() as bar:
            task = bar.add_task("Reading", total=len(self.headers))
            for chunk, values in self._chunks():
                # Small files spend their time in Python, where threads only take turns.
                threaded = values > _SMALLEST_WORTH_A_THREAD * len(chunk)
                results = pool.map(attempt, chunk) if threaded else map(attempt, chunk)
                for example, result in zip(chunk, results, strict=True):
                    if isinstance(result, InputError):
                        self.failures[example.location] = str(result)
                    else:
                        yield example, result
                bar.advance(task, len(chunk))

    def report_failures(self, skip: bool) -> None:
        """Names every unreadable file: in a warning if they may be skipped, else in an error."""
        if not self.failures:
            return
        listing = "".join(f"\n  {path}: {why}" for path, why in sorted(self.failures.items()))
        if skip:
            progress.log.warning("Skipped %d unreadable file(s):%s", len(self.failures), listing)
        else:
            raise InputError(
                f"Cannot read {len(self.failures)} file(s):{listing}\n"
                "Mend or remove them, or pass --skip-unreadable."
            )

    def _chunks(self) -> Iterator[tuple[list[Example], int]]:
        chunk: list[Example] = []
        total = 0
        for example, header in self.headers.items():
            values = math.prod(header.shape)
            if chunk and (total + values > _VALUES_IN_FLIGHT or len(chunk) == _EXAMPLES_IN_FLIGHT):
                yield chunk, total
                chunk, total = [], 0
            chunk.append(example)
            total += values
        yield chunk, total
