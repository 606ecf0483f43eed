"""The expected features are the first four that transformers 5.27.1 gives for the same input."""

import json

import keras
import numpy as np
import pytest
import soxr
from sklearn.datasets import load_sample_image

import keras_craug as craug
from keras_craug.backbones import encoders, hub
from keras_craug.backbones.front_ends import WhisperSpectrogram
from keras_craug.predictor import without_head
from tests import tiny_encoders
from tests.helpers import random, to_numpy

PINNED = dict(encoders.PINNED)
_TIME = np.arange(8000) / 16000
CHIRP = 0.3 * np.sin(2 * np.pi * (200 + 3000 * _TIME) * _TIME) + random().normal(0, 0.01, 8000)


def example(side):
    """A photo of that side, or else the chirp."""
    return load_sample_image("flower.jpg")[100:, 200:][:side, :side] if side else CHIRP


def first_features(model, side):
    return to_numpy(without_head(model)(example(side)[None].astype("float32")))[0, :4]


@pytest.mark.parametrize(
    ("kind", "side", "expected"),
    [
        ("vit", 16, [-1.0154, 0.3085, -0.553, -0.2786]),
        ("dinov2", 24, [0.8741, -0.0665, -0.2497, 1.4693]),
        ("dinov2_gated", 24, [-0.8609, 0.4116, 0.2891, -0.5627]),
        ("whisper", 0, [-1.8561, -0.2015, -1.9055, 0.8737]),
    ],
)
def test_tiny_encoders_match_transformers_and_survive_a_keras_file(kind, side, expected, tmp_path):
    folder = tiny_encoders.write(kind, tmp_path / kind)
    craug.backbones.pretrained(folder, example(side).shape, 2).save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(first_features(loaded, side), expected, atol=3e-4)


@pytest.mark.parametrize(
    ("name", "side", "expected"),
    [
        ("dinov2_small", 224, [4.7338, -0.1151, 0.3917, -2.152]),
        ("whisper_tiny", 0, [0.2079, -0.3134, -0.0279, -0.3005]),
    ],
)
def test_real_weights_match_transformers(name, side, expected, monkeypatch):
    monkeypatch.setitem(encoders.PINNED, name, PINNED[name])
    try:
        model = getattr(craug.backbones, name.split("_")[0])(example(side).shape, 2)
    except hub.DownloadError as error:
        pytest.skip(str(error))
    np.testing.assert_allclose(first_features(model, side), expected, atol=1e-3)


@pytest.mark.parametrize(("rate", "bands"), [(8000, 55), (48000, 75)])
def test_whisper_hears_the_same_at_any_rate(rate, bands):
    usual = to_numpy(WhisperSpectrogram()(CHIRP[None]))
    other = to_numpy(WhisperSpectrogram(sample_rate=rate)(soxr.resample(CHIRP, 16000, rate)[None]))
    np.testing.assert_allclose(other[:, 2:-2, :bands], usual[:, 2:-2, :bands], atol=0.02)


def test_a_users_fit_trains_an_encoder():
    classifier = craug.backbones.dinov2((8, 8, 3), 2)
    before = classifier.get_layer("encoder").get_layer("block1").get_weights()
    model = craug.CRAugModel(classifier, craug.layers.RandomFlip())
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(random().uniform(0, 255, (4, 8, 8, 3)), np.arange(4) % 2, verbose=0)
    after = classifier.get_layer("encoder").get_layer("block1").get_weights()
    assert all((x != y).any() for x, y in zip(before, after, strict=True))


@pytest.mark.parametrize(
    ("change", "shape", "message"),
    [
        ({"model_type": "bert"}, (16, 16, 3), "Choose from: dinov2, vit, whisper"),
        ({"num_hidden_layers": 3}, (16, 16, 3), "it lacks 'encoder.layer.2"),
        ({"hidden_act": "relu"}, (16, 16, 3), "not gelu"),
        ({}, (16000,), "takes image data"),
    ],
)
def test_a_wrong_checkpoint_is_named(change, shape, message, tmp_path):
    folder = tiny_encoders.write("vit", tmp_path / "vit")
    (folder / "config.json").write_text(json.dumps(tiny_encoders.CONFIGS["vit"] | change))
    with pytest.raises(craug.InputError, match=message):
        craug.backbones.pretrained(folder, shape, 2)
