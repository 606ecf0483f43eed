"""The default recipe: from options, data and device to a `Plan`. docs/recipe.md has the reasons."""

import math
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from keras_craug.backbones import catalogue
from keras_craug.backbones.record import Backbone, Encoder
from keras_craug.data import Dataset, loading, sources
from keras_craug.data.examples import Source
from keras_craug.errors import InputError
from keras_craug.options import Options
from keras_craug.training import background, costs, effort, presets, resident, rules
from keras_craug.training.devices import Device
from keras_craug.training.plan import Effort, Plan, TransferPlan

_BATCH_SIZE, _TUNING_BATCH_SIZE = 32, 16
_OFFLINE = "the pretrained encoder is not cached and could not be downloaded"


def load_for(
    options: Options, data: sources.Data, unlabeled: sources.Inputs | None = None
) -> Dataset:
    """Loads data in the shape that the options and their backbone ask for."""
    source = sources.read(data, options.column, options.exclude, options.several_labels)
    return loading.announced(decode_for(options, source, unlabeled).resplit(options.seed))


def decode_for(options: Options, source: Source, unlabeled: sources.Inputs | None) -> Dataset:
    limits = catalogue.find(options.backbone, options.weights, source.modality).image_size_limits
    return loading.unsplit(source, unlabeled, options, limits)


def plan(
    options: Options, dataset: Dataset, device: Device | None = None, stored: Effort | None = None
) -> Plan | TransferPlan:
    """Makes every choice that the options leave open.

    Args:
        device: The one at hand by default.
        stored: The effort of the run that is being resumed.
    """
    device = device or Device.at_hand()
    name = stored.encoder if stored else options.backbone
    backbone = catalogue.find(name, options.weights, dataset.format.name)
    if isinstance(backbone, Encoder):
        if not (misfit := backbone.files.family.misfit(**asdict(dataset.format))):
            return _transfer_plan(options, dataset, backbone, device, stored)
        if options.backbone:
            raise InputError(f"{misfit}. Lower --clip-seconds.")
        return replace(
            _own_plan(options, dataset, _small(dataset), device), why_not_pretrained=misfit
        )
    result = _own_plan(options, dataset, backbone, device)
    return result if name or options.weights else replace(result, why_not_pretrained=_OFFLINE)


def _small(dataset: Dataset) -> Backbone:
    return catalogue.BACKBONES[catalogue.FROM_SCRATCH[dataset.format.name]]


def _own_plan(options: Options, dataset: Dataset, backbone: Backbone, device: Device) -> Plan:
    """Plans a run that trains one network, for as many epochs as the minutes allow if given."""
    if options.stages != "auto":
        raise InputError(f"--stages is for a pretrained transformer, and not for {backbone.name}.")
    unlimited = _network_plan(options, dataset, backbone, device)
    if options.epochs or not options.minutes:
        return unlimited
    seconds = 60 * options.minutes - costs.SECONDS_AROUND_TRAINING
    epochs = int(np.clip(seconds / costs.epoch(unlimited, dataset), 1, rules.MOST_EPOCHS))
    return _network_plan(replace(options, epochs=epochs), dataset, backbone, device)


def _transfer_plan(
    options: Options, dataset: Dataset, encoder: Encoder, device: Device, stored: Effort | None
) -> TransferPlan:
    # Only the default may give up the encoder, and only if the options suit the small network.
    may_start_anew = not options.backbone and options.stages == "auto"
    may_start_anew &= not dataset.has_unlabeled or (
        options.views > 1 and options.objective != "added"
    )
    preset = options.augment or presets.suitable(dataset.without_unlabeled(), is_pretrained=False)

    def tuning(**changes: Any) -> Plan:
        asked = replace(
            options, augment=preset, batch_size=options.batch_size or _TUNING_BATCH_SIZE
        )
        return _network_plan(
            replace(asked, **changes), dataset.with_guesses(dataset.labels), encoder, device
        )

    def scratch(**changes: Any) -> Plan:
        data = dataset if may_start_anew else dataset.without_unlabeled()
        return _network_plan(
            replace(options, augment=preset, **changes), data, _small(dataset), device
        )

    chosen = stored or effort.share_out(
        options, dataset, encoder, tuning(), scratch() if may_start_anew else None
    )
    frozen = 1 - chosen.tuned_blocks / encoder.files.family.sizes.depth
    return TransferPlan(
        encoder,
        chosen,
        tuning(epochs=max(chosen.tuning_epochs, 1), freeze=frozen),
        scratch(epochs=max(chosen.scratch_epochs, 1)),
        options.stages,
        must_tune=effort.must_tune(options),
        may_change_preset=not options.augment,
    )


def _network_plan(options: Options, dataset: Dataset, backbone: Backbone, device: Device) -> Plan:
    batch_size = options.batch_size or _BATCH_SIZE
    _check(options, dataset, batch_size, device)
    is_pretrained, examples = bool(backbone.weights), len(dataset.epoch())
    augment = options.augment or presets.suitable(dataset, is_pretrained)
    dataset.format.augmentation(augment)  # Refuses an unknown name before anything is written.
    epochs = options.epochs or rules.epochs(examples, is_pretrained, dataset.has_unlabeled)
    steps_per_epoch = math.ceil(examples / batch_size)
    objective = rules.OBJECTIVES[options.objective]
    # Strong views keep the error high, and a high weight then leaves few guesses confident.
    per_error = 5.0 if dataset.has_unlabeled and augment == "strong" else rules.ALPHA_PER_ERROR
    return Plan(
        seed=options.seed,
        format=dataset.format,
        task=dataset.task,
        background=background.classes(dataset, options.background),
        backbone=backbone,
        freeze=_first(options.freeze, 0.5),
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
        batch_size=batch_size,
        learning_rate=options.learning_rate or backbone.learning_rate,
        weight_decay=_first(options.weight_decay, rules.weight_decay(epochs * steps_per_epoch)),
        label_smoothing=options.label_smoothing,
        device=device,
        keeps_data_on_device=device.is_accelerator and resident.fits(dataset),
    )


def _check(options: Options, dataset: Dataset, batch_size: int, device: Device) -> None:
    if options.objective != "craug" and options.views < 2:
        raise InputError(f"The {options.objective} objective needs at least two views.")
    if dataset.has_unlabeled and (options.views < 2 or options.objective == "added"):
        raise InputError("Unlabelled examples need at least two views, and a consistency term.")
    if batch_size % (replicas := device.cluster.replicas):
        raise InputError(f"The batch size must be a multiple of the {replicas} devices.")


def _first(*candidates: float | None) -> float:
    """Unlike `or`, keeps a zero."""
    return next(x for x in candidates if x is not None)
