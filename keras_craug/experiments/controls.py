"""The methods that `compare` trains, and the equal compute that they get."""

import math
from dataclasses import replace
from typing import Any

from keras_craug.data import Dataset
from keras_craug.options import Options
from keras_craug.training import recipe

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


def arrange(method: str, options: Options, dataset: Dataset) -> tuple[Options, Dataset]:
    """Returns a method's options and data.

    A control takes the default's augmentation, and epochs that classify as many views. All else,
    such as its weight decay, is left for its own plan to choose.
    """
    if method == DEFAULT:
        return options, dataset
    default = recipe.plan(options, dataset)
    changes: dict[str, Any] = {"objective": "craug", "augment": default.augment}
    changes |= (METHODS | EXTRA_METHODS)[method]
    # Guessing a label is a forward pass alone, a third of the work of training on a view.
    unlabeled_views = dataset.has_unlabeled * default.unlabeled_ratio * (default.views + 1 / 3)
    epochs = default.epochs * (default.views + unlabeled_views) / changes["views"]
    epochs = math.ceil(round(epochs, 6))
    return replace(options, **changes, epochs=epochs), dataset.without_unlabeled()
