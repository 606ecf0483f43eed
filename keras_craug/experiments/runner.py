"""Runs experiments so that they survive interruptions, and so that processes can share them."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import keras

from keras_craug import provenance, storage
from keras_craug.experiments.records import Record
from keras_craug.progress import log
from keras_craug.training.checkpoint import remove as remove_checkpoint


class Experiment(NamedTuple):
    """A training and its test.

    Attributes:
        record: Where its record goes. If that exists, it is finished.
        measure: Does the work. It takes the path of a checkpoint to keep, and to resume from.
    """

    record: Path
    measure: Callable[[Path], Record]


def run(experiments: Iterable[Experiment]) -> None:
    """Makes each record that does not exist, and that no other process is making."""
    commit = provenance.commit()  # The checkout may move on while a long queue runs.
    for path, measure in experiments:
        lock, checkpoint = (path.with_name(f".{path.stem}.{x}") for x in ("lock", "npz"))
        if path.exists():
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        with storage.locked(lock) as is_ours:
            if not is_ours or path.exists():
                continue
            log.info("Running %s", path.stem)
            clock, cpu_clock = time.monotonic(), time.process_time()
            replace(
                measure(checkpoint),
                seconds=round(time.monotonic() - clock),
                cpu_seconds=round(time.process_time() - cpu_clock),
                commit=commit,
                versions=provenance.versions(),
                hardware=provenance.hardware(),
            ).write(path)
        remove_checkpoint(checkpoint)
        storage.remove(lock)
        keras.backend.clear_session()
