"""The accelerator's whole path, on logical CPU devices."""

import keras
import numpy as np
import pytest

import keras_craug as craug
from keras_craug.ops import backend, fusion
from keras_craug.options import Options
from keras_craug.training import cluster, fitting, recipe
from keras_craug.training.devices import Device
from tests import helpers
from tests.model import linear


def trained_as_on_a_gpu(data, backbone, workers, has_bfloat16=False):
    """Returns the last training loss, whether XLA ran the step, and the steps an execution."""
    augment = "none" if workers.replicas > 1 else None  # Only XLA makes it differ from the CPU's.
    stages = "tune" if backbone is None else "auto"
    options = Options(
        backbone=backbone, stages=stages, epochs=2, batch_size=24, minutes=0.1, augment=augment
    )
    dataset, seen = recipe.load_for(options, data), []
    plan = recipe.plan(options, dataset, Device(True, has_bfloat16, workers))
    watch = keras.callbacks.LambdaCallback(on_train_end=lambda _: seen.append(watch.model))
    history = fitting.fit(plan, dataset, callbacks=[watch]).state.history
    (model,) = seen
    assert model.dtype_policy.name == ("mixed_bfloat16" if has_bfloat16 else "mixed_float16")
    assert plan.network.keeps_data_on_device
    assert all(np.isfinite(weight).all() for weight in model.classifier.get_weights())
    return history[-1]["loss"], model.jit_compile, model.steps_per_execution


@pytest.mark.parametrize(
    ("data", "backbone", "replicas", "has_bfloat16"),
    [
        ("pictures", "tiny", 1, False),
        ("tones", None, 1, True),
        ("pictures", None, 2, False),
        ("tones", "tc_resnet", 2, True),
    ],
)
def test_a_run_trains_with_the_accelerators_settings(
    data, backbone, replicas, has_bfloat16, request
):
    workers = cluster.everything() if replicas > 1 else cluster.ONE_DEVICE
    loss, *settings = trained_as_on_a_gpu(
        request.getfixturevalue(data), backbone, workers, has_bfloat16
    )
    assert (0 < loss < 20, *settings) == ((True, True, 2) if replicas == 1 else (True, False, 1))


def test_an_overflow_on_the_second_replica_skips_the_step():
    with cluster.everything().scope():
        model = craug.CRAugModel(linear.classifier(), views=1, from_logits=True)
        optimizer = keras.optimizers.LossScaleOptimizer(
            keras.optimizers.SGD(1.0), initial_scale=8.0
        )
        model.compile(optimizer, "mse", steps_per_execution=8)
    before, inputs = model.classifier.get_weights(), np.ones((2, 4), "float32") * [[1], [1e38]]
    model.fit(inputs, np.zeros((2, model.classifier.output_shape[-1])), shuffle=False, verbose=0)
    helpers.assert_same_weights(model.classifier.get_weights(), before)
    assert float(optimizer.dynamic_scale.numpy()) == 4


def test_metal_gets_no_xla_and_an_unused_nvidia_driver_is_named(monkeypatch):
    import tensorflow as tf

    def is_compiled():
        function = tf.function(lambda x: fusion.fused(tf.sin)(x)).get_concrete_function(tf.ones(2))
        return "_XlaMustCompile" in str(function.graph.as_graph_def())

    assert is_compiled()
    monkeypatch.setattr(backend, "device_names", lambda: ["METAL"])
    assert (is_compiled(), Device(True).compiles_steps) == (False, "auto")
    monkeypatch.setattr("shutil.which", lambda name: name)
    assert "needs the `cuda` extra" in str(Device())
