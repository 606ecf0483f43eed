"""The paper's models, from the library's public parts."""

from collections.abc import Callable

import keras
import numpy as np

import keras_craug as craug
from keras_craug import layers
from keras_craug.backbones.pretrained import IMAGENET_MEAN, IMAGENET_STDDEV
from paper.corpora import SHAPES
from paper.tables import Config

AUGMENTATIONS: dict[str, Callable[[int], keras.Layer]] = {
    "crop": layers.RandomResizedCrop,
    "flip": lambda _: layers.RandomFlip(),
    "rotation": lambda _: layers.RandomRotation(degrees=(-5, 5), fill="zeros"),
    "jitter": lambda _: layers.RandomColorJitter(p=0.8),
    "pixel_noise": lambda _: layers.RandomPixelNoise(),
    "stretch": lambda _: layers.RandomTimeStretch(),
    "pitch": lambda _: layers.RandomPitchShift(),
    "white_noise": lambda _: layers.RandomWhiteNoise(),
    "mask": lambda _: layers.RandomSampleMask(),
}


def classifier(config: Config, classes: int) -> keras.Model:
    if config.corpus == "cifar":
        inputs = keras.Input((config.size, config.size, 3))
        mean, stddev = np.array((IMAGENET_MEAN, IMAGENET_STDDEV))
        scale, offset = (1 / (255 * stddev)).tolist(), (-mean / stddev).tolist()
    else:
        inputs, scale, offset = keras.Input(SHAPES[config.corpus]), 1 / 20, 2
    features = inputs if config.corpus == "cifar" else layers.LogMelSpectrogram()(inputs)
    features = keras.layers.Rescaling(scale, offset, dtype="float32")(features)

    options = {"dropout": config.dropout} | ({"weights": config.weights} if config.weights else {})
    backbone = getattr(craug.backbones, config.backbone)(features.shape[1:], classes, **options)
    if config.weight_decay:
        # PyTorch adds the decay to the gradient of every weight. Keras's optimizers do not.
        for weight in backbone.trainable_weights:
            weight.regularizer = keras.regularizers.L2(config.weight_decay / 2)
    return keras.Model(inputs, backbone(features))


def compiled(config: Config, classifier: keras.Model, **options: object) -> craug.CRAugModel:
    model = craug.CRAugModel(
        classifier,
        layers.Pipeline([AUGMENTATIONS[name](config.size) for name in config.augment]),
        views=config.views,
        consistency=config.consistency,
        alpha=config.alpha,
        stop_gradient=config.stop_gradient,
        stacked=False,
    )
    model.compile(
        keras.optimizers.SGD(config.learning_rate, momentum=0.9),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
        **options,
    )
    return model
