"""This library's side of the benchmarks, on whichever backend is installed."""

import os
import time
from typing import Any

# Before Keras, so that oneDNN is on, as it is in the commands.
import keras_craug as craug  # isort: skip

import keras
import numpy as np
import quality
import timing

from keras_craug.backbones import encoders
from keras_craug.ops import backend
from keras_craug.training.devices import Device

encoders.PINNED["dinov2_small"] = os.environ.get("DINOV2", encoders.PINNED["dinov2_small"])
LAYERS = {
    "mixed": lambda side: craug.presets.image(side, "paper"),
    "keras": lambda side: keras.layers.Pipeline(
        [
            keras.layers.RandomZoom((-0.55, 0)),
            keras.layers.RandomFlip("horizontal"),
            keras.layers.RandomColorJitter((0, 255), 0.4, 0.4, (0.3, 0.7), 0.1),
        ]
    ),
    "stretch": lambda _: craug.layers.RandomTimeStretch(),
    "shift": lambda _: craug.layers.RandomPitchShift(),
}


class StepTimes(keras.callbacks.Callback):
    """Times whole turns of `fit`'s loop, and stops it when there are enough."""

    def on_train_begin(self, logs: Any = None) -> None:
        self.times: list[float] = []
        self.last = time.perf_counter()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if not np.isfinite(float(logs["loss"])):
            raise FloatingPointError("The loss is not finite.")
        now = time.perf_counter()
        self.times.append(now - self.last)
        self.last = now
        enough = len(self.times) >= 5 and sum(self.times[2:]) > timing.SECONDS_PER_CASE
        self.model.stop_training = enough


class Repeated(keras.utils.PyDataset):
    def __init__(self, inputs: np.ndarray) -> None:
        super().__init__()
        self.batch = inputs, np.arange(len(inputs)) % timing.CLASSES

    def __len__(self) -> int:
        return 2**20

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        return self.batch


def compiled_model(
    network: str, side: int, batch: int, precision: str, wrapper: str = "augmented"
) -> tuple[keras.Model, np.ndarray]:
    """Returns a model and a batch for it. `wrapper` is "augmented", "bare" or "none"."""
    device = Device.at_hand()
    fastest = device.precision(gains_from_bfloat16=network != "gmlp")
    keras.config.set_dtype_policy(fastest if precision == "fastest" else precision)
    if network == "dinov2":
        inputs, augmentation, front_end = timing.images(batch, side), None, []
        backbone = craug.backbones.dinov2(inputs.shape[1:], timing.CLASSES)
    elif network == "audio_resnet50":
        inputs, augmentation = timing.waveforms(batch), craug.presets.audio(name="paper")
        front_end = [craug.layers.LogMelSpectrogram(), keras.layers.Rescaling(1 / 20, 2)]
        backbone = craug.backbones.resnet50((101, 64), timing.CLASSES)
    else:
        inputs, augmentation = timing.images(batch, side), LAYERS["mixed"](side)
        front_end = [keras.layers.Rescaling(1 / 127.5, -1)]
        make = craug.backbones.gmlp if network == "gmlp" else craug.backbones.resnet18
        stem = {"stem": "small"} if network == "resnet18_small_stem" else {}
        backbone = make(inputs.shape[1:], timing.CLASSES, **stem)

    model = keras.Sequential([keras.Input(inputs.shape[1:]), *front_end, backbone])
    if wrapper == "none":
        inputs = np.concatenate([inputs, inputs])
    else:
        model = craug.CRAugModel(model, augmentation if wrapper == "augmented" else None)
    model.compile(
        keras.optimizers.AdamW(5e-5) if network == "dinov2" else keras.optimizers.SGD(0.001, 0.9),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
        steps_per_execution=device.steps_per_execution(len(Repeated(inputs))),
    )
    return model, inputs


def step(batch: int, **options: Any) -> dict:
    """View pairs a second through `fit`."""
    model, inputs = compiled_model(batch=batch, **options)
    data, clock = Repeated(inputs), StepTimes()
    if backend.ON_TENSORFLOW:
        import tensorflow as tf

        data = tf.data.Dataset.from_tensors(data.batch).repeat(len(data))
    model.fit(data, shuffle=False, verbose=0, callbacks=[clock])
    return timing.summary(clock.times, batch * model.steps_per_execution) | {
        "precision": model.dtype_policy.name
    }


def augment(name: str, side: int, batch: int) -> dict:
    """Examples a second through a layer, in a graph as it is inside the step."""
    inputs = timing.images(batch, side) if side else timing.waveforms(batch)
    return layer_rate(LAYERS[name](side), inputs)


def encode(backbone: str, precision: str, batch: int = 8) -> dict:
    """Examples a second through a pretrained encoder, compiled as a run compiles it."""
    fastest = Device.at_hand().precision(gains_from_bfloat16=True)
    keras.config.set_dtype_policy(fastest if precision == "fastest" else precision)
    inputs = (
        timing.images(batch, 224) if backbone == "dinov2" else timing.waveforms(8 * batch)
    ).astype("f")
    model = getattr(craug.backbones, backbone)(inputs.shape[1:], timing.CLASSES)
    model.compile(jit_compile=True)
    rate = timing.rate(lambda: model.predict_on_batch(inputs), len(inputs))
    return rate | {"precision": keras.config.dtype_policy().name}


def fidelity(name: str) -> dict:
    def change(waveform: np.ndarray, amount: float) -> np.ndarray:
        make = (
            craug.layers.RandomTimeStretch if name == "stretch" else craug.layers.RandomPitchShift
        )
        layer = make(**{"rate" if name == "stretch" else "semitones": (amount, amount)})
        return keras.ops.convert_to_numpy(layer(waveform[None], training=True))[0]

    return quality.score(name, change)


def layer_rate(layer: keras.Layer, inputs: np.ndarray) -> dict:
    tensor = keras.ops.convert_to_tensor(inputs)
    layer(tensor[:1], training=True)
    if backend.ON_TENSORFLOW:
        import tensorflow as tf

        call = tf.function(lambda x: layer(x, training=True), autograph=False)
        return timing.rate(lambda: call(tensor)[0, 0].numpy(), len(inputs))
    import jax

    state = [variable.value for variable in layer.non_trainable_variables]
    call = jax.jit(lambda state, x: layer.stateless_call([], state, x, training=True)[0])
    return timing.rate(lambda: call(state, tensor).block_until_ready(), len(inputs))


if __name__ == "__main__":
    timing.serve(globals())
