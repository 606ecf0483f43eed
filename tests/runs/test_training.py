import csv
import html.parser
import json
import shutil
import zipfile
from pathlib import Path

import keras
import numpy as np
import pytest
import soundfile
from PIL import Image

import keras_craug as craug
from keras_craug.evaluation import calibration
from keras_craug.options import given
from tests import helpers

FIXTURES = Path(__file__).parents[1] / "fixtures"


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize("run", ["image_run", "audio_run"])
def test_a_run_learns_and_its_folder_is_whole(run, request):
    run = request.getfixturevalue(run)
    assert {path.name for path in run.glob("[!.]*")} == {
        *("config.json", "splits.csv", "digests.txt", "history.csv", "metrics.json"),
        *("model.keras", "saved_model", "report.html", "suspects.csv"),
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
    assert not {"i", "script", "link"} & {tag for tag, _ in tags}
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
    values = given({"epochs": 5, "seed": None}, tmp_path / "options.toml")
    assert values == {"epochs": 5, "image_size": 20}
    assert given({}, image_run / "config.json")["epochs"] == 25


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
