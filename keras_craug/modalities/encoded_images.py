"""Decoding image files inside a TensorFlow graph, to the pixels that `media.images` gives."""

import tensorflow as tf

from keras_craug.media.tones import Tones

_ORIENTATION_TAG = 0x0112
_IFD_ENTRY_BYTES = 12
_PNG_DEPTH, _PNG_COLOUR_TYPE = 24, 25
_SEARCHED_BYTES = 2**17

# What precedes the TIFF structure in JPEG, PNG and WebP files, and how far from it that starts.
_EXIF_MARKERS = ((b"Exif\0\0", 6), (b"eXIf", 4), (b"EXIF", 8))


def decode(encoded: tf.Tensor, tones: Tones) -> tf.Tensor:
    """Returns upright float32 RGB."""
    image = tf.cond(
        tf.io.is_jpeg(encoded),
        # TensorFlow's default transform is a faster one that Pillow does not use.
        lambda: tf.io.decode_jpeg(encoded, channels=3, dct_method="INTEGER_ACCURATE"),
        lambda: _decode_other(encoded, tones),
    )
    image = tf.ensure_shape(tf.cast(image, tf.float32), (None, None, 3))
    return _upright(image, _orientation(encoded))


def _decode_other(encoded: tf.Tensor, tones: Tones) -> tf.Tensor:
    # An RGB PNG's transparent colour applies only if four channels are asked for. Asking that of
    # a PNG with fewer than eight bits gives wrong pixels.
    is_png = tf.strings.substr(encoded, 12, 4) == b"IHDR"
    is_rgb_png = is_png & (tf.strings.substr(encoded, _PNG_COLOUR_TYPE, 1) == b"\x02")
    image = tf.cond(
        is_rgb_png,
        lambda: tf.io.decode_png(encoded, channels=4),
        lambda: tf.io.decode_image(encoded, expand_animations=False),
    )
    image, channels = tf.cast(image, tf.float32), tf.shape(image)[-1]
    alpha = tf.cond(channels % 2 == 0, lambda: image[..., -1:] / 255, lambda: tf.ones(()))
    rgb = image[..., : tf.where(channels < 3, 1, 3)] * tf.ones(3)
    if tones.has_scale:
        is_deep = is_png & (tf.strings.substr(encoded, _PNG_DEPTH, 1) == b"\x10")
        rgb = tf.cond(is_deep, lambda: _scaled(encoded, tones), lambda: rgb)
    return tf.cast(tf.round(rgb * alpha + tones.background * (1 - alpha)), tf.uint8)


def _scaled(png: tf.Tensor, tones: Tones) -> tf.Tensor:
    values = tf.cast(tf.io.decode_png(png, channels=3, dtype=tf.uint16), tf.float32)
    return tf.round(
        tf.clip_by_value((values - tones.black) / (tones.white - tones.black), 0, 1) * 255
    )


def _orientation(encoded: tf.Tensor) -> tf.Tensor:
    """Returns the EXIF orientation, or 0 if there is none."""
    # WebP keeps its metadata after the pixels.
    is_webp = tf.strings.substr(encoded, 0, 4) == b"RIFF"
    searched = tf.where(is_webp, tf.strings.length(encoded), _SEARCHED_BYTES)
    raw = tf.pad(tf.io.decode_raw(tf.strings.substr(encoded, 0, searched), tf.uint8), [[0, 16]])

    def starts_with(pattern: bytes, offset: int = 0) -> tf.Tensor:
        matches = [raw[offset + i : offset + i - 16] == byte for i, byte in enumerate(pattern)]
        return tf.reduce_all(matches, axis=0)

    starts = tf.concat(
        [
            tf.where(starts_with(marker) & (starts_with(b"MM", gap) | starts_with(b"II", gap)))
            + gap
            for marker, gap in _EXIF_MARKERS
        ],
        axis=0,
    )
    return tf.cond(
        tf.size(starts) > 0,
        lambda: _orientation_in_tiff(tf.cast(raw[tf.reduce_min(starts) :], tf.int64)),
        lambda: tf.zeros((), tf.int64),
    )


def _orientation_in_tiff(tiff: tf.Tensor) -> tf.Tensor:
    def integer(at: tf.Tensor, size: int) -> tf.Tensor:
        offsets = tf.range(size, dtype=tf.int64)
        places = tf.minimum(at[..., None] + offsets, tf.size(tiff, tf.int64) - 1)
        powers = tf.where(tiff[0] == ord("I"), offsets, offsets[::-1])
        return tf.reduce_sum(tf.gather(tiff, places) * 256**powers, axis=-1)

    directory = integer(tf.constant(4, tf.int64), 4)
    entries = directory + 2 + _IFD_ENTRY_BYTES * tf.range(integer(directory, 2))
    values = tf.where(integer(entries, 2) == _ORIENTATION_TAG, integer(entries + 8, 2), 0)
    return tf.maximum(tf.reduce_max(values), 0)


def _upright(image: tf.Tensor, orientation: tf.Tensor) -> tf.Tensor:
    def among(*orientations: int) -> tf.Tensor:
        return tf.reduce_any(orientation == orientations)

    turned = tf.cond(among(5, 6, 7, 8), lambda: tf.transpose(image, (1, 0, 2)), lambda: image)
    mirrored = tf.cond(among(2, 3, 6, 7), lambda: turned[:, ::-1], lambda: turned)
    return tf.cond(among(3, 4, 7, 8), lambda: mirrored[::-1], lambda: mirrored)
