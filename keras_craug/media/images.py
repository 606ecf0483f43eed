"""Decoding images to upright 8-bit RGB, the same way however they were saved."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from keras_craug.errors import InputError
from keras_craug.media.header import Header

MAX_PIXELS = 250_000_000

# EPS is left out because Pillow would hand it to Ghostscript. The common formats are tried first.
_READABLE = set(Image.registered_extensions().values()) & set(Image.OPEN) - {"EPS"}
_FORMATS = sorted(_READABLE, key=lambda name: (name not in ("JPEG", "PNG"), name))


def probe(path: Path) -> Header:
    with _opened(path) as image:
        return Header((image.height, image.width))


def read(path: Path, size: int) -> np.ndarray:
    """Returns the whole picture as `(size, size, 3)` uint8, with transparency shown on white."""
    with _opened(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        return _resized(image, size)


def from_array(pixels: np.ndarray, size: int) -> np.ndarray:
    """Does for a uint8 array what `read` does for a file."""
    return _resized(Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels), size)


class _PixelLimit:
    """Holds Pillow to our limit while a file of ours is open, then gives the user's back.

    Pillow has one limit for the whole process, and its default refuses a 200-megapixel phone photo.
    """

    def __init__(self) -> None:
        self._lock, self._readers = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._readers:
                self._theirs, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
            self._readers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._readers -= 1
            if not self._readers:
                Image.MAX_IMAGE_PIXELS = self._theirs


_OUR_LIMIT = _PixelLimit()


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = f"it has more than {MAX_PIXELS // 10**6} megapixels"
    try:
        with _OUR_LIMIT, Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            yield image
    except Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except UnidentifiedImageError as error:
        raise InputError("it is not in a format that Pillow reads, such as JPEG or PNG") from error
    except Exception as error:  # On a damaged file, Pillow's plugins raise almost anything.
        raise InputError(getattr(error, "strerror", None) or str(error)) from error


def _resized(image: Image.Image, size: int) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        image = _to_8_bits(image)
    if image.has_transparency_data:
        image = image.convert("RGBA")
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    if image.mode != "RGB":
        image = image.convert("RGB")
    return np.asarray(image.resize((size, size), Image.Resampling.BILINEAR))


def _to_8_bits(image: Image.Image) -> Image.Image:
    """Scales deep greyscale, which Pillow's own conversion would clip to white."""
    values = np.asarray(image)
    white = 1 if image.mode == "F" else 65535
    if not 0 <= values.min() <= values.max() <= white:
        raise InputError(f"its values lie outside 0 to {white}, so black and white are unknown")
    grey = np.rint(values * 255) if image.mode == "F" else values >> 8
    if "transparency" in image.info:
        grey = np.where(values == image.info["transparency"], 255, grey)
    return Image.fromarray(grey.astype("uint8"))
