import shutil

import numpy as np
import pytest
import soundfile
from PIL import Image

import keras_craug as craug
from keras_craug.data import store
from keras_craug.modalities import Audio
from tests.helpers import needs_tensorflow, random, tone


@pytest.fixture
def own_pictures(pictures, tmp_path):
    return shutil.copytree(pictures, tmp_path / "pictures")


def test_every_unreadable_file_is_named_and_skipping_is_a_choice(own_pictures):
    whole = (own_pictures / "red/0.png").read_bytes()
    (own_pictures / "red/cut.png").write_bytes(whole[: len(whole) // 2])
    (own_pictures / "blue/empty.jpg").touch()
    (own_pictures / "blue/gone.png").symlink_to("nowhere")
    with pytest.raises(
        craug.InputError, match=r"(?s)3 file.*empty\.jpg.*gone\.png.*cut\.png: .*truncated"
    ):
        craug.data.load(own_pictures)
    dataset = craug.data.load(own_pictures, skip_unreadable=True)
    assert (len(dataset.examples), len(dataset.skipped)) == (60, 3)


def test_a_split_that_lacks_a_class_keeps_the_numbering(own_pictures, tmp_path):
    own_pictures.rename(tmp_path / "train")
    (tmp_path / "test/red").mkdir(parents=True)
    (tmp_path / "train/red/0.png").rename(tmp_path / "test/red/0.png")
    dataset = craug.data.load(tmp_path)
    assert dataset.classes == ["blue", "green", "red"]
    assert list(dataset.arrays("test")[1]) == [2]


def test_check_finds_copies_however_they_were_saved(own_pictures, tmp_path):
    own_pictures.rename(tmp_path / "train")
    (tmp_path / "test/red").mkdir(parents=True)
    Image.open(tmp_path / "train/red/0.png").save(tmp_path / "test/red/leak.bmp")
    shutil.copy(tmp_path / "train/red/1.png", tmp_path / "train/blue/conflict.png")
    (tmp_path / "train/red/bad.png").write_text("not a picture")
    health = craug.check(tmp_path)
    assert health.counts["red"] == {"train": 20, "test": 1}
    assert health.sizes.total() == 62
    assert list(health.unreadable) == [str(tmp_path / "train/red/bad.png")]
    assert len(health.duplicates) == 2
    assert [[x.name for x in copies] for copies in health.leaks + health.conflicts] == [
        ["test/red/leak.bmp", "train/red/0.png"],
        ["train/blue/conflict.png", "train/red/1.png"],
    ]


def test_a_large_set_streams_from_disk_with_the_same_batches(pictures, monkeypatch):
    in_memory = craug.data.load(pictures)
    monkeypatch.setattr(store, "MEMORY_LIMIT", 5000)
    on_disk = craug.data.load(pictures)
    assert (in_memory.store._file._rolled, on_disk.store._file._rolled) == (False, True)
    np.testing.assert_array_equal(on_disk.batches(8, 0)[7][0], in_memory.batches(8, 0)[7][0])


def test_an_epoch_shows_each_training_example_once_with_its_label(pictures):
    dataset = craug.data.load(pictures)
    batches, expected = dataset.batches(8, seed=0), dataset.arrays("train")
    shown = [pair for step in range(6, 12) for pair in zip(*batches[step], strict=True)]
    assert batches.steps_per_epoch == 6
    assert sorted((x.tobytes(), y) for x, y in shown) == sorted(
        (x.tobytes(), y) for x, y in zip(*expected, strict=True)
    )
    assert (batches[0][0] != batches[6][0]).any()


@needs_tensorflow
def test_tf_datasets_reshuffle_training_and_keep_the_rest(pictures):
    dataset = craug.data.load(pictures, image_size=8)
    train = dataset.tf_dataset("train", batch_size=16)
    first, second = (np.concatenate([x for x, _ in train]) for _ in range(2))
    assert (len(train), first.shape) == (3, (48, 8, 8, 3))
    assert (first != second).any()
    validation = np.concatenate([x for x, _ in dataset.tf_dataset("val", batch_size=4)])
    np.testing.assert_array_equal(validation, dataset.arrays("val")[0])


def test_clip_length_comes_from_the_data_and_long_recordings_give_random_windows(tones, tmp_path):
    root = shutil.copytree(tones, tmp_path / "train")
    soundfile.write(root / "low/long.wav", np.linspace(0.6, 1, 8 * 8000), 8000, "FLOAT")
    (tmp_path / "val/low").mkdir(parents=True)
    (tmp_path / "test/low").mkdir(parents=True)
    soundfile.write(tmp_path / "val/low/0.wav", tone(100, 48000, 0.1), 48000)
    soundfile.write(tmp_path / "test/low/0.wav", tone(101, 48000, 0.1), 48000)
    dataset = craug.data.load(tmp_path)
    assert dataset.format == Audio(8000, 4000)
    starts = [x[0] for step in range(4) for x in dataset.batches(38, 0)[step][0] if x.min() > 0.5]
    assert len(set(starts)) == 32
    assert np.ptp(starts) > 0.3


@pytest.mark.parametrize(
    ("length", "expected"),
    [(1, [[0, 1, 0, 0]]), (4, [[1, 2, 3, 4]]), (7, [[1, 2, 3, 4], [3, 4, 5, 6], [4, 5, 6, 7]])],
)
def test_windows_centre_short_clips_and_cover_long_ones(length, expected):
    windows = list(Audio(4, 4).windows(np.arange(1, length + 1)))
    assert [window.content.tolist() for window in windows] == expected
    assert [window.start for window in windows] == {1: [-1], 4: [0], 7: [0, 2, 3]}[length]


@pytest.mark.parametrize(
    ("inputs", "labels", "message"),
    [
        (random().random((20, 8, 8, 3)), np.arange(20) % 2, "from 0 to 255"),
        (1.02 * random().random((20, 8, 8, 3)), np.arange(20) % 2, "from 0 to 255"),
        (np.zeros((800, 2)), np.arange(800) % 2, "one recording with channels"),
        (np.zeros((3, 8, 8)), ["a", "b", float("nan")], "none may be missing"),
        (np.zeros((20, 20, 3)), np.arange(20) % 2, "is one image"),
        (np.full((20, 800), 9000.0), np.arange(20) % 2, "floats from -1 to 1"),
        (np.zeros((20, 3, 8, 8)), np.arange(20) % 2, "shaped"),
        (np.zeros((20, 8, 8)), np.eye(20), "not one-hot"),
        (np.zeros((20, 8, 8)), np.zeros(20), "at least two classes"),
        (np.zeros((20, 8, 8)), np.resize([0, 1, np.nan], 20), "none may be missing"),
        (np.ones((20, 800), "int16"), np.arange(20) % 2, "floats from -1 to 1"),
        (random().random((20, 800)), np.arange(20) % 2, "need `sample_rate`"),
    ],
)
def test_bad_arrays(inputs, labels, message):
    with pytest.raises(craug.InputError, match=message):
        craug.data.load((inputs, labels))


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_integer_labels_keep_their_numbers_and_split_names_are_checked(dtype):
    labels = np.arange(60, dtype=dtype) % 12
    images = np.broadcast_to(np.arange(60)[:, None, None], (60, 8, 8))
    dataset = craug.data.load((images, labels))
    inputs, numbers = dataset.arrays("validation")
    np.testing.assert_array_equal(numbers, inputs[:, 0, 0, 0] % 12)
    with pytest.raises(craug.InputError, match="not train, val or test"):
        dataset.tf_dataset("holdout")


def test_check_finds_a_group_in_two_splits(own_pictures):
    rows = "path,label,group,split\nred/0.png,red,ann,train\nblue/0.png,blue,ann,test\n"
    (own_pictures / "labels.csv").write_text(rows)
    health = craug.check(own_pictures / "labels.csv")
    assert (health.leaked_groups, health.has_problems) == (["ann"], True)
    assert craug.check(own_pictures / "labels.csv", group_pattern=r"\d").leaked_groups == ["0"]
