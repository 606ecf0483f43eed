"""Training on several devices or machines, through `tf.distribute`."""

import contextlib
import functools
import os
from dataclasses import dataclass
from typing import Any

from keras_craug.errors import InputError
from keras_craug.ops import backend


@dataclass(frozen=True)
class Cluster:
    """The devices that share a run. The default is one device.

    Attributes:
        strategy: A `tf.distribute.Strategy`, or None.
        is_chief: Whether this process is the one that writes.
    """

    strategy: Any = None
    is_chief: bool = True

    @property
    def replicas(self) -> int:
        return self.strategy.num_replicas_in_sync if self.strategy else 1

    def scope(self) -> contextlib.AbstractContextManager:
        return self.strategy.scope() if self.strategy else contextlib.nullcontext()

    def check_all_resume_after(self, epoch: int) -> None:
        """Workers that restored different checkpoints would train different models, unnoticed."""
        if not self.strategy:
            return
        import tensorflow as tf

        local = self.strategy.run(lambda: tf.constant([float(epoch)]))
        if len(set(self.strategy.gather(local, axis=0).numpy())) > 1:
            raise InputError(
                "The workers see different checkpoints. They must share the run folder."
            )


ONE_DEVICE = Cluster()


@functools.cache
def everything() -> Cluster:
    """Returns all local GPUs or, if `TF_CONFIG` is set, all of its workers' devices."""
    if not backend.ON_TENSORFLOW:
        raise InputError("Distributed runs need the TensorFlow backend.")
    import tensorflow as tf

    if "TF_CONFIG" not in os.environ:
        devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
        return Cluster(tf.distribute.MirroredStrategy(devices))
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    resolver = strategy.cluster_resolver
    leader = "chief" if "chief" in resolver.cluster_spec().jobs else "worker"
    return Cluster(strategy, is_chief=(resolver.task_type, resolver.task_id) == (leader, 0))
