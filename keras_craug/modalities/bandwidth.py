"""The sample rate that keeps what a set of recordings is about."""

from collections.abc import Iterable

import numpy as np
import scipy

USUAL_RATE = 16000
_HIGHER_RATES = (32_000, 48_000, 96_000, 128_000, 192_000, 256_000, 384_000, 500_000)
_KEPT_SHARE = 0.45  # Of the rate. A resampler rolls off above it.
_FLOOR_DECIBELS, _MARGIN_DECIBELS = -70, 10


def needed_hertz(waveform: np.ndarray, sample_rate: int) -> float:
    """Returns how high the sound goes that stands out most, or 0 if the usual rate keeps that.

    What counts is the height over the background, because wind and traffic are louder than a bat.
    """
    padded = np.pad(waveform, (0, max(1024 - len(waveform), 0)))
    hertz, _, power = scipy.signal.spectrogram(padded, sample_rate, "hann", 512, 256)
    power += power.max() * 10 ** (_FLOOR_DECIBELS / 10) + 1e-30
    background = scipy.ndimage.median_filter(np.median(power, axis=1), 31, mode="mirror")
    height = 10 * np.log10(power.max(axis=1) / background)
    is_kept = hertz < _KEPT_SHARE * USUAL_RATE
    if height.max() < height[is_kept].max() + _MARGIN_DECIBELS:
        return 0
    return float(hertz[height > height.max() - _MARGIN_DECIBELS].max())


def rate_for(needs_by_class: Iterable[list[float]]) -> int:
    """Returns the lowest of the common rates that keeps most recordings of every class."""
    need = max((max(x) for x in needs_by_class if np.count_nonzero(x) > len(x) / 2), default=0)
    return next(
        (x for x in (USUAL_RATE, *_HIGHER_RATES) if _KEPT_SHARE * x > need), _HIGHER_RATES[-1]
    )
