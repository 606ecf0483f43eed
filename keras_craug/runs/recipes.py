"""The default recipe: from data and settings to a compiled model."""

import math
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_craug import layers, presets, schedules
from keras_craug.data import Dataset
from keras_craug.data.batches import Batches
from keras_craug.data.formats import AudioFormat, Format
from keras_craug.errors import InputError
from keras_craug.layers.audio.environment import Sounds
from keras_craug.model import CRAugModel
from keras_craug.runs import classifiers, devices, resident
from keras_craug.runs.settings import Settings
from keras_craug.types import Tensor

ModelMaker = Callable[[Settings, Dataset, int], CRAugModel]

_COMPACT = ("small_convnet", "tc_resnet")
_WARM_UP_SHARE = 0.1
_OBJECTIVES: dict[str, dict[str, Any]] = {
    "craug": {"consistency": "symmetric_kl", "stop_gradient": "both"},
    "dac": {"consistency": "cosine", "stop_gradient": "none", "alpha": 4.0},
    "added": {"consistency": "cosine", "stop_gradient": "none", "alpha": 0.0},
}


def complete(settings: Settings, dataset: Dataset) -> Settings:
    """Fills in every option that was left to the recipe."""
    format = dataset.format
    chosen: dict[str, Any]
    if isinstance(format, AudioFormat):
        chosen = {"sample_rate": format.sample_rate, "clip_seconds": format.seconds}
        chosen |= {"backbone": "tc_resnet"}
    else:
        chosen = {"image_size": format.size, "backbone": "small_convnet"}
    batches = Batches(dataset, settings.batch_size, settings.seed)
    fine_tuning, has_unlabeled = bool(settings.weights), dataset.has_unlabeled
    epochs = settings.epochs or _suitable_epochs(
        batches.examples_per_epoch, fine_tuning, has_unlabeled
    )
    augment = settings.augment or _suitable_preset(dataset, fine_tuning)
    chosen |= {
        "augment": augment,
        # Strong views keep the error high, and a high weight then leaves few guesses confident.
        "alpha_per_error": 5.0 if has_unlabeled and augment == "strong" else 30.0,
        "epochs": epochs,
        # Decay acts at every step, so a long run needs less of it.
        "weight_decay": round(0.5 * min(1, 3500 / (epochs * batches.steps_per_epoch)), 4),
        "learning_rate": 4e-3 if (settings.backbone or chosen["backbone"]) in _COMPACT else 1e-3,
    }
    chosen |= _OBJECTIVES[settings.objective]
    if settings.weights:
        chosen |= {"backbone": "resnet18", "learning_rate": 5e-4}
    return settings.model_copy(
        update={name: value for name, value in chosen.items() if getattr(settings, name) is None}
    )


def augmentation(settings: Settings, dataset: Dataset) -> layers.Pipeline:
    noise = None if settings.augment in ("none", "paper") else dataset.source.noise
    return preset(settings, dataset.format, noise)


def preset(settings: Settings, format: Format, noise: Sounds | None = None) -> layers.Pipeline:
    if isinstance(format, AudioFormat):
        return presets.audio(format.sample_rate, str(settings.augment), noise=noise)
    return presets.image(format.size, str(settings.augment))


def model_options(settings: Settings, dataset: Dataset, steps: int) -> dict[str, Any]:
    """Returns the arguments of `CRAugModel` for a run of `steps` steps."""
    is_dac = settings.objective == "dac"
    if settings.objective != "craug" and settings.views < 2:
        raise InputError(f"The {settings.objective} objective needs at least two views.")
    if dataset.has_unlabeled and (settings.views < 2 or settings.objective == "added"):
        raise InputError("Unlabelled examples need at least two views, and a consistency term.")
    return {
        "classifier": classifiers.build(settings, dataset),
        "augmentation": _views(settings, dataset),
        "supervise": "first" if is_dac else "all",
        "representation": "features" if is_dac else None,
        "consistency": settings.consistency,
        "alpha": _alpha(settings, steps),
        "stop_gradient": settings.stop_gradient,
        "confidence": settings.confidence,
        "unlabeled_weight": 0.0 if settings.alpha == 0 else settings.unlabeled_weight,
        "from_logits": True,
    }


def model(settings: Settings, dataset: Dataset, steps: int) -> CRAugModel:
    return CRAugModel(**model_options(settings, dataset, steps))


def compile_model(model: CRAugModel, settings: Settings, dataset: Dataset, steps: int) -> None:
    """Compiles the model and creates all its variables, so that a checkpoint can fill them."""
    model.build((None,) if resident.is_worthwhile(dataset) else (None, *dataset.format.shape))
    counts = np.bincount(dataset.labels[dataset.indices("train")])
    prior = (counts / counts.sum()).astype("float32")
    model.compile(
        _optimizer(settings, steps),
        _loss(prior, settings.label_smoothing),
        metrics=[_accuracy(prior)],
        steps_per_execution=devices.steps_per_execution(),
    )
    model.optimizer.build(model.trainable_variables)


def _alpha(settings: Settings, steps: int) -> Callable[[Tensor], Tensor]:
    ramp = max(round(settings.ramp * steps), 1)
    if settings.alpha is not None:
        return schedules.RampUp(settings.alpha, ramp)
    assert settings.alpha_per_error is not None, "The settings are not complete."
    return schedules.ErrorScaled(settings.alpha_per_error, ramp)


def _views(settings: Settings, dataset: Dataset) -> list[keras.Layer | None]:
    clean, augmented = None, augmentation(settings, dataset)
    if resident.is_worthwhile(dataset):
        clean = resident.Lookup(dataset)
        augmented = layers.Pipeline([clean, augmented])
    first = augmented if settings.objective == "craug" else clean
    return [first] + [augmented] * (settings.views - 1)


def _optimizer(settings: Settings, steps: int) -> keras.Optimizer:
    warm_up = math.ceil(_WARM_UP_SHARE * steps)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, max(steps - warm_up, 1), warmup_target=settings.learning_rate, warmup_steps=warm_up
    )
    adamw = keras.optimizers.AdamW(schedule, weight_decay=settings.weight_decay)
    adamw.exclude_from_weight_decay(var_names=["bias", "beta", "gamma"])
    return adamw


def _loss(prior: np.ndarray, smoothing: float) -> Callable[[Tensor, Tensor], Tensor]:
    """Returns a smoothed cross-entropy that does not let common classes crowd out rare ones.

    The classes' log frequencies are added to the logits in training only, so the model need not
    learn them (Menon et al.'s logit adjustment). On balanced data they change nothing.
    """

    def cross_entropy(labels: Tensor, logits: Tensor) -> Tensor:
        targets = ops.one_hot(ops.cast(labels, "int32"), len(prior), dtype="float32")
        targets = targets * (1 - smoothing) + smoothing * prior
        return ops.categorical_crossentropy(targets, logits + np.log(prior), from_logits=True)

    return cross_entropy


def _accuracy(prior: np.ndarray) -> keras.Metric:
    """Scores the adjusted logits, as the loss does, because the error sets the weight of the term.

    Unadjusted logits miss much of a common class on purpose. On hard data, a weight that followed
    their error would stay high and flatten every prediction.
    """

    def is_right(labels: Tensor, logits: Tensor) -> Tensor:
        return keras.metrics.sparse_categorical_accuracy(labels, logits + np.log(prior))

    return keras.metrics.MeanMetricWrapper(is_right, name="accuracy")


def _suitable_preset(dataset: Dataset, fine_tuning: bool) -> str:
    preset = dataset.source.preset or _preset_by_looks(dataset)
    # Mild views teach little to a pretrained network, or through a guessed label.
    return "strong" if preset == "photos" and (fine_tuning or dataset.has_unlabeled) else preset


def _preset_by_looks(dataset: Dataset) -> str:
    if dataset.format.modality == "audio":
        return "sounds"
    # Grey pictures are mostly writing, scans and X-rays, whose meaning a mirror changes.
    sample = (
        dataset.window(index)
        for index in dataset.indices("train")[:: 1 + len(dataset.examples) // 200]
    )
    return "symbols" if all(np.ptp(image, axis=-1).max() < 3 for image in sample) else "photos"


def _suitable_epochs(examples: int, fine_tuning: bool, has_unlabeled: bool) -> int:
    """Small sets need more passes: 1,000 examples get 70 epochs, or 18 to fine-tune."""
    epochs = np.clip(70 * math.sqrt(1000 / examples), 20, 200)
    return round(epochs * (0.25 if fine_tuning else 1) * (2.25 if has_unlabeled else 1))
