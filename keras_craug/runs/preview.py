"""`craug preview`."""

import os
from pathlib import Path
from typing import Any

import keras

from keras_craug import storage
from keras_craug.data.sources import Data
from keras_craug.errors import InputError
from keras_craug.options import Options, given
from keras_craug.reports.preview import write
from keras_craug.runs import output_folder
from keras_craug.training import recipe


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
    asked = Options(**given(options, config))
    if picture.exists():
        raise InputError(f"{picture} already exists. Choose another path.")
    dataset = recipe.load_for(asked, data)
    output_folder.refuse_inside_data(picture, dataset.source)
    keras.utils.set_random_seed(asked.seed)
    return write(picture, recipe.plan(asked, dataset).network, dataset, count)
