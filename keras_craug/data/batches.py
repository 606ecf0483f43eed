"""Training batches that depend only on the seed and the step, so that a run resumes exactly."""

import functools
import math
from typing import Any

import keras
import numpy as np
from keras import tree

from keras_craug.data.dataset import Dataset
from keras_craug.data.examples import UNLABELED

_MOST_WINDOWS_PER_EPOCH = 16


class Batches:
    """An endless sequence of shuffled, full batches of the training split.

    An epoch shows each image once, and a long recording once per clip length, up to a limit.
    Its last batch is filled from its start, so that the step is compiled for one shape.
    Unlabelled examples come along, and cycle at their own pace.

    Args:
        unlabeled_ratio: Unlabelled examples in a batch for each labelled one.
        multiple_of: What the steps in an epoch are rounded up to.
        as_indices: Whether inputs are the examples' indices rather than their contents.
    """

    def __init__(
        self,
        dataset: Dataset,
        batch_size: int,
        seed: int,
        unlabeled_ratio: int = 1,
        multiple_of: int = 1,
        as_indices: bool = False,
    ) -> None:
        self.dataset, self.seed, self.as_indices = dataset, seed, as_indices
        self._labeled = _Shuffled(dataset, "train", batch_size, seed, multiple_of)
        self.steps_per_epoch = self._labeled.steps_per_epoch
        self.examples_per_epoch = len(self._labeled.shown)
        self._unlabeled = None
        if dataset.has_unlabeled:
            self._unlabeled = _Shuffled(dataset, UNLABELED, unlabeled_ratio * batch_size, seed)

    def __getitem__(self, step: int) -> tuple[Any, np.ndarray]:
        indices, places = self._labeled[step]
        inputs, labels = self._inputs(indices, places), self.dataset.labels[indices]
        if self._unlabeled:
            return {"labeled": inputs, "unlabeled": self._inputs(*self._unlabeled[step])}, labels
        return inputs, labels

    def _inputs(self, indices: np.ndarray, places: np.ndarray) -> np.ndarray:
        return (
            indices
            if self.as_indices
            else np.stack(list(map(self.dataset.window, indices, places)))
        )

    def for_fit(self, steps: range) -> Any:
        """Returns those steps' batches: through tf.data, unless another backend trains."""
        if keras.backend.backend() != "tensorflow":
            return _Steps(self, steps)
        import tensorflow as tf

        return self._loaded(tf.data.Dataset.range(steps.start, steps.stop))

    def as_tf_epochs(self) -> Any:
        """Returns a `tf.data.Dataset` that gives a differently shuffled epoch on every pass."""
        import tensorflow as tf

        count = self.steps_per_epoch
        epochs = tf.data.Dataset.random(self.seed, rerandomize_each_iteration=True).take(1)
        steps = epochs.flat_map(lambda e: tf.data.Dataset.range(e * count, (e + 1) * count))
        return self._loaded(steps.apply(tf.data.experimental.assert_cardinality(count)))

    def _loaded(self, steps: Any) -> Any:
        import tensorflow as tf

        sample = self[0]

        @tf.autograph.experimental.do_not_convert
        def load(step: tf.Tensor) -> Any:
            flat = tree.flatten(sample)
            parts = tf.numpy_function(
                lambda i: tree.flatten(self[i]), [step], [x.dtype for x in flat]
            )
            shaped = [tf.ensure_shape(part, x.shape) for part, x in zip(parts, flat, strict=True)]
            return tree.pack_sequence_as(sample, shaped)

        options = tf.data.Options()
        options.experimental_distribute.auto_shard_policy = (
            tf.data.experimental.AutoShardPolicy.DATA
        )
        return steps.map(load).with_options(options).prefetch(2)


class _Shuffled:
    """One split's example indices by step, with the place of each one's window."""

    def __init__(
        self, dataset: Dataset, split: str, batch_size: int, seed: int, multiple_of: int = 1
    ) -> None:
        self.batch_size, self.seed = batch_size, seed
        indices = dataset.indices(split)
        windows = [dataset.length(index) // dataset.format.shape[0] for index in indices]
        self.shown = np.repeat(indices, np.clip(windows, 1, _MOST_WINDOWS_PER_EPOCH))
        self.steps_per_epoch = math.ceil(len(self.shown) / batch_size / multiple_of) * multiple_of
        self._plan = functools.lru_cache(2)(self._plan_epoch)

    def __getitem__(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        epoch, batch = divmod(int(step), self.steps_per_epoch)
        indices, places = (column[batch] for column in self._plan(epoch))
        return indices, places

    def _plan_epoch(self, epoch: int) -> tuple[np.ndarray, np.ndarray]:
        random = np.random.default_rng([self.seed, epoch])
        shape = (self.steps_per_epoch, self.batch_size)
        return np.resize(random.permutation(self.shown), shape), random.random(shape)


class _Steps(keras.utils.PyDataset):
    def __init__(self, batches: Batches, steps: range) -> None:
        super().__init__()
        self.batches, self.steps = batches, steps

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, index: int) -> tuple[Any, np.ndarray]:
        return self.batches[self.steps[index]]
