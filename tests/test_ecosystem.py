"""Other Keras tools. KerasCV loads only under `make test-oldest`."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_craug as craug
from keras_craug import safe_csv

LOSS = keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def test_keras_cv_layers_make_the_two_views(pictures):
    cv = pytest.importorskip("keras_cv", reason="needs the keras-cv extra").layers
    views = [cv.RandomCutout(0.5, 0.5), cv.RandomBrightness(0.2, value_range=(0, 255))]
    steps = [keras.layers.Rescaling(1 / 128, -1), keras.layers.Flatten(), keras.layers.Dense(3)]
    model = craug.CRAugModel(keras.Sequential([keras.Input((8, 8, 3)), *steps]), views)
    model.compile(keras.optimizers.Adam(0.01), LOSS, metrics=["accuracy"])
    data = craug.data.load(pictures, image_size=8)
    assert model.fit(*data.arrays("train"), epochs=5, verbose=0).history["consistency_loss"][0] > 0
    inputs, labels = data.arrays("test")
    assert model.evaluate(inputs, labels, verbose=0)[1] == 1
    np.testing.assert_array_equal(*(x.predict_on_batch(inputs) for x in (model, model.classifier)))
    with pytest.raises(ValueError, match="Pass `mixing="):
        craug.CRAugModel(model.classifier, cv.MixUp())


def test_tensorboard_gets_the_history(pictures, tmp_path):
    pytest.importorskip("tensorboard", reason="needs the tensorboard extra")
    craug.train(pictures, tmp_path, backbone="tiny", epochs=2, image_size=8, tensorboard=True)
    history = list(safe_csv.load(tmp_path / "history.csv"))
    for folder, tag, column in [
        ("train", "epoch_consistency_loss", "consistency_loss"),
        ("validation", "epoch_loss", "val_loss"),
    ]:
        (file,) = (tmp_path / "logs" / folder).iterdir()
        values = [
            x for e in tf.compat.v1.train.summary_iterator(str(file)) for x in e.summary.value
        ]
        logged = [float(tf.make_ndarray(x.tensor)) for x in values if x.tag == tag]
        assert logged == pytest.approx([float(row[column]) for row in history])
