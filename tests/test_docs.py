"""The manual's examples run, for one epoch on made-up data."""

import re
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
import typer

import keras_craug as craug
from keras_craug.cli.commands import app
from keras_craug.runs import recipes

ROOT = Path(__file__).parents[1]
PAGES = {
    x.name: x.read_text("utf-8") for x in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}
EXAMPLES = {name: re.findall(r"(?s)```python\n(.*?)```", text) for name, text in PAGES.items()}


def taken_for_granted():
    data = craug.data.load("flowers", image_size=32)
    pooled = keras.layers.GlobalAveragePooling2D(name="features")
    classifier = keras.Sequential([keras.Input((32, 32, 3)), pooled, keras.layers.Dense(3)])
    augmentation = craug.layers.RandomFlip()
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model = craug.CRAugModel(classifier, augmentation)
    model.compile("sgd", loss)
    train, validation = data.tf_dataset("train"), data.tf_dataset("val")
    unlabeled = tf.data.Dataset.from_tensors(data.arrays("test")[0])
    return {"keras": keras, "craug": craug, "np": np, "tf": tf, **locals()}


@pytest.mark.parametrize("page", [name for name, examples in EXAMPLES.items() if examples])
def test_python_examples(page, pictures, tones, image_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, folder in {
        "flowers": pictures,
        "new_photos": pictures / "red",
        "words": tones,
    }.items():
        Path(name).symlink_to(folder)
    shutil.copytree(image_run, "runs/flowers")
    fit = craug.CRAugModel.fit
    monkeypatch.setattr(craug.CRAugModel, "fit", lambda *a, **k: fit(*a, **k | {"epochs": 1}))
    monkeypatch.setattr(recipes, "_suitable_epochs", lambda *_: 1)
    names = taken_for_granted()
    for example in EXAMPLES[page]:
        exec(compile(example, page, "exec"), names)


def test_the_commands_have_the_options_that_the_manual_gives_them():
    commands = typer.main.get_command(app).commands
    uses = re.findall(r"(?m)(?:^|`)craug ([a-z]+)([^`#\n]*)", "\n".join(PAGES.values()))
    assert len(uses) > 20
    for name, rest in uses:
        known = {flag for option in commands[name].params for flag in option.opts} | {"--help"}
        assert set(re.findall(r"--[\w-]+", rest)) <= known, name + rest
