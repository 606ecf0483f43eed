"""Answering about a few files with a run's ONNX or LiteRT export, which spares loading Keras."""

import contextlib
import hashlib
import itertools
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from keras_craug import storage
from keras_craug.data.examples import Example
from keras_craug.modalities.base import Content
from keras_craug.runs.folder import RunFolder
from keras_craug.serving import runtimes
from keras_craug.serving.answers import for_each
from keras_craug.serving.predictions import Prediction, predictions

_MOST_EXAMPLES = 32


class _NeedsKerasError(Exception):
    """These exports see one window, and cannot weigh several."""


def remember(run: RunFolder, format: str, path: Path) -> None:
    """Notes an export that was just found to give the run's own answers."""
    with contextlib.suppress(OSError):
        storage.write_json(_note(run), [format, str(path.resolve()), _stamp(path)])


def predict(
    run: RunFolder, examples: list[Example], by_class: bool, skip_unreadable: bool
) -> list[Prediction] | None:
    """Returns None unless the run and its export are both as they were, and the work is small."""
    try:
        runtime, path, stamp = json.loads(_note(run).read_text(encoding="utf-8"))
    except OSError, ValueError:
        return None
    if len(examples) > _MOST_EXAMPLES or _stamp(Path(path)) != stamp:
        return None
    format = run.format()

    def only_windows(contents: Iterator[Content]) -> Iterator[np.ndarray]:
        for content in contents:
            windows = list(itertools.islice(format.windows(content), 2))
            if len(windows) > 1:
                raise _NeedsKerasError
            yield windows[0].content

    with contextlib.suppress(_NeedsKerasError, ModuleNotFoundError):
        if not (found := for_each(examples, format, only_windows, skip_unreadable)):
            return []
        outputs = runtimes.run(runtime, Path(path), np.array([x for _, x in found], "float32"))
        columns = outputs["probabilities"], outputs["chosen"], outputs["novelty"]
        return predictions(run.task(), [example for example, _ in found], *columns, by_class)
    return None


def _note(run: RunFolder) -> Path:
    """Its name changes with anything that changes the run's answers."""
    files = run.config_file, run.model_file, run.heads_file, run.thresholds_file
    state = repr([run.path.resolve(), *map(_stamp, files)]).encode()
    return storage.cache_folder() / "exports" / f"{hashlib.sha256(state).hexdigest()[:32]}.json"


def _stamp(path: Path) -> list[int]:
    return [path.stat().st_size, path.stat().st_ctime_ns] if path.exists() else []
