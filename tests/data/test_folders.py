import pytest

from keras_craug import InputError
from keras_craug.data import sources


def listing(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return {x.name: (x.label, x.split) for x in sources.read(root).examples}


def test_clutter_is_neither_data_nor_a_class(tmp_path, caplog):
    clutter = ["cat/._0.png", "__MACOSX/cat/0.png", ".git/a.png", "cat/Thumbs.db", "LICENSE.txt"]
    found = listing(tmp_path, "cat/0.PNG", "big dög/deep/er/1.JPeG", *clutter)
    assert found == {"cat/0.PNG": ("cat", None), "big dög/deep/er/1.JPeG": ("big dög", None)}
    assert not caplog.text


def test_other_files_that_are_left_out_are_named(tmp_path, caplog):
    assert len(listing(tmp_path, "a/0.png", "a/clip.mov", "overview.png", "b/IMG_1.HEIC")) == 2
    assert "clip.mov" in caplog.text
    assert "overview.png" in caplog.text


@pytest.mark.parametrize("name", ["val", "valid", "Validation", "dev"])
def test_split_names_and_class_names_in_any_case(name, tmp_path):
    found = listing(tmp_path, "Train/Cat/0.png", f"{name}/cat/1.png", "TEST/CAT/2.png")
    assert set(found.values()) == {("Cat", "train"), ("Cat", "val"), ("Cat", "test")}


def test_letters_in_both_cases_stay_two_classes(tmp_path):
    assert {label for label, _ in listing(tmp_path, "a/0.png", "A/1.png").values()} == {"a", "A"}


def test_decomposed_accents_name_the_same_class(tmp_path):
    found = listing(tmp_path, "train/caf\u00e9/0.png", "test/cafe\u0301/0.png")
    assert {label for label, _ in found.values()} == {"café"}


def test_a_class_may_be_called_train(tmp_path):
    assert listing(tmp_path, "train/0.png", "car/0.png")["train/0.png"] == ("train", None)


def test_links_are_followed_and_loops_end(tmp_path):
    listing(tmp_path / "elsewhere", "dog/0.png")
    (tmp_path / "data/cat").mkdir(parents=True)
    (tmp_path / "data/dog").symlink_to(tmp_path / "elsewhere/dog")
    (tmp_path / "data/cat/loop").symlink_to(tmp_path / "data")
    assert list(listing(tmp_path / "data", "cat/0.png")) == ["cat/0.png", "dog/0.png"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["notes.txt"], "no images or recordings"),
        (["0.png"], "in no class folder"),
        (["a/0.png", "b/0.wav"], "both images .* and recordings"),
        (["train/a/0.png", "test/a/0.png", "extra/a/0.png"], "split folders .* beside others"),
    ],
)
def test_unclear_layouts(names, message, tmp_path):
    with pytest.raises(InputError, match=message):
        listing(tmp_path, *names)


def test_split_words_inside_longer_names_count_only_above_class_folders(tmp_path):
    found = listing(tmp_path / "a", "training_set/cat/0.png", "test_set/cat/0.png")
    assert set(found.values()) == {("cat", "train"), ("cat", "test")}
    found = listing(tmp_path / "b", "train_station/0.png", "test_tube/0.png")
    assert set(found.values()) == {("train_station", None), ("test_tube", None)}


def test_speakers_are_groups_despite_a_stray_file_and_in_a_manifest(tmp_path):
    names = ["yes/ann_nohash_0.wav", "no/ann_nohash_0.wav", "no/mine.wav"]
    assert set(listing(tmp_path, *names, "_background_noise_/hum.wav")) == set(names)
    (tmp_path / "labels.csv").write_text("path,label\n" + "".join(f"{x},{x[:2]}\n" for x in names))
    for data in (tmp_path, tmp_path / "labels.csv"):
        assert [x.group for x in sources.read(data).examples].count("ann") == 2
