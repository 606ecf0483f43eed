"""Learning what the training data is like, so that other inputs can be marked as unknown."""

import numpy as np
from keras import ops

from keras_craug.data import Dataset
from keras_craug.predictor import Novelty
from keras_craug.training.features import Inputs
from keras_craug.training.fitted import Fitted

_MOST_EXAMPLES = 1000


def fit(fitted: Fitted, dataset: Dataset) -> Novelty:
    """A network draws its training examples together, so only validation shows what is usual."""
    indices, logits = fitted.unseen(dataset)
    rows = np.random.default_rng(1).permutation(len(indices))[:_MOST_EXAMPLES]
    known, held_out = dataset.sample(dataset.indices("train"), _MOST_EXAMPLES), indices[rows]

    groups = np.array([example.group or n for n, example in enumerate(dataset.examples)], object)
    is_mate = np.any([x[held_out, None] == x[known] for x in (dataset.copies.sets, groups)], axis=0)
    features = (fitted.mean_features(Inputs.of(dataset, x)) for x in (known, held_out))
    leads = ops.convert_to_numpy(fitted.predictor.leads(logits[rows].astype("float32")))
    return Novelty.fit(next(features), next(features), leads, is_mate)
