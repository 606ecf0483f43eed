"""`craug evaluate`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from keras_craug.data import sources, splits
from keras_craug.data.examples import MASK, Source, checked_split
from keras_craug.errors import InputError, some_of
from keras_craug.progress import log
from keras_craug.runs import averaging
from keras_craug.runs.folder import RunFolder
from keras_craug.runs.seen import Seen
from keras_craug.runs.stored_logits import StoredLogits
from keras_craug.serving.answers import answer


def evaluate(
    run: str | os.PathLike,
    data: sources.Data | None = None,
    *,
    split: str | None = None,
    average: str | int | None = None,
    skip_unreadable: bool = False,
    column: Sequence[str] = (),
    exclude: Sequence[str] = (),
    group_pattern: str | None = None,
) -> dict[str, Any]:
    """Scores a run's model on its own test split, or on other labelled data.

    Examples that the run learnt from are left out of `data`, with their near-copies and their
    groups, unless `split` asks for the training or validation split. Copies count once. A run with
    folds has no test split, and gives its out-of-fold score. So does a head on a frozen encoder
    for the validation split, from which it has learnt.

    Args:
        run: A finished run folder.
        data: Anything that `train` takes. If it has a test split, only that is scored.
        split: "train", "val" or "test", to choose the split.
        average: As in `predict`.
        skip_unreadable: Whether to leave out unreadable files rather than stop.
        column: As in `data.load`. For the run's own data, the default is what the run used.
        exclude: Likewise.
        group_pattern: As in `data.load`. The default is the run's, and "" ignores groups.

    Returns:
        `examples`, `accuracy`, `accuracy_interval`, `balanced_accuracy`, `loss`, and each
        class's `recall`, `precision`, `average_precision` and `roc_auc`. With several labels to a
        file it has `mean_average_precision`, `f1` and `macro_f1`, and no `balanced_accuracy`.
    """
    folder = RunFolder(run)
    predictor, recorded = averaging.predictor_of(folder, average), folder.splits()
    wanted = checked_split(split or "test")

    if data is None and wanted == "test" and folder.options().folds:
        if average:
            raise InputError("A run with folds has no test split to average on. Give DATA.")
        keys, labels, logits = StoredLogits.read(folder, "test")
        task = replace(predictor.task, thresholds={})
        return task.scores(logits, task.encode(labels.tolist()), folder.groups(keys))
    out_of_fold = _out_of_fold(folder) if wanted == "val" else {}
    if out_of_fold and average:
        raise InputError(
            "The run's head has learnt from the validation split, and its out-of-fold answers "
            "cannot be averaged. Average on the test split, or on other data."
        )
    if data is None:
        examples = folder.examples(wanted)
    else:
        source = _source(folder, data, column, exclude, group_pattern)
        sources.check_modality("The data", source.modality, predictor.format.name)
        examples = [example for example in source.examples if example.split == wanted]
        if split and not examples:
            raise InputError(f"The data has no {split} split.")
        examples = examples or [x for x in source.examples if x.split != MASK]
    predictor.task.encode([x.label for x in examples])  # Refuses unknown classes before decoding.

    answered, digests, fingerprints, logits, _ = answer(predictor, examples, skip_unreadable, True)
    if data is None and (changed := len(set(digests) - {row["digest"] for row in recorded})):
        log.warning("%d file(s) do not decode as they did when the run was made.", changed)
    labels = predictor.task.encode([example.label for example in answered])
    fresh = np.ones(len(answered), bool)
    if answered and wanted == "test" and (data is not None or changed):
        reasons = Seen.read(folder).objections(predictor.format, answered, digests, fingerprints)
        for reason in filter(None, dict.fromkeys(reasons)):
            names = [x.name for x, why in zip(answered, reasons, strict=True) if why == reason]
            log.warning("Left out %d example(s), as %s: %s", len(names), reason, some_of(names))
        fresh = np.array([not reason for reason in reasons])
    if not fresh.any():
        raise InputError("No examples are left to score.")
    logits = np.stack([out_of_fold.get(*pair) for pair in zip(digests, logits, strict=True)])
    groups = folder.groups(digests) if data is None else [x.group for x in answered]
    return predictor.task.scores(logits[fresh], labels[fresh], [*compress(groups, fresh)])


def _out_of_fold(folder: RunFolder) -> dict[str, np.ndarray]:
    """Returns the logits, by digest, that stand in for those of a head that learnt from all."""
    if not (folder.metrics_file.exists() and folder.metrics().get("cached_features")):
        return {}
    digests, _, logits = StoredLogits.read(folder, "val")
    return dict(zip(digests, logits, strict=True))


def _source(
    folder: RunFolder,
    data: sources.Data,
    column: Sequence[str] = (),
    exclude: Sequence[str] = (),
    group_pattern: str | None = None,
) -> Source:
    own = folder.options()
    path = str(Path(data).expanduser().absolute()) if isinstance(data, str | os.PathLike) else ""
    if path == folder.config()["data"]:
        column, exclude = column or own.column, exclude or own.exclude
    source = sources.read(data, column, exclude, not folder.task().is_exclusive)
    if group_pattern is None:  # Other data need not follow the run's naming.
        examples = splits.grouped_by(source.examples, own.group_pattern, must_match=False)
    else:
        examples = splits.grouped_by(source.examples, group_pattern)
    return replace(source, examples=examples)
