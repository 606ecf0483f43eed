"""Confident guesses as the labels of unlabelled examples, as in FixMatch."""

from keras import ops

from keras_craug import losses
from keras_craug.model.predictions import Predictions
from keras_craug.ops.batch import batch_size, mean
from keras_craug.types import Tensor


def loss(predictions: Predictions, guesses: Tensor, confidence: float) -> Tensor:
    """Returns the loss of the views' last rows, whose unaugmented outputs are `guesses`."""
    kind, labeled = predictions.kind, batch_size(predictions.logits[0]) - batch_size(guesses)
    targets = kind.to_distributions(ops.stop_gradient(kind.to_logits(guesses)))
    values = [
        losses.pseudo_label(view[labeled:], targets, confidence)
        for view in predictions.distributions
    ]
    return mean(ops.reshape(sum(values), (-1,)))
