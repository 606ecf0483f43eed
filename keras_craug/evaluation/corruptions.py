"""Damage that real inputs suffer and that no augmentation preset applies. All is deterministic."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image
from scipy import ndimage, signal

from keras_craug.data.formats import AudioFormat, Format

Corruption = Callable[[np.ndarray], np.ndarray]


def for_format(format: Format) -> dict[str, Corruption]:
    """Returns named functions from one decoded example to a damaged one of the same shape."""
    if not isinstance(format, AudioFormat):
        return {
            "motion blur": _motion_blur,
            "JPEG at quality 20": _jpeg,
            "dead pixels": _dead_pixels,
            "pixelation": _pixelate,
        }
    rate = format.sample_rate
    band = signal.butter(4, (300, min(3000, 0.45 * rate)), "bandpass", fs=rate, output="sos")
    return {
        "telephone band": lambda x: signal.sosfilt(band, x).astype("float32"),
        "clipping at -12 dB": lambda x: np.clip(x, -abs(x).max() / 4, abs(x).max() / 4),
        "echo after 80 ms": lambda x: x + 0.5 * np.pad(x, (round(0.08 * rate), 0))[: len(x)],
        "mains hum": lambda x: x + x.std() * np.sin(2 * np.pi * 50 / rate * np.arange(len(x))),
    }


def _motion_blur(image: np.ndarray) -> np.ndarray:
    return ndimage.uniform_filter1d(image, max(len(image) // 8, 2), axis=1)


def _jpeg(image: np.ndarray) -> np.ndarray:
    encoded = io.BytesIO()
    Image.fromarray(image).save(encoded, "JPEG", quality=20)
    return np.asarray(Image.open(encoded))


def _dead_pixels(image: np.ndarray) -> np.ndarray:
    draw = np.random.default_rng(image.sum()).random((*image.shape[:2], 1))
    return np.where(draw < 0.01, 0, np.where(draw > 0.99, 255, image)).astype("uint8")


def _pixelate(image: np.ndarray) -> np.ndarray:
    coarse = Image.fromarray(image).reduce(max(len(image) // 24, 2))
    return np.asarray(coarse.resize(image.shape[:2], Image.Resampling.NEAREST))
