"""The default recipe: from options, data and device to a `Plan`. docs/recipe.md has the reasons."""

import math
from typing import NamedTuple

import numpy as np

from keras_craug.backbones import catalogue
from keras_craug.data import Dataset, load, sources
from keras_craug.errors import InputError
from keras_craug.model.consistency import StopGradient
from keras_craug.options import Options
from keras_craug.training import resident
from keras_craug.training.devices import Device
from keras_craug.training.plan import Plan


class _Objective(NamedTuple):
    consistency: str
    stop_gradient: StopGradient
    alpha: float | None  # None follows the error.


_OBJECTIVES = {
    "craug": _Objective("symmetric_kl", "both", None),
    "dac": _Objective("cosine", "none", 4.0),
    "added": _Objective("cosine", "none", 0.0),
}


def load_for(
    options: Options, data: sources.Data, unlabeled: sources.Inputs | None = None
) -> Dataset:
    """Loads data in the shape that the options and their backbone ask for."""
    source = sources.read(data)
    limits = catalogue.find(options.backbone, options.weights, source.modality).image_size_limits
    return load(source, unlabeled=unlabeled, image_size_limits=limits, **options.for_data())


def plan(options: Options, dataset: Dataset, device: Device | None = None) -> Plan:
    """Makes every choice that the options leave open. The device is the one at hand by default."""
    device = device or Device.at_hand()
    _check(options, dataset, device)
    backbone = catalogue.find(options.backbone, options.weights, dataset.format.name)
    is_pretrained, examples = bool(backbone.weights), len(dataset.epoch())
    augment = options.augment or _preset(dataset, is_pretrained)
    epochs = options.epochs or _epochs(examples, is_pretrained, dataset.has_unlabeled)
    steps_per_epoch = math.ceil(examples / options.batch_size)
    objective = _OBJECTIVES[options.objective]
    # Strong views keep the error high, and a high weight then leaves few guesses confident.
    per_error = 5.0 if dataset.has_unlabeled and augment == "strong" else 30.0
    return Plan(
        seed=options.seed,
        format=dataset.format,
        task=dataset.task,
        backbone=backbone,
        freeze=options.freeze,
        train_batch_norm=options.train_batch_norm,
        augment=augment,
        objective=options.objective,
        views=options.views,
        consistency=options.consistency or objective.consistency,
        stop_gradient=options.stop_gradient or objective.stop_gradient,
        alpha=_first(options.alpha, objective.alpha, options.alpha_per_error, per_error),
        alpha_follows_error=options.alpha is None and objective.alpha is None,
        ramp=options.ramp,
        confidence=options.confidence,
        unlabeled_weight=options.unlabeled_weight,
        unlabeled_ratio=options.unlabeled_ratio,
        epochs=epochs,
        steps_per_epoch=steps_per_epoch,
        batch_size=options.batch_size,
        learning_rate=options.learning_rate or backbone.learning_rate,
        weight_decay=_first(options.weight_decay, _weight_decay(epochs * steps_per_epoch)),
        label_smoothing=options.label_smoothing,
        device=device,
        keeps_data_on_device=device.is_accelerator and resident.fits(dataset),
    )


def _check(options: Options, dataset: Dataset, device: Device) -> None:
    if options.objective != "craug" and options.views < 2:
        raise InputError(f"The {options.objective} objective needs at least two views.")
    if dataset.has_unlabeled and (options.views < 2 or options.objective == "added"):
        raise InputError("Unlabelled examples need at least two views, and a consistency term.")
    if options.batch_size % (replicas := device.cluster.replicas):
        raise InputError(f"The batch size must be a multiple of the {replicas} devices.")


def _preset(dataset: Dataset, is_pretrained: bool) -> str:
    sample = dataset.indices("train")[:: 1 + len(dataset.examples) // 200]
    preset = dataset.source.preset or dataset.format.suitable_preset(map(dataset.window, sample))
    # Mild views teach little to a pretrained network, or through a guessed label.
    return "strong" if preset == "photos" and (is_pretrained or dataset.has_unlabeled) else preset


def _epochs(examples: int, is_pretrained: bool, has_unlabeled: bool) -> int:
    """Small sets need more passes: 1,000 examples get 70 epochs, or 18 to fine-tune."""
    epochs = np.clip(70 * math.sqrt(1000 / examples), 20, 200)
    return round(epochs * (0.25 if is_pretrained else 1) * (2.25 if has_unlabeled else 1))


def _weight_decay(steps: int) -> float:
    """Decay acts at every step, so a long run needs less of it."""
    return round(0.5 * min(1, 3500 / steps), 4)


def _first(*candidates: float | None) -> float:
    """Unlike `or`, keeps a zero."""
    return next(x for x in candidates if x is not None)
