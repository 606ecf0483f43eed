"""From a user's files to batches: sources, then examples, then splits, then tf.data."""

from keras_craug.data.dataset import Dataset
from keras_craug.data.loading import load

__all__ = ["Dataset", "load"]
