"""Export to ONNX. Needs the `onnx` extra."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import tf2onnx
from tf2onnx.handler import tf_op

from keras_craug.predictor import Predictor
from keras_craug.serving import graph


@tf_op("Erfc")
class _Erfc:
    """TensorFlow writes GELU with `erfc`, which ONNX lacks: it is `1 - erf`."""

    @classmethod
    def version_9(cls, model: Any, node: Any, **_: Any) -> None:
        erf = model.make_node("Erf", [node.input[0]])
        one = model.make_const(tf2onnx.utils.make_name("one"), np.ones((), "float32"))
        node.type = "Sub"
        model.replace_inputs(node, [one.output[0], erf.output[0]])


def write(predictor: Predictor, path: Path) -> None:
    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    function = graph.for_one_window(predictor)
    model, _ = tf2onnx.convert.from_function(function, function.input_signature, opset=17)
    model.graph.output.sort(key=lambda output: graph.ORDER.index(output.name))
    path.write_bytes(model.SerializeToString())


def run(path: Path, inputs: np.ndarray) -> dict[str, np.ndarray]:
    """Reloads the export and returns its outputs."""
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    outputs = session.run(None, {session.get_inputs()[0].name: inputs})
    return {x.name: values for x, values in zip(session.get_outputs(), outputs, strict=True)}
