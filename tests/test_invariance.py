import keras
import numpy as np
import pytest

import keras_craug as craug
from tests.helpers import needs_tensorflow, random

IMAGES = random().uniform(0, 1, (3, 6, 6, 2)).astype("float32")
TURNS = [np.rot90(IMAGES, turns, axes=(1, 2)) for turns in range(4)]
ORBITS = {
    "mirror": [IMAGES, IMAGES[:, :, ::-1]],
    "quarter_turns": TURNS,
    "dihedral": TURNS + [x[:, :, ::-1] for x in TURNS],
}


def classifier():
    steps = [keras.layers.Flatten(), keras.layers.Dense(4, "tanh")]
    return keras.Sequential([keras.Input((6, 6, 2)), *steps])


@pytest.mark.parametrize("group", ORBITS)
def test_every_point_of_an_orbit_gives_the_orbits_mean(group):
    model = craug.OrbitAverage(classifier(), group)
    outputs = [model.classifier.predict_on_batch(x.copy()) for x in ORBITS[group]]
    assert np.ptp(outputs, axis=0).max() > 0.1
    for images in ORBITS[group]:
        averaged = model.predict_on_batch(images.copy())
        np.testing.assert_allclose(averaged, np.mean(outputs, axis=0), atol=1e-6)


def test_sampling_approaches_the_finite_average():
    model = classifier()
    sampled = craug.OrbitAverage(model, craug.layers.RandomFlip(), samples=64)
    mean = np.mean([sampled.predict_on_batch(IMAGES) for _ in range(20)], axis=0)
    exact = craug.OrbitAverage(model, "mirror").predict_on_batch(IMAGES)
    np.testing.assert_allclose(mean, exact, atol=0.05)
    with pytest.raises(ValueError, match="finite group"):
        sampled.export("unused")


def test_turns_refuse_oblong_images():
    with pytest.raises(ValueError, match="square"):
        craug.OrbitAverage(classifier(), "dihedral")(IMAGES[:, :4])


@needs_tensorflow
def test_saves_and_exports(tmp_path):
    import tensorflow as tf

    model = craug.OrbitAverage(classifier(), "dihedral")
    expected = model(IMAGES)
    model.save(tmp_path / "model.keras")
    np.testing.assert_array_equal(
        keras.saving.load_model(tmp_path / "model.keras")(IMAGES), expected
    )
    model.export(tmp_path / "export", verbose=False)
    exported = tf.saved_model.load(tmp_path / "export")
    np.testing.assert_allclose(exported.serve(TURNS[1][:2]), expected[:2], atol=1e-6)


@needs_tensorflow
def test_an_unused_mixed_precision_model_exports_in_float32(tmp_path):
    import tensorflow as tf

    exact = classifier()
    keras.config.set_dtype_policy("mixed_float16")
    model = craug.OrbitAverage(classifier(), "mirror")
    model.classifier.set_weights(exact.get_weights())
    model.export(tmp_path, verbose=False)
    exported = tf.saved_model.load(tmp_path)
    expected = craug.OrbitAverage(exact, "mirror")(IMAGES)
    np.testing.assert_allclose(exported.serve(IMAGES), expected, atol=1e-6)
