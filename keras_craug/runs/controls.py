"""The methods that `compare` trains, and the equal compute that they get."""

import math
from typing import Any

from keras_craug.data import Dataset
from keras_craug.data.examples import UNLABELED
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


def arrange(method: str, default: Settings, dataset: Dataset) -> tuple[Settings, Dataset]:
    """Returns a method's settings and data. It classifies as many views as the default does."""
    if method == DEFAULT:
        return default, dataset
    settings = default.model_copy(update=METHODS[method])
    epochs = equal_epochs(default, settings.views, len(dataset.indices(UNLABELED)) > 0)
    return settings.model_copy(update={"epochs": epochs}), dataset.without_unlabeled()


def equal_epochs(settings: Settings, views: int, with_unlabeled: bool) -> int:
    """Returns the epochs of `views` labelled views that cost as much as a run by `settings`."""
    # Guessing a label is a forward pass alone, a third of the work of training on a view.
    cost = 2 * settings.views + 1 / 3 if with_unlabeled else settings.views
    return math.ceil((settings.epochs or 0) * cost / views)
