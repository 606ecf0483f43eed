"""The default recipe, on tiny random encoders."""

import csv
import json
import shutil

import huggingface_hub
import numpy as np
import pytest
from PIL import Image, ImageDraw

import keras_craug as craug
from keras_craug.backbones import catalogue, encoders, families
from keras_craug.experiments import controls
from keras_craug.options import Options
from keras_craug.training import checkpoint, features, fitting, head_stage, loop, recipe
from keras_craug.training.devices import Device
from tests import helpers
from tests.helpers import random, tone


def planned(data, unlabeled=None, device=None, **options):
    dataset = recipe.load_for(Options(**options), data, unlabeled)
    return recipe.plan(Options(**options), dataset, device or Device()), dataset


def kept(fitted):
    return [stage.name for stage in fitted.stages if stage.kept]


def colours(count, wrong=0.0, seed=0):
    truth = np.arange(count) % 3
    means = np.array(list(helpers.COLOURS.values()))[truth, None, None]
    moved = (truth + random(seed).integers(1, 3, count)) % 3
    images = random(seed).normal(means, 30, (count, 8, 8, 3)).clip(0, 255)
    return images, np.where(random(seed + 9).random(count) < wrong, moved, truth)


@pytest.mark.parametrize("run", ["pretrained_image_run", "pretrained_audio_run"])
def test_a_run_with_no_options_is_whole_and_says_what_it_did(run, request):
    run = request.getfixturevalue(run)
    metrics, page = (
        json.loads((run / "metrics.json").read_text()),
        (run / "report.html").read_text(),
    )
    assert metrics["backbone"] in ("dinov2_small", "whisper_tiny")
    assert metrics["test_accuracy"] == craug.evaluate(run, average=1)["accuracy"] == 1
    assert [x["name"] for x in metrics["stages"] if x["kept"]] == ["frozen probe"]
    assert all(words in page for words in ("<td>fine-tuning", "million weights", " ms in Keras"))
    assert len(list(csv.DictReader((run / "suspects.csv").read_text().splitlines()))) == 54


def test_features_are_cached_by_content_and_the_test_split_is_not_read(
    pictures, tmp_path, monkeypatch
):
    monkeypatch.setenv("CRAUG_CACHE", str(tmp_path / "cache"))
    plan, dataset = planned(pictures)
    read, seen = dataset.store.read, set()
    dataset.store.read = lambda key, *rest: seen.add(key) or read(key, *rest)
    first = fitting.fit(plan, dataset)
    assert seen == {*dataset.indices("train"), *dataset.indices("val")}
    np.testing.assert_allclose(
        first.logits(dataset, "test"), first.predictor.logits(dataset.contents("test")), atol=0.05
    )

    monkeypatch.setattr(features.Features, "_extractor", None)
    second = fitting.fit(*planned(shutil.copytree(pictures, tmp_path / "moved")))
    helpers.assert_same_weights(*(x.predictor.classifier.get_weights() for x in (first, second)))
    next((tmp_path / "cache/features").iterdir()).write_text("damaged " * 100)
    with pytest.raises(craug.InputError, match=r"feature cache.*Delete it"):
        fitting.fit(plan, dataset)


@pytest.mark.parametrize(("wrong", "views"), [(0.0, 1), (0.3, 3)])
def test_views_are_encoded_only_if_the_plain_head_leaves_doubts(wrong, views, monkeypatch):
    asked, encode = [], features.Features.of
    monkeypatch.setattr(features.Features, "of", lambda *x: asked.append(x) or encode(*x))
    plan, dataset = planned(colours(300, wrong))
    head_stage.fit(plan, dataset, features.Features(plan.tuning, plan.encoder))
    assert (len(plan.effort.views), len(asked)) == (2, views)


def test_wrong_labels_are_repaired_for_training_and_nowhere_else():
    images, labels = colours(300, wrong=0.3)
    plan, dataset = planned({"train": (images, labels), "test": colours(30, seed=1)}, minutes=0.1)
    given = dataset.labels.copy()
    fitted = fitting.fit(plan, dataset)
    assert kept(fitted) == ["frozen probe", "label repair"]
    np.testing.assert_array_equal(dataset.labels, given)
    train = dataset.indices("train")
    truth = [int(dataset.examples[i].name.strip("train[]")) % 3 for i in train]
    np.testing.assert_array_equal(fitted.logits(dataset, "train").argmax(-1), truth)


def test_confidence_allows_for_wrong_labels():
    images, labels = colours(900, wrong=0.3)
    # Wrong labels can be told from a weak model only if some examples are harder than others.
    others = images[random(5).permutation(900)]
    blended = images + (others - images) * random(6).uniform(0, 0.5, (900, 1, 1, 1))
    plan, dataset = planned((blended, labels), minutes=0.1)
    fitted = fitting.fit(plan, dataset)
    assert 0.15 < fitted.wrong_labels < 0.35
    for split in ("val", "test"):
        assert dataset.task.probabilities(fitted.logits(dataset, split)).max(-1).mean() > 0.85


def test_a_fine_tuned_run_resumes_by_its_stored_plan_on_another_machine(
    pictures, tmp_path, monkeypatch
):
    monkeypatch.setattr(checkpoint, "_LARGEST_SHARE_OF_TIME", np.inf)
    monkeypatch.setattr("keras_craug.runs.results.export_to_run_folder", lambda *_: None)
    unlabeled = helpers.write_pictures(tmp_path / "unlabeled", 2, seed=1)
    options = {"stages": "tune", "freeze": 0.5, "epochs": 2, "augment": "none"}
    whole = craug.train(pictures, tmp_path / "whole", unlabeled=unlabeled, **options)
    assert (whole["epochs"], whole["stages"][2]["kept"]) == (2, True)

    with monkeypatch.context() as patch:
        begin = loop._Epochs.on_epoch_begin
        patch.setattr(loop._Epochs, "on_epoch_begin", lambda s, n, _: begin(s, [0][n]))
        with pytest.raises(IndexError):
            craug.train(pictures, tmp_path / "broken", unlabeled=unlabeled, **options)
    monkeypatch.setattr(recipe.effort, "share_out", None)
    assert craug.train(pictures, tmp_path / "broken", unlabeled=unlabeled, resume=True) == whole
    helpers.assert_same_weights(*(helpers.run_weights(tmp_path / x) for x in ("whole", "broken")))

    tuned = craug.load(tmp_path / "whole").model
    start = craug.backbones.dinov2(tuned.input_shape[1:], 3)
    changed = [
        not np.array_equal(
            *(x.get_layer("encoder").get_layer(name).get_weights()[0] for x in (tuned, start))
        )
        for name in ("patches", "block1", "block2")
    ]
    assert changed == [False, False, True]


def test_fine_tuning_that_does_harm_is_not_kept(pictures):
    fitted = fitting.fit(*planned(pictures, epochs=1, learning_rate=3, augment="none", views=1))
    assert fitted.stages[2].examples == 6
    assert (kept(fitted), fitted.kept_epoch) == (["frozen probe"], 0)


@pytest.mark.parametrize(("wrong", "views"), [(0.0, 1), (0.3, 2)])
def test_the_consistency_term_is_spent_only_on_doubtful_labels(wrong, views, monkeypatch):
    def stop(plan, *_, **__):
        raise StopIteration(plan)

    monkeypatch.setattr(families.Vit, "error_worth_tuning", -1)
    monkeypatch.setattr(fitting.network_stage, "fit", stop)
    plan, dataset = planned(colours(150, wrong), augment="none")
    with pytest.raises(StopIteration) as stopped:
        fitting.fit(plan, dataset)
    used = stopped.value.value
    assert (used.views, used.views * used.steps) == (views, 2 * plan.tuning.steps)


def test_the_small_network_wins_where_the_encoder_is_blind(monkeypatch):
    monkeypatch.setitem(catalogue.FROM_SCRATCH, "image", "tiny")
    noise = lambda self, inputs: random().normal(size=(len(inputs.keys), *self.cache.shape))  # noqa: E731
    monkeypatch.setattr(features.Features, "of", noise)
    fitted = fitting.fit(*planned(colours(150), minutes=0.1, augment="none"))
    assert (kept(fitted), fitted.backbone) == (["training from scratch"], "tiny")
    assert fitted.stages[2].note == "the encoder sees too little in this data"


def test_more_minutes_buy_views_then_blocks(pictures):
    slow = Device(flops_per_second=3e6)
    efforts = [planned(pictures, device=slow, minutes=x)[0].effort for x in (0.1, 1.5, 2000)]
    assert [(len(x.views), x.tuned_blocks) for x in efforts] == [(0, 0), (2, 0), (2, 2)]
    short, long = (planned(pictures, backbone="small_convnet", minutes=x)[0] for x in (0.9, 1))
    assert short.epochs < long.epochs


def test_offline_it_trains_from_scratch_and_says_so(pictures, tmp_path, monkeypatch, caplog):
    def refuse(*_, **__):
        raise huggingface_hub.errors.LocalEntryNotFoundError("offline")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    monkeypatch.setattr("keras_craug.runs.results.export_to_run_folder", lambda *_: None)
    monkeypatch.setitem(encoders.PINNED, "dinov2_small", "facebook/dinov2-small")
    monkeypatch.setitem(catalogue.FROM_SCRATCH, "image", "tiny")
    with caplog.at_level("INFO", "keras_craug"):
        metrics = craug.train(pictures, tmp_path / "run", epochs=1, backbone="auto")
    assert (metrics["backbone"], metrics["stages"]) == ("tiny", [])
    for text in (
        caplog.text,
        metrics["why_not_pretrained"],
        (tmp_path / "run/report.html").read_text(),
    ):
        assert "could not be downloaded" in text
    assert "Device: the CPU" in caplog.text
    with pytest.raises(craug.InputError, match="Could not download"):
        craug.train(pictures, tmp_path / "asked", backbone="dinov2_small")


def test_a_clip_too_long_for_whisper_falls_to_the_small_network(tones):
    assert "at most 1 s" in planned(tones, clip_seconds=2)[0].why_not_pretrained
    with pytest.raises(craug.InputError, match="Lower --clip-seconds"):
        planned(tones, clip_seconds=2, backbone="whisper_tiny")


@pytest.mark.parametrize(("label_is_direction", "preset"), [(True, "symbols"), (False, "photos")])
@pytest.mark.parametrize("backbone", [None, "small_convnet"])
def test_a_mirror_is_not_used_on_a_label_that_is_a_direction(label_is_direction, preset, backbone):
    generator, images = random(), []
    for n in range(80):
        picture = Image.new("RGB", (32, 32), tuple(generator.integers(170, 256, 3)))
        corners = np.array([(6, 16), (24, 8), (24, 24)]) + generator.integers(-5, 6, 2)
        ImageDraw.Draw(picture).polygon([*map(tuple, corners)], ("navy", "red")[n // 2 % 2])
        images.append(np.asarray(picture)[:, :: 1 if n % 2 else -1])
    labels = np.arange(80) // (1 if label_is_direction else 2) % 2
    plan, _ = planned((np.array(images), labels), backbone=backbone)
    assert plan.network.augment == preset
    assert backbone or ("mirrored" in plan.effort.views) != label_is_direction


def test_pitch_is_not_changed_on_a_label_that_is_a_note():
    labels = np.arange(90) % 3
    clips = np.array([tone(1000 * 1.1**n, 8000, 0.3) for n in labels]) + random().normal(
        0, 0.01, (90, 2400)
    )
    assert planned((clips, labels), sample_rate=8000)[0].network.augment == "speakers"


def test_compare_sets_the_probe_and_equal_fine_tunings_beside_the_default(pictures):
    plan, dataset = planned(pictures)
    methods = controls.methods(plan)
    plans = {x: recipe.plan(*controls.arrange(x, Options(), dataset)) for x in methods}
    assert (plans.pop(controls.PROBE).stages, plans.pop(controls.DEFAULT).stages) == (
        "probe",
        "auto",
    )
    assert len(plans) == 5
    assert {x.stages for x in plans.values()} == {"tune"}
    assert len({(x.tuning.steps * x.tuning.views, x.tuning.freeze) for x in plans.values()}) == 1
