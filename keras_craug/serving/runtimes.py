"""Running an export. Each runtime is imported when it is needed, and none needs Keras."""

import os
from pathlib import Path

import numpy as np

_INPUTS_AT_ONCE = 8

Outputs = dict[str, np.ndarray]


def run(format: str, path: Path, inputs: np.ndarray) -> Outputs:
    """Loads the export and returns its outputs for float32 `inputs`."""
    return {"savedmodel": _saved_model, "litert": _litert, "onnx": _onnx}[format](path, inputs)


def _saved_model(path: Path, inputs: np.ndarray) -> Outputs:
    import tensorflow as tf

    loaded = tf.saved_model.load(str(path))
    outputs = loaded.signatures["serving_default"](tf.constant(inputs))
    return {name: values.numpy() for name, values in outputs.items()}


def _litert(path: Path, inputs: np.ndarray) -> Outputs:
    from ai_edge_litert.interpreter import Interpreter

    runner = Interpreter(str(path), num_threads=os.cpu_count()).get_signature_runner()
    (name,) = runner.get_input_details()
    batches = np.split(inputs, range(_INPUTS_AT_ONCE, len(inputs), _INPUTS_AT_ONCE))
    outputs = [runner(**{name: batch}) for batch in batches]
    return {key: np.concatenate([x[key] for x in outputs]) for key in outputs[0]}


def _onnx(path: Path, inputs: np.ndarray) -> Outputs:
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    outputs = session.run(None, {session.get_inputs()[0].name: inputs})
    return {x.name: values for x, values in zip(session.get_outputs(), outputs, strict=True)}
