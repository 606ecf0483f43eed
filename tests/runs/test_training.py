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
from keras_craug.runs import fitting, recipes
from keras_craug.runs.settings import Settings
from tests import helpers

FIXTURES = Path(__file__).parents[1] / "fixtures"


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def train_in_memory(data, unlabeled=None, **options):
    settings = Settings(**options)
    dataset = craug.data.load(data, unlabeled=unlabeled, **settings.for_data())
    return fitting.Training(dataset, recipes.complete(settings, dataset)).run(), dataset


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


def test_the_last_epoch_is_kept_unless_an_earlier_one_is_measurably_better(pictures):
    dataset = craug.data.load(pictures, image_size=8)
    training = fitting.Training(dataset, recipes.complete(Settings(epochs=20), dataset))
    training.run()
    good = training.model.classifier.get_weights()
    training.state.history[3] = training.state.history[-1] | {"epoch": 4, "val_loss": 0}
    training.state.best_weights = good
    assert training._epoch_to_keep()[0] == 20
    training.model.classifier.set_weights([*good[:-2], -good[-2], good[-1]])
    assert training._epoch_to_keep()[0] == 4


def test_the_saved_classifier_is_calibrated(image_run, pictures):
    inputs, labels = craug.data.load(pictures, image_size=16).arrays("val")
    logits = keras.saving.load_model(image_run / "model.keras").predict_on_batch(inputs)
    assert fitting.calibration.fit_temperature(logits, labels).temperature == pytest.approx(
        1, abs=0.01
    )


def test_training_never_reads_the_test_split(pictures):
    dataset = craug.data.load(pictures, image_size=8)
    read, seen = dataset.store.read, set()
    dataset.store.read = lambda key, *rest: seen.add(key) or read(key, *rest)
    fitting.Training(dataset, recipes.complete(Settings(epochs=1), dataset)).run()
    assert seen == {*dataset.indices("train"), *dataset.indices("val")}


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
    craug.train(data.parent, tmp_path / "run", epochs=20, image_size=8, skip_unreadable=True)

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


def test_a_rare_class_is_not_crowded_out():
    """The classes overlap, so a model that learnt their frequencies would ignore the rare one."""
    generator = helpers.random()

    def draw(common, rare):
        labels = np.repeat([0, 1], [common, rare])
        levels = generator.normal(110 + 30 * labels, 15)[:, None, None]
        return (levels + generator.normal(0, 2, (len(labels), 8, 8))).clip(0, 255), labels

    data = {"train": draw(600, 30), "val": draw(200, 10), "test": draw(100, 100)}
    fitted, dataset = train_in_memory(data, epochs=6, augment="none")
    inputs, labels = dataset.arrays("test")
    assert np.mean(fitted.predictor.logits(inputs).argmax(-1)[labels == 1]) > 0.65
    # The error that scales alpha is that of the adjusted logits, which are right more often.
    assert fitted.history[-1]["accuracy"] > 0.9


def test_unlabelled_files_join_training(pictures, tmp_path):
    unlabeled = helpers.write_pictures(tmp_path, per_class=5, seed=1)
    fitted, dataset = train_in_memory(pictures, unlabeled, epochs=2, image_size=8, confidence=0)
    assert len(dataset.indices("unlabeled")) == 15
    assert fitted.history[-1]["unlabeled_loss"] > 0


def test_fine_tuning_starts_from_a_fitted_head_and_keeps_frozen_layers(pictures):
    try:
        pretrained = craug.backbones.resnet18((32, 32, 3), 3, weights="imagenet")
    except craug.InputError as error:
        pytest.skip(str(error))
    fitted, _ = train_in_memory(
        pictures, weights="imagenet", image_size=32, epochs=1, batch_size=48
    )
    tuned = fitted.predictor.classifier.layers[-1]
    assert fitted.history[0]["val_accuracy"] == 1
    for name in ("stem_conv", "stage4_block2_2_norm"):
        helpers.assert_same_weights(*(x.get_layer(name).get_weights() for x in (tuned, pretrained)))


def test_data_kept_on_the_device_trains_as_streamed_data_does(pictures, tmp_path, monkeypatch):
    options = {
        "unlabeled": helpers.write_pictures(tmp_path, 2, seed=1),
        "epochs": 2,
        "image_size": 8,
    }
    streamed, _ = train_in_memory(pictures, **options)
    monkeypatch.setattr(fitting.resident, "is_worthwhile", lambda _: True)
    kept, _ = train_in_memory(pictures, **options)
    helpers.assert_same_weights(*(x.predictor.classifier.get_weights() for x in (kept, streamed)))


def test_a_diverging_run_stops_with_advice(pictures):
    with pytest.raises(craug.InputError, match=r"stopped being finite.*--learning-rate"):
        train_in_memory(pictures, epochs=9, image_size=8, learning_rate=1e30)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": 0}, "epochs = 0"),
        ({"epoch": 3}, "epoch = 3"),
        ({"backbone": "vit"}, "Choose from: small_convnet"),
        ({"augment": "words"}, "Choose from: photos"),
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
    settings = Settings.parse({"epochs": 5, "seed": None}, tmp_path / "options.toml")
    assert (settings.epochs, settings.image_size) == (5, 20)
    assert Settings.parse({}, image_run / "config.json").epochs == 25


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
    (tmp_path / "config.json").write_text('{"format_version": 2}')
    with pytest.raises(craug.InputError, match="format version 2"):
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
