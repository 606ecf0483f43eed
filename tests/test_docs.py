"""The manual's examples run, for one epoch on made-up data."""

import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import keras
import numpy as np
import pytest
import tensorflow as tf
import typer

import keras_craug as craug
from keras_craug.cli.commands import app
from keras_craug.training import rules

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


def has_trained(model):
    losses = model.history.history["loss"]
    return int(model.optimizer.iterations) > 0 and np.isfinite(losses).all()


def served(path, inputs):
    exported = tf.saved_model.load(path)  # Its variables live only as long as it does.
    return exported.serve(inputs)


def is_blind_to_mirrors(path):
    images = np.random.default_rng(0).uniform(0, 255, (2, 32, 32, 3)).astype("float32")
    exported = tf.saved_model.load(path)
    return np.allclose(exported.serve(images), exported.serve(images[:, :, ::-1]), 1e-3, 1e-3)


# What must hold of the names that each page's examples leave behind.
RESULTS = {
    "README.md": lambda x: (
        has_trained(x.model)
        and x.answer.label.isdecimal()
        and served("saved_models/digits", x.images[:2].astype("float32")).shape == (2, 10)
    ),
    "architecture.md": lambda x: has_trained(x.model) and x.model.consistency is x.total_variation,
    "audio.md": lambda x: has_trained(x.model) and x.classifier.output_shape == (None, 3),
    "augmentation.md": lambda x: x.styled(np.ones((2, 32, 32, 3)), training=True).shape == (2, 10),
    "data.md": lambda x: has_trained(x.model) and x.inputs.shape == (6, 32, 32, 3),
    "deployment.md": lambda x: x.answer["label"].numpy()[0] in (b"blue", b"green", b"red"),
    "ecosystem.md": lambda x: len(x.tuner.oracle.trials) == 2 and x.best.output_shape == (None, 3),
    "images.md": lambda x: x.scores["test_examples"] == 6 and "new_photos" in x.answer.path,
    "model.md": lambda x: (
        "unlabeled_loss" in x.model.history.history
        and x.page.exists()
        and is_blind_to_mirrors("saved_models/invariant")
        and len(x.pretrained.trainable_weights) == 2
    ),
    "review.md": lambda x: x.answer.by_class["red"] > 0.5 and len(x.features) == len(x.paths) == 20,
    "text.md": lambda x: has_trained(x.model) and x.model.history.history["consistency_loss"][0],
}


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
    monkeypatch.setattr(rules, "epochs", lambda *_: 1)
    names = {} if page == "README.md" else taken_for_granted()
    for example in EXAMPLES[page]:
        exec(compile(example, page, "exec"), names)
    assert RESULTS[page](SimpleNamespace(**names))


def test_the_commands_have_the_options_that_the_manual_gives_them():
    commands = typer.main.get_command(app).commands
    uses = re.findall(r"(?m)(?:^|`)craug ([a-z]+)([^`#\n]*)", "\n".join(PAGES.values()))
    assert len(uses) > 20
    for name, rest in uses:
        known = {flag for option in commands[name].params for flag in option.opts} | {"--help"}
        assert set(re.findall(r"--[\w-]+", rest)) <= known, name + rest
