"""The outputs that every export has, as TensorFlow operations."""

import re

import keras
import tensorflow as tf

from keras_craug.backbones.transformer import TransformerBlock
from keras_craug.internals import layers_within
from keras_craug.predictor import Predictor
from keras_craug.predictor.predictor import SCOPE

# A program that takes an export's first output must get the probabilities.
ORDER = ("probabilities", "chosen", "unknown", "novelty", "scores")

DENSE_IN_A_BLOCK = re.compile(r"block\d\w*/dense")
"""A transformer's tokens have a few huge values, so int8 suits only the operations with this name.
They hold nearly all of its weights."""


def is_transformer(predictor: Predictor) -> bool:
    return any(isinstance(x, TransformerBlock) for x in layers_within(predictor.classifier))


def answer(predictor: Predictor, totals: tf.Tensor) -> dict[str, tf.Tensor]:
    with keras.name_scope(SCOPE):
        logits, novelty = predictor.conclude(totals)
        probabilities = keras.activations.get(predictor.task.activation)(logits)
        chosen = predictor.task.choose(probabilities)
        return dict(zip(ORDER, (probabilities, chosen, novelty > 1, novelty), strict=False))


def for_one_window(predictor: Predictor) -> tf.types.experimental.PolymorphicFunction:
    """Returns the function that LiteRT and ONNX are converted from."""
    spec = tf.TensorSpec((None, *predictor.format.shape), name=predictor.format.input_name)

    @tf.function(input_signature=[spec])
    def outputs(inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        look = predictor.look(inputs)
        scores = {"scores": look["heard"]} if "heard" in look else {}
        return answer(predictor, look["sums"]) | scores

    return outputs
