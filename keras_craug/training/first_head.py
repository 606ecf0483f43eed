"""The head that the fine-tuning of an ImageNet network starts from."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from keras_craug.data import Dataset
from keras_craug.predictor import Predictor
from keras_craug.training import classifiers

_MOST_EXAMPLES = 10_000


def fit(predictor: Predictor, dataset: Dataset) -> None:
    """Fits the head before fine-tuning, so that a random one does not wreck the features."""
    training = np.random.default_rng(0).permutation(dataset.indices("train"))
    per_class = _MOST_EXAMPLES // len(dataset.classes) + 1
    indices = np.concatenate(
        [training[dataset.labels[training] == n][:per_class] for n in range(len(dataset.classes))]
    )
    extractor = replace(predictor, classifier=classifiers.without_head(predictor.classifier))
    features = extractor.logits(map(dataset.window, indices))

    scale = features.std() + 1e-6
    probe = LogisticRegression(C=0.02, class_weight="balanced", max_iter=300)
    probe.fit(features / scale, dataset.labels[indices])
    kernel, bias = probe.coef_.T / scale, probe.intercept_
    if len(dataset.classes) == 2:  # scikit-learn gives one logit for two classes.
        kernel, bias = kernel * [-0.5, 0.5], bias * [-0.5, 0.5]
    predictor.classifier.get_layer("head").set_weights([kernel, bias])
