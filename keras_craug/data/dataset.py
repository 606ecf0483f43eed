"""A user's data, decoded and split."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from keras_craug.data import splits
from keras_craug.data.batches import Batches, Shuffled
from keras_craug.data.copies import Copies
from keras_craug.data.decoding import digest
from keras_craug.data.examples import (
    EXCLUDED,
    LEFT_OUT,
    MASK,
    UNLABELED,
    Example,
    Source,
    checked_split,
)
from keras_craug.data.store import Store
from keras_craug.errors import InputError, some_of
from keras_craug.modalities import Modality
from keras_craug.tasks import Task

_MOST_WINDOWS_PER_EPOCH = 16
_TRAINING_FOLDS = 9


@dataclass(frozen=True)
class Dataset:
    """Decoded examples with their splits. Make one with `load`.

    Attributes:
        source: Where the examples came from.
        format: Their modality, with the shape that they were brought to.
        task: What their labels mean.
        examples: The readable examples, each with its split.
        unsplit: The same examples, with only the splits that the source gave.
        labels: Each example's label, or -1 if it has none.
        digests: What identifies each example's content.
        fingerprints: What each example's near-copies are found by.
        copies: The sets of identical examples and near-copies.
        skipped: Why each unreadable file was left out.
        store: The contents, under the examples' indices.
    """

    source: Source
    format: Modality
    task: Task
    examples: list[Example]
    unsplit: list[Example]
    labels: np.ndarray
    digests: list[str]
    fingerprints: list[np.ndarray]
    copies: Copies
    skipped: dict[str, str]
    store: Store

    @property
    def classes(self) -> list[str]:
        """Sorted class names; integers sort as numbers. A label is an index into them."""
        return self.task.classes

    def groups(self, indices: np.ndarray | None = None) -> list[str | None]:
        """Returns the group of those examples, or of all. It is None where they have none."""
        every = [example.group for example in self.unsplit]
        return every if indices is None else [every[index] for index in indices]

    def indices(self, *splits: str) -> np.ndarray:
        """Returns the indices of the examples in any of those splits."""
        wanted = {split if split == UNLABELED else checked_split(split) for split in splits}
        return np.flatnonzero([example.split in wanted for example in self.examples])

    @property
    def has_unlabeled(self) -> bool:
        return len(self.indices(UNLABELED)) > 0

    def sample(self, indices: np.ndarray, most: int) -> np.ndarray:
        """Returns about so many of them at most, always the same, with every class among them."""
        if len(indices) <= most:
            return indices
        shuffled = np.random.default_rng(0).permutation(indices)
        marks = self.task.marks(self.labels[shuffled])
        groups = [*marks.T, ~marks.any(-1)]
        each = most // sum(group.any() for group in groups) + 1
        return np.unique(np.concatenate([shuffled[group][:each] for group in groups]))

    def length(self, index: int) -> int:
        return self.store.lengths[index]

    def contents(self, split: str) -> Iterator[np.ndarray]:
        """Yields each whole image or recording of a split."""
        return (self.store.read(index) for index in self.indices(split))

    def window(self, index: int, place: float = 0.5) -> np.ndarray:
        """Returns an image, or one clip from a recording: `place` 0 is its start and 1 its end."""
        length = self.format.shape[0]
        start = round(place * max(self.length(index) - length, 0))
        return next(self.format.windows(self.store.read(index, start, length))).content

    def arrays(self, split: str) -> tuple[np.ndarray, np.ndarray]:
        """Returns a split's inputs and labels. A long recording gives a row for each window."""
        inputs, labels = zip(*self._rows(split), strict=True)
        return np.stack(inputs), np.stack(labels)

    def tf_dataset(self, split: str = "train", batch_size: int = 32, seed: int = 0) -> Any:
        """Streams `(inputs, labels)` batches. The training split is reshuffled on every pass."""
        from keras_craug.data import pipelines  # `check` starts faster without Keras.

        if checked_split(split) == "train":
            return pipelines.shuffled_epochs(self.batches(batch_size, seed), seed)
        return pipelines.in_order(lambda: self._rows(split), batch_size)

    def epoch(self, split: str = "train") -> np.ndarray:
        """Returns the indices that an epoch shows: a long recording's once per clip, to a limit."""
        indices = self.indices(split)
        windows = [self.length(index) // self.format.shape[0] for index in indices]
        return np.repeat(indices, np.clip(windows, 1, _MOST_WINDOWS_PER_EPOCH))

    def batches(
        self, batch_size: int, seed: int, unlabeled_ratio: int = 1, steps_per_epoch: int = 0
    ) -> Batches:
        """Returns the training batches, with so many unlabelled examples for each labelled one."""
        unlabeled = None
        if self.has_unlabeled:
            unlabeled = Shuffled(self.epoch(UNLABELED), unlabeled_ratio * batch_size, seed)
        labeled = Shuffled(self.epoch(), batch_size, seed, steps_per_epoch)
        return Batches(self.window, self.labels, labeled, unlabeled)

    def _rows(self, split: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for index in self.indices(split):
            for window in self.format.windows(self.store.read(index)):
                yield window.content, self.labels[index]

    def resplit(self, seed: int, pins: Sequence[str | None] = ()) -> Self:
        """Returns the dataset as `load` would have split it with another seed.

        Args:
            pins: The split that an earlier run gave each example.
        """
        return self._split(self.unsplit, seed, pins=pins)

    def folds(self, count: int, seed: int) -> dict[int, int]:
        """Returns the fold of each labelled example, by index. The source's own folds stand."""
        given = splits.given_folds(self.unsplit, count)
        folds = given or self._folds(self.unsplit, count, seed)
        if (filled := len(set(folds.values()))) < count:
            what = "data's own folds" if given else "groups or different files"
            raise InputError(f"The {what} fill only {filled} of {count} folds. Ask for fewer.")
        return folds

    def fold(self, index: int, count: int, seed: int) -> Self:
        """Returns the dataset with one of `count` folds as its test.

        A class that lies in that fold alone is learnt and not tested, and so are its groups.
        """
        folds, named_in = self.folds(count, seed), self.task.named_in
        others = (x for n, x in enumerate(self.unsplit) if folds.get(n) != index)
        learnt = {name for example in others for name in named_in(example.label)}
        inside = [n for n, fold in folds.items() if fold == index]
        lone = [n for n in inside if not learnt.issuperset(named_in(self.unsplit[n].label))]
        sets, groups = self.copies.sets[lone], {self.unsplit[n].group for n in lone} - {None}
        tested = {
            n
            for n in inside
            if self.copies.sets[n] not in sets and self.unsplit[n].group not in groups
        }
        return self._split(self._testing(tested), seed)

    def without_test(self, seed: int) -> Self:
        """Returns the dataset with every labelled example in the training or validation split."""
        return self._split(self._testing(set()), seed, needs_test=False)

    def inner_folds(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Returns the examples that are learnt from, and their folds among themselves.

        The validation split is the first fold. Few groups fill fewer than ten.
        """
        training = [x if x.split == "train" else replace(x, label="") for x in self.examples]
        folds = dict.fromkeys(self.indices("val").tolist(), 0)
        folds |= {k: 1 + v for k, v in self._folds(training, _TRAINING_FOLDS, seed).items()}
        folds |= {
            x: 1 + n % _TRAINING_FOLDS for n, x in enumerate(self.indices(UNLABELED).tolist())
        }
        indices, numbers = np.transpose(sorted(folds.items()))
        return indices, numbers

    def with_excerpts(self, excerpts: Mapping[int, np.ndarray]) -> Self:
        """Returns the dataset with other contents for some examples, and none for the rest."""
        store, digests = Store(), list(self.digests)
        for index in range(len(digests)):
            store.append(content := excerpts.get(index, np.zeros(0, "float32")))
            digests[index] = digest(content)
        return replace(self, store=store, digests=digests)

    def with_guesses(self, labels: np.ndarray) -> Self:
        """Returns the dataset with other labels, and its unlabelled examples among the training."""
        moved = [replace(x, split="train") if x.split == UNLABELED else x for x in self.examples]
        return replace(self, examples=moved, labels=labels)

    def with_splits(self, names: list[str]) -> Self:
        assigned = zip(self.unsplit, names, strict=True)
        return replace(self, examples=[replace(x, split=split) for x, split in assigned])

    def left_out(self) -> dict[str, list[str]]:
        """Returns the names of the examples that are not used, by the reason."""
        names = {
            why: [x.name for x in self.examples if x.split == k] for k, why in LEFT_OUT.items()
        }
        return {why: found for why, found in names.items() if found}

    def without_unlabeled(self) -> Self:
        hidden = [x if x.label else replace(x, split=EXCLUDED) for x in self.examples]
        return replace(self, examples=hidden)

    def _testing(self, tested: set[int]) -> list[Example]:
        return [
            x if x.split == MASK else replace(x, split="test" if n in tested else None)
            for n, x in enumerate(self.unsplit)
        ]

    def _folds(self, examples: list[Example], count: int, seed: int) -> dict[int, int]:
        return splits.folds(examples, self.copies.sets.tolist(), count, seed, type(self.task))

    def _split(self, examples: list[Example], seed: int, **rules: Any) -> Self:
        sets, task = self.copies.sets.tolist(), type(self.task)
        return self.with_splits(splits.assign(examples, self.digests, sets, seed, task, **rules))

    def fingerprint(self) -> str:
        """Changes if any example's name, label, split or content does."""
        rows = [
            (x.name, x.label, x.split, d) for x, d in zip(self.examples, self.digests, strict=True)
        ]
        return hashlib.sha256(ascii(rows).encode()).hexdigest()

    def __str__(self) -> str:
        counts = Counter(example.split for example in self.examples)
        names = {"train": "train", "val": "validation", "test": "test", UNLABELED: "unlabelled"}
        return (
            f"{len(self.classes)} classes ({some_of(self.classes)}), {self.format}: "
        ) + ", ".join(f"{counts[x]} {name}" for x, name in names.items() if counts[x])
