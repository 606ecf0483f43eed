"""Training one network with `CRAugModel`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import keras

from keras_craug.data import Dataset
from keras_craug.predictor import Predictor
from keras_craug.training import classifiers, first_head, loop, models, rules
from keras_craug.training.fitted import Fitted
from keras_craug.training.plan import Plan
from keras_craug.training.validation import Validation


class Earlier(NamedTuple):
    """A network that an earlier run trained."""

    backbone: str
    classifier: keras.Model


def fit(
    plan: Plan,
    dataset: Dataset,
    checkpoint: Path | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    start: Callable[[keras.Model], None] | None = None,
    earlier: Earlier | None = None,
) -> Fitted:
    """Trains on the training split, and keeps an epoch by the validation split.

    Args:
        start: Sets a classifier's first weights. By default a pretrained one gets a fitted head.
        earlier: A network to go on from, if it has the plan's backbone.
    """
    keras.utils.set_random_seed(plan.seed)
    predictor = Predictor(classifiers.build(plan), plan.format, plan.task)
    model, validation = models.compiled(plan, dataset), Validation(predictor, dataset)
    if start:
        start(predictor.classifier)
    earlier = earlier if earlier and earlier.backbone == plan.backbone.name else None
    if earlier:
        _take_over(earlier.classifier, predictor.classifier)
    needs_head = earlier or (plan.backbone.weights and not start)
    if needs_head and not (checkpoint and checkpoint.exists()):
        first_head.fit(predictor, dataset)
    if start or needs_head:
        model.classifier.set_weights(predictor.classifier.get_weights())

    batches = dataset.batches(
        plan.batch_size, plan.seed, plan.unlabeled_ratio, plan.steps_per_epoch
    )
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
    rules.divide_logits(predictor.classifier.get_layer("head"), temperature)
    return Fitted(predictor, plan.backbone.name, plan.augment, temperature, state, epoch)


def _take_over(earlier: keras.Model, classifier: keras.Model) -> None:
    """Copies an encoder's weights as far as the two agree. A transformer's may end sooner."""
    old, new = (model.get_layer("encoder").weights for model in (earlier, classifier))
    for source, target in zip(old, new, strict=False):
        if source.shape != target.shape:
            break
        target.assign(source.numpy())
