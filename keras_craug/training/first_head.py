"""The head that a network starts from if the rest of it has been trained before."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from keras_craug.data import Dataset
from keras_craug.predictor import Predictor, batching

_MOST_EXAMPLES = 10_000


def fit(predictor: Predictor, dataset: Dataset) -> None:
    """Fits the head before fine-tuning, so that a random one does not wreck the features."""
    indices = dataset.sample(dataset.indices("train"), _MOST_EXAMPLES)
    windows = map(dataset.window, indices)
    features = np.concatenate([*batching.stacked(predictor.body, dataset.format, windows)])
    scale, labels = features.std() + 1e-6, dataset.labels[indices]

    questions = [labels] if dataset.task.is_exclusive else labels.T
    kernel, bias = map(np.hstack, zip(*(_fit(features / scale, x) for x in questions), strict=True))
    if len(bias) == 1:  # scikit-learn gives one logit for two classes.
        kernel, bias = kernel * [-0.5, 0.5], bias * [-0.5, 0.5]
    predictor.classifier.get_layer("head").set_weights([kernel / scale, bias])


def _fit(features: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if labels.min() == labels.max():  # Every file has this class.
        return np.zeros((features.shape[1], 1)), np.ones(1)
    probe = LogisticRegression(alpha=50, class_weight="balanced", max_iter=300).fit(
        features, labels
    )
    return probe.coef_.T, probe.intercept_
