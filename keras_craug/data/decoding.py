"""Reading many examples at once, within a memory budget, and collecting every failure."""

import functools
import hashlib
import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from keras_craug import progress
from keras_craug.data.examples import MASK, Example
from keras_craug.errors import InputError
from keras_craug.media.header import Header
from keras_craug.modalities import Modality, Probed, Wishes
from keras_craug.modalities.base import Content

MOST_HOURS = 4
"""The longest recording that is held whole."""

_SECONDS_WORTH_STREAMING = 120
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
        streams: Whether a long recording is given block by block, and so may be of any length.
    """

    def __init__(
        self,
        examples: Iterable[Example],
        modality: type[Modality],
        array_rate: int | None = None,
        streams: bool = False,
    ) -> None:
        self.modality, self.streams = modality, streams
        probe_whole: Callable = functools.lru_cache(1)(modality.probe)
        self.headers: dict[Example, Header] = {}
        self.failures: dict[str, str] = {}
        for example in examples:
            try:
                header = (probe_whole if example.span else modality.probe)(
                    example.content, array_rate
                )
                if header.sample_rate and header.seconds > MOST_HOURS * 3600 and not streams:
                    raise InputError(f"it is longer than {MOST_HOURS} hours")
                self.headers[example] = header.of_piece(example.span) if example.span else header
            except InputError as error:
                self.failures[example.location] = str(error)

    def suitable_format(self, wishes: Wishes) -> Modality:
        """Fills in the shape and the decoding, leaving out a test split that the source gave."""
        if not self.headers:
            self.report_failures(skip=False)
        learnt = [x for x in self.headers if x.label and x.split not in ("test", MASK)]
        probed = [Probed(x.content, x.label, self.headers[x]) for x in learnt or self.headers]
        return self.modality.suiting(probed, wishes)

    def decode(self, format: Modality) -> Iterator[tuple[Example, Any]]:
        """Yields the readable examples with their contents, in order.

        A stream can fail after it was yielded. It then ends, and joins the `failures`.
        """
        # A recording's pieces follow each other, and it is decoded once for all of them.
        decode_whole: Callable = functools.lru_cache(1)(format.decode)
        one_at_a_time = threading.Lock()

        def stream(path: Path) -> Iterator[np.ndarray]:
            try:
                yield from format.stream(path)
            except InputError as error:
                self.failures[str(path)] = str(error)

        def attempt(example: Example) -> Content | InputError:
            header = self.headers[example]
            try:
                if example.span:
                    with one_at_a_time:
                        return format.piece(decode_whole(example.content), example.span)
                is_long = header.sample_rate and header.seconds > _SECONDS_WORTH_STREAMING
                if self.streams and is_long and isinstance(example.content, Path):
                    return stream(example.content)
                return format.decode(example.content)
            except InputError as error:
                return error
            except MemoryError:
                return InputError("there is not enough memory to decode it")

        with ThreadPoolExecutor(os.process_cpu_count()) as pool, progress.bar() as bar:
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
