"""Synthetic data and small tools that several test files use."""

import csv
import os
import subprocess
import sys
import textwrap

import keras
import numpy as np
import pytest
import soundfile
from PIL import Image

from keras_craug.backbones import blocks, preprocessing
from keras_craug.backbones.record import Backbone

ON_TENSORFLOW = keras.backend.backend() == "tensorflow"
needs_tensorflow = pytest.mark.skipif(not ON_TENSORFLOW, reason="needs the TensorFlow backend")

COLOURS = {"blue": (40, 60, 200), "green": (40, 200, 60), "red": (200, 40, 60)}
PITCHES = {"high": 2400, "low": 200, "middle": 750}


def _tiny_network(input_shape, num_classes):
    inputs = keras.Input(input_shape)
    hidden = keras.layers.Dense(16, "tanh")(keras.layers.GlobalAveragePooling2D()(inputs))
    return blocks.with_head(inputs, hidden, num_classes, 0.0, "tiny")


# It sees only an image's mean colour, and compiles ten times as fast as a real backbone.
TINY = Backbone("tiny", _tiny_network, {"image": preprocessing.centred_pixels}, learning_rate=0.05)


def random(seed=0):
    return np.random.default_rng(seed)


def to_numpy(tensor):
    return keras.ops.convert_to_numpy(tensor)


def augmented(layer, inputs):
    return to_numpy(layer(inputs, training=True))


def compiled(layer):
    """Returns the layer's training call as one XLA program."""
    if ON_TENSORFLOW:
        import tensorflow as tf

        return tf.function(lambda x: layer(x, training=True), jit_compile=True)
    import jax

    def call(inputs):
        layer(inputs)  # Builds it.
        state = [variable.value for variable in layer.non_trainable_variables]
        return jax.jit(lambda x: layer.stateless_call([], state, x, training=True)[0])(inputs)

    return call


def tone(hertz, sample_rate=16000, seconds=1.0):
    time = np.arange(round(seconds * sample_rate)) / sample_rate
    return (0.5 * np.sin(2 * np.pi * hertz * time)).astype("float32")


def peak_hertz(waveform, sample_rate=16000):
    spectrum = np.abs(np.fft.rfft(waveform * np.hanning(len(waveform)), 8 * sample_rate))
    return spectrum.argmax() / 8


def decibels(waveform):
    return 10 * np.log10(np.mean(np.square(waveform, dtype="float64"), axis=-1) + 1e-30)


def write_pictures(root, per_class=20, seed=0):
    """Writes class folders of noisy, coloured pictures of mixed sizes."""
    generator = random(seed)
    for name, colour in COLOURS.items():
        (root / name).mkdir(parents=True)
        for index in range(per_class):
            pixels = generator.normal(colour, 30, (*generator.integers(16, 40, 2), 3))
            Image.fromarray(pixels.clip(0, 255).astype("uint8")).save(root / name / f"{index}.png")
    return root


def scenes(count, seed=0):
    """Returns different pictures with both coarse and fine shapes, as photos have."""
    generator = random(seed)

    def layer(side):
        noise = generator.integers(0, 256, (side, side, 3), dtype="uint8")
        return Image.fromarray(noise).resize((64, 64), Image.Resampling.BICUBIC)

    return [Image.blend(layer(4), layer(12), 0.35) for _ in range(count)]


def write_tones(root, per_class=20):
    """Writes class folders of noisy tones of mixed lengths, at 8 kHz."""
    generator = random()
    for name, hertz in PITCHES.items():
        (root / name).mkdir(parents=True)
        for index in range(per_class):
            clip = tone(hertz * generator.uniform(0.9, 1.1), 8000, generator.uniform(0.3, 0.5))
            noise = generator.normal(0, 0.01, len(clip))
            soundfile.write(root / name / f"{index}.wav", clip + noise, 8000)
    return root


def python(code, *arguments, **environment):
    """Runs code in a fresh process, and returns what it prints."""
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def start_command(*arguments, launcher=("-m", "keras_craug"), environment=(), **options):
    """Starts the command line as a user's shell would."""
    inherited = {k: v for k, v in os.environ.items() if k != "TF_CPP_MIN_LOG_LEVEL"}
    return subprocess.Popen(
        [sys.executable, *launcher, *map(str, arguments)],
        env=inherited | dict(environment),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def run_weights(run):
    return keras.saving.load_model(run / "model.keras").get_weights()


def assert_same_weights(actual, expected, atol=0.0):
    assert len(actual) == len(expected) > 0
    for one, other in zip(actual, expected, strict=True):
        np.testing.assert_allclose(one, other, rtol=0, atol=atol)
