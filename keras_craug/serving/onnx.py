"""Export to ONNX. Needs the `onnx` extra."""

import logging
from pathlib import Path

import numpy as np
import onnxruntime
import tf2onnx

from keras_craug.serving.graph import probabilities_function
from keras_craug.serving.predictor import Predictor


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
