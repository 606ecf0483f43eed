"""Decoding image files inside a TensorFlow graph, to the pixels that `media.images` gives."""

import functools

import tensorflow as tf

from keras_craug.media.images import REDUCTIONS
from keras_craug.media.tones import Tones

_ORIENTATION_TAG = 0x0112
_IFD_ENTRY_BYTES = 12
_PNG_DEPTH, _PNG_COLOUR_TYPE, _BMP_DEPTH = 24, 25, 28
_SEARCHED_BYTES = 2**17
_TIFF_STARTS = (b"II*\0", b"MM\0*")
_GIF_CONTROL = b"\x21\xf9\x04"


def decode(encoded: tf.Tensor, tones: Tones, least_side: int = 0) -> tf.Tensor:
    """Returns upright float32 RGB."""
    with tf.control_dependencies([_refuse_what_differs(encoded)]):
        encoded = tf.identity(encoded)
    image = tf.cond(
        tf.io.is_jpeg(encoded),
        lambda: _decode_jpeg(encoded, least_side),
        lambda: _decode_other(encoded, tones),
    )
    image = tf.ensure_shape(tf.cast(image, tf.float32), (None, None, 3))
    return _upright(image, _orientation(encoded))


def _refuse_what_differs(encoded: tf.Tensor) -> tf.Operation:
    """TensorFlow ignores a BMP's palette and a GIF's transparency, and says nothing."""
    depth = tf.strings.substr(encoded + b" " * 30, _BMP_DEPTH, 1)
    is_odd_bmp = (tf.strings.substr(encoded, 0, 2) == b"BM") & (depth != b"\x18")
    is_transparent = _after(encoded, _GIF_CONTROL, 1)[0] % 2 == 1
    is_odd_gif = (tf.strings.substr(encoded, 0, 3) == b"GIF") & is_transparent
    message = "Send a BMP that is not 24-bit, or a transparent GIF, as a PNG."
    return tf.debugging.Assert(~(is_odd_bmp | is_odd_gif), [message])


def _after(encoded: tf.Tensor, marker: bytes, count: int) -> tf.Tensor:
    """Returns the bytes that follow a marker's first occurrence, and zeros where there are none."""
    rest = tf.concat([tf.strings.split(encoded, marker, maxsplit=1), [b""]], axis=0)[1]
    return tf.cast(tf.io.decode_raw(rest, tf.uint8, fixed_length=count), tf.int64)


def _decode_jpeg(encoded: tf.Tensor, least_side: int) -> tf.Tensor:
    # TensorFlow's default transform is a faster one that Pillow does not use.
    at = functools.partial(tf.io.decode_jpeg, encoded, 3, dct_method="INTEGER_ACCURATE")
    if not least_side:
        return at()
    room = tf.reduce_min(tf.io.extract_jpeg_shape(encoded)[:2]) // least_side
    choice = tf.math.count_nonzero(room >= REDUCTIONS[1:], dtype=tf.int32)
    return tf.switch_case(choice, [functools.partial(at, ratio=x) for x in REDUCTIONS])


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
    """Returns the orientation in the EXIF data or else in the XMP, or 0 if there is none."""
    # WebP keeps its metadata after the pixels.
    is_webp = tf.strings.substr(encoded, 0, 4) == b"RIFF"
    head = tf.where(is_webp, encoded, tf.strings.substr(encoded, 0, _SEARCHED_BYTES))
    exif = tf.maximum(*(_orientation_in_tiff(head, start) for start in _TIFF_STARTS))
    digits = [_after(head, b"tiff:Orientation" + x, 1)[0] - ord("0") for x in (b'="', b">")]
    return tf.where(exif > 0, exif, tf.maximum(*digits))


def _orientation_in_tiff(encoded: tf.Tensor, start: bytes) -> tf.Tensor:
    tiff, order = _after(encoded, start, _SEARCHED_BYTES), 1 if start.startswith(b"II") else -1

    def integer(at: tf.Tensor, size: int) -> tf.Tensor:
        places = tf.clip_by_value(
            at[..., None] + [*range(size)] - len(start), 0, _SEARCHED_BYTES - 1
        )
        return tf.reduce_sum(tf.gather(tiff, places) * [256**n for n in range(size)][::order], -1)

    directory = integer(tf.constant(len(start), tf.int64), 4)
    entries = directory + 2 + _IFD_ENTRY_BYTES * tf.range(integer(directory, 2))
    # The tag's count is matched too, so that compressed pixels cannot pass for it.
    is_tag = (integer(entries, 2) == _ORIENTATION_TAG) & (integer(entries + 4, 4) == 1)
    return tf.maximum(tf.reduce_max(tf.where(is_tag, integer(entries + 8, 2), 0)), 0)


def _upright(image: tf.Tensor, orientation: tf.Tensor) -> tf.Tensor:
    def among(*orientations: int) -> tf.Tensor:
        return tf.reduce_any(orientation == orientations)

    turned = tf.cond(among(5, 6, 7, 8), lambda: tf.transpose(image, (1, 0, 2)), lambda: image)
    mirrored = tf.cond(among(2, 3, 6, 7), lambda: turned[:, ::-1], lambda: turned)
    return tf.cond(among(3, 4, 7, 8), lambda: mirrored[::-1], lambda: mirrored)
