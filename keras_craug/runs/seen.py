"""What a run has learnt from, so that `evaluate` can leave it out of other data."""

import zipfile
from collections.abc import Sequence

import numpy as np

from keras_craug import storage
from keras_craug.data import Dataset, copies
from keras_craug.data.examples import LEARNT, Example
from keras_craug.data.loading import CROWDED
from keras_craug.errors import InputError, some_of
from keras_craug.modalities import Modality
from keras_craug.progress import log
from keras_craug.runs.folder import RunFolder


def write(run: RunFolder, dataset: Dataset) -> None:
    learnt = [index for index, x in enumerate(dataset.examples) if x.split in LEARNT]
    fingerprints = [dataset.fingerprints[index] for index in learnt]
    groups = sorted({dataset.examples[index].group or "" for index in learnt} - {""})
    with storage.atomically(run.fingerprints_file) as partial:
        np.savez(
            partial,
            rows=np.concatenate(fingerprints),
            lengths=[len(x) for x in fingerprints],
            groups=np.array(groups, str),
        )


def to_score(
    run: RunFolder,
    format: Modality,
    examples: Sequence[Example],
    digests: Sequence[str],
    fingerprints: Sequence[np.ndarray],
) -> np.ndarray:
    """Returns which examples are new to the run and to each other, and says why others are not."""
    rows = [row for row in run.splits() if row["split"] in LEARNT]
    known, groups = _read(run)
    found = copies.find(
        format,
        [*known, *fingerprints],
        [*(row["digest"] for row in rows[: len(known)]), *digests],
        [*(row["label"] for row in rows[: len(known)]), *(x.label for x in examples)],
    )
    sets = found.sets.tolist()
    if found.crowded:
        log.warning(CROWDED, some_of(found.crowded))
    learnt, new = set(sets[: len(known)]), sets[len(known) :]
    identical = {row["digest"] for row in rows}
    for example, digest, number in zip(examples, digests, new, strict=True):
        if digest in identical:
            learnt.add(number)
            groups.add(example.group)

    counted, reasons = set(), []
    for example, number in zip(examples, new, strict=True):
        if number in learnt:
            reasons.append("the run has learnt from them or from their copies")
        elif example.group and example.group in groups:
            reasons.append("the run has learnt from their groups")
        else:
            reasons.append("they repeat others" * ((number, example.label) in counted))
            counted.add((number, example.label))
    for reason in filter(None, dict.fromkeys(reasons)):
        names = [x.name for x, why in zip(examples, reasons, strict=True) if why == reason]
        log.warning("Left out %d example(s), as %s: %s", len(names), reason, some_of(names))
    return np.array([not reason for reason in reasons], bool)


def _read(run: RunFolder) -> tuple[list[np.ndarray], set[str | None]]:
    if run.config()["format_version"] == 1:  # It knows its files by their digests alone.
        return [], set()
    try:
        with np.load(run.fingerprints_file) as saved:
            return np.split(saved["rows"], saved["lengths"].cumsum()[:-1]), {
                *saved["groups"].tolist()
            }
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{run.fingerprints_file} is missing or damaged: {error}") from error
