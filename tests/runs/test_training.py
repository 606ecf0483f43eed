import html.parser
import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pytest
import soundfile
from PIL import Image

import keras_craug as craug
from keras_craug.evaluation import calibration
from keras_craug.options import given
from keras_craug.runs.folder import RunFolder
from tests import helpers
from tests.helpers import rows

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("run", ["image_run", "audio_run"])
def test_a_run_learns_and_its_folder_is_whole(run, request):
    run = request.getfixturevalue(run)
    assert {path.name for path in run.glob("[!.]*")} == {
        *("config.json", "splits.csv", "digests.txt", "history.csv", "metrics.json"),
        *("model.keras", "saved_model", "report.html", "suspects.csv", "fingerprints.npz"),
        *("heads.npz", "logits.npz", "thresholds.json"),
    }
    config, metrics = (json.loads((run / f"{x}.json").read_text()) for x in ("config", "metrics"))
    assert {"format_version", "seed", "versions", "hardware"} <= config.keys()
    assert list(rows(run / "splits.csv")[0]) == ["path", "label", "split"]
    assert metrics["test_accuracy"] == craug.evaluate(run)["accuracy"] == 1

    assert len(rows(run / "history.csv")) == metrics["epochs"] == 25


def test_the_saved_classifier_is_calibrated(image_run, pictures):
    inputs, labels = craug.data.load(pictures, image_size=16).arrays("val")
    logits = keras.saving.load_model(image_run / "model.keras").predict_on_batch(inputs)
    assert calibration.fit_temperature(logits, labels).temperature == pytest.approx(1, abs=0.01)


def test_evaluation_leaves_out_what_the_run_has_seen(image_run, pictures, tmp_path):
    copy = shutil.copytree(pictures, tmp_path / "renamed")
    assert craug.evaluate(image_run, copy)["examples"] == 6
    assert craug.evaluate(image_run, split="train")["examples"] == 48
    fresh = helpers.write_pictures(tmp_path / "fresh", per_class=3, seed=1)
    shutil.rmtree(fresh / "blue")
    assert craug.evaluate(image_run, fresh)["recall"] == {"green": 1, "red": 1}
    (fresh / "red").rename(fresh / "pink")
    with pytest.raises(craug.InputError, match="no class pink"):
        craug.evaluate(image_run, fresh)


def test_wrong_labels_head_the_suspects_and_names_stay_text(pictures, tmp_path):
    data = shutil.copytree(pictures, tmp_path / "data/train")
    for split, seed in (("val", 1), ("test", 2)):
        helpers.write_pictures(tmp_path / "data" / split, per_class=4, seed=seed)
    for split in ("train", "val", "test"):
        (data.parent / split / "blue").rename(data.parent / split / "=<i>blue")
    (data / "red/0.png").rename(data / "green/<img src=x onerror=1>.png")
    (data / "red/broken.png").touch()
    before = sorted((path, path.stat().st_mtime_ns) for path in data.parent.rglob("*"))
    craug.train(
        data.parent,
        tmp_path / "run",
        backbone="tiny",
        epochs=20,
        image_size=8,
        skip_unreadable=True,
    )

    assert sorted((path, path.stat().st_mtime_ns) for path in data.parent.rglob("*")) == before
    assert list(json.loads((tmp_path / "run/config.json").read_text())["skipped"]) == [
        str(data / "red/broken.png")
    ]
    suspects = rows(tmp_path / "run/suspects.csv")
    assert (suspects[0]["label"], suspects[0]["predicted"]) == ("green", "red")
    assert {row["label"] for row in suspects} == {"'=<i>blue", "green", "red"}

    tags, parser = [], html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed((tmp_path / "run/report.html").read_text())
    assert not {"i", "link"} & {tag for tag, _ in tags}
    assert [tag for tag, _ in tags].count("script") == 2  # The page's own, and its data.
    assert {x["src"][:5] for _, x in tags if "src" in x} == {"data:"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": 0}, "epochs = 0"),
        ({"epoch": 3}, "epoch = 3"),
        ({"backbone": "vit"}, "Choose from: small_convnet"),
        ({"augment": "words"}, "Choose from: photos"),
        ({"backbone": "tc_resnet"}, "is for audio data"),
        ({"alpha": float("nan")}, "alpha = nan"),
        ({"sample_rate": 8000}, "no sample rate"),
        ({"backbone": "gmlp", "weights": "imagenet", "image_size": 8}, "no pretrained weights"),
    ],
)
def test_a_bad_option_leaves_no_folder(options, message, pictures, tmp_path):
    with pytest.raises(craug.InputError, match=message):
        craug.train(pictures, tmp_path / "run", **options)
    assert not list(tmp_path.iterdir())


def test_options_override_a_config_file(image_run, tmp_path):
    (tmp_path / "options.toml").write_text("\ufeffepochs = 3\nimage-size = 20\n")
    values = given({"epochs": np.int64(5), "seed": None}, tmp_path / "options.toml")
    assert values == {"epochs": 5, "image_size": 20}
    assert given({}, image_run / "config.json")["epochs"] == 25
    assert "epochs" not in given({"minutes": 3}, image_run / "config.json")


def test_no_run_or_other_folder_is_overwritten(image_run, pictures):
    with pytest.raises(craug.InputError, match="already holds a run"):
        craug.train(pictures, image_run)
    with pytest.raises(craug.InputError, match="is not empty"):
        craug.train(pictures, pictures, resume=True)
    assert not list(pictures.glob(".*"))


@pytest.mark.parametrize("modality", ["image", "audio"])
def test_a_version_1_run_opens_whole(modality, tmp_path):
    run = FIXTURES / f"run_v1_{modality}"
    saved = np.load(run.with_suffix(".npz"))
    answers = craug.predict(run, saved["inputs"])
    np.testing.assert_allclose(
        [x.probabilities for x in answers], saved["probabilities"], atol=1e-4
    )
    assert craug.evaluate(run, (saved["inputs"], [x.label for x in answers]))["accuracy"] == 1
    assert craug.export(run, tmp_path / "export").agreement == 1
    loaded = craug.load(run)
    assert [
        x.unknown
        for x in loaded.predict(
            saved["inputs"][:2] * np.array([0, 1]).reshape(2, *[1] * (saved["inputs"].ndim - 1))
        )
    ] == [True, False]
    logits = loaded.model.get_layer("head")(loaded.embed(saved["inputs"]).features)
    np.testing.assert_allclose(keras.ops.softmax(logits), saved["probabilities"], atol=1e-4)


def test_a_version_1_run_keeps_its_decoding(tmp_path):
    """It was trained on 16-bit values as they are, and on the mean of the channels."""
    dim = helpers.random().integers(0, 4096, (8, 8), dtype="uint16")
    Image.fromarray(dim).save(tmp_path / "dim.png")
    format = replace(RunFolder(FIXTURES / "run_v1_image").format(), size=8)
    np.testing.assert_array_equal(format.decode(tmp_path / "dim.png")[..., 0], dim >> 8)
    soundfile.write(tmp_path / "a.wav", helpers.tone(440, 4000)[:, None] * [1, -1], 4000, "FLOAT")
    assert not RunFolder(FIXTURES / "run_v1_audio").format().decode(tmp_path / "a.wav").any()


def test_evaluation_leaves_out_near_copies_and_groups_and_counts_copies_once(tmp_path, monkeypatch):
    monkeypatch.setattr("keras_craug.runs.results.export_to_run_folder", lambda *_: None)
    scenes = iter(helpers.scenes(30))

    def save(image, name):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        image.save(tmp_path / name)

    for n in range(20):
        save(next(scenes), f"data/{'ab'[n % 2]}/p{n // 2}_{n}.png")
    save(next(scenes), "data/lone/p99_0.png")
    options = {"backbone": "tiny", "epochs": 1, "augment": "none", "group_pattern": r"(p\d+)_"}
    metrics = craug.train(tmp_path / "data", tmp_path / "run", **options)
    assert metrics["untested_classes"] == ["lone"]
    learnt = Path(
        next(x["path"] for x in rows(tmp_path / "run/splits.csv") if x["split"] == "train")
    )
    save(Image.open(learnt).rotate(4, Image.Resampling.BILINEAR), "new/a/turned.jpg")
    save(next(scenes), f"new/a/{learnt.name}")
    save(fresh := next(scenes), "new/b/p50_0.png")
    save(fresh, "new/b/p50_1.jpg")
    shutil.rmtree(tmp_path / "data")
    assert craug.evaluate(tmp_path / "run", tmp_path / "new")["examples"] == 1
    assert craug.evaluate(tmp_path / "run", tmp_path / "new", group_pattern="")["examples"] == 2


@pytest.mark.parametrize(
    "name", ["splits.csv", "digests.txt", "model.keras", "fingerprints.npz", "heads.npz"]
)
@pytest.mark.parametrize("at_a_line_end", [False, True])
def test_a_cut_file_is_named(name, at_a_line_end, image_run, pictures, tmp_path):
    run = shutil.copytree(image_run, tmp_path / "run", ignore=shutil.ignore_patterns("saved_model"))
    raw = (run / name).read_bytes()
    (run / name).write_bytes(raw[: raw.index(b"\n", 500) + at_a_line_end])
    with pytest.raises(craug.InputError, match=f"{name} is .*(cut short|damaged)"):
        craug.evaluate(run, pictures)


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"format_version": 3}')
    with pytest.raises(craug.InputError, match="format version 3"):
        craug.evaluate(tmp_path)


def test_a_model_file_with_code_in_it_is_refused(image_run, tmp_path):
    shutil.copy(image_run / "config.json", tmp_path)
    keras.Sequential([keras.Input((1,)), keras.layers.Lambda(lambda x: x)]).save(
        tmp_path / "model.keras"
    )
    assert zipfile.is_zipfile(tmp_path / "model.keras")
    with pytest.raises(craug.InputError, match="arbitrary code"):
        craug.evaluate(tmp_path)


def test_previews(pictures, tones, tmp_path):
    (picture,) = craug.preview(pictures, tmp_path / "pictures.png", count=3)
    assert Image.open(picture).width > 400
    _, original, first, second = craug.preview(tones, tmp_path / "tones.png", count=1)
    clips = [soundfile.read(path)[0] for path in (original, first, second)]
    assert len(np.unique(clips, axis=0)) == 3


def test_a_second_preview_stands_beside_the_first(pictures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [craug.preview(pictures, count=1)[0].name for _ in range(2)]
    assert names == ["preview-1.png", "preview-2.png"]


def test_nothing_is_written_into_the_data(pictures):
    for write in (craug.train, craug.preview, craug.compare):
        with pytest.raises(craug.InputError, match="inside the data folder"):
            write(pictures, pictures / "out")
    assert not (pictures / "out").exists()
