"""Other Keras tools. KerasCV and TensorFlow I/O load only under `make test-oldest`."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_craug as craug
from keras_craug import safe_csv
from tests import helpers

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


def test_a_tensorflow_io_pipeline_feeds_fit(tones):
    tfio = pytest.importorskip("tensorflow_io", reason="needs the tensorflow-io extra")
    paths = sorted(tones.glob("*/*.wav"))
    labels = np.unique([path.parent.name for path in paths], return_inverse=True)[1]

    def decode(path, label):
        samples = tfio.audio.decode_wav(tf.io.read_file(path), dtype=tf.int16)[:, 0]
        resampled = tfio.audio.resample(tf.cast(samples, tf.float32) / 32768, 8000, 16000)
        return tf.ensure_shape(resampled[:4000], [4000]), label

    data = tf.data.Dataset.from_tensor_slices((list(map(str, paths)), labels)).map(decode)
    assert helpers.peak_hertz(next(iter(data))[0].numpy()) == pytest.approx(2400, rel=0.11)
    front_end = [craug.layers.LogMelSpectrogram(), keras.layers.Rescaling(1 / 20, 2)]
    head = [keras.layers.GlobalAveragePooling1D(), keras.layers.Dense(3)]
    classifier = keras.Sequential([keras.Input((4000,)), *front_end, *head])
    model = craug.CRAugModel(classifier, craug.layers.RandomGain())
    model.compile(keras.optimizers.Adam(0.03), LOSS, metrics=["accuracy"])
    assert model.fit(data.shuffle(60).batch(12), epochs=8, verbose=0).history["accuracy"][-1] > 0.9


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
