"""Sharing out the time among the stages of a run that starts from a pretrained encoder."""

import math
from dataclasses import asdict, replace

from keras_craug.backbones.record import Encoder
from keras_craug.data import Dataset
from keras_craug.data.examples import LEARNT
from keras_craug.options import Options
from keras_craug.training import costs
from keras_craug.training.plan import Effort, Plan

_MOST_EXAMPLES_WITH_VIEWS = 10_000
_FEWEST_STEPS, _ENOUGH_STEPS, _ENOUGH_EPOCHS = 50, 250, 10
_FEWEST_BLOCKS, _FEWEST_SCRATCH_EPOCHS = 2, 10


def must_tune(options: Options) -> bool:
    return options.stages == "tune" or (options.shape_training and options.stages == "auto")


def share_out(
    options: Options, dataset: Dataset, encoder: Encoder, tuning: Plan, scratch: Plan | None
) -> Effort:
    """Fits the stages into the time. The two plans are as they would be with no limit on it."""
    learnt = len(dataset.indices(*LEARNT))
    minutes = options.minutes or round(5 * math.sqrt(max(learnt / 500, 1)), 1)
    one_view = costs.encoding(tuning, dataset, *LEARNT)
    spent = costs.SECONDS_AROUND_TRAINING + one_view + costs.encoding(tuning, dataset, "test")

    fixed = dataset.format.fixed_views().items() if tuning.augment != "none" else ()
    offered = [name for name, view in fixed if view.safe_preset != tuning.augment]
    affordable = (
        (60 * minutes - spent) / 2 // one_view if learnt <= _MOST_EXAMPLES_WITH_VIEWS else 0
    )
    views = offered[: max(int(affordable), 0)]
    spent += len(views) * one_view
    left = 60 * minutes - spent - costs.SECONDS_TO_COMPILE

    scratch_epochs, scratch_seconds, as_well = 0, 0.0, False
    if scratch:
        per_epoch = costs.epoch(scratch, dataset)
        as_well = scratch.epochs * per_epoch < left / 2
        as_well |= encoder.files.family.misses_part(**asdict(dataset.format))
        # If the encoder is blind there is no other model, so that is worth running over for.
        fitting = max(int(left / per_epoch), _FEWEST_SCRATCH_EPOCHS)
        scratch_epochs = options.epochs or min(scratch.epochs, fitting)
        scratch_seconds = scratch_epochs * per_epoch + costs.SECONDS_TO_COMPILE

    with_guesses = dataset.with_guesses(dataset.labels)
    blocks, epochs, seconds = _tuning(
        options, with_guesses, encoder, tuning, left - as_well * scratch_seconds
    )
    further = seconds + scratch_seconds if as_well else max(seconds, scratch_seconds)
    expected = round(spent - len(views) * one_view), round(spent + further)
    return Effort(encoder.name, minutes, views, blocks, epochs, scratch_epochs, as_well, expected)


def _tuning(
    options: Options, dataset: Dataset, encoder: Encoder, plan: Plan, seconds: float
) -> tuple[int, int, float]:
    """Returns as many blocks as leave time for a useful run, and its epochs and seconds."""
    depth, per_epoch = encoder.files.family.sizes.depth, plan.steps_per_epoch
    wanted = options.epochs or max(_ENOUGH_EPOCHS, math.ceil(_ENOUGH_STEPS / per_epoch))
    least = options.epochs or max(math.ceil(_FEWEST_STEPS / per_epoch), 2)
    choices = range(depth, min(_FEWEST_BLOCKS, depth) - 1, -1)
    if options.freeze is not None:
        choices = range(blocks := depth - round(options.freeze * depth), blocks + 1)
    for blocks in choices if options.stages != "probe" else ():
        cost = costs.epoch(replace(plan, freeze=1 - blocks / depth), dataset)
        epochs = min(wanted, int(seconds / cost))
        if blocks == choices[-1] and must_tune(options):
            epochs = max(epochs, least)
        if epochs >= least:
            return blocks, epochs, epochs * cost + costs.SECONDS_TO_COMPILE
    return 0, 0, 0.0
