"""Training on several devices or machines, through `tf.distribute`."""

import contextlib
import functools
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from keras_craug.errors import InputError
from keras_craug.ops import backend


@dataclass(frozen=True)
class Cluster:
    """The devices that share a run. The default is one device.

    Attributes:
        strategy: A `tf.distribute.Strategy`, or None.
        is_chief: Whether this process is the one that writes.
        workers: The number of processes.
        worker: This one's place among them.
    """

    strategy: Any = None
    is_chief: bool = True
    workers: int = 1
    worker: int = 0

    @property
    def replicas(self) -> int:
        return self.strategy.num_replicas_in_sync if self.strategy else 1

    def scope(self) -> contextlib.AbstractContextManager:
        return self.strategy.scope() if self.strategy else contextlib.nullcontext()

    def joined(self, rows: np.ndarray) -> np.ndarray:
        """Returns every worker's rows, in the workers' order."""
        if self.workers == 1:
            return rows
        import tensorflow as tf

        parts = np.array_split(rows, local := self.replicas // self.workers)
        values = self.strategy.experimental_distribute_values_from_function(
            lambda replica: tf.constant(parts[replica.replica_id_in_sync_group % local])
        )
        return self.strategy.gather(values, axis=0).numpy()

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
    worker = resolver.task_id + (resolver.task_type != leader)
    workers = strategy.num_replicas_in_sync // len(strategy.extended.worker_devices)
    return Cluster(strategy, worker == 0, workers, worker)
