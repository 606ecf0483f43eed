"""The methods that `compare` trains, and the equal compute that they get."""

import math
from dataclasses import replace
from typing import Any

from keras_craug.data import Dataset
from keras_craug.options import Options
from keras_craug.training import recipe
from keras_craug.training.devices import Device
from keras_craug.training.plan import Plan, TransferPlan

CONTROL = "augmentation alone"
DEFAULT = "default"

METHODS: dict[str, dict[str, Any]] = {
    "no augmentation": {"views": 1, "augment": "none"},
    CONTROL: {"views": 1},
    "two views, alpha 0": {"views": 2, "alpha": 0.0},
    "the paper's CR-Aug": {
        "views": 2,
        "consistency": "cosine",
        "alpha": 0.5,
        "ramp": 0.0,
        "stop_gradient": "second",
    },
    DEFAULT: {},
}

_AS_THE_OBJECTIVE_CHOOSES = {"views": 2, "consistency": None, "stop_gradient": None, "alpha": None}
EXTRA_METHODS: dict[str, dict[str, Any]] = {
    name: {"objective": name} | _AS_THE_OBJECTIVE_CHOOSES for name in ("dac", "added")
}
PROBE = "frozen probe"
TUNED = "fine-tuned with consistency"


def methods(plan: Plan | TransferPlan) -> list[str]:
    """The default on an encoder may not fine-tune, so there the term gets a run of its own."""
    *controls, default = METHODS
    return [PROBE, *controls, TUNED, default] if isinstance(plan, TransferPlan) else list(METHODS)


def arrange(
    method: str, options: Options, dataset: Dataset, device: Device | None = None
) -> tuple[Options, Dataset]:
    """Returns a method's options and data.

    A control takes the default's augmentation and frozen layers, and epochs that classify as many
    views. All else, such as its weight decay, is left for its own plan to choose.
    """
    if method == DEFAULT:
        return options, dataset
    if method == PROBE:
        return replace(options, stages="probe"), dataset.without_unlabeled()
    default, unlabeled_views = recipe.plan(options, dataset, device), 0.0
    if isinstance(default, TransferPlan):
        options = replace(options, stages="tune")
        default = recipe.plan(options, dataset, device).network
    elif dataset.has_unlabeled:
        unlabeled_views, dataset = default.unlabeled_cost, dataset.without_unlabeled()
    changes: dict[str, Any] = {"augment": default.augment, "freeze": default.freeze}
    if method != TUNED:
        changes |= {"objective": "craug"} | (METHODS | EXTRA_METHODS)[method]
    views = changes.get("views", default.views)
    epochs = math.ceil(round(default.epochs * (default.views + unlabeled_views) / views, 6))
    return replace(options, **changes, epochs=epochs), dataset
