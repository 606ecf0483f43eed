"""A run's classifier: a front end for raw inputs, then a backbone."""

import functools
from collections.abc import Callable

import keras
import numpy as np
from sklearn.linear_model import LogisticRegression

from keras_craug import backbones, layers, presets
from keras_craug.backbones.pretrained import IMAGENET_MEAN, IMAGENET_STDDEV
from keras_craug.data import Dataset
from keras_craug.data.formats import AudioFormat, Format
from keras_craug.errors import InputError, choose
from keras_craug.runs.settings import Settings
from keras_craug.serving.predictor import Predictor

BACKBONES: dict[str, Callable[..., keras.Model]] = {
    "small_convnet": backbones.small_convnet,
    "tc_resnet": backbones.tc_resnet,
    "resnet18": backbones.resnet18,
    "resnet18_small_stem": functools.partial(backbones.resnet18, stem="small"),
    "resnet50": backbones.resnet50,
    "resnet50_small_stem": functools.partial(backbones.resnet50, stem="small"),
    "gmlp": backbones.gmlp,
}

_APPLICATION_PREFIX = "keras:"
_MOST_PROBE_EXAMPLES = 10_000


def build(settings: Settings, dataset: Dataset) -> keras.Model:
    """Returns a model from raw inputs to logits."""
    inputs = features = keras.Input(dataset.format.shape)
    for layer in front_end(settings, dataset.format):
        features = layer(features)
    backbone = _backbone(settings, features.shape[1:], len(dataset.classes))
    if settings.weights:
        backbones.freeze(backbone, settings.freeze, batch_norm=not settings.train_batch_norm)
    return keras.Model(inputs, backbone(features), name="classifier")


def front_end(settings: Settings, format: Format) -> list[keras.Layer]:
    """Returns the layers from raw inputs to what the backbone takes."""
    if isinstance(format, AudioFormat):
        masks = [] if settings.augment in ("none", "paper") else [presets.spectrogram()]
        spectrogram = layers.LogMelSpectrogram(sample_rate=format.sample_rate)
        return [spectrogram, *masks, keras.layers.Rescaling(1 / 20, 2, dtype="float32")]
    if str(settings.backbone).startswith(_APPLICATION_PREFIX):
        return []
    mean, stddev = np.array((IMAGENET_MEAN, IMAGENET_STDDEV) if settings.weights else (0.5, 0.5))
    scale, offset = (1 / (255 * stddev)).tolist(), (-mean / stddev).tolist()
    return [keras.layers.Rescaling(scale, offset, dtype="float32")]


def head(classifier: keras.Model) -> keras.layers.Dense:
    """Returns the linear layer that gives the logits."""
    return classifier.layers[-1].get_layer("logits")


def fit_head(classifier: keras.Model, dataset: Dataset) -> None:
    """Fits the last layer alone, so that a random one does not wreck pretrained features."""
    *before, backbone = classifier.layers[1:]
    body = keras.Model(backbone.input, head(classifier).input)
    extractor = keras.Sequential([keras.Input(dataset.format.shape), *before, body])
    training = np.random.default_rng(0).permutation(dataset.indices("train"))
    per_class = _MOST_PROBE_EXAMPLES // len(dataset.classes) + 1
    indices = np.concatenate(
        [training[dataset.labels[training] == n][:per_class] for n in range(len(dataset.classes))]
    )
    features = Predictor(extractor, dataset.format, []).logits(map(dataset.window, indices))

    scale = features.std() + 1e-6
    probe = LogisticRegression(C=0.02, class_weight="balanced", max_iter=300)
    probe.fit(features / scale, dataset.labels[indices])
    kernel, bias = probe.coef_.T / scale, probe.intercept_
    if len(dataset.classes) == 2:  # scikit-learn gives one logit for two classes.
        kernel, bias = kernel * [-0.5, 0.5], bias * [-0.5, 0.5]
    head(classifier).set_weights([kernel, bias])


def _backbone(settings: Settings, input_shape: tuple, num_classes: int) -> keras.Model:
    name, is_image = str(settings.backbone), len(input_shape) == 3
    if name.startswith(_APPLICATION_PREFIX) and is_image:
        name = name.removeprefix(_APPLICATION_PREFIX)
        return backbones.application(name, input_shape, num_classes, settings.weights)
    make = choose("backbone", name, BACKBONES)
    if name == "tc_resnet" and is_image:
        raise InputError("The tc_resnet backbone is for audio, and the data are images.")
    if not settings.weights:
        return make(input_shape, num_classes)
    if name not in ("resnet18", "resnet50"):
        raise InputError(f"{name} has no pretrained weights. Use resnet18, resnet50 or keras:NAME.")
    return make(input_shape, num_classes, weights=settings.weights)
