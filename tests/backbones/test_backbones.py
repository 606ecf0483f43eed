import keras
import numpy as np
import pytest
import safetensors.numpy
from keras import layers
from sklearn.datasets import load_sample_image

import keras_craug as craug
from keras_craug import backbones
from keras_craug.backbones.convolution import CenteredConv2D
from keras_craug.backbones.normalization import FusedBatchNormalization
from keras_craug.backbones.preprocessing import IMAGENET_MEAN, IMAGENET_STDDEV
from tests.helpers import assert_same_weights, random, to_numpy


def trainable_count(model):
    return sum(np.prod(weight.shape) for weight in model.trainable_weights)


@pytest.mark.parametrize(
    ("make", "count"), [(backbones.resnet18, 11_689_512), (backbones.resnet50, 25_557_032)]
)
def test_resnets_have_torchvisions_parameter_counts(make, count):
    assert trainable_count(make((224, 224, 3), 1000)) == count


def test_the_small_stem_keeps_the_resolution():
    model = backbones.resnet18((32, 32, 3), 10, stem="small")
    assert trainable_count(model) == 11_173_962
    assert model.get_layer("features").input.shape == (None, 4, 4, 512)


@pytest.mark.parametrize("size", [(1, 1), (2, 2), (3, 4), (4, 1), (9, 8)])
@pytest.mark.parametrize(("kernel", "stride"), [(1, 2), (3, 1), (3, 2), (7, 2), ((1, 9), 2)])
def test_convolution_pads_as_pytorch_does_on_every_path(size, kernel, stride):
    inputs = random().normal(size=(2, *size, 3)).astype("float32")
    layer = CenteredConv2D(4, kernel, stride)
    actual = to_numpy(layer(inputs))
    padded = np.pad(inputs, [(0, 0), *[(k // 2, k // 2) for k in layer.kernel_size], (0, 0)])
    patches = np.lib.stride_tricks.sliding_window_view(padded, layer.kernel_size, (1, 2))
    expected = np.einsum(
        "byxcij,ijcf->byxf", patches[:, ::stride, ::stride], layer.get_weights()[0]
    )
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_fused_batch_norm_trains_as_keras_does():
    inputs, targets = random().normal(3, 2, (2, 4, 2, 2, 3))
    weights = []
    for layer in (FusedBatchNormalization(), layers.BatchNormalization(momentum=0.9, epsilon=1e-5)):
        model = keras.Sequential([keras.Input((2, 2, 3)), layer])
        model.compile(keras.optimizers.SGD(0.5), "mse")
        model.fit(inputs, targets, epochs=2, verbose=0)
        weights.append(model.get_weights())
    assert_same_weights(*weights, atol=1e-5)


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda *a: backbones.gmlp(*a, width=16, depth=2, dropout=0.1), (16, 16, 1)),
        (lambda *a: backbones.small_convnet(*a, width=4), (50, 50, 3)),
        (lambda *a: backbones.tc_resnet(*a, width=4), (20, 8)),
    ],
    ids=["gmlp", "small_convnet", "tc_resnet"],
)
def test_learns_and_survives_a_keras_file(make, shape, tmp_path):
    inputs, labels = random().normal(size=(8, *shape)).astype("float32"), np.arange(8) % 2
    model = make(shape, 2)
    model.compile(keras.optimizers.Adam(0.01), keras.losses.SparseCategoricalCrossentropy(True))
    losses = model.fit(inputs, labels, epochs=25, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 2
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(
        loaded.predict_on_batch(inputs), model.predict_on_batch(inputs), atol=1e-5
    )


def test_resnet50_takes_spectrograms():
    assert backbones.resnet50((101, 64), 30)(np.zeros((1, 101, 64))).shape == (1, 30)


@pytest.mark.parametrize(
    ("make", "timm_logits"),
    [
        (backbones.resnet18, [-14.9887, -5.6585, -3.7349, -6.6065, -6.0117]),
        (backbones.resnet50, [-13.6416, -14.3055, -8.7941, -8.1743, -13.9265]),
    ],
)
def test_imagenet_weights_give_timms_logits(make, timm_logits):
    """The expected values are timm 1.0.32's first five logits for this input."""
    try:
        model = make((64, 80, 3), 1000, weights="imagenet")
    except craug.InputError as error:
        if "Could not download" not in str(error):
            raise
        pytest.skip(str(error))
    photo = load_sample_image("flower.jpg")[20:404:6, 80:560:6] / 255
    logits = to_numpy(model(((photo - IMAGENET_MEAN) / IMAGENET_STDDEV)[None]))
    np.testing.assert_allclose(logits[0, :5], timm_logits, atol=1e-3)


def test_weights_of_another_model_are_refused(tmp_path):
    safetensors.numpy.save_file(
        {"conv1.weight": np.zeros((2, 3, 3, 3))}, tmp_path / "model.safetensors"
    )
    with pytest.raises(craug.InputError, match="does not hold timm's weights for resnet18"):
        backbones.resnet18((32, 32, 3), 2, weights=tmp_path)


def test_an_application_keeps_its_weights_and_preprocessing(tmp_path):
    family, images = keras.applications.vgg16, random().uniform(0, 255, (2, 32, 32, 3))
    base = family.VGG16(include_top=False, weights=None, input_shape=(32, 32, 3), pooling="avg")
    base.save_weights(tmp_path / "vgg.weights.h5")
    model = backbones.application("VGG16", (32, 32, 3), 2, str(tmp_path / "vgg.weights.h5"))
    features = keras.Model(model.input, model.get_layer("logits").input)(images)
    expected = base(family.preprocess_input(images.copy()))
    np.testing.assert_allclose(to_numpy(features), to_numpy(expected), atol=1e-4)


@pytest.mark.parametrize(
    ("share", "batch_norm", "trainable"),
    [
        (1, False, ["logits"]),
        (0.85, True, ["top_conv", "logits"]),
        (0.85, False, ["top_conv", "top_norm", "logits"]),
    ],
)
def test_freezing(share, batch_norm, trainable):
    model = backbones.small_convnet((8, 8, 3), 2, width=4)
    backbones.freeze(model, share, batch_norm=batch_norm)
    assert [layer.name for layer in model.layers if layer.trainable_weights] == trainable


def test_efficientnet_from_a_local_imagenet_file_normalizes_as_a_download_does(tmp_path):
    """The file holds ImageNet's deviations as its variances."""
    mean, deviation = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])

    def normalization(model):
        return next(x for x in model._flatten_layers() if isinstance(x, keras.layers.Normalization))

    base = keras.applications.EfficientNetB0(False, None, input_shape=(32, 32, 3), pooling="avg")
    normalization(base).set_weights([mean, deviation, np.array(0)])
    base.save_weights(path := tmp_path / "b0.weights.h5")
    layer = normalization(craug.backbones.application("EfficientNetB0", (32, 32, 3), 2, str(path)))
    np.testing.assert_allclose(layer(np.ones((1, 1, 1, 3)))[0, 0, 0], (1 - mean) / deviation, 1e-4)
