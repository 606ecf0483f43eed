"""Export to ONNX. Needs the `onnx` extra."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import tf2onnx
from onnxruntime import quantization
from tf2onnx.handler import tf_op

from keras_craug.errors import InputError
from keras_craug.predictor import Predictor
from keras_craug.serving import graph
from keras_craug.types import Tensor


@tf_op("Erfc")
class _Erfc:
    """TensorFlow writes GELU with `erfc`, which ONNX lacks: it is `1 - erf`."""

    @classmethod
    def version_9(cls, model: Any, node: Any, **_: Any) -> None:
        erf = model.make_node("Erf", [node.input[0]])
        one = model.make_const(tf2onnx.utils.make_name("one"), np.ones((), "float32"))
        node.type = "Sub"
        model.replace_inputs(node, [one.output[0], erf.output[0]])


def _embed_constants(model: onnx.ModelProto, captures: list[tuple[Tensor, Tensor]]) -> None:
    """tf2onnx makes an input of each tensor that a layer holds, as `Normalization` does."""
    values = {placeholder.name: value for value, placeholder in captures}
    for stray in [x for x in model.graph.input if x.name in values]:
        model.graph.input.remove(stray)
        constant = onnx.numpy_helper.from_array(values[stray.name].numpy(), stray.name)
        model.graph.initializer.append(constant)


def write(predictor: Predictor, path: Path, calibration: np.ndarray | None = None) -> None:
    """With `calibration` it writes an int8 model, though that finds its ranges as it runs."""
    if calibration is not None and not graph.is_transformer(predictor):
        raise InputError("In ONNX, only the pretrained transformers have an int8 form. Use litert.")
    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    function = graph.for_one_window(predictor)
    model, _ = tf2onnx.convert.from_function(function, function.input_signature, opset=17)
    _embed_constants(model, function.get_concrete_function().graph.captures)
    model.graph.output.sort(key=lambda output: graph.ORDER.index(output.name))
    if calibration is None:
        path.write_bytes(model.SerializeToString())
        return
    quantization.quant_utils.add_pre_process_metadata(model)  # Or it warns: tf2onnx has done that.
    quantization.quantize_dynamic(
        model,
        path,
        op_types_to_quantize=["MatMul"],
        nodes_to_quantize=[
            *filter(graph.DENSE_IN_A_BLOCK.search, (x.name for x in model.graph.node))
        ],
        per_channel=True,
        reduce_range=True,  # With all eight bits, sums overflow on processors that lack VNNI.
    )
