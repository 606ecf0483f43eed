"""`craug evaluate` and `craug predict`."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from keras_craug.data import sources
from keras_craug.data.decoding import Decoder, digest
from keras_craug.data.examples import UNLABELED, Example, checked_split
from keras_craug.errors import InputError, some_of
from keras_craug.evaluation import metrics
from keras_craug.progress import log
from keras_craug.runs import averaging
from keras_craug.runs.folder import RunFolder
from keras_craug.serving.predictor import Predictor


class Prediction(NamedTuple):
    """One answer. `probabilities` is in the order of the run's classes."""

    path: str
    label: str
    confidence: float
    probabilities: np.ndarray


def predict(
    run: str | os.PathLike,
    inputs: sources.Inputs,
    *,
    average: str | int | None = None,
    skip_unreadable: bool = False,
) -> list[Prediction]:
    """Classifies files, every file below folders, or the rows of an array.

    Args:
        run: A finished run folder.
        inputs: Paths, or an array of 0-255 images or of waveforms at the run's rate.
        average: A group to average the logits over ("mirror", "quarter_turns" or "dihedral"), or
            a number of views to draw from the run's augmentation.
        skip_unreadable: Whether to leave out unreadable files rather than stop.
    """
    predictor = averaging.predictor_of(RunFolder(run), average)
    examples = sources.read_unlabeled(inputs, predictor.format.modality)
    answered, _, logits = _answer(predictor, examples, skip_unreadable)
    return [
        Prediction(example.location, predictor.classes[row.argmax()], float(row.max()), row)
        for example, row in zip(answered, softmax(logits, axis=-1), strict=True)
    ]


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
        sources.check_modality("The data", source.modality, predictor.format.modality)
        examples = [example for example in source.examples if example.split == wanted]
        if split and not examples:
            raise InputError(f"The data has no {split} split.")
        examples = examples or source.examples
    if unknown := sorted({example.label for example in examples} - set(predictor.classes)):
        raise InputError(
            f"The model has no class {some_of(unknown)}. It knows {some_of(predictor.classes, 20)}."
        )

    seen = {row["digest"] for row in recorded if row["split"] in ("train", "val", UNLABELED)}
    answered, digests, logits = _answer(predictor, examples, skip_unreadable)
    if data is None and (changed := len(set(digests) - {row["digest"] for row in recorded})):
        log.warning("%d file(s) do not decode as they did when the run was made.", changed)
    if wanted == "test" and not all(fresh := [digest not in seen for digest in digests]):
        log.warning("Left out %d example(s) that the run has learnt from.", fresh.count(False))
        answered, logits = list(itertools.compress(answered, fresh)), logits[fresh]
    if not answered:
        raise InputError("No examples are left to score.")
    numbers = {name: number for number, name in enumerate(predictor.classes)}
    return metrics.summary(
        logits, np.array([numbers[x.label] for x in answered]), predictor.classes
    )


def _own_examples(folder: RunFolder, rows: list[dict[str, str]]) -> list[Example]:
    if all(Path(row["path"]).is_absolute() for row in rows):
        if not any(Path(row["path"]).exists() for row in rows):
            raise InputError(f"The run's files are no longer at {folder.data(None)}. Give DATA.")
        return [Example(row["path"], Path(row["path"]), row["label"]) for row in rows]
    names = {row["path"] for row in rows}
    return [x for x in sources.read(folder.data(None)).examples if x.location in names]


def _answer(
    predictor: Predictor, examples: list[Example], skip_unreadable: bool
) -> tuple[list[Example], list[str], np.ndarray]:
    """Returns the examples that are readable, their digests and their logits."""
    decoder = Decoder(examples, predictor.format.modality)
    answered, digests = [], []

    def contents() -> Iterator[np.ndarray]:
        for example, content in decoder.decode(predictor.format):
            answered.append(example)
            digests.append(digest(content))
            yield content

    logits = predictor.logits(contents())
    decoder.report_failures(skip_unreadable)
    return answered, digests, logits
