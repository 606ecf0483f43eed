import io

import hypothesis
import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import strategies as st
from PIL import Image, ImageEnhance, ImageOps
from scipy import signal
from sklearn.datasets import load_digits

import keras_craug as craug
from keras_craug.copies import neighbours
from tests import helpers
from tests.helpers import random


def saved_again(image):
    image.save(file := io.BytesIO(), "JPEG", quality=50)
    return Image.open(file)


def as_ogg(waveform):
    soundfile.write(file := io.BytesIO(), waveform, 16000, format="OGG")
    return soundfile.read(io.BytesIO(file.getvalue()), dtype="float32")[0]


PICTURE_CHANGES = {
    "saved again": saved_again,
    "resized": lambda x: x.resize((40, 30)),
    "cropped": lambda x: x.crop((9, 3, 62, 56)),
    "mirrored": ImageOps.mirror,
    "turned": lambda x: x.rotate(7, Image.Resampling.BILINEAR),
    "brightened": lambda x: ImageEnhance.Brightness(x).enhance(1.25),
}
SOUND_CHANGES = {
    "recoded": as_ogg,
    "resampled and quieter": lambda x: soxr.resample(soxr.resample(x, 2, 1), 1, 2) / 5,
    "cut later": lambda x: np.pad(x[5003:], (0, 5003)),
}
SCENES = helpers.scenes(30)


def pixels(images):
    return np.stack([image.resize((64, 64)) for image in images])


def paired(originals, copies, **options):
    labels = np.arange(2 * len(originals)) % 2
    dataset = craug.data.load((np.concatenate([originals, copies]), labels), **options)
    sources = [int(example.name[1:-1]) % len(originals) for example in dataset.examples]
    sets = dataset.copies.sets
    return len(set(zip(sources, sets, strict=True))) == len(set(sets)) == len(originals)


@pytest.mark.parametrize("change", PICTURE_CHANGES)
def test_each_picture_is_joined_with_its_copy_and_no_other(change):
    assert paired(pixels(SCENES), pixels(map(PICTURE_CHANGES[change], SCENES)))


@pytest.mark.parametrize("change", SOUND_CHANGES)
def test_each_sound_is_joined_with_its_copy_and_no_other(change):
    swell = 0.2 * np.sin(np.arange(16000) / 700) ** 2
    sounds = (swell * signal.lfilter([1], [1, -0.6], random().normal(size=(20, 16000)))).astype("f")
    assert paired(sounds, [*map(SOUND_CHANGES[change], sounds)], sample_rate=16000)


@hypothesis.settings(max_examples=8)
@hypothesis.given(
    copies=st.lists(
        st.tuples(st.integers(0, 29), st.sampled_from([*PICTURE_CHANGES])), max_size=30
    ),
    seed=st.integers(0, 99),
)
def test_no_copy_crosses_splits_or_comes_back_unlabelled(copies, seed):
    origins = np.array([*range(30), *(origin for origin, _ in copies)])
    images = pixels(SCENES + [PICTURE_CHANGES[change](SCENES[n]) for n, change in copies])
    unlabeled = pixels(map(saved_again, SCENES))
    dataset = craug.data.load((images, origins % 2), unlabeled=unlabeled, seed=seed)

    def scenes_in(split):
        numbers = [int(dataset.examples[i].name.split("[")[1][:-1]) for i in dataset.indices(split)]
        return list(origins[numbers])

    assert sorted(set(scenes_in("train"))) == sorted(scenes_in("unlabeled"))
    assert sorted([*set(scenes_in("train")), *scenes_in("val"), *scenes_in("test")]) == [*range(30)]


def test_many_unlabelled_crops_of_one_picture_are_all_its_copies():
    crops = [SCENES[0].crop((n % 4, n // 4, 60 + n % 4, 60 + n // 4)) for n in range(16)]
    data = {"train": (pixels(SCENES[1:]), np.arange(29) % 2), "test": (pixels(SCENES[:1]), [0])}
    assert not craug.data.load(data, unlabeled=pixels(crops)).has_unlabeled


def test_the_frames_of_a_video_stay_together_even_across_a_jump():
    """The camera stands still for six frames, jumps, and stands still again."""
    frames = [
        np.asarray(scene.crop((left, 4, left + 56, 60))) + random(n).normal(0, 2, (56, 56, 3))
        for scene in SCENES[:10]
        for n, left in enumerate([0] * 6 + [6] * 6)
    ]
    dataset = craug.data.load((np.clip(frames, 0, 255), np.arange(120) // 60))
    videos = [int(example.name[1:-1]) // 12 for example in dataset.examples]
    assert (
        len(set(zip(videos, dataset.copies.sets, strict=True)))
        == len(set(dataset.copies.sets))
        == 10
    )


def test_no_chain_swallows_a_class_of_look_alikes():
    digits = load_digits()
    dataset = craug.data.load((digits.images * 15, digits.target))
    assert np.bincount(dataset.copies.sets).max() < 90
    assert np.bincount(dataset.labels[dataset.indices("test")]).min() >= 8


def test_a_large_set_is_searched_in_cells(monkeypatch):
    monkeypatch.setattr(neighbours, "_CELL", 100)
    keys = random().normal(size=(500, 16)).repeat(2, 0) + random(1).normal(0, 0.1, (1000, 16))
    query, key = neighbours.nearest(keys, keys, np.arange(1000), 1, 0.9)
    assert np.sum(query // 2 == key // 2) > 990
