"""If one of these fails after an upgrade, mend the function of that name in `internals.py`."""

import keras
import numpy as np
import pytest

from keras_craug import internals
from tests.helpers import needs_tensorflow, to_numpy


class Holder(keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.parts = {"inner": [keras.layers.Rescaling(2.0)]}

    def call(self, inputs):
        return self.parts["inner"][0](inputs) + 1


def test_layers_within():
    holder = Holder()
    found = internals.layers_within(keras.Sequential([holder]))
    assert holder.parts["inner"][0] in found, "Keras's `_flatten_layers` has changed."


@needs_tensorflow
@pytest.mark.parametrize("activation", ["softmax", "sigmoid"])
def test_logits_behind(activation):
    logits = keras.ops.convert_to_tensor([[0.0, 1e4]])
    found = internals.logits_behind(keras.layers.Activation(activation)(logits))
    assert found is not None, "Keras no longer keeps `_keras_logits`."
    np.testing.assert_array_equal(found, logits)


@needs_tensorflow
@pytest.mark.parametrize("xla", [True, False])
def test_is_tracing_for_xla(xla):
    import tensorflow as tf

    traced = tf.function(lambda: tf.constant(internals.is_tracing_for_xla()), jit_compile=xla)
    assert traced() == xla, "TensorFlow's `get_enclosing_xla_context` has changed."


def test_outputs_of():
    holder, ones = Holder(), np.ones((1, 1), "float32")
    holder(ones)
    with internals.outputs_of(holder.parts["inner"][0]) as outputs:
        holder(ones)
    holder(ones)
    assert [*map(to_numpy, outputs)] == [2], "Keras no longer looks up a layer's `call` each time."
