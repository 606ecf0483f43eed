"""Folds, corrections and `--from`: what may and may not be tested."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import keras_craug as craug
from keras_craug.data import sources
from keras_craug.experiments import folds
from keras_craug.options import Options
from keras_craug.runs.folder import RunFolder
from keras_craug.training import fitting, network_stage, recipe
from tests import helpers
from tests.helpers import random, rows

pytestmark = pytest.mark.usefixtures("no_export")
PROBE = {"stages": "probe", "augment": "none", "image_size": 16}


def splits(run):
    return {row["path"]: row["split"] for row in rows(run / "splits.csv")}


def in_split(run, split):
    return {path for path, found in splits(run).items() if found == split}


def test_folds_score_every_file_by_a_model_that_never_saw_it_and_resume(tmp_path, monkeypatch):
    """Each group has one colour and a label drawn at random, so only a leak could score well."""
    colours, labels = random().integers(30, 225, (24, 3)), np.arange(24) % 2
    for n in range(72):
        pixels = random(n).normal(colours[n // 3], 8, (16, 16, 3)).clip(0, 255).astype("uint8")
        (folder := tmp_path / f"data/{labels[n // 3]}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"p{n // 3}_{n}.png")
    fit, trained = fitting.fit, []

    def counting(plan, dataset, *arguments, **options):
        trained.append({x.group for x in dataset.examples if x.split in ("train", "val")})
        if len(trained) == 2:
            raise KeyboardInterrupt
        return fit(plan, dataset, *arguments, **options)

    monkeypatch.setattr(fitting, "fit", counting)
    data, run, options = tmp_path / "data", tmp_path / "run", {"group_pattern": r"(p\d+)_", **PROBE}
    with pytest.raises(craug.InputError, match="fill only 24 of 25 folds"):
        craug.train(data, run, folds=25, **options)
    assert not run.exists()
    with pytest.raises(KeyboardInterrupt):
        craug.train(data, run, folds=3, **options)
    metrics = craug.train(data, run, resume=True)

    assert [len(groups) for groups in trained] == [16, 16, 16, 16, 24]
    assert (metrics["test_examples"], len(rows(run / "suspects.csv"))) == (72, 72)
    assert metrics["test_accuracy"] == craug.evaluate(run)["accuracy"] < 0.75
    low, high = metrics["test_accuracy_interval"]
    assert [low, high] == craug.evaluate(run)["accuracy_interval"]
    assert high - low > 0.28, "72 independent files would give at most 0.23"
    assert set(splits(run).values()) == {"train", "val"}
    assert not (run / "unfinished").exists()


def test_given_folds_stand_and_a_class_in_one_fold_is_only_learnt(pictures, tmp_path):
    table = [f"{x},{x.parent.name},{int(x.stem) % 4 + 1}" for x in sorted(pictures.glob("*/*.png"))]
    table[0] = table[0].replace(",blue,", ",lone,")
    (tmp_path / "a.csv").write_text("\n".join(["path,label,fold", *table]))
    dataset = recipe.load_for(Options(**PROBE), tmp_path / "a.csv")

    def tested(count):
        sets = (x.dataset for x in folds.of(dataset, count, 0, {}))
        return [[x.examples[n].fold for n in x.indices("test")] for x in sets]

    assert tested(4) == [["1"] * 14, ["2"] * 15, ["3"] * 15, ["4"] * 15]
    assert [*map(set, tested(2))] == [{"1", "3"}, {"2", "4"}]
    with pytest.raises(craug.InputError, match="own folds fill only 4 of 5"):
        tested(5)


def test_corrections_are_measured_on_the_same_test_files(pictures, tmp_path):
    """Outside the test split, red and blue are swapped."""
    dataset = craug.data.load(pictures, image_size=16)
    swapped, lines, fixes = {"red": "blue", "blue": "red"}, ["path,label,split"], ["path,label"]
    for x in dataset.examples:
        label = x.label if x.split == "test" else swapped.get(x.label, x.label)
        lines.append(f"{x.location},{label},{x.split}")
        fixes += [f"{x.location},{x.label}"] * (label != x.label)
    green = [x.location for x in dataset.examples if (x.split, x.label) == ("test", "green")]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    (tmp_path / "fixes.csv").write_text("\n".join([*fixes, f"{green[0]},", f"{green[1]},red"]))

    first = craug.train(
        tmp_path / "a.csv", tmp_path / "first", corrections=tmp_path / "fixes.csv", **PROBE
    )
    found = first["corrections"]
    assert (found["relabelled"], found["dropped"], found["in_the_test"]) == (37, 1, 2)
    scores = (
        [found[k][x] for x in ("examples", "before", "after")]
        for k in found
        if k.endswith("labels")
    )
    assert [*scores] == [[6, pytest.approx(1 / 3), 1], [5, 0, 0.8]]
    assert (first["test_accuracy"], first["test_is_too_small"]) == (1, True)
    assert craug.train(tmp_path / "a.csv", tmp_path / "first", resume=True) == first

    # A run that goes on keeps the corrections, and is compared with the earlier run.
    second = craug.train(tmp_path / "a.csv", tmp_path / "second", from_=tmp_path / "first")
    assert second["corrections"]["given_test_labels"]["before"] == second["test_accuracy"] == 1
    assert splits(tmp_path / "second") == splits(tmp_path / "first")


def test_nothing_that_was_learnt_is_ever_tested_later(tmp_path):
    scenes, data = iter(helpers.scenes(60)), tmp_path / "data"

    def add(name, image=None):
        (data / name).parent.mkdir(parents=True, exist_ok=True)
        (image or next(scenes)).save(data / name)

    for n in range(30):
        add(f"{'ab'[n % 2]}/{n}.png")
    craug.train(data, tmp_path / "first", **PROBE | {"image_size": 32})
    learnt = {
        path: Image.open(path).copy() for path in sorted(in_split(tmp_path / "first", "train"))
    }
    for path in list(learnt)[::2]:
        (data / path).unlink()
    for n in range(20):
        add(f"{'ac'[n % 2]}/new{n}.png")
    second = craug.train(data, tmp_path / "second", from_=tmp_path / "first", seed=5)
    assert in_split(tmp_path / "first", "test") < in_split(tmp_path / "second", "test")
    assert not learnt.keys() & in_split(tmp_path / "second", "test")
    assert list(second["test_recall"]) == ["a", "b", "c"]

    # The removed files come back as turned copies, two runs later, and as the given test split.
    shutil.move(data, tmp_path / "train")
    data.mkdir()
    shutil.move(tmp_path / "train", data)
    for n, image in enumerate(list(learnt.values())[::2]):
        add(f"test/a/back{n}.jpg", image.rotate(3, Image.Resampling.BILINEAR))
    add("test/b/fresh.png")
    assert craug.train(data, tmp_path / "third", from_=tmp_path / "second")["test_examples"] == 1


def test_a_new_class_alone_joins_the_earlier_files_and_the_network_goes_on(
    image_run, tmp_path, monkeypatch
):
    monkeypatch.setattr(helpers, "COLOURS", {"white": (230, 230, 230)})
    new, train, starts = helpers.write_pictures(tmp_path / "new"), network_stage.loop.train, []

    def watching(model, *arguments):
        starts.append(model.classifier.get_layer("encoder").get_weights())
        return train(model, *arguments)

    monkeypatch.setattr(network_stage.loop, "train", watching)
    metrics = craug.train(
        new, tmp_path / "run", from_=image_run, epochs=10, augment="none", views=1
    )
    assert metrics["test_recall"] == dict.fromkeys(["blue", "green", "red", "white"], 1)
    helpers.assert_same_weights(
        starts[0], craug.load(image_run).model.get_layer("encoder").get_weights()
    )
    assert in_split(image_run, "test") < in_split(tmp_path / "run", "test")
    assert craug.train(new, tmp_path / "run", resume=True) == metrics
    assert RunFolder(tmp_path / "run").options().backbone == "small_convnet"


def test_a_class_in_one_group_does_not_stop_the_folds(pictures):
    source = sources.read(pictures)
    examples = [replace(x, group=x.content.stem) for x in source.examples]
    examples[0] = replace(examples[0], label="rare")
    dataset = craug.data.load(replace(source, examples=examples), image_size=8)
    assert sum(len(x.dataset.indices("test")) for x in folds.of(dataset, 4, 0, {})) == 57


def test_several_labels_and_files_labelled_by_hand_carry_over(pictures, tmp_path, monkeypatch):
    table = (
        f"{x},{x.parent.name}{';odd' * (int(x.stem) % 2)}" for x in sorted(pictures.glob("*/*"))
    )
    (tmp_path / "a.csv").write_text("\n".join(["path,kind,note", *(f"{x},-" for x in table)]))
    spare = helpers.write_pictures(tmp_path / "spare", 1, seed=1)
    (tmp_path / "fixes.csv").write_text("path,label\nspare/red/0.png,red;odd\n")
    past = {"unlabeled": spare, "corrections": tmp_path / "fixes.csv", "column": "label=kind"}
    craug.train(tmp_path / "a.csv", tmp_path / "first", **past, **PROBE)
    monkeypatch.setattr(helpers, "COLOURS", {"white": (230, 230, 230)})
    craug.train(
        helpers.write_pictures(tmp_path / "new"), tmp_path / "second", from_=tmp_path / "first"
    )
    assert RunFolder(tmp_path / "second").task().classes == ["blue", "green", "odd", "red", "white"]
    assert str(spare / "red/0.png") in in_split(tmp_path / "second", "train")


def test_a_run_that_version_1_only_began_opens_once_it_is_finished(image_run, pictures, tmp_path):
    run = shutil.copytree(image_run, tmp_path / "run", ignore=shutil.ignore_patterns("saved_model"))
    config = json.loads((run / "config.json").read_text())
    (run / "config.json").write_text(json.dumps(config | {"format_version": 1}))
    assert craug.evaluate(run, pictures)["examples"] == 6
