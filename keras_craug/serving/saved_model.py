"""The SavedModel, which holds the preprocessing and the class names too."""

import functools
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from keras_craug.data.formats import AudioFormat, ImageFormat
from keras_craug.serving import encoded_images
from keras_craug.serving.predictor import Predictor


def write(predictor: Predictor, path: Path) -> None:
    classifier, format = predictor.classifier, predictor.format
    names = [name.encode(errors="surrogateescape") for name in predictor.classes]

    def answer(logits: tf.Tensor) -> dict[str, tf.Tensor]:
        label = tf.gather(tf.constant(names), tf.argmax(logits, axis=-1))
        return {"probabilities": tf.nn.softmax(logits), "label": label}

    archive = keras.export.ExportArchive()
    archive.track(classifier)

    def add_endpoint(name: str, to_logits: Callable, spec: tf.TensorSpec) -> None:
        archive.add_endpoint(name, lambda inputs: answer(to_logits(inputs)), [spec])

    # The first endpoint is also the default signature.
    infer = functools.partial(classifier, training=False)
    if isinstance(format, ImageFormat):
        images = tf.TensorSpec((None, None, None, 3), name="images")
        add_endpoint("serve", lambda x: infer(_resized(x, format)), images)
        decode = functools.partial(_decoded, format=format)
        add_endpoint(
            "serve_encoded",
            lambda x: infer(tf.map_fn(decode, x, fn_output_signature=tf.float32)),
            tf.TensorSpec((None,), tf.string, "encoded"),
        )
    else:
        waveforms = tf.TensorSpec((None, None), name="waveforms")
        add_endpoint("serve", lambda x: _pooled_over_windows(infer, x, format), waveforms)
    archive.write_out(str(path), verbose=False)


def run(path: Path, inputs: np.ndarray) -> np.ndarray:
    """Reloads the export and returns its probabilities."""
    loaded = tf.saved_model.load(str(path))
    return loaded.signatures["serving_default"](tf.constant(inputs))["probabilities"].numpy()


def _decoded(encoded: tf.Tensor, format: ImageFormat) -> tf.Tensor:
    return _resized(encoded_images.decode(encoded)[None], format)[0]


def _resized(images: tf.Tensor, format: ImageFormat) -> tf.Tensor:
    """Resizes as Pillow did for training: across, then down, rounding to 8 bits each time."""

    def to(images: tf.Tensor, height: tf.Tensor) -> tf.Tensor:
        size = tf.stack([height, format.size])
        return tf.cond(
            tf.reduce_all(tf.shape(images)[1:3] == size),
            lambda: images,
            # Pillow's exact arithmetic rounds halves up, and float32 can land just under one.
            lambda: tf.floor(tf.image.resize(images, size, antialias=True) + 0.5001),
        )

    return tf.ensure_shape(to(to(images, tf.shape(images)[1]), format.size), (None, *format.shape))


def _pooled_over_windows(infer: Callable, waveforms: tf.Tensor, format: AudioFormat) -> tf.Tensor:
    """The graph form of `AudioFormat.windows` and `Predictor.logits`."""
    missing = tf.maximum(format.samples - tf.shape(waveforms)[1], 0)
    waveforms = tf.pad(waveforms, [[0, 0], [missing // 2, missing - missing // 2]])
    spare = tf.shape(waveforms)[1] - format.samples
    starts = tf.concat([tf.range(0, spare, format.hop), [spare]], axis=0)

    def logits_at(start: tf.Tensor) -> tf.Tensor:
        window = waveforms[:, start : start + format.samples]
        return infer(tf.ensure_shape(window, (None, format.samples)))

    return tf.reduce_mean(tf.map_fn(logits_at, starts, fn_output_signature=tf.float32), axis=0)
