"""Named functions from one decoded example to a damaged one of the same shape."""

import io

import numpy as np
import scipy
from PIL import Image

from keras_craug.modalities.base import Corruption


def of_audio(rate: int) -> dict[str, Corruption]:
    band = scipy.signal.butter(4, (300, min(3000, 0.45 * rate)), "bandpass", fs=rate, output="sos")
    return {
        "telephone band": lambda x: scipy.signal.sosfilt(band, x).astype("float32"),
        "clipping at -12 dB": lambda x: np.clip(x, -abs(x).max() / 4, abs(x).max() / 4),
        "echo after 80 ms": lambda x: x + 0.5 * np.pad(x, (round(0.08 * rate), 0))[: len(x)],
        "mains hum": lambda x: x + x.std() * np.sin(2 * np.pi * 50 / rate * np.arange(len(x))),
    }


def _motion_blur(image: np.ndarray) -> np.ndarray:
    return scipy.ndimage.uniform_filter1d(image, max(len(image) // 8, 2), axis=1)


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


OF_IMAGES: dict[str, Corruption] = {
    "motion blur": _motion_blur,
    "JPEG at quality 20": _jpeg,
    "dead pixels": _dead_pixels,
    "pixelation": _pixelate,
}
