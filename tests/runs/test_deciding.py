"""Thresholds, unknown inputs, features, and several labels to a file."""

import json
import shutil

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import keras_craug as craug
from keras_craug.serving import runtimes
from tests import helpers
from tests.helpers import random, rows


def flat(levels, seed=0):
    means = np.asarray(levels, float).reshape(len(levels), 1, 1, -1)
    return (
        random(seed)
        .normal(means, 10, (len(levels), 16, 16, 3))
        .clip(0, 255)
        .round()
        .astype("float32")
    )


def exported(run, inputs, tmp_path):
    """Yields the outputs of the run's own SavedModel, and of new exports in the other formats."""
    yield runtimes.run("savedmodel", run / "saved_model", inputs)
    for format, package in (("onnx", "tf2onnx"), ("litert", "ai_edge_litert")):
        pytest.importorskip(package)
        yield runtimes.run(format, craug.export(run, tmp_path / format, format).path, inputs)


def test_a_threshold_is_chosen_without_the_test_and_followed_everywhere(tmp_path, no_export):
    def draw(count, seed):
        labels = np.arange(count) % 2
        return flat(random(seed).normal(110 + 30 * labels, 20), seed), labels

    run, (inputs, labels) = tmp_path / "run", draw(400, 1)
    craug.train(
        {"train": draw(300, 0), "test": (inputs, labels)}, run, stages="probe", augment="none"
    )
    plain = craug.evaluate(run, (inputs, labels))["recall"]["1"]
    result = craug.threshold(run, "1", recall=0.95)
    assert (
        plain
        < 0.85
        < 0.9
        < result["test"]["recall"]
        == craug.evaluate(run, (inputs, labels))["recall"]["1"]
    )

    answers = craug.predict(run, inputs, probabilities=True)
    said = [x.label == "1" for x in answers]
    assert said == [x.by_class["1"] >= result["threshold"] for x in answers]
    for outputs in exported(run, inputs, tmp_path):
        assert list(outputs["chosen"][:, 1]) == said
    assert json.loads((tmp_path / "onnx.json").read_text())["thresholds"] == {
        "1": result["threshold"]
    }

    with np.load(run / "logits.npz") as saved:
        scrambled = dict(saved) | {"test.labels": saved["test.labels"][::-1]}
    np.savez(run / "logits.npz", **scrambled)
    assert craug.threshold(run, "1", recall=0.95)["threshold"] == result["threshold"]
    craug.threshold(run, "1", clear=True)
    assert craug.evaluate(run, (inputs, labels))["recall"]["1"] == plain


def test_the_validation_split_is_scored_by_a_head_that_did_not_learn_it(pretrained_image_run):
    stored = json.loads((pretrained_image_run / "metrics.json").read_text())
    assert craug.evaluate(pretrained_image_run, split="val")["loss"] == pytest.approx(
        stored["val_loss"]
    )
    with pytest.raises(craug.InputError, match="cannot be averaged"):
        craug.evaluate(pretrained_image_run, split="val", average="mirror")


@pytest.mark.parametrize("run", ["image_run", "pretrained_image_run"])
def test_inputs_unlike_the_training_data_are_marked_and_still_labelled(run, request, tmp_path):
    run = request.getfixturevalue(run)
    known = craug.predict(run, helpers.write_pictures(tmp_path, 10, seed=3))
    stripes = np.indices((16, 16, 3))[0] // 4 % 2 * 255
    inputs = np.stack([0 * stripes, 0 * stripes + helpers.COLOURS["red"], stripes]).astype(
        "float32"
    )
    strange = craug.predict(run, inputs)
    assert [x.unknown for x in strange] == [True] * 3
    assert strange[1].label == "red"
    assert np.mean([x.unknown for x in known]) < 0.3
    assert max(x.novelty for x in known) < strange[2].novelty
    served = runtimes.run("savedmodel", run / "saved_model", inputs)
    np.testing.assert_allclose(served["novelty"], [x.novelty for x in strange], rtol=0.02)


def test_silence_is_unknown_however_it_is_averaged(audio_run):
    inputs = np.stack([np.zeros(4000), helpers.tone(200, 8000, 0.5)])
    for average in (None, 2):
        assert [x.novelty > 50 for x in craug.predict(audio_run, inputs, average=average)] == [
            True,
            False,
        ]


def test_features_are_the_heads_whether_cached_or_not(
    pretrained_image_run, pictures, tmp_path, monkeypatch
):
    monkeypatch.setenv("CRAUG_CACHE", str(tmp_path / "cache"))
    run = craug.load(pretrained_image_run)
    fresh = run.embed(pictures)
    logits = run.model.get_layer("head")(fresh.features)
    np.testing.assert_allclose(
        tf.nn.softmax(logits), [x.probabilities for x in run.predict(pictures)], atol=1e-4
    )

    monkeypatch.setattr("keras_craug.runs.results.export_to_run_folder", lambda *_: None)
    some = shutil.copytree(pictures, tmp_path / "some", ignore=shutil.ignore_patterns("1?.png"))
    craug.train(some, tmp_path / "run", stages="probe", image_size=run.model.input_shape[1])
    partly = craug.embed(tmp_path / "run", pictures).features
    shutil.rmtree(tmp_path / "cache")
    error = abs(partly - craug.embed(tmp_path / "run", pictures).features).max(-1)
    assert error.max() < 0.02
    assert list(error > 1e-6) == [len(x.rpartition("/")[2]) == 5 for x in fresh.paths]


def coloured(root, count, seed):
    """A picture has each of three colours, or lacks it."""
    marks = random(seed).random((count, 3)) < 0.4
    root.mkdir()
    for n, pixels in enumerate(flat(60 + 120 * marks, seed)):
        Image.fromarray(pixels.astype("uint8")).save(root / f"{n}.png")
    return [";".join(sorted(np.array(["red", "green", "blue"])[row])) for row in marks]


@pytest.mark.parametrize("options", [{}, {"backbone": "tiny", "epochs": 12}])
def test_several_labels_through_every_command(options, tmp_path):
    data, run = tmp_path / "data", tmp_path / "run"
    labels = coloured(data, 160, 0)
    missing, wrong = labels.index("green;red"), labels.index("")
    labels[missing], labels[wrong] = "red", "blue"
    table = (f"{n}.png,{x},{'test' if n >= 130 else 'train'}" for n, x in enumerate(labels))
    (data / "labels.csv").write_text("\n".join(["path,label,split", *table]))
    assert craug.check(data).counts["red"].total() == sum("red" in x for x in labels)

    metrics = craug.train(data, run, augment="none", minutes=0.1, **options)
    assert (
        metrics["test_mean_average_precision"]
        == metrics["test_f1"]
        == craug.evaluate(run)["f1"]
        == 1
    )
    assert list(json.loads((run / "thresholds.json").read_text())) == ["blue", "green", "red"]
    suspects = {(x["label"], x["predicted"]) for x in rows(run / "suspects.csv")[:2]}
    assert suspects == {("red", "green;red"), ("blue", "")}
    assert "mean average precision" in (run / "report.html").read_text()

    expected = coloured(tmp_path / "new", 10, 1)
    assert [x.label for x in craug.predict(run, tmp_path / "new")] == expected
    inputs = np.stack([Image.open(tmp_path / f"new/{n}.png") for n in range(10)]).astype("float32")
    outputs = exported(run, inputs, tmp_path)
    assert [x.decode() for x in next(outputs)["label"]] == expected
    for found in () if options else outputs:
        assert [
            ";".join(np.array(["blue", "green", "red"])[x]) for x in found["chosen"]
        ] == expected
