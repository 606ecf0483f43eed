"""The recipe and the report around a classifier of the user's own."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_craug as craug
from keras_craug.evaluation import calibration
from keras_craug.options import Options
from keras_craug.training import classifiers, models, recipe
from tests import helpers
from tests.helpers import random


@pytest.fixture(scope="module")
def data():
    truth = np.arange(120) % 3
    images = random().normal(
        np.array([*helpers.COLOURS.values()])[truth, None, None], 30, (120, 8, 8, 3)
    )
    return craug.data.load(
        (images.clip(0, 255), np.where(np.arange(120) < 4, (truth + 1) % 3, truth))
    )


def test_it_takes_the_steps_that_the_command_takes(data):
    plan = recipe.plan(Options(backbone="tiny", augment="none", epochs=3), data)
    theirs = models.compiled(plan, data)
    ours = craug.RecipeModel(classifiers.build(plan), learning_rate=plan.learning_rate)
    ours.classifier.set_weights(theirs.classifier.get_weights())
    inputs, labels = data.arrays("train")
    views = {"views": (inputs, inputs // 2)}
    for model in (ours, theirs):
        model.fit(views, labels, epochs=3, shuffle=False, verbose=0)
    helpers.assert_same_weights(
        ours.classifier.get_weights(), theirs.classifier.get_weights(), 1e-6
    )


def test_it_calibrates_saves_and_reports(data, tmp_path):
    layers = [keras.layers.Rescaling(1 / 64, -2), keras.layers.GlobalAveragePooling2D()]
    classifier = keras.Sequential([keras.Input((8, 8, 3)), *layers, keras.layers.Dense(3)])
    model = craug.RecipeModel(classifier, craug.layers.RandomFlip(), learning_rate=0.1)
    model.fit(data.tf_dataset(), validation_data=data.tf_dataset("val"), epochs=15, verbose=0)
    inputs, labels = data.arrays("val")
    assert calibration.fit_temperature(
        model.predict_on_batch(inputs), labels
    ).temperature == pytest.approx(1, abs=0.01)

    model.save(tmp_path / "model.keras")
    code = (
        "import sys, keras_craug, keras; print(keras.saving.load_model(sys.argv[1]).learning_rate)"
    )
    assert helpers.python(code, tmp_path / "model.keras", KERAS_BACKEND="numpy").strip() == "0.1"
    found = craug.diagnose(model, data, tmp_path / "report")
    wrong = {x.name for x in data.examples if int(x.name.strip("[]")) < 4 and x.split != "test"}
    assert {x.path for x in found.suspects[: len(wrong)]} == wrong
    assert found.metrics["test_accuracy"] == 1 - (4 - len(wrong)) / 12
    assert "Likeliest to be mislabelled" in found.report.read_text()
    with pytest.raises(craug.InputError, match="is not empty"):
        craug.diagnose(model, data, tmp_path / "report")


def test_what_it_cannot_do_is_refused():
    def model(activation=None):
        return craug.RecipeModel(
            keras.Sequential([keras.Input((2,)), keras.layers.Dense(3, activation)])
        )

    inputs, labels = np.zeros((6, 2), "float32"), np.arange(6) % 3
    for message, attempt in {
        "without an activation": lambda: model("softmax"),
        "one-hot": lambda: model().fit(inputs, np.eye(3)[labels]),
        r"lack \[2\]": lambda: model().fit(inputs, labels % 2),
        "no generator": lambda: model().fit(iter([(inputs, labels)])),
        "endless": lambda: model().fit(tf.data.Dataset.from_tensors((inputs, labels)).repeat()),
    }.items():
        with pytest.raises(craug.InputError, match=message):
            attempt()
