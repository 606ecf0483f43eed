"""Decoding images to upright 8-bit RGB, the same way however they were saved."""

import contextlib
import io
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pi_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from keras_craug.errors import InputError
from keras_craug.media.header import Header
from keras_craug.media.tones import Tones

MAX_PIXELS = 250_000_000
_DEEP_MODES = ("I", "F")
_JPEG = ("JPEG", "MPO")
_USUAL = Tones()
REDUCTIONS = (1, 2, 4, 8)
"""The factors by which libjpeg can shrink a picture as it decodes, skipping most of the work."""

pi_heif.register_heif_opener()

# EPS is left out because Pillow would hand it to Ghostscript. The common formats are tried first.
_READABLE = set(Image.registered_extensions().values()) & set(Image.OPEN) - {"EPS"}
_FORMATS = sorted(_READABLE, key=lambda name: (name not in ("JPEG", "PNG"), name))


def probe(path: Path) -> Header:
    with _opened(path) as image:
        return Header((image.height, image.width), 0, _is_deep(image), image.has_transparency_data)


def read(path: Path, size: int, tones: Tones = _USUAL, least_side: int = 0) -> np.ndarray:
    """Returns the whole picture as `(size, size, 3)` uint8.

    With `least_side`, a JPEG is decoded at the largest of `REDUCTIONS` that leaves it so long.
    """
    with _opened(path) as image:
        return _resized(_upright(image, path, tones, least_side), size, tones)


def from_array(pixels: np.ndarray, size: int, tones: Tones = _USUAL) -> np.ndarray:
    """Does for a uint8 array what `read` does for a file."""
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
    return _resized(image, size, tones)


def deep_values(path: Path) -> np.ndarray:
    """Returns the colour or grey values of a deep image, as they are stored."""
    with _opened(path) as image:
        return (
            np.asarray(image) if image.mode.startswith(_DEEP_MODES) else _deep_colour(path)[..., :3]
        )


def small_copy(content: Path | np.ndarray) -> Image.Image:
    """Returns an image with its transparency, at a size that is quick to examine."""
    if isinstance(content, np.ndarray):
        return Image.fromarray(content)
    with _opened(content) as image:
        return image.convert("RGBA").resize((128, 128), Image.Resampling.NEAREST)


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
    except MemoryError:
        raise
    except Exception as error:  # On a damaged file, Pillow's plugins raise almost anything.
        raise InputError(getattr(error, "strerror", None) or str(error)) from error


def _is_deep(image: Image.Image) -> bool:
    """Pillow cuts 16-bit colour to 8 bits as it loads, so only the file's raw mode shows that."""
    raw_mode = str(image.tile[0][3]) if getattr(image, "tile", None) else ""  # type: ignore[attr-defined]
    is_deep_colour = image.format in ("PNG", "TIFF") and ";16" in raw_mode
    return image.mode.startswith(_DEEP_MODES) or is_deep_colour


def _deep_colour(path: Path) -> np.ndarray:
    import av

    with av.open(
        str(path.absolute()), options={"format_whitelist": "png_pipe,tiff_pipe,image2"}
    ) as file:
        return next(file.decode(video=0)).to_ndarray(format="rgba64le")


def _upright(image: Image.Image, path: Path, tones: Tones, least_side: int) -> Image.Image:
    """Returns the pixels in 8 bits, turned as their EXIF says."""
    if _is_deep(image) and not image.mode.startswith(_DEEP_MODES) and tones.has_scale:
        exif, values = image.getexif(), _deep_colour(path)
        alpha = (values[..., 3:] >> 8).astype("uint8")
        image = Image.fromarray(np.concatenate([tones.of_deep(values[..., :3]), alpha], axis=-1))
        image.info["exif"] = exif.tobytes()
    try:
        _reduced(image, least_side).load()
    except OSError:
        if image.format not in _JPEG or not (whole := _with_end_marker(path, least_side)):
            raise
        image = whole
    ImageOps.exif_transpose(image, in_place=True)
    if not image.mode.startswith(_DEEP_MODES):
        return image
    values = np.asarray(image)
    grey = tones.of_deep(values)
    if "transparency" in image.info:
        grey[values == image.info["transparency"]] = tones.background
    return Image.fromarray(grey)


def _reduced(image: Image.Image, least_side: int) -> Image.Image:
    if least_side and image.format in _JPEG:
        image.draft(None, (least_side, least_side))
    return image


def _with_end_marker(path: Path, least_side: int) -> Image.Image | None:
    """Mends a JPEG that lacks only its last two bytes: what is put there then changes no pixel."""
    endings = (filler * 64 + b"\xff\xd9" for filler in (b"\x00", b"\xa5"))
    first, second = (
        _reduced(Image.open(io.BytesIO(path.read_bytes() + x), formats=["JPEG"]), least_side)
        for x in endings
    )
    return first if first.tobytes() == second.tobytes() else None


def _resized(image: Image.Image, size: int, tones: Tones) -> np.ndarray:
    if image.has_transparency_data:
        image = tones.flattened(image)
    if image.mode != "RGB":
        image = image.convert("RGB")
    return np.asarray(image.resize((size, size), Image.Resampling.BILINEAR))
