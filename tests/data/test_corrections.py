import shutil

import pytest

import keras_craug as craug
from keras_craug.data import corrections
from tests import helpers


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    root = helpers.write_pictures(tmp_path_factory.mktemp("data"))
    shutil.copy(root / "red/0.png", root / "blue/twin.png")
    spare = helpers.write_pictures(tmp_path_factory.mktemp("spare") / "new", 1, seed=1)
    return craug.data.load(root, unlabeled=spare.parent, image_size=8)


@pytest.fixture
def correct(dataset, tmp_path):
    def apply(text, encoding="utf-8"):
        (tmp_path / "corrections.csv").write_text(text, encoding=encoding)
        fixed = corrections.applied(
            dataset, corrections.read(tmp_path / "corrections.csv", dataset)
        )
        assert list(fixed.labels) == list(fixed.task.encode([x.label for x in fixed.examples]))
        pairs = zip(dataset.examples, fixed.examples, strict=True)
        return {
            y.name: (y.label, y.split) for x, y in pairs if (x.label, x.split) != (y.label, y.split)
        }

    return apply


def first(dataset, split, label="green"):
    return next(x for x in dataset.examples if (x.split, x.label) == (split, label))


def test_files_are_relabelled_and_dropped_and_the_test_split_stays_as_it_was(dataset, correct):
    train, val, test = (first(dataset, split) for split in ("train", "val", "test"))
    dropped = first(dataset, "train", "blue"), first(dataset, "test", "blue")
    text = "".join(f"{x.location},red\n" for x in (train, val, test))
    text += "".join(f"{x.location},\n" for x in dropped)
    assert correct(f"path,label\n{text}new/red/0.png,red\n") == {
        train.name: ("red", "train"),
        val.name: ("red", "val"),
        dropped[0].name: ("blue", "dropped"),
        "new/red/0.png": ("red", "train"),
    }


@pytest.mark.parametrize("row", ["blue/twin.png,", "blue/twin.png,red", "red/0.png,red"])
def test_a_picture_under_two_labels_is_learnt_once_when_that_is_settled(row, correct):
    assert [x for x in correct(f"path,label\n{row}\n").values() if x[1] == "train"] == [
        ("red", "train")
    ]


def test_a_table_saved_by_excel_on_another_machine_is_read_alike(dataset, correct):
    name = first(dataset, "train").name
    moved = "C:\\Photos\\" + name.replace("/", "\\")
    assert correct(f"Path;Label\r\n{moved}; red \r\n", "utf-16") == {name: ("red", "train")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,label\nred/99.png,red\n", "line 2: the data has no file 'red/99.png'"),
        ("path,label\nold/red/1.png,red\n", "has no file"),
        ("path,label\nred/1.png,pink\n", "line 2: the data has no class 'pink'"),
        ("path,label\nred/1.png,red\nred/1.png,\n", "line 3: an earlier row"),
        ("path,predicted\nred/1.png,red\n", "no column is named as the label"),
        ("path,label\n" + "".join(f"green/{n}.png,\n" for n in range(20)), "no training examples"),
    ],
)
def test_a_row_that_cannot_be_used_is_named(text, message, correct):
    with pytest.raises(craug.InputError, match=message):
        correct(text)


def test_a_stored_correction_lapses_once_the_data_gives_another_label(dataset):
    rows = [
        corrections.Stored(f"red/{n}.png", given, "blue") for n, given in ((1, "red"), (2, "green"))
    ]
    assert [dataset.examples[n].name for n in corrections.restored(rows, dataset)] == ["red/1.png"]
