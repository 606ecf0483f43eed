"""The default recipe: from data and settings to a compiled model."""

import functools
import math
from collections.abc import Callable

import keras
import numpy as np

from keras_craug import backbones, layers, presets, schedules
from keras_craug.data import Dataset
from keras_craug.data.batches import Batches
from keras_craug.data.formats import AudioFormat, Format
from keras_craug.errors import InputError, choose
from keras_craug.model import CRAugModel
from keras_craug.runs.settings import Settings

BACKBONES: dict[str, Callable[..., keras.Model]] = {
    "small_convnet": backbones.small_convnet,
    "tc_resnet": backbones.tc_resnet,
    "resnet18": backbones.resnet18,
    "resnet18_small_stem": functools.partial(backbones.resnet18, stem="small"),
    "resnet50": backbones.resnet50,
    "resnet50_small_stem": functools.partial(backbones.resnet50, stem="small"),
    "gmlp": backbones.gmlp,
}

_WARM_UP_SHARE = 0.1


def complete(settings: Settings, dataset: Dataset) -> Settings:
    """Fills in every option that was left to the recipe."""
    format = dataset.format
    if isinstance(format, AudioFormat):
        chosen = {"sample_rate": format.sample_rate, "clip_seconds": format.seconds}
        chosen |= {"backbone": "tc_resnet"}
    else:
        chosen = {"image_size": format.size, "backbone": "small_convnet"}
    chosen |= {
        "augment": dataset.source.preset or _suitable_preset(dataset),
        "epochs": _suitable_epochs(dataset, settings),
        "learning_rate": 1e-3 if settings.backbone == "gmlp" else 4e-3,
    }
    settings = settings.model_copy(
        update={name: value for name, value in chosen.items() if getattr(settings, name) is None}
    )
    choose("backbone", str(settings.backbone), BACKBONES)
    if settings.backbone == "tc_resnet" and format.modality == "image":
        raise InputError("The tc_resnet backbone is for audio, and the data are images.")
    augmentation(settings, dataset)
    return settings


def augmentation(settings: Settings, dataset: Dataset) -> layers.Pipeline:
    format, name = dataset.format, str(settings.augment)
    if isinstance(format, AudioFormat):
        noise = None if name in ("none", "paper") else dataset.source.noise
        return presets.audio(format.sample_rate, name, noise=noise)
    return presets.image(format.size, name)


def front_end(settings: Settings, format: Format) -> list[keras.Layer]:
    """Returns the layers from raw inputs to what a backbone takes."""
    if not isinstance(format, AudioFormat):
        return [keras.layers.Rescaling(1 / 127.5, -1, dtype="float32")]
    masks = [] if settings.augment in ("none", "paper") else [presets.spectrogram()]
    spectrogram = layers.LogMelSpectrogram(sample_rate=format.sample_rate)
    return [spectrogram, *masks, keras.layers.Rescaling(1 / 20, 2, dtype="float32")]


def classifier(settings: Settings, dataset: Dataset) -> keras.Model:
    """Returns an untrained model from raw inputs to logits."""
    inputs = features = keras.Input(dataset.format.shape)
    for layer in front_end(settings, dataset.format):
        features = layer(features)
    backbone = BACKBONES[str(settings.backbone)](features.shape[1:], len(dataset.classes))
    return keras.Model(inputs, backbone(features), name="classifier")


def compiled_model(settings: Settings, dataset: Dataset, steps: int, **options: int) -> CRAugModel:
    """Returns the model to train for `steps` steps. `options` go to `compile`."""
    ramp_steps = round(settings.ramp * steps)
    model = CRAugModel(
        classifier(settings, dataset),
        augmentation(settings, dataset),
        consistency=settings.consistency,
        alpha=schedules.RampUp(settings.alpha, ramp_steps) if ramp_steps else settings.alpha,
        views=settings.views,
        stop_gradient=settings.stop_gradient,
        from_logits=True,
    )
    model.build((None, *dataset.format.shape))

    warm_up = math.ceil(_WARM_UP_SHARE * steps)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, max(steps - warm_up, 1), warmup_target=settings.learning_rate, warmup_steps=warm_up
    )
    optimizer = keras.optimizers.AdamW(schedule, weight_decay=settings.weight_decay)
    optimizer.exclude_from_weight_decay(var_names=["bias", "beta", "gamma"])
    model.compile(
        optimizer,
        _smoothed_loss(settings.label_smoothing),
        metrics=["sparse_categorical_accuracy"],
        **options,
    )
    model.optimizer.build(model.trainable_variables)
    return model


def _smoothed_loss(smoothing: float) -> Callable:
    def loss(labels: keras.KerasTensor, logits: keras.KerasTensor) -> keras.KerasTensor:
        targets = keras.ops.one_hot(keras.ops.cast(labels, "int32"), logits.shape[-1])
        return keras.losses.categorical_crossentropy(targets, logits, True, smoothing)

    return loss


def _suitable_preset(dataset: Dataset) -> str:
    if dataset.format.modality == "audio":
        return "sounds"
    # Grey pictures are mostly writing, scans and X-rays, whose meaning a mirror changes.
    sample = (
        dataset.window(index)
        for index in dataset.indices("train")[:: 1 + len(dataset.examples) // 200]
    )
    return "symbols" if all(np.ptp(image, axis=-1).max() < 3 for image in sample) else "photos"


def _suitable_epochs(dataset: Dataset, settings: Settings) -> int:
    """Small sets need more passes and fewer steps: 1,000 examples get 100 epochs."""
    examples = Batches(dataset, 1, settings.seed).steps_per_epoch
    return round(np.clip(100 * math.sqrt(1000 / examples), 20, 200))
