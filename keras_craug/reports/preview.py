"""A picture of examples above their views."""

import functools
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from keras_craug import storage
from keras_craug.backbones.blocks import chained
from keras_craug.data import Dataset
from keras_craug.errors import InputError
from keras_craug.training import classifiers
from keras_craug.training.plan import Plan

_ROWS = ("original", "view 1", "view 2")


def write(picture: Path, plan: Plan, dataset: Dataset, count: int) -> list[Path]:
    """Draws the picture, and writes what it cannot show into a folder of the same name."""
    indices = _varied_examples(dataset, count, plan.seed)
    originals = np.stack([dataset.window(index) for index in indices])
    augmentation = plan.format.augmentation(plan.augment, dataset.source.noise)
    rows = [originals] + [np.asarray(augmentation(originals, training=True)) for _ in range(2)]

    files = {
        f"{number}_{name.replace(' ', '')}{suffix}": content
        for name, row in zip(_ROWS, rows, strict=True)
        for number, window in enumerate(row, start=1)
        for suffix, content in plan.format.preview_files(window).items()
    }
    written = _write_folder(picture.with_suffix(""), files) if files else []
    preprocess = chained(plan.format.shape, classifiers.preprocessing(plan))
    panels = [
        plan.format.as_pictures(row, functools.partial(preprocess, training=row is not originals))
        for row in rows
    ]
    with storage.atomically(picture) as partial:
        _grid(np.array(panels), [dataset.examples[i].label for i in indices]).savefig(partial)
    return [picture, *written]


def _write_folder(folder: Path, files: dict[str, bytes]) -> list[Path]:
    if folder.exists():
        raise InputError(f"{folder} already exists. Choose another path.")
    with storage.atomically(folder) as partial:
        partial.mkdir()
        for name, content in files.items():
            (partial / name).write_bytes(content)
    return sorted(folder.iterdir())


def _varied_examples(dataset: Dataset, count: int, seed: int) -> np.ndarray:
    """Picks training examples, with as many classes among them as there is room for."""
    shuffled = np.random.default_rng(seed).permutation(dataset.indices("train"))
    firsts = np.unique(dataset.labels[shuffled], return_index=True)[1]
    return np.concatenate([shuffled[firsts], np.delete(shuffled, firsts)])[:count]


def _grid(panels: np.ndarray, labels: list[str]) -> Figure:
    figure = Figure((1.5 * len(labels) + 0.3, 4.8), layout="constrained")
    grid = figure.subplots(len(_ROWS), len(labels), squeeze=False)
    for (row, column), axes in np.ndenumerate(grid):
        axes.imshow(
            panels[row, column], "magma", vmin=panels.min(), vmax=panels.max(), aspect="auto"
        )
        axes.set(xticks=[], yticks=[], ylabel=_ROWS[row] if column == 0 else "")
        axes.set_title(labels[column] if row == 0 else "", parse_math=False)
    return figure
