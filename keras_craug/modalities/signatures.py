"""The TensorFlow graphs that bring a served input to the run's shape, as decoding does."""

import tensorflow as tf

from keras_craug.media.tones import Tones
from keras_craug.modalities import encoded_images
from keras_craug.modalities.base import Network, Signature


def for_images(classifier: Network, size: int, tones: Tones) -> dict[str, Signature]:
    def from_files(encoded: tf.Tensor) -> tf.Tensor:
        images = tf.map_fn(
            lambda x: decoded(x, size, tones), encoded, fn_output_signature=tf.float32
        )
        return classifier(images)

    images = tf.TensorSpec((None, None, None, 3), name="images")
    return {
        "serve": Signature(images, lambda x: classifier(_resized(x, size))),
        "serve_encoded": Signature(tf.TensorSpec((None,), tf.string, "encoded"), from_files),
    }


def for_audio(classifier: Network, samples: int, hop: int) -> dict[str, Signature]:
    def pooled_over_windows(waveforms: tf.Tensor) -> tf.Tensor:
        """The graph form of `Audio.windows` and `Predictor.logits`."""
        missing = tf.maximum(samples - tf.shape(waveforms)[1], 0)
        waveforms = tf.pad(waveforms, [[0, 0], [missing // 2, missing - missing // 2]])
        spare = tf.shape(waveforms)[1] - samples
        starts = tf.concat([tf.range(0, spare, hop), [spare]], axis=0)

        def logits_at(start: tf.Tensor) -> tf.Tensor:
            window = waveforms[:, start : start + samples]
            return classifier(tf.ensure_shape(window, (None, samples)))

        return tf.reduce_mean(tf.map_fn(logits_at, starts, fn_output_signature=tf.float32), axis=0)

    return {"serve": Signature(tf.TensorSpec((None, None), name="waveforms"), pooled_over_windows)}


def decoded(encoded: tf.Tensor, size: int, tones: Tones) -> tf.Tensor:
    """The graph form of `media.images.read`."""
    return _resized(encoded_images.decode(encoded, tones)[None], size)[0]


def _resized(images: tf.Tensor, size: int) -> tf.Tensor:
    """Resizes as Pillow did for training: across, then down, rounding to 8 bits each time."""

    def to(images: tf.Tensor, height: tf.Tensor) -> tf.Tensor:
        shape = tf.stack([height, size])
        return tf.cond(
            tf.reduce_all(tf.shape(images)[1:3] == shape),
            lambda: images,
            # Pillow's exact arithmetic rounds halves up, and float32 can land just under one.
            lambda: tf.floor(tf.image.resize(images, shape, antialias=True) + 0.5001),
        )

    return tf.ensure_shape(to(to(images, tf.shape(images)[1]), size), (None, size, size, 3))
