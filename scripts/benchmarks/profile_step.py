"""Prints where a TensorFlow training step spends its time, by kind of operation.

python scripts/benchmarks/profile_step.py resnet18 32 32 float32
"""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import ours
import tensorflow as tf
from tensorflow.tsl.profiler.protobuf import xplane_pb2

STEPS = 5


def operation_times(network: str, side: int, batch: int, precision: str) -> Counter[str]:
    """Returns milliseconds a step. Operations run one at a time, so that their times add up."""
    model, inputs = ours.compiled_model(network, side, batch, precision)
    labels = ours.Repeated(inputs).batch[1]
    model.train_on_batch(inputs, labels)
    with tempfile.TemporaryDirectory() as folder:
        with tf.profiler.experimental.Profile(folder):
            for _ in range(STEPS):
                model.train_on_batch(inputs, labels)
        trace = xplane_pb2.XSpace.FromString(next(Path(folder).rglob("*.pb")).read_bytes())

    times: Counter[str] = Counter()
    for plane in trace.planes:
        for event in (event for line in plane.lines for event in line.events):
            name = plane.event_metadata[event.metadata_id].name
            if match := re.fullmatch(r"[^:\s]+:(\w+)", name):
                times[match[1]] += event.duration_ps / 1e9 / STEPS
    return times


if __name__ == "__main__":
    tf.config.threading.set_inter_op_parallelism_threads(1)
    network, side, batch, precision = sys.argv[1:]
    times = operation_times(network, int(side), int(batch), precision)
    for kind, milliseconds in [("all but XLA", times.total()), *times.most_common(14)]:
        print(f"{milliseconds:8.1f} ms  {kind}")
