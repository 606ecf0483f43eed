"""The tasks for training from scratch: small labelled sets, cut from full public ones."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import keras_craug as craug
from keras_craug.storage import atomically

Pair = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Task:
    corpus: str
    labels: int
    wrong: float = 0.0
    unlabeled: bool = False


TASKS = {
    "speech_clean": Task("speech", 400),
    "speech_wrong": Task("speech", 800, wrong=0.3),
    "speech_unlabeled": Task("speech", 400, unlabeled=True),
    "cifar_clean": Task("cifar", 2000),
    "cifar_wrong": Task("cifar", 2000, wrong=0.3),
    "cifar_unlabeled": Task("cifar", 2000, unlabeled=True),
    "fsdd_clean": Task("fsdd", 400),
    "fsdd_wrong": Task("fsdd", 800, wrong=0.3),
}

OPTIONS = {
    "speech": {"backbone": "tc_resnet", "sample_rate": 16000, "augment": "words"},
    "cifar": {"backbone": "small_convnet"},
    "fsdd": {"backbone": "tc_resnet", "sample_rate": 8000, "augment": "words"},
}


@functools.cache
def corpus(data: str, cache: Path) -> dict[str, Pair]:
    """Returns the splits of a full data set, which are decoded once and kept in `cache`."""
    splits = ("train", "val", "test")
    if not cache.exists():
        dataset = craug.data.load(data)
        with atomically(cache) as partial:
            np.savez(partial, *(array for split in splits for array in dataset.arrays(split)))
    with np.load(cache) as saved:
        arrays = list(saved.values())
    return dict(zip(splits, zip(arrays[::2], arrays[1::2], strict=True), strict=True))


def draw(
    task: Task, full: dict[str, Pair], seed: int
) -> tuple[dict[str, Pair], np.ndarray, np.ndarray]:
    """Returns a task's splits, the unused training inputs, and which training labels are wrong.

    Validation is an eighth of training, as in `craug train`, and as noisy. The test set is clean.
    """
    random = np.random.default_rng(seed)
    train, spare = _take(full["train"], task.labels, random)
    val, _ = _take(full["val"], task.labels // 8, random)
    noisy = [_corrupted(pair, task.wrong, random) for pair in (train, val)]
    splits = {"train": noisy[0], "val": noisy[1], "test": full["test"]}
    return splits, spare[0], noisy[0][1] != train[1]


def _take(pair: Pair, count: int, random: np.random.Generator) -> tuple[Pair, Pair]:
    """Parts a set into about `count` examples, equally many a class, and the rest."""
    inputs, labels = pair
    classes = np.unique(labels)
    taken = np.zeros(len(labels), bool)
    for label in classes:
        taken[random.permutation(np.flatnonzero(labels == label))[: count // len(classes)]] = True
    return (inputs[taken], labels[taken]), (inputs[~taken], labels[~taken])


def _corrupted(pair: Pair, share: float, random: np.random.Generator) -> Pair:
    """Moves a share of the labels to another class, chosen uniformly."""
    inputs, labels = pair
    classes = labels.max() + 1
    wrong = random.permutation(len(labels)) < round(share * len(labels))
    moved = (labels + random.integers(1, classes, len(labels))) % classes
    return inputs, np.where(wrong, moved, labels)
