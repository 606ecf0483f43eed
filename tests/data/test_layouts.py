"""One data set, as different sites and tools ship it."""

import json
import tempfile
from pathlib import Path

import hypothesis
import pytest
from hypothesis import strategies as st

import keras_craug as craug
from keras_craug.data import sources
from tests import helpers


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content, encoding="utf-8")
    return root


def media(pattern, rows):
    return {pattern.format(**row): "" for row in rows}


def table(header, pattern, rows):
    return "\n".join([header, *(pattern.format(**row) for row in rows)])


def roboflow(rows):
    classes = sorted({row["label"] for row in rows})
    marked = [x | {"marks": ", ".join(str(int(x["label"] == y)) for y in classes)} for x in rows]
    return media("{split}/{id}.png", rows) | {
        f"{split}/_classes.csv": table(
            f"filename, {', '.join(classes)}",
            "{id}.png, {marks}",
            [row for row in marked if row["split"] == split],
        )
        for split in ("train", "test")
    }


def label_studio(rows):
    tasks = [
        {
            "id": n,
            "data": {"image": f"/data/upload/1/0a1b2c3d-{row['id']}.png", "split": row["split"]},
            "annotations": [{"result": [{"value": {"choices": [row["label"]]}}]}],
        }
        for n, row in enumerate(rows)
    ]
    return media("photos/{id}.png", rows) | {"project-1.json": json.dumps(tasks)}


LAYOUTS = {
    "split folders": lambda x: media("{split}/{label}/{id}.png", x),
    "wrapped and doubled": lambda x: (
        media("archive/seg_{split}/seg_{split}/{label}/{id}.png", x)
        | {"archive/seg_pred/seg_pred/new.png": ""}
    ),
    "splits inside classes": lambda x: media("{label}/{split}/{id}.png", x),
    "kaggle": lambda x: (
        media("{split}_images/{id}.png", x)
        | {
            f"{split}.csv": table("id,breed", "{id},{label}", [y for y in x if y["split"] == split])
            for split in ("train", "test")
        }
        | {"sample_submission.csv": table("id,breed", "{id},0", x)}
    ),
    "roboflow": roboflow,
    "hugging face": lambda x: (
        media("data/{split}/{id}.png", x)
        | {
            "metadata.jsonl": table(
                "", '{{"file_name": "data/{split}/{id}.png", "label": "{label}"}}', x
            )
        }
    ),
    "label studio": label_studio,
    "label studio's csv": lambda x: (
        media("photos/{id}.png", x)
        | {
            "export.csv": table(
                "annotator,choice,id,image,subset",
                "1,{label},7,/data/local-files/?d=photos/{id}.png,{split}",
                x,
            )
        }
    ),
    "folders beside a table of splits": lambda x: (
        media("{label}/{id}.png", x)
        | {"list.csv": table("file,class,set", "{label}/{id}.png,is {label},{split}", x)}
    ),
}
EXAMPLES = st.lists(
    st.tuples(
        st.sampled_from(["cat", "big dög", ".22 LR", "train"]), st.sampled_from(["train", "test"])
    )
).map([("cat", "train"), ("big dög", "train"), ("cat", "test")].__add__)


@pytest.mark.parametrize("layout", LAYOUTS)
@hypothesis.settings(max_examples=10)
@hypothesis.given(examples=EXAMPLES)
def test_every_layout_gives_the_same_examples(layout, examples):
    rows = [{"id": f"x{n}", "label": x, "split": y} for n, (x, y) in enumerate(examples)]
    with tempfile.TemporaryDirectory() as folder:
        found = sources.read(write(Path(folder), LAYOUTS[layout](rows))).examples
        assert all(example.content.exists() for example in found)
    assert sorted((x.content.stem, x.label, x.split or "train") for x in found) == sorted(
        tuple(row.values()) for row in rows
    )


SOUNDS = [{"id": n, "label": "ab"[n % 2], "fold": n // 2 + 8} for n in range(8)]
ESC_50 = media("audio/{id}.wav", SOUNDS) | {
    "meta/esc50.csv": table(
        "filename,fold,target,category,esc10,src_file,take",
        "{id}.wav,{fold},0,{label},1,{id},A",
        SOUNDS,
    )
}
URBAN_SOUND = media("audio/fold{fold}/{id}.wav", SOUNDS) | {
    "metadata/UrbanSound8K.csv": table(
        "slice_file_name,fsID,start,fold,classID,class", "{id}.wav,{id},0,{fold},0,{label}", SOUNDS
    )
}


@pytest.mark.parametrize(
    ("files", "given", "unused"),
    [
        (ESC_50, "", "target, esc10, take"),
        (ESC_50, "meta/esc50.csv", "target, esc10, take"),
        (URBAN_SOUND, "", "start, classID"),
        (URBAN_SOUND, "metadata/UrbanSound8K.csv", "start, classID"),
        (media("fold{fold}/{label}/{id}.wav", SOUNDS), "", "none"),
    ],
)
def test_whole_folds_are_held_out(files, given, unused, tmp_path):
    source = sources.read(write(tmp_path, files) / given)
    examples = sorted(source.examples, key=lambda example: example.content.name)
    assert [x.split for x in examples] == ["train"] * 4 + ["val"] * 2 + ["test"] * 2
    assert "".join(x.label for x in examples if x.content.exists()) == "abababab"
    assert str(source).splitlines()[1] == f"Columns not used: {unused}."


def test_columns_can_be_named_and_turned_off(tmp_path):
    rows = "scan,finding,label,patient_id,site\n1,yes,x,ann,north\n2,no,y,bo,south"
    write(tmp_path, {"1.png": "", "2.png": "", "list.csv": rows})

    def read(*column):
        source = sources.read(tmp_path, ["path=scan", *column])
        return [(x.label, x.group) for x in source.examples]

    assert read() == [("x", "ann"), ("y", "bo")]
    assert read("label=Finding", "group=site") == [("yes", "north"), ("no", "south")]
    assert read("group=") == [("x", None), ("y", None)]
    for column, message in {"group=ward": "no column 'ward'", "ward": "ROLE=NAME"}.items():
        with pytest.raises(craug.InputError, match=message):
            read(column)


def test_masks_are_marked_only_beside_their_pictures(tmp_path):
    masks = ["a/scan (1)_mask.png", "a/scan (1)_mask_2.png", "b/masks/2.png"]
    others = ["a/scan (1).png", "a/face_mask.png", "b/images/2.png", "mask/2.png"]
    examples = sources.read(write(tmp_path, dict.fromkeys(masks + others, ""))).examples
    assert [x.name for x in examples if x.split == "mask"] == masks


CATS_AND_DOGS = {"cat/1.png": "", "dog/2.png": ""}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {
                "1.png": "",
                "2.png": "",
                "train.csv": "id,site,label\n1,0,x",
                "test.csv": "id,site\n2,1",
            },
            [("x", None, None)],
        ),
        (
            {"cat/train/1.png": "", "cat/test/2.png": "", "cat/z.png": "", "dog/train/3.png": ""},
            [
                ("cat", None, "train"),
                ("cat", None, "test"),
                ("dog", None, "train"),
                ("cat", None, None),
            ],
        ),
        (
            CATS_AND_DOGS | {"meta.csv": "path,patient_id\ncat/1.png,ann\ndog/2.png,bo"},
            [("cat", "ann", None), ("dog", "bo", None)],
        ),
        (
            CATS_AND_DOGS | {"credits.csv": "file,photographer\ncat/1.png,ann\ndog/2.png,ann"},
            [("cat", None, None), ("dog", None, None)],
        ),
        (
            {f"train/{x}": "" for x in CATS_AND_DOGS}
            | {"t.csv": "id,label,split\n1,cat,train\n2,dog,test"},
            [("cat", None, "train"), ("dog", None, "test")],
        ),
        (
            {"images/cat/1.png": "", "images/dog/2.png": "", "masks/dog/2.png": ""},
            [("cat", None, None), ("dog", None, None), ("dog", None, "mask")],
        ),
        ({"a/r.wav": "", "a/r_seg_1.wav": ""}, [("a", None, None)] * 2),
        ({"val/1.png": "", "t.csv": "path,label\nval/1.png,x"}, [("x", None, None)]),
        (
            dict.fromkeys(["1.png", "2.png", "3.png"], "")
            | {"train.csv": "id,label,fold\n1,x,0\n2,x,1", "test.csv": "id,label\n3,x"},
            [("x", None, "train"), ("x", None, "val"), ("x", None, "test")],
        ),
    ],
    ids=[
        *("a test table without labels", "a loose file", "a table of groups", "an unrelated table"),
        *("splits within train", "a folder of masks", "segments", "all in val", "folds and a test"),
    ],
)
def test_untidy_layouts(files, expected, tmp_path):
    examples = sorted(sources.read(write(tmp_path, files)).examples, key=lambda x: x.content.name)
    assert [(x.label, x.group, x.split) for x in examples] == expected


def test_a_missing_file_is_not_replaced_by_a_namesake(tmp_path):
    write(tmp_path, {"a/1.png": "", "b/2.png": "", "list.csv": "path,label\na/1.png,a\na/2.png,b"})
    assert [x.name for x in sources.read(tmp_path / "list.csv").examples] == ["a/1.png", "a/2.png"]


@pytest.mark.parametrize(
    ("files", "given", "message"),
    [
        ({"set.zip": ""}, "set.zip", "Unpack it"),
        (
            {"a/1.png": "", "b/1.png": "", "t.csv": "id,label\n1,x"},
            "t.csv",
            "could be a/1.png, b/1",
        ),
        ({"1.png": "", "s.csv": "id,label\n1,x", "t.csv": "id,label\n1,y"}, "", "Several tables"),
        (
            media("part{id}/{id}{label}.png", [{"id": n, "label": x} for n in "12" for x in "xy"])
            | {"t.csv": "id,dx\n1x,x\n1y,y\n2x,x\n2y,y"},
            "",
            "give different labels.*--exclude",
        ),
    ],
)
def test_what_is_ambiguous_stops_with_its_cause(files, given, message, tmp_path):
    with pytest.raises(craug.InputError, match=message):
        sources.read(write(tmp_path, files) / given)


def test_check_foretells_what_train_refuses(tmp_path):
    for n, scene in enumerate(helpers.scenes(9)):
        (folder := tmp_path / ("train/x", "train/y", "val/images")[n % 3]).mkdir(
            parents=True, exist_ok=True
        )
        scene.save(folder / f"{n}.png")
    health = craug.check(tmp_path)
    with pytest.raises(craug.InputError) as refusal:
        craug.data.load(tmp_path)
    assert (health.has_problems, health.refusal) == (True, str(refusal.value))


@pytest.mark.parametrize("are_masks", [True, False])
def test_a_png_beside_a_jpeg_of_its_name_is_a_mask_only_if_it_is_flat(are_masks, tmp_path):
    pictures = helpers.scenes(12)
    for number in range(6):
        (folder := tmp_path / "ab"[number % 2]).mkdir(exist_ok=True)
        pictures[number].save(folder / f"{number}.jpg")
        twin = pictures[6 + number]
        (twin.convert("1") if are_masks else twin).save(folder / f"{number}.png")
    assert [x.name[-3:] for x in craug.check(tmp_path).masks] == ["png"] * 6 * are_masks
