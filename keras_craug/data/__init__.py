"""From a user's files to batches: sources, then examples, then splits, then tf.data."""

from keras_craug.data.dataset import Dataset, load

__all__ = ["Dataset", "load"]
