"""Export to LiteRT, in float32 or int8. Needs the `litert` extra."""

import contextlib
import io
import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.tools import flatbuffer_utils

from keras_craug.internals import layers_within
from keras_craug.layers import LogMelSpectrogram
from keras_craug.predictor import Predictor
from keras_craug.predictor.predictor import SCOPE
from keras_craug.serving import graph

_TRANSFORMER_CALIBRATION_INPUTS = 16


def write(predictor: Predictor, path: Path, calibration: np.ndarray | None = None) -> None:
    """Writes a float model, or an int8 one whose ranges come from `calibration` inputs."""
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        archive = keras.export.ExportArchive()
        archive.track(predictor.classifier)
        function = graph.for_one_window(predictor)
        archive.add_endpoint("serving_default", function, function.input_signature)
        archive.write_out(folder, verbose=False)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        model = converter.convert()
        if calibration is not None:
            # Each input gives a transformer hundreds of tokens, and takes the calibrator a second.
            few = _TRANSFORMER_CALIBRATION_INPUTS if graph.is_transformer(predictor) else None
            model = _quantized(converter, calibration[:few], _float_tensors(model, predictor))
    path.write_bytes(_with_outputs_in_order(model))


def _with_outputs_in_order(content: bytes) -> bytes:
    model: Any = flatbuffer_utils.convert_bytearray_to_object(content)
    indices = {x.name.decode(): x.tensorIndex for x in model.signatureDefs[0].outputs}
    model.subgraphs[0].outputs = [indices[name] for name in graph.ORDER if name in indices]
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


def _quantized(converter: tf.lite.TFLiteConverter, inputs: np.ndarray, spared: list[str]) -> bytes:
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([row[None]] for row in inputs)
    options = tf.lite.experimental.QuantizationDebugOptions(
        denylisted_nodes=spared, denylisted_ops=["SOFTMAX"]
    )
    return tf.lite.experimental.QuantizationDebugger(
        converter=converter, debug_dataset=converter.representative_dataset, debug_options=options
    ).get_nondebug_quantized_model()


def _float_tensors(model: bytes, predictor: Predictor) -> list[str]:
    """Names what eight bits would ruin. They span 48 dB, and a spectrogram needs twice that."""
    names = [tensor["name"] for tensor in Interpreter(model_content=model).get_tensor_details()]
    if graph.is_transformer(predictor):
        return [name for name in names if not graph.DENSE_IN_A_BLOCK.search(name)]
    layers = layers_within(predictor.classifier)
    scopes = [layer.name for layer in layers if isinstance(layer, LogMelSpectrogram)]
    scopes += [f"{SCOPE}/", f"{SCOPE}_", "PartitionedCall"]  # The last names the outputs.
    return [name for name in names if any(scope in name for scope in scopes)]
