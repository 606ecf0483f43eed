"""Carrying out a plan."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import keras

from keras_craug.data import Dataset
from keras_craug.training import (
    classifiers,
    detector_stage,
    excerpts,
    network_stage,
    novelty_stage,
    rules,
    transfer,
)
from keras_craug.training.features import Features
from keras_craug.training.fitted import Fitted
from keras_craug.training.network_stage import Earlier
from keras_craug.training.plan import Plan, TransferPlan


def check(plan: Plan | TransferPlan) -> None:
    """Builds the classifier, which finds a wrong name or file before anything is written."""
    classifiers.build(plan.network)


def fit(
    plan: Plan | TransferPlan,
    dataset: Dataset,
    checkpoint: Path | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    earlier: Earlier | None = None,
    for_deployment: bool = False,
) -> Fitted:
    """Trains by the plan, from the checkpoint if there is one. It never reads the test split.

    Args:
        earlier: A network to go on from.
        for_deployment: Whether to add what no test score needs, such as the mark for unknowns.
    """
    features = Features(plan.tuning, plan.encoder) if isinstance(plan, TransferPlan) else None
    found = excerpts.find(plan.network, dataset, features)
    learnt, train = (
        found.dataset,
        functools.partial(network_stage.fit, callbacks=callbacks, earlier=earlier),
    )
    if isinstance(plan, TransferPlan) and features:
        fitted = transfer.fit(plan, learnt, features, train, checkpoint)
    else:
        fitted = train(plan.network, learnt, checkpoint)

    held_out = fitted.held_out or {"val": fitted.logits(learnt, "val")}
    fitted = replace(fitted, held_out=held_out, stages=[*fitted.stages, *found.stages])
    fitted = _allowing_for_wrong_labels(fitted, learnt)
    indices, logits = fitted.unseen(learnt)
    task = dataset.task.tuned(logits, dataset.labels[indices])

    pools = any(dataset.length(n) > dataset.format.shape[0] for n in dataset.indices("test"))
    needs_detector = dataset.format.has_time and (
        for_deployment or (pools and found.guides_pooling)
    )
    predictor = replace(
        fitted.predictor,
        task=task,
        detector=detector_stage.fit(plan.network, fitted, found) if needs_detector else None,
        novelty=novelty_stage.fit(fitted, learnt) if for_deployment else None,
    )
    return replace(fitted, predictor=predictor)


def _allowing_for_wrong_labels(fitted: Fitted, dataset: Dataset) -> Fitted:
    """This comes last, because the stages compare their models on the labels as given."""
    indices, logits = fitted.unseen(dataset)
    wrong_labels, temperature = dataset.task.allowance(logits, dataset.labels[indices])
    rules.divide_logits(fitted.predictor.classifier.get_layer("head"), temperature)
    return replace(
        fitted,
        temperature=fitted.temperature * temperature,
        held_out={split: x / temperature for split, x in fitted.held_out.items()},
        wrong_labels=wrong_labels,
    )
