"""TensorFlow Datasets. A set is written out once as ordinary files with a manifest."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from keras_craug import safe_csv
from keras_craug.data.examples import Source, split_named
from keras_craug.data.sources import manifest
from keras_craug.data.sources.columns import Asked
from keras_craug.errors import InputError
from keras_craug.progress import log
from keras_craug.storage import atomically, cache_folder

_FULL_SCALE = 2**15


def read(name: str) -> Source:
    """Reads a registered set, or one prepared under `TFDS_DATA_DIR`."""
    import tensorflow_datasets as tfds

    try:
        builder = tfds.builder(name, data_dir=os.environ.get("TFDS_DATA_DIR"))
    except (tfds.core.registered.DatasetNotFoundError, ValueError) as error:
        raise InputError(f"TensorFlow Datasets has no set named {name!r}.") from error

    folder = cache_folder() / "tfds" / builder.info.full_name
    if not folder.exists():
        log.info("Preparing %s in %s", name, folder)
        keys = _input_and_label_keys(tfds, builder.info)
        if not builder.is_prepared():
            try:
                builder.download_and_prepare()
            except Exception as error:  # Each set's own code runs here, and raises what it likes.
                raise InputError(
                    f"TensorFlow Datasets could not prepare {name}: {error}"
                ) from error
        with atomically(folder) as partial:
            partial.mkdir()
            rows = _write_files(tfds, builder, *keys, partial)
            safe_csv.save(partial / "manifest.csv", ("path", "label", "split"), rows)
    return replace(
        manifest.read(folder / "manifest.csv", Asked()),
        origin=f"tfds:{name}",
        reading=f"tfds:{name}",
    )


def _input_and_label_keys(tfds: Any, info: Any) -> tuple[str, str]:
    keys = []
    for kinds in ((tfds.features.Image, tfds.features.Audio), tfds.features.ClassLabel):
        found = [key for key, feature in info.features.items() if isinstance(feature, kinds)]
        found = [key for key in found if key in (info.supervised_keys or ())] or found
        if len(found) != 1:
            raise InputError(f"{info.name} does not pair one image or recording with one label.")
        keys += found
    return keys[0], keys[1]


def _write_files(
    tfds: Any, builder: Any, input_key: str, label_key: str, folder: Path
) -> Iterator[tuple[str, str, str]]:
    import soundfile  # Arrays need neither it nor TensorFlow.

    feature, classes = (builder.info.features[key] for key in (input_key, label_key))
    is_image = isinstance(feature, tfds.features.Image)
    if not is_image and not feature.sample_rate:
        raise InputError(f"{builder.name} does not state its sample rate.")

    # Images keep their own bytes, so that they are decoded as every other file is.
    decoders = {input_key: tfds.decode.SkipDecoding()} if is_image else None
    for split in filter(split_named, builder.info.splits):
        records = builder.as_dataset(split, decoders=decoders).as_numpy_iterator()
        for index, record in enumerate(records):
            content, label = record[input_key], int(record[label_key])
            if label < 0:  # TFDS's mark for a withheld label.
                continue
            suffix = "wav" if not is_image else "png" if content.startswith(b"\x89PNG") else "jpg"
            file = folder / f"{split}_{index}.{suffix}"
            if is_image:
                file.write_bytes(content)
            else:
                soundfile.write(file, _as_float(content), feature.sample_rate, "FLOAT")
            yield file.name, classes.int2str(label), split


def _as_float(samples: np.ndarray) -> np.ndarray:
    """TFDS keeps a file's own integers in int64, and does not say how many bits they had."""
    if samples.dtype.kind != "i":
        return samples
    if np.abs(samples, dtype="int64").max(initial=0) > _FULL_SCALE:
        raise InputError("The recordings have more than 16 bits. Give their files as the data.")
    return samples / _FULL_SCALE
