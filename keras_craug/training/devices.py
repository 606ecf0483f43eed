"""What is fast on the hardware at hand."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import joblib
import keras

from keras_craug.ops import backend
from keras_craug.training.cluster import ONE_DEVICE, Cluster

_MOST_STEPS_PER_EXECUTION = 32
_ACCELERATORS_FLOPS_PER_SECOND = 5e12  # A guess on the low side: no GPU has been measured.


@dataclass(frozen=True)
class Device:
    """Where a plan trains. It decides how fast the steps are taken, and never which.

    Attributes:
        is_accelerator: Whether it is a GPU or a TPU.
        has_bfloat16: Whether it has its own instructions for that, which Keras uses.
        cluster: The devices that share each batch.
        flops_per_second: What large matrix products in float32 reach, by rule of thumb.
    """

    is_accelerator: bool = False
    has_bfloat16: bool = False
    cluster: Cluster = ONE_DEVICE
    flops_per_second: float = 160e9

    @classmethod
    def at_hand(cls, cluster: Cluster = ONE_DEVICE) -> Self:
        cpu_info = Path("/proc/cpuinfo")
        flags = cpu_info.read_text() if cpu_info.exists() else ""
        uses_onednn = backend.ON_TENSORFLOW and os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1"
        # Past two, a further thread often shares a core or its memory, and counts as half of one.
        threads = joblib.cpu_count()
        speed = min(threads, 1 + threads / 2) * (180e9 if "avx512f" in flags else 80e9)
        # Workers must all come to one plan, whatever each one's own processor is.
        speed = cls.flops_per_second if cluster.strategy else speed
        if not backend.on_cpu():
            return cls(True, backend.gpus_have_bfloat16(), cluster, _ACCELERATORS_FLOPS_PER_SECOND)
        return cls(False, "avx512_bf16" in flags and uses_onednn, cluster, speed)

    def __str__(self) -> str:
        if self.is_accelerator:
            return ", ".join(backend.device_names())
        unused = "; an NVIDIA driver is installed, and to use a GPU Keras needs the `cuda` extra"
        return f"the CPU ({joblib.cpu_count()} cores)" + unused * bool(shutil.which("nvidia-smi"))

    @property
    def compiles_steps(self) -> bool | str:
        """The value of `jit_compile`. XLA cannot hold the exchanges between replicas."""
        wanted = self.is_accelerator and not self.cluster.strategy and backend.has_xla()
        return wanted or "auto"

    def precision(self, gains_from_bfloat16: bool) -> str:
        """Returns the fastest dtype policy for a network."""
        if self.is_accelerator:
            return "mixed_bfloat16" if self.has_bfloat16 else "mixed_float16"
        return "mixed_bfloat16" if self.has_bfloat16 and gains_from_bfloat16 else "float32"

    def steps_per_execution(self, steps_per_epoch: int) -> int:
        """An accelerator finishes a small step sooner than Python can start the next.

        Keras runs whole executions, so their length must divide the epoch's.
        """
        if not self.is_accelerator:
            return 1
        return max(n for n in range(1, _MOST_STEPS_PER_EXECUTION + 1) if steps_per_epoch % n == 0)


@contextlib.contextmanager
def computing_in(precision: str) -> Iterator[None]:
    """Makes the models built inside use a dtype policy."""
    previous = keras.config.dtype_policy()
    keras.config.set_dtype_policy(precision)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(previous)
