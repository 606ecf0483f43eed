import keras
import numpy as np
import pytest

import keras_craug as craug
from keras_craug.options import Options
from keras_craug.training import fitting, recipe
from keras_craug.training.devices import Device
from keras_craug.training.validation import Validation
from tests import helpers


def train_in_memory(data, unlabeled=None, **options):
    options = {"backbone": "tiny"} | options
    dataset = recipe.load_for(Options(**options), data, unlabeled)
    return fitting.fit(recipe.plan(Options(**options), dataset), dataset), dataset


def test_the_last_epoch_is_kept_unless_an_earlier_one_is_measurably_better(pictures):
    fitted, dataset = train_in_memory(pictures, image_size=8, epochs=20)
    state, good = fitted.state, fitted.predictor.classifier.get_weights()
    state.history[3] = state.history[-1] | {"epoch": 4, "val_loss": 0}
    state.best_weights, validation = good, Validation(fitted.predictor, dataset)
    assert validation.epoch_to_keep(state, good)[0] == 20
    assert validation.epoch_to_keep(state, [*good[:-2], -good[-2], good[-1]])[0] == 4


def test_training_never_reads_the_test_split_and_names_the_parts(pictures):
    dataset = craug.data.load(pictures, image_size=8)
    read, seen = dataset.store.read, set()
    dataset.store.read = lambda key, *rest: seen.add(key) or read(key, *rest)
    fitted = fitting.fit(recipe.plan(Options(backbone="tiny", epochs=1), dataset), dataset)
    assert seen == {*dataset.indices("train"), *dataset.indices("val")}
    parts = fitted.predictor.classifier.layers[1:]
    assert [part.name for part in parts] == ["preprocess", "encoder", "head"]


def test_the_best_epoch_survives_worse_ones_after_a_resume(pictures, tmp_path, monkeypatch):
    dataset = craug.data.load(pictures, image_size=8)
    plan = recipe.plan(Options(backbone="tiny", epochs=3), dataset)
    losses, validated = iter([0.1, None, 0.5, 0.4]), []

    def scores(_, weights):
        validated.append(weights)
        if (loss := next(losses)) is None:
            raise KeyboardInterrupt
        return {"val_loss": loss, "val_accuracy": 0, "temperature": 1}

    monkeypatch.setattr(Validation, "scores", scores)
    with pytest.raises(KeyboardInterrupt):
        fitting.fit(plan, dataset, tmp_path / "checkpoint.npz")
    state = fitting.fit(plan, dataset, tmp_path / "checkpoint.npz").state
    assert [row["val_loss"] for row in state.history] == [0.1, 0.5, 0.4]
    helpers.assert_same_weights(state.best_weights, validated[0])


def test_an_accelerator_takes_the_same_steps(pictures, tmp_path, monkeypatch):
    """It keeps the data on the device and runs several steps at once; 3 steps do not fill 8."""
    monkeypatch.setattr(Device, "precision", lambda *_: "float32")
    monkeypatch.setattr(Device, "compiles_steps", False)  # XLA draws other random numbers.
    options = {"backbone": "tiny", "epochs": 2, "image_size": 8, "batch_size": 16}
    unlabeled, accelerator = helpers.write_pictures(tmp_path, 2, seed=1), Device(True)
    streamed, dataset = train_in_memory(pictures, unlabeled, **options)
    plan = recipe.plan(Options(**options), dataset, accelerator)
    assert (plan.keeps_data_on_device, accelerator.steps_per_execution(3)) == (True, 3)
    taken = []
    count = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: taken.append(int(count.model.optimizer.iterations))
    )
    kept = fitting.fit(plan, dataset, callbacks=[count])
    assert taken == [3, 6]
    helpers.assert_same_weights(*(x.predictor.classifier.get_weights() for x in (kept, streamed)))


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
    assert fitted.state.history[-1]["accuracy"] > 0.9


def test_unlabelled_files_join_training(pictures, tmp_path):
    unlabeled = helpers.write_pictures(tmp_path, per_class=5, seed=1)
    fitted, dataset = train_in_memory(pictures, unlabeled, epochs=2, image_size=8, confidence=0)
    assert len(dataset.indices("unlabeled")) == 15
    assert fitted.state.history[-1]["unlabeled_loss"] > 0


def test_fine_tuning_starts_from_a_fitted_head_and_keeps_frozen_layers(pictures):
    try:
        pretrained = craug.backbones.resnet18((32, 32, 3), 3, weights="imagenet")
    except craug.InputError as error:
        pytest.skip(str(error))
    fitted, _ = train_in_memory(
        pictures, backbone=None, weights="imagenet", image_size=32, epochs=1, batch_size=48
    )
    tuned = fitted.predictor.classifier.get_layer("encoder")
    assert fitted.state.history[0]["val_accuracy"] == 1
    for name in ("stem_conv", "stage4_block2_2_norm"):
        helpers.assert_same_weights(*(x.get_layer(name).get_weights() for x in (tuned, pretrained)))


def test_a_diverging_run_stops_with_advice(pictures):
    with pytest.raises(craug.InputError, match=r"stopped being finite.*--learning-rate"):
        train_in_memory(pictures, epochs=9, image_size=8, learning_rate=1e30)
