"""The TensorFlow graphs that bring a served input to the run's shape, as decoding does."""

import tensorflow as tf

from keras_craug.media.tones import Tones
from keras_craug.modalities import encoded_images
from keras_craug.modalities.base import Looking, Signature


def for_images(answer: Looking, size: int, tones: Tones, least_side: int) -> dict[str, Signature]:
    def from_files(encoded: tf.Tensor) -> dict[str, tf.Tensor]:
        images = tf.map_fn(
            lambda x: decoded(x, size, tones, least_side), encoded, fn_output_signature=tf.float32
        )
        return answer(images)

    images = tf.TensorSpec((None, None, None, 3), name="images")
    return {
        "serve": Signature(images, lambda x: answer(_resized(x, size))),
        "serve_encoded": Signature(tf.TensorSpec((None,), tf.string, "encoded"), from_files),
    }


def for_audio(
    look: tf.types.experimental.PolymorphicFunction,
    answer: Looking,
    samples: int,
    hop: int,
    sample_rate: int,
) -> dict[str, Signature]:
    def at_each_window(waveforms: tf.Tensor, output: str) -> tuple[tf.Tensor, tf.Tensor]:
        """The graph form of `Audio.windows`. Returns their starts, and an output for each."""
        missing = tf.maximum(samples - tf.shape(waveforms)[1], 0)
        waveforms = tf.pad(waveforms, [[0, 0], [missing // 2, missing - missing // 2]])
        spare = tf.shape(waveforms)[1] - samples
        starts = tf.concat([tf.range(0, spare, hop), [spare]], axis=0)

        def at(start: tf.Tensor) -> tf.Tensor:
            window = waveforms[:, start : start + samples]
            return look(tf.ensure_shape(window, (None, samples)))[output]

        return starts, tf.map_fn(at, starts, fn_output_signature=tf.float32)

    def whole(waveforms: tf.Tensor) -> dict[str, tf.Tensor]:
        return answer(tf.reduce_sum(at_each_window(waveforms, "sums")[1], axis=0))

    def windows(waveforms: tf.Tensor) -> dict[str, tf.Tensor]:
        starts, heard = at_each_window(waveforms, "heard")
        batch, length = tf.unstack(tf.shape(waveforms))
        # A server splits every output by the batch.
        times = {"start": starts, "end": tf.minimum(starts + samples, length)}
        times = {k: tf.tile(tf.cast(x, "float32")[None], [batch, 1]) for k, x in times.items()}
        scores = tf.transpose(heard, (1, 0, 2))
        return {"scores": scores} | {name: x / sample_rate for name, x in times.items()}

    spec = tf.TensorSpec((None, None), name="waveforms")
    signatures = {"serve": Signature(spec, whole)}
    if "heard" in look.get_concrete_function().structured_outputs:
        signatures["serve_windows"] = Signature(spec, windows)
    return signatures


def decoded(encoded: tf.Tensor, size: int, tones: Tones, least_side: int = 0) -> tf.Tensor:
    """The graph form of `media.images.read`."""
    return _resized(encoded_images.decode(encoded, tones, least_side)[None], size)[0]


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
