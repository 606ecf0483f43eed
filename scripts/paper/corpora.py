"""The paper's data sets, and its split of them."""

import functools
import hashlib
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import train_test_split

import keras_craug as craug
from keras_craug import storage
from paper.cells import Scale

SAMPLE_RATE = 16000
SHAPES = {"cifar": (32, 32, 3), "speech": (SAMPLE_RATE,), "speakers": (SAMPLE_RATE // 2,)}

Pair = tuple[np.ndarray, np.ndarray]


class Corpus(NamedTuple):
    inputs: np.ndarray
    labels: np.ndarray
    is_official_test: np.ndarray


@functools.cache
def load(name: str, data: str) -> Corpus:
    """Returns every example of a data set. It is decoded once, and kept in the cache folder."""
    cache = storage.cache_folder() / f"paper-{name}-{hashlib.sha256(data.encode()).hexdigest()}.npz"
    if not cache.exists():
        audio = {"sample_rate": SAMPLE_RATE, "clip_seconds": SHAPES[name][0] / SAMPLE_RATE}
        dataset = craug.data.load(data, **({"image_size": 32} if name == "cifar" else audio))
        inputs = np.stack([dataset.window(index) for index in range(len(dataset.labels))])
        is_test = np.array([example.split == "test" for example in dataset.unsplit])
        with storage.atomically(cache) as partial:
            np.savez(partial, inputs, dataset.labels, is_test)
    with np.load(cache) as saved:
        return Corpus(*saved.values())


def split(name: str, data: str, scale: Scale, seed: int) -> dict[str, Pair]:
    """Splits all examples 8:1:1 at random, as the paper does, so speakers are in every split."""
    inputs, labels, _ = load(name, data)
    if labels.max() + 1 != scale.classes[name]:
        raise craug.InputError(
            f"{data} has {labels.max() + 1} classes, and {name} at the {scale.name} scale "
            f"has {scale.classes[name]}."
        )

    def part(indices: np.ndarray, size: float) -> list[np.ndarray]:
        return train_test_split(
            indices, train_size=size, stratify=labels[indices], random_state=seed
        )

    train, rest = part(np.arange(len(labels)), 0.8)
    val, test = part(rest, 0.5)
    if count := scale.training_examples.get(name):  # The test split stays whole, for precision.
        train, val = part(train, count)[0], part(val, count // 8)[0]
    return {
        k: (inputs[v], labels[v]) for k, v in {"train": train, "val": val, "test": test}.items()
    }


def generated(name: str, count: int) -> Pair:
    noise = np.random.default_rng(0).uniform(size=(count, *SHAPES[name]))
    inputs = (255 * noise).astype("uint8") if name == "cifar" else (noise - 0.5).astype("float32")
    return inputs, np.arange(count, dtype="int32") % 2
