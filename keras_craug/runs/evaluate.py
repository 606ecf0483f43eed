"""`craug evaluate`."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from keras_craug.data import sources
from keras_craug.data.examples import UNLABELED, Example, checked_split
from keras_craug.errors import InputError
from keras_craug.progress import log
from keras_craug.runs import averaging
from keras_craug.runs.folder import RunFolder
from keras_craug.serving.answers import answer


def evaluate(
    run: str | os.PathLike,
    data: sources.Data | None = None,
    *,
    split: str | None = None,
    average: str | int | None = None,
    skip_unreadable: bool = False,
) -> dict[str, Any]:
    """Scores a run's model on its own test split, or on other labelled data.

    Examples of `data` that the run trained or validated on are recognised by their content and
    left out, unless `split` asks for the training or validation split.

    Args:
        run: A finished run folder.
        data: Anything that `train` takes. If it has a test split, only that is scored.
        split: "train", "val" or "test", to choose the split.
        average: As in `predict`.
        skip_unreadable: Whether to leave out unreadable files rather than stop.

    Returns:
        `examples`, `accuracy`, `accuracy_interval`, `balanced_accuracy`, `loss` and `recall`.
    """
    folder = RunFolder(run)
    predictor, recorded = averaging.predictor_of(folder, average), folder.splits()
    wanted = checked_split(split or "test")

    if data is None:
        examples = _own_examples(folder, [row for row in recorded if row["split"] == wanted])
    else:
        source = sources.read(data)
        sources.check_modality("The data", source.modality, predictor.format.name)
        examples = [example for example in source.examples if example.split == wanted]
        if split and not examples:
            raise InputError(f"The data has no {split} split.")
        examples = examples or source.examples
    predictor.task.encode([x.label for x in examples])  # Refuses unknown classes before decoding.

    seen = {row["digest"] for row in recorded if row["split"] in ("train", "val", UNLABELED)}
    answered, digests, logits = answer(predictor, examples, skip_unreadable)
    if data is None and (changed := len(set(digests) - {row["digest"] for row in recorded})):
        log.warning("%d file(s) do not decode as they did when the run was made.", changed)
    labels = predictor.task.encode([example.label for example in answered])
    fresh = np.array([wanted != "test" or digest not in seen for digest in digests], bool)
    if not fresh.all():
        log.warning("Left out %d example(s) that the run has learnt from.", np.sum(~fresh))
    if not fresh.any():
        raise InputError("No examples are left to score.")
    return predictor.task.scores(logits[fresh], labels[fresh])


def _own_examples(folder: RunFolder, rows: list[dict[str, str]]) -> list[Example]:
    if all(Path(row["path"]).is_absolute() for row in rows):
        if not any(Path(row["path"]).exists() for row in rows):
            raise InputError(f"The run's files are no longer at {folder.data(None)}. Give DATA.")
        return [Example(row["path"], Path(row["path"]), row["label"]) for row in rows]
    names = {row["path"] for row in rows}
    return [x for x in sources.read(folder.data(None)).examples if x.location in names]
