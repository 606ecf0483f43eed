"""The one format in which experiments are kept."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from keras_craug import storage
from keras_craug.evaluation import paired

_WRONG, _RIGHT, _UNTESTED = "01."


@dataclass(frozen=True)
class Record:
    """One training and its test. The runner fills in the fields from `seconds` on.

    Attributes:
        settings: What was trained.
        scores: The test `accuracy` from 0 to 1, and any further scores.
        outcomes: A character for each example, by its index: 1 for right, 0 for wrong and a dot
            for untested. It is empty if they were not kept.
        curves: Values by epoch.
        precision: The dtype policy of training.
        seconds: Time on the clock, of the process that finished it.
        cpu_seconds: Time on all processors, likewise.
        commit: The code that ran.
    """

    settings: dict[str, Any]
    scores: dict[str, float]
    outcomes: str = ""
    curves: dict[str, list[float]] = field(default_factory=dict)
    precision: str = "float32"
    seconds: float = 0
    cpu_seconds: float = 0
    commit: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    hardware: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_text(encoding="utf-8")))

    def write(self, path: Path) -> None:
        with storage.atomically(path) as partial:
            partial.write_text(json.dumps(asdict(self)) + "\n", encoding="utf-8")

    def by_example(self) -> dict[int, float]:
        return {n: float(x == _RIGHT) for n, x in enumerate(self.outcomes) if x != _UNTESTED}


def outcomes(indices: Iterable[int], is_right: Iterable[bool]) -> str:
    """Writes `Record.outcomes` for the tested examples."""
    marks = {n: _RIGHT if right else _WRONG for n, right in zip(indices, is_right, strict=True)}
    return "".join(marks.get(index, _UNTESTED) for index in range(max(marks) + 1))


def curves(history: Sequence[dict[str, float]], names: Iterable[str]) -> dict[str, list[float]]:
    return {x: [round(row[x], 4) for row in history] for x in names if history and x in history[0]}


def gain(runs: Sequence[Record], controls: Sequence[Record]) -> paired.Difference:
    """Compares the accuracy of paired records: example by example, if they all kept that."""
    all_kept = all(record.outcomes for record in (*runs, *controls))

    def scores(records: Sequence[Record]) -> list[paired.Scores]:
        return [x.by_example() if all_kept else {0: x.scores["accuracy"]} for x in records]

    return paired.difference(scores(runs), scores(controls))


def mean_accuracy(records: Sequence[Record]) -> float:
    return float(np.mean([record.scores["accuracy"] for record in records]))
