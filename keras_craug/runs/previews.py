"""`craug preview`."""

import os
from pathlib import Path
from typing import Any

import keras
import numpy as np
import soundfile
from matplotlib.figure import Figure

from keras_craug import storage
from keras_craug.data import Dataset, load
from keras_craug.data.formats import AudioFormat
from keras_craug.data.sources import Data
from keras_craug.errors import InputError
from keras_craug.runs import claims, classifiers, recipes
from keras_craug.runs.settings import Settings

_ROWS = ("original", "view 1", "view 2")


def preview(
    data: Data,
    out: str | os.PathLike | None = None,
    *,
    count: int = 8,
    config: str | os.PathLike | None = None,
    **options: Any,
) -> list[Path]:
    """Draws training examples above two views of each, as `train` would make them.

    Args:
        data: Anything that `train` takes.
        out: The picture to write, by default the first free `preview-N.png`. For audio, WAVs of
            every clip go in a folder of the same name.
        count: Number of examples.
        config: A TOML or JSON file of options, such as a run's `config.json`.
        **options: Options of `train`, such as `augment`.

    Returns:
        The files written.
    """
    picture = Path(out or storage.first_free("preview-{}.png")).expanduser()
    picture = picture if picture.suffix.lower() == ".png" else picture / "preview.png"
    clips = picture.with_suffix("")
    settings = Settings.parse(options, config)
    if picture.exists():
        raise InputError(f"{picture} already exists. Choose another path.")
    dataset = load(data, **settings.for_data())
    claims.refuse_inside_data(picture, dataset.source)
    settings = recipes.complete(settings, dataset)

    keras.utils.set_random_seed(settings.seed)
    indices = _varied_examples(dataset, count, settings.seed)
    originals = np.stack([dataset.window(index) for index in indices])
    augmentation = recipes.augmentation(settings, dataset)
    rows = [originals] + [np.asarray(augmentation(originals, training=True)) for _ in range(2)]

    written = []
    if isinstance(dataset.format, AudioFormat):
        written = _write_clips(clips, rows, dataset.format.sample_rate)
        front_end = keras.layers.Pipeline(classifiers.front_end(settings, dataset.format))
        features = [np.asarray(front_end(row, training=n > 0)) for n, row in enumerate(rows)]
        panels = np.array(features).swapaxes(2, 3)[:, :, ::-1]
    else:
        panels = np.rint(rows).astype("uint8")
    with storage.atomically(picture) as partial:
        _grid(panels, [dataset.examples[index].label for index in indices]).savefig(partial)
    return [picture, *written]


def _varied_examples(dataset: Dataset, count: int, seed: int) -> np.ndarray:
    """Picks training examples, with as many classes among them as there is room for."""
    shuffled = np.random.default_rng(seed).permutation(dataset.indices("train"))
    firsts = np.unique(dataset.labels[shuffled], return_index=True)[1]
    return np.concatenate([shuffled[firsts], np.delete(shuffled, firsts)])[:count]


def _write_clips(folder: Path, rows: list[np.ndarray], sample_rate: int) -> list[Path]:
    if folder.exists():
        raise InputError(f"{folder} already exists. Choose another path.")
    with storage.atomically(folder) as partial:
        partial.mkdir()
        for name, row in zip(_ROWS, rows, strict=True):
            for number, clip in enumerate(row, start=1):
                file = partial / f"{number}_{name.replace(' ', '')}.wav"
                soundfile.write(file, clip, sample_rate, "FLOAT")
    return sorted(folder.iterdir())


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
