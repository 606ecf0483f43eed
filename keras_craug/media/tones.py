"""From deep or transparent pixels to 8-bit RGB, so that a whole set keeps its content."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from PIL import Image

from keras_craug.errors import InputError

_STRAY_SHARE = 0.001
_BACKGROUNDS, _LEAST_CONTRAST = (255, 0, 128), 32
_DARKEST_WHITE = 32


class Tones(NamedTuple):
    """How a run reads pixels.

    Attributes:
        black: The value of a deep image that becomes 0.
        white: The one that becomes 255. If the two are equal, the type's whole range is used.
        background: The grey that shows through transparency.
        refuses_dark: Whether a deep image that the whole range would blacken is an error.
    """

    black: float = 0
    white: float = 0
    background: int = 255
    refuses_dark: bool = True

    @property
    def has_scale(self) -> bool:
        return self.white > self.black

    def of_deep(self, values: np.ndarray) -> np.ndarray:
        if not np.isfinite(values).all():
            raise InputError("it holds values that are not finite")
        if self.has_scale:
            scaled = (values.astype("float32") - self.black) * (255 / (self.white - self.black))
            return np.rint(scaled.clip(0, 255)).astype("uint8")
        white = _whole_range(values)
        is_dark = self.refuses_dark and values.min() < values.max() < white * _DARKEST_WHITE / 255
        if is_dark or not 0 <= values.min() <= values.max() <= white:
            raise InputError(
                f"its values run from {values.min():g} to {values.max():g}, and the training "
                f"images gave no scale for them but 0 to {white}"
            )
        return (np.rint(values * 255) if white == 1 else values >> 8).astype("uint8")

    def flattened(self, image: Image.Image) -> Image.Image:
        backdrop = Image.new("RGBA", image.size, (self.background,) * 3 + (255,))
        return Image.alpha_composite(backdrop, image.convert("RGBA"))


def scale_for(deep: Iterable[np.ndarray]) -> tuple[float, float]:
    """Returns the black and white of a set of deep images, or zeros if there are none."""
    ends, whole = [], 0
    for values in deep:
        if np.isfinite(values).all():
            ends.append(np.quantile(values, [_STRAY_SHARE, 1 - _STRAY_SHARE]))
            whole = max(whole, _whole_range(values))
    if not ends:
        return 0, 0
    black, white, dimmest = np.min(ends), np.max(ends), np.min(ends, axis=0)[1]
    fills = black >= 0 and white <= whole and white - black > whole / 2 and dimmest > whole / 4
    return (0, whole) if fills else (float(black), float(white))


def background_for(transparent: Iterable[Image.Image]) -> int:
    """Returns white, unless some subject would vanish on it. Then black, or else grey."""
    contrasts = []
    for image in transparent:
        pixels = np.asarray(image.convert("RGBA")).reshape(-1, 4).astype("int16")
        if 0 < (is_subject := pixels[:, 3] > 127).mean() < 1:
            subject = pixels[is_subject, :3]
            contrasts.append([np.quantile(abs(subject - x).max(-1), 0.9) for x in _BACKGROUNDS])
    vanishing = (np.reshape(contrasts, (-1, len(_BACKGROUNDS))) < _LEAST_CONTRAST).sum(0)
    return _BACKGROUNDS[vanishing.argmin()]


def _whole_range(values: np.ndarray) -> int:
    return 1 if values.dtype.kind == "f" else 65535
