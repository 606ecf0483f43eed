"""Training one network with `CRAugModel`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import keras

from keras_craug.data import Dataset
from keras_craug.predictor import Predictor
from keras_craug.training import classifiers, first_head, loop, models
from keras_craug.training.fitted import Fitted
from keras_craug.training.plan import Plan
from keras_craug.training.validation import Validation


def fit(
    plan: Plan,
    dataset: Dataset,
    checkpoint: Path | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    start: Callable[[keras.Model], None] | None = None,
) -> Fitted:
    """Trains on the training split, and keeps an epoch by the validation split.

    Args:
        start: Sets a classifier's first weights. By default a pretrained one gets a fitted head.
    """
    keras.utils.set_random_seed(plan.seed)
    predictor = Predictor(classifiers.build(plan), plan.format, plan.task)
    model, validation = models.compiled(plan, dataset), Validation(predictor, dataset)
    if start:
        start(model.classifier)
    elif plan.backbone.weights and not (checkpoint and checkpoint.exists()):
        first_head.fit(predictor, dataset)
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
    temperature = state.history[epoch - 1]["temperature"]
    for weight in predictor.classifier.get_layer("head").weights:
        weight.assign(weight / temperature)
    return Fitted(predictor, plan.backbone.name, plan.augment, temperature, state, epoch)
