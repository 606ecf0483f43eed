"""The plain graph that LiteRT and ONNX are converted from."""

import tensorflow as tf

from keras_craug.serving.predictor import Predictor


def probabilities_function(predictor: Predictor) -> tf.types.experimental.PolymorphicFunction:
    """Returns a function from a float32 batch in the run's format to `probabilities`."""
    name = "images" if predictor.format.modality == "image" else "waveforms"

    @tf.function(input_signature=[tf.TensorSpec((None, *predictor.format.shape), name=name)])
    def probabilities(inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"probabilities": tf.nn.softmax(predictor.classifier(inputs, training=False))}

    return probabilities
