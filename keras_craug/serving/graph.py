"""The plain graph that LiteRT and ONNX are converted from."""

import keras
import tensorflow as tf

from keras_craug.predictor import Predictor


def probabilities_function(predictor: Predictor) -> tf.types.experimental.PolymorphicFunction:
    """Returns a function from a float32 batch in the run's format to `probabilities`."""
    spec = tf.TensorSpec((None, *predictor.format.shape), name=predictor.format.input_name)
    activation = keras.activations.get(predictor.task.activation)

    @tf.function(input_signature=[spec])
    def probabilities(inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"probabilities": activation(predictor.classifier(inputs, training=False))}

    return probabilities
