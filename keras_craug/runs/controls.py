"""The methods that `compare` trains, and the equal compute that they get."""

import math
from typing import Any

from keras_craug.data import Dataset
from keras_craug.runs import recipes
from keras_craug.runs.settings import Settings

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


def arrange(method: str, default: Settings, dataset: Dataset) -> tuple[Settings, Dataset]:
    """Returns a method's settings and data. It classifies as many views as the default does."""
    if method == DEFAULT:
        return default, dataset
    changes = {"objective": "craug"} | (METHODS | EXTRA_METHODS)[method]
    settings = recipes.complete(default.model_copy(update=changes), dataset)
    epochs = equal_epochs(default, settings.views, dataset.has_unlabeled)
    return settings.model_copy(update={"epochs": epochs}), dataset.without_unlabeled()


def equal_epochs(settings: Settings, views: int, with_unlabeled: bool) -> int:
    """Returns the epochs of `views` labelled views that cost as much as a run by `settings`."""
    # Guessing a label is a forward pass alone, a third of the work of training on a view.
    cost = settings.views + with_unlabeled * settings.unlabeled_ratio * (settings.views + 1 / 3)
    return math.ceil((settings.epochs or 0) * cost / views)
