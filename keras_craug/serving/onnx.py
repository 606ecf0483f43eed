"""Export to ONNX. Needs the `onnx` extra."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import tf2onnx
from tf2onnx.handler import tf_op

from keras_craug.predictor import Predictor
from keras_craug.serving.graph import probabilities_function


@tf_op("Erfc")
class _Erfc:
    """TensorFlow writes GELU with `erfc`, which ONNX lacks: it is `1 - erf`."""

    @classmethod
    def version_9(cls, graph: Any, node: Any, **_: Any) -> None:
        erf = graph.make_node("Erf", [node.input[0]])
        one = graph.make_const(tf2onnx.utils.make_name("one"), np.ones((), "float32"))
        node.type = "Sub"
        graph.replace_inputs(node, [one.output[0], erf.output[0]])


def write(predictor: Predictor, path: Path) -> None:
    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    function = probabilities_function(predictor)
    tf2onnx.convert.from_function(
        function, function.input_signature, opset=17, output_path=str(path)
    )


def run(path: Path, inputs: np.ndarray) -> np.ndarray:
    """Reloads the export and returns its probabilities."""
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return session.run(["probabilities"], {session.get_inputs()[0].name: inputs})[0]
