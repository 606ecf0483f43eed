"""Carrying out a plan."""

from collections.abc import Sequence
from pathlib import Path

import keras

from keras_craug.data import Dataset
from keras_craug.training import classifiers, network_stage, transfer
from keras_craug.training.fitted import Fitted
from keras_craug.training.plan import Plan, TransferPlan


def check(plan: Plan | TransferPlan) -> None:
    """Builds the classifier, which finds a wrong name or file before anything is written."""
    classifiers.build(plan.network)


def fit(
    plan: Plan | TransferPlan,
    dataset: Dataset,
    checkpoint: Path | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> Fitted:
    """Trains by the plan, from the checkpoint if there is one. It never reads the test split."""
    if isinstance(plan, TransferPlan):
        return transfer.fit(plan, dataset, checkpoint, callbacks)
    return network_stage.fit(plan, dataset, checkpoint, callbacks)
