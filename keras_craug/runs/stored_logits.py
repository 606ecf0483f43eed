"""The logits that a run gave to examples whose labels it had not learnt."""

from typing import NamedTuple, Self

import numpy as np

from keras_craug import storage
from keras_craug.data.examples import Example
from keras_craug.runs import stored_model
from keras_craug.runs.folder import RunFolder
from keras_craug.serving.answers import answer
from keras_craug.training.fitted import Judged


class StoredLogits(NamedTuple):
    """Each example's digest, written label and logits."""

    digests: np.ndarray
    labels: np.ndarray
    logits: np.ndarray

    @classmethod
    def of(cls, judged: Judged, examples: list[Example], digests: list[str]) -> Self:
        rows = [(digests[index], examples[index].label) for index in judged.indices]
        keys, labels = np.array(rows, str).T
        return cls(keys, labels, judged.logits)

    @classmethod
    def read(cls, run: RunFolder, split: str) -> Self:
        """Returns those of the "test", or under "val" all those that choices may rest on."""
        if run.has_results_of_version_1():
            found = answer(stored_model.read(run), run.examples(split), False, identify=True)
            return cls.of(Judged(np.arange(len(found.logits)), found.logits), *found[:2])
        saved = storage.read_arrays(run.logits_file)
        return cls(*(saved[f"{split}.{name}"] for name in cls._fields))


def write(run: RunFolder, **splits: StoredLogits) -> None:
    arrays = {f"{k}.{name}": x for k, own in splits.items() for name, x in own._asdict().items()}
    storage.write_arrays(run.logits_file, arrays)
