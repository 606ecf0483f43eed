"""What a run has learnt from, so that no later test holds it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from keras_craug import storage
from keras_craug.data import Dataset, copies
from keras_craug.data.examples import LEARNT, Example
from keras_craug.data.loading import CROWDED
from keras_craug.errors import some_of
from keras_craug.modalities import Modality
from keras_craug.progress import log
from keras_craug.runs.folder import RunFolder

LEARNT_FROM = "the run has learnt from them or from their copies"
IN_A_GROUP = "the run has learnt from their groups"
REPEATED = "they repeat others"


@dataclass(frozen=True)
class Seen:
    """The examples that a model owes something to, through earlier runs too.

    Attributes:
        labels: Each one's label, by its digest.
        fingerprints: Likewise. A run of format version 1 kept none.
        groups: Their groups.
    """

    labels: dict[str, str] = field(default_factory=dict)
    fingerprints: dict[str, np.ndarray] = field(default_factory=dict)
    groups: frozenset[str] = frozenset()

    @classmethod
    def read(cls, run: RunFolder) -> Self:
        if run.has_results_of_version_1():
            return cls({x["digest"]: x["label"] for x in run.splits() if x["split"] in LEARNT})
        saved = storage.read_arrays(run.fingerprints_file)
        digests, rows = (
            saved["digests"].tolist(),
            np.split(saved["rows"], saved["lengths"].cumsum()),
        )
        return cls(
            dict(zip(digests, saved["labels"].tolist(), strict=True)),
            {digest: x for digest, x in zip(digests, rows, strict=False) if len(x)},
            frozenset(saved["groups"].tolist()),
        )

    def write(self, run: RunFolder) -> None:
        rows = [self.fingerprints.get(digest, ()) for digest in self.labels]
        arrays = {
            "digests": np.array([*self.labels], str),
            "labels": np.array([*self.labels.values()], str),
            "rows": np.concatenate([x for x in rows if len(x)]),
            "lengths": [*map(len, rows)],
            "groups": np.array(sorted(self.groups), str),
        }
        storage.write_arrays(run.fingerprints_file, arrays)

    def including(self, dataset: Dataset) -> Self:
        learnt = {dataset.digests[index]: index for index in dataset.indices(*LEARNT)}
        return type(self)(
            self.labels | {key: dataset.examples[n].label for key, n in learnt.items()},
            self.fingerprints | {key: dataset.fingerprints[n] for key, n in learnt.items()},
            self.groups.union(filter(None, (dataset.examples[n].group for n in learnt.values()))),
        )

    def objections(
        self,
        format: Modality,
        examples: Sequence[Example],
        digests: Sequence[str],
        fingerprints: Sequence[np.ndarray],
    ) -> list[str]:
        """Says why each example may not be scored, or gives "" for it."""
        found = copies.find(
            format,
            [*self.fingerprints.values(), *fingerprints],
            [*self.fingerprints, *digests],
            [*(self.labels[x] for x in self.fingerprints), *(x.label for x in examples)],
        )
        if found.crowded:
            log.warning(CROWDED, some_of(found.crowded))
        old, new = (x.tolist() for x in np.split(found.sets, [len(self.fingerprints)]))
        learnt, groups = set(old), set[str | None](self.groups)
        for example, digest, number in zip(examples, digests, new, strict=True):
            if digest in self.labels:
                learnt.add(number)
                groups.add(example.group)

        counted, reasons = set(), []
        for example, number in zip(examples, new, strict=True):
            if number in learnt:
                reasons.append(LEARNT_FROM)
            elif example.group and example.group in groups:
                reasons.append(IN_A_GROUP)
            else:
                reasons.append(REPEATED * ((number, example.label) in counted))
                counted.add((number, example.label))
        return reasons
