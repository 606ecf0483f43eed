import csv
import inspect
import json
import re

import numpy as np
import pytest
from typer.testing import CliRunner

import keras_craug
from keras_craug.cli import commands
from keras_craug.cli.commands import app
from keras_craug.progress import log
from tests import helpers


@pytest.fixture
def craug(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for attribute in ("handlers", "propagate"):
        monkeypatch.setattr(log, attribute, getattr(log, attribute))
    return lambda *arguments: CliRunner().invoke(
        app, list(map(str, arguments)), catch_exceptions=False
    )


def test_predict_prints_only_csv_and_no_library_noise(image_run, pictures):
    process = helpers.start_command("predict", image_run, pictures / "red", pictures / "blue/0.png")
    output, notes = process.communicate()
    rows = list(csv.DictReader(output.splitlines()))
    assert (process.returncode, notes) == (0, "")
    assert list(rows[0]) == ["path", "label", "confidence", "unknown", "novelty"]
    assert [row["label"] for row in rows] == ["red"] * 20 + ["blue"]


@pytest.mark.parametrize("arguments", [["--help"], ["train"], ["train", "--help"]])
def test_help_and_usage_errors_import_no_framework(arguments):
    process = helpers.start_command(
        *arguments, launcher=("-m", "keras_craug"), environment={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    output, notes = process.communicate()
    imported = {line.split("|")[-1].strip() for line in notes.splitlines()}
    assert "Usage: craug" in output + notes
    assert "typer" in imported
    assert not imported & {"keras", "tensorflow", "numpy"}


def test_check_says_how_it_read_the_data_and_draws_the_copies(craug, tmp_path):
    for n, scene in enumerate(helpers.scenes(12)):
        for folder, suffix in (
            (f"set/{'ab'[n % 2]}", "png"),
            ("set/a", "jpg"),
            ("set/junk", "gif"),
        ):
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
            scene.save(tmp_path / folder / f"{n}.{suffix}")
    result = craug(
        "check", "set", "--exclude", "junk", "--exclude", "[13579].jpg", "--exclude", "11.jpg"
    )
    assert result.stdout.startswith("Read 18 image examples in 2 classes (a, b) and no groups")
    assert (result.exit_code, "Sets of copies: 6" in result.stdout) == (0, True)
    assert (tmp_path / "copies-1.png").stat().st_size > 10_000


def test_another_backend_gets_one_message(craug, pictures, monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    result = craug("train", pictures, "--out", "run")
    assert (result.exit_code, "Set it to tensorflow or jax" in result.stderr) == (2, True)


def test_version(craug):
    assert craug("--version").stdout == f"{keras_craug.__version__}\n"


@pytest.mark.once
def test_demo(craug, tmp_path, monkeypatch):
    monkeypatch.setitem(keras_craug.demo.__kwdefaults__, "epochs", 3)
    written, predicted = (line.split()[1:] for line in craug("demo").stdout.splitlines()[-2:])
    assert sum(map(str.__eq__, written, predicted, strict=True)) >= 9
    assert (tmp_path / "saved_models/digits-1/saved_model/saved_model.pb").exists()


def test_evaluate_check_and_export(craug, audio_run, tones, tmp_path):
    assert json.loads(craug("evaluate", audio_run, "--json").stdout)["accuracy"] == 1
    assert craug("evaluate", audio_run).stdout.startswith("Accuracy 100.00% on 6 examples")
    checked = craug("check", tones)
    assert (checked.exit_code, "Rates: 8000 Hz (60)" in checked.stdout) == (0, True)
    assert craug("export", audio_run).stdout.startswith("Wrote saved_models/audio_run.")


def test_probabilities_events_and_features(craug, pretrained_audio_run, tones, tmp_path):
    run, file = pretrained_audio_run, tones / "low/0.wav"
    (row,) = csv.DictReader(craug("predict", run, file, "--probabilities").stdout.splitlines())
    assert (list(row)[5:], row["p_low"]) == (["p_high", "p_low", "p_middle"], row["confidence"])
    (row,) = csv.DictReader(craug("predict", run, file, "--events").stdout.splitlines())
    assert (list(row)[:4], row["label"]) == (["path", "start", "end", "label"], "low")
    assert "each of 20 files" in craug("embed", run, file.parent, "--to", "low.npz").stdout
    with np.load(tmp_path / "low.npz") as saved:
        assert (saved["paths"][0], len(saved["features"])) == (str(file), 20)


def test_compare_takes_every_flag_that_shapes_a_run():
    train, compare = (inspect.signature(f).parameters for f in (commands.train, commands.compare))
    assert train.keys() - compare.keys() == {
        "resume",
        "distribute",
        "tensorboard",
        "from_",
        "corrections",
    }


def test_a_mistake_gives_one_message_and_exit_code_2(craug, image_run, pictures, tones, tmp_path):
    (tmp_path / "one").mkdir()
    (tmp_path / "one/red").symlink_to(pictures / "red")
    (tmp_path / "bad.png").touch()
    mistakes = {
        ("train", "nowhere", "--out", "run"): "No such file or folder: nowhere",
        ("train", "one", "--out", "run"): "at least two classes",
        ("train", pictures, "--out", "run", "--alpha", "-1"): "alpha = -1",
        ("compare", pictures, "--consistency", "l2"): "consistency = 'l2'",
        ("compare", pictures, "--views", 1, "--objective", "dac"): "at least two views",
        ("train", pictures, "--out", "run", "--backbone", "whisper_tiny"): "is for audio data",
        ("train", tones, "--out", "run", "--from", image_run): "was trained on image data",
        (
            "train",
            pictures,
            "--out",
            "run",
            "--from",
            image_run,
            "--image-size",
            9,
        ): "keeps the shape",
        ("predict", image_run, pictures, "--events"): "Events are found in recordings",
        ("threshold", image_run, "pink", "--recall", 0.5): "no class pink",
        ("threshold", image_run, "red", "--recall", 95): "between 0 and 1",
        ("threshold", image_run, "red", "--recall", 0.95): "takes 19 held-out examples",
        ("embed", image_run, pictures, "--to", "bad.png"): "already exists",
        ("evaluate", "one"): "is not a run folder",
        ("predict", image_run, "bad.png"): "bad.png: it is not in a format",
        ("predict", image_run, tones): "holds audio data",
        ("export", image_run, "--format", "coreml"): "Choose from: savedmodel",
    }
    for arguments, message in mistakes.items():
        result = craug(*arguments)
        assert (result.exit_code, result.stdout) == (2, "")
        # At most the two lines on how the data was read come before it.
        assert re.fullmatch(r"(Read .*\nColumns .*\n)?Error: (?s:.*)", result.stderr)
        assert message in result.stderr
    assert not (tmp_path / "run").exists()
