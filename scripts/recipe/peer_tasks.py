"""The tasks on which the default meets its peer. Each gives one source, or one for each fold."""

import csv
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_digits

from keras_craug.data import sources
from keras_craug.data.examples import Example, Source


class Task(NamedTuple):
    """`draw` takes the places of the `corpora`, and then a seeded generator."""

    corpora: tuple[str, ...]
    draw: Callable[..., list[Source]]

    def sources(self, places: Mapping[str, str], seed: int) -> list[Source]:
        return self.draw(*(places[name] for name in self.corpora), np.random.default_rng(seed))


def flowers(few: str, everything: str, _: np.random.Generator) -> list[Source]:
    source = sources.read(few)
    known = {Path(x.name).name for x in source.examples}
    others = [x for x in sources.read(everything).examples if Path(x.name).name not in known]
    return [_with(source, source.examples, _take(others, 1000, np.random.default_rng(0)))]


def cifar(data: str, _: np.random.Generator, count: int = 2000) -> list[Source]:
    source = sources.read(data)
    return [_with(source, _split(source, "train")[:count], _split(source, "test")[:count])]


def cifar_worst(data: str, table: str, random: np.random.Generator, count: int) -> list[Source]:
    """`table` is CIFAR-10N as a CSV, in the official order, with class names under `worst`."""
    (source,) = cifar(data, random, count)
    rows = csv.DictReader(Path(table).read_text(encoding="utf-8").splitlines())
    train = [
        replace(x, label=row["worst"])
        for x, row in zip(_split(source, "train"), rows, strict=False)
    ]
    return [_with(source, train, _split(source, "test"))]


def cifar_few(data: str, random: np.random.Generator) -> list[Source]:
    (source,) = cifar(data, random)
    labeled = _take(train := _split(source, "train"), 40, random)
    rest = [replace(x, label="") for x in train if x not in labeled]
    return [_with(source, labeled + rest, _split(source, "test"))]


def drawn(data: str, random: np.random.Generator, count: int, wrong: float = 0) -> list[Source]:
    """Draws from the official training split, and moves a share of the labels at random."""
    source = sources.read(data)
    train = _take(_split(source, "train"), count, random)
    classes = sorted({x.label for x in train})
    for index in random.permutation(len(train))[: round(wrong * len(train))]:
        label = random.choice([x for x in classes if x != train[index].label])
        train[index] = replace(train[index], label=str(label))
    return [_with(source, train, _split(source, "test"))]


def esc10(data: str, _: np.random.Generator) -> list[Source]:
    """The files are named `fold-source-take`."""
    source = sources.read(data)
    marked = [(Path(x.name).name.split("-"), x) for x in source.examples]
    return [
        _with(
            source,
            [replace(x, group=name[1]) for name, x in marked if name[0] != fold],
            [x for name, x in marked if name[0] == fold],
        )
        for fold in "12345"
    ]


def digits(random: np.random.Generator) -> list[Source]:
    bundled = load_digits()
    source = sources.read((np.rint(bundled.images * (255 / 16)), bundled.target))
    return [_with(source, _take(source.examples[:400], 300, random), source.examples[-400:])]


def ultrasound(data: str, random: np.random.Generator) -> list[Source]:
    """Tests on a third. Loading then leaves the test pictures' many copies out of training."""
    source = sources.read(data)
    scans = [x for x in source.examples if x.split is None]
    scans = [scans[n] for n in random.permutation(len(scans))]
    return [_with(source, scans[len(scans) // 3 :], scans[: len(scans) // 3])]


TASKS = {
    "flowers_250": Task(("flowers_250", "flowers"), flowers),
    "cifar_2000": Task(("cifar",), cifar),
    "cifar_2000_worst": Task(("cifar", "cifar10n"), partial(cifar_worst, count=2000)),
    "cifar_40_labels": Task(("cifar",), cifar_few),
    "cifar_all_worst": Task(("cifar", "cifar10n"), partial(cifar_worst, count=50_000)),
    "words_400": Task(("speech",), partial(drawn, count=400)),
    "words_800_wrong": Task(("speech",), partial(drawn, count=800, wrong=0.3)),
    "esc10": Task(("esc10",), esc10),
    "ultrasound": Task(("busi",), ultrasound),
    "digits_300": Task((), digits),
    "fsdd_speakers_120": Task(("fsdd_speakers",), partial(drawn, count=120)),
    "fsdd_400_wrong": Task(("fsdd",), partial(drawn, count=400, wrong=0.3)),
}


def _split(source: Source, split: str) -> list[Example]:
    return [x for x in source.examples if x.split == split]


def _take(examples: list[Example], count: int, random: np.random.Generator) -> list[Example]:
    """Returns equally many examples of each class."""
    classes, shuffled = sorted({x.label for x in examples}), random.permutation(len(examples))
    by_class = ([examples[i] for i in shuffled if examples[i].label == name] for name in classes)
    return [x for members in by_class for x in members[: count // len(classes)]]


def _with(source: Source, train: list[Example], test: list[Example]) -> Source:
    examples = [replace(x, split="train") for x in train] + [replace(x, split="test") for x in test]
    return replace(source, examples=examples)
