"""Data and classifiers as Keras's loaders and KerasHub give them."""

import keras
import numpy as np
import pytest

import keras_craug as craug
from tests import helpers
from tests.helpers import needs_tensorflow, random

LOSS = keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def trains(classifier, augmentation, data):
    model = craug.CRAugModel(classifier, augmentation)
    model.compile("sgd", LOSS)
    history = model.fit(data, validation_data=data, verbose=0).history
    return np.isfinite(history["loss"] + history["val_loss"]).all()


@needs_tensorflow
@pytest.mark.parametrize("length", [4000, None])
def test_waveforms_with_a_channel_axis_train(length, tones):
    import tensorflow as tf

    loaded = keras.utils.audio_dataset_from_directory(
        tones, output_sequence_length=length, verbose=False
    )
    layers = [craug.layers.LogMelSpectrogram(sample_rate=8000), keras.layers.GlobalMaxPooling1D()]
    classifier = keras.Sequential([keras.Input((4000,)), *layers, keras.layers.Dense(3)])
    assert trains(classifier, craug.layers.RandomGain(), loaded)
    assert craug.layers.RandomGain()(tf.ones((2, 9, 1)), training=True).shape == (2, 9, 1)


@needs_tensorflow
@pytest.mark.parametrize(("side", "crop"), [(8, None), (None, 8)])
def test_ragged_images_train(side, crop):
    import tensorflow as tf

    images = [random().uniform(0, 255, (6 + n, 12 - n, 3)).astype("float32") for n in range(4)]
    spec = tf.TensorSpec((None, None, 3)), tf.TensorSpec((), "int32")
    data = tf.data.Dataset.from_generator(
        lambda: zip(images, [0, 1] * 2, strict=True), output_signature=spec
    )
    layers = [keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(2)]
    classifier = keras.Sequential([keras.Input((side, side, 3)), *layers])
    augmentation = craug.layers.RandomResizedCrop(crop) if crop else craug.layers.RandomFlip()
    assert trains(classifier, augmentation, data.ragged_batch(2))


def test_the_preprocessor_of_a_kerashub_task_is_not_skipped(tmp_path):
    class Task(keras.Model):
        """KerasHub does not import on every Keras, so this has the same two attributes."""

        def preprocess_samples(self, x):
            return self.preprocessor(x)

    inputs = keras.Input((4, 4, 3))
    task = Task(inputs, keras.layers.Dense(2)(keras.layers.Flatten()(inputs)))
    task.preprocessor = keras.Sequential(
        [keras.layers.Resizing(4, 4), keras.layers.Rescaling(1 / 255)]
    )
    images, labels = random().uniform(0, 255, (4, 8, 8, 3)).astype("float32"), np.arange(4) % 2
    expected, model = (
        helpers.to_numpy(task(task.preprocess_samples(images))),
        craug.CRAugModel(task),
    )
    model.compile(keras.optimizers.SGD(0.0), LOSS)
    np.testing.assert_allclose(model.predict_on_batch(images), expected, atol=1e-5)
    loss = model.fit(images, labels, verbose=0).history["supervised_loss"][0]
    assert loss == pytest.approx(2 * float(LOSS(labels, expected)), rel=1e-4)
    if helpers.ON_TENSORFLOW:
        import tensorflow as tf

        model.export(tmp_path, verbose=False)
        exported = tf.saved_model.load(tmp_path)
        np.testing.assert_allclose(exported.serve(images), expected, atol=1e-5)
