"""The paper's models, from the library's public parts."""

from collections.abc import Callable

import keras

import keras_craug as craug
from keras_craug import layers
from keras_craug.backbones.preprocessing import imagenet_pixels, log_mel
from paper import shortcuts
from paper.cells import Config
from paper.corpora import SAMPLE_RATE, SHAPES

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
        shape, preprocessing = (config.size, config.size, 3), imagenet_pixels([])
    else:
        shape, preprocessing = SHAPES[config.corpus], log_mel([], sample_rate=SAMPLE_RATE)
    inputs = features = keras.Input(shape)
    for layer in preprocessing:
        features = layer(features)

    options = {"dropout": config.dropout} | ({"weights": config.weights} if config.weights else {})
    backbone = getattr(craug.backbones, config.backbone)(features.shape[1:], classes, **options)
    backbone = shortcuts.applied(backbone, config.views)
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
        stacked=shortcuts.stacks_views(),
    )
    model.compile(
        keras.optimizers.SGD(config.learning_rate, momentum=0.9),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
        **options,
    )
    return model
