"""What every benchmark shares. It imports no framework, so that each process has only its own."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

SECONDS_PER_CASE = 2.0
CLASSES = 10


def rate(work: Callable[[], Any], examples: int) -> dict[str, float]:
    """Times repeated calls, which must wait for their results. The first compiles."""
    times: list[float] = []
    while len(times) < 5 or sum(times[2:]) < SECONDS_PER_CASE:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return summary(times, examples)


def summary(times: list[float], examples: int) -> dict[str, float]:
    typical = statistics.median(times[2:])
    return {"rate": examples / typical, "compile": max(times[0] - typical, 0)}


def images(count: int, side: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, (count, side, side, 3), dtype="uint8")


def waveforms(count: int, samples: int = 16000) -> np.ndarray:
    return np.random.default_rng(0).normal(0, 0.1, (count, samples)).astype("float32")


def texts(count: int, length: int) -> np.ndarray:
    """Token ids below 1,000, with a fifth of each row padding."""
    tokens = np.random.default_rng(0).integers(1, 1000, (count, length), dtype="int32")
    return tokens * (np.arange(length) < 0.8 * length)


def serve(functions: dict[str, Any]) -> None:
    """Answers the `[function, options]` request in the first argument, as the last output line."""
    name, options = json.loads(sys.argv[1])
    print(json.dumps(functions[name](**options)))
