"""Carrying out a plan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import keras

from keras_craug.data import Dataset
from keras_craug.predictor import Predictor
from keras_craug.training import classifiers, loop, models, probe
from keras_craug.training.checkpoint import TrainingState
from keras_craug.training.plan import Plan
from keras_craug.training.validation import Validation


@dataclass(frozen=True)
class Fitted:
    """The calibrated float32 classifier of the kept epoch, and how training went."""

    predictor: Predictor
    state: TrainingState
    kept_epoch: int


def fit(
    plan: Plan,
    dataset: Dataset,
    checkpoint: Path | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    on_ready: Callable[[], None] = lambda: None,
) -> Fitted:
    """Trains by the plan, from the checkpoint if there is one. It never reads the test split.

    Args:
        on_ready: Called once the model is built, which finds any name or file that is wrong.
    """
    keras.utils.set_random_seed(plan.seed)
    predictor = Predictor(classifiers.build(plan), plan.format, plan.task)
    model, validation = models.compiled(plan, dataset), Validation(predictor, dataset)
    on_ready()

    if plan.backbone.weights and not (checkpoint and checkpoint.exists()):
        probe.fit_head(predictor, dataset)
        model.classifier.set_weights(predictor.classifier.get_weights())
    batches = dataset.batches(plan.batch_size, plan.seed, plan.unlabeled_ratio)
    state = loop.train(
        model,
        replace(batches, read=lambda index, _: index) if plan.keeps_data_on_device else batches,
        plan.epochs,
        lambda: validation.scores(model.classifier.get_weights()),
        checkpoint,
        callbacks,
        plan.device.cluster,
    )

    epoch, weights = validation.epoch_to_keep(state, model.classifier.get_weights())
    predictor.classifier.set_weights(weights)
    for weight in predictor.classifier.get_layer("head").weights:
        weight.assign(weight / state.history[epoch - 1]["temperature"])
    return Fitted(predictor, state, epoch)
