"""Running an export. Each runtime is imported when it is needed, and none needs Keras."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

_INPUTS_AT_ONCE = 8

Outputs = dict[str, np.ndarray]
Loaded = Callable[[np.ndarray], Outputs]


def load(format: str, path: Path) -> Loaded:
    """Returns a function from a float32 batch to the export's outputs."""
    return {"savedmodel": _saved_model, "litert": _litert, "onnx": _onnx}[format](path)


def run(format: str, path: Path, inputs: np.ndarray) -> Outputs:
    """Loads the export and returns its outputs for any number of inputs."""
    batches = np.split(inputs, range(_INPUTS_AT_ONCE, len(inputs), _INPUTS_AT_ONCE))
    outputs = list(map(load(format, path), batches))
    return {key: np.concatenate([x[key] for x in outputs]) for key in outputs[0]}


def _saved_model(path: Path) -> Loaded:
    import tensorflow as tf

    loaded = tf.saved_model.load(str(path))
    return lambda inputs: {
        name: x.numpy()
        for name, x in loaded.signatures["serving_default"](tf.constant(inputs)).items()
    }


def _litert(path: Path) -> Loaded:
    from ai_edge_litert.interpreter import Interpreter

    runner = Interpreter(str(path), num_threads=os.process_cpu_count()).get_signature_runner()
    (name,) = runner.get_input_details()
    return lambda inputs: runner(**{name: inputs})


def _onnx(path: Path) -> Loaded:
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    name, names = session.get_inputs()[0].name, [x.name for x in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(None, {name: inputs}), strict=True))
