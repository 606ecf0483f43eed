"""The Slaney mel scale, which is linear below 1 kHz and logarithmic above."""

import numpy as np

_BREAK_HERTZ = 1000.0
_BREAK_MEL = 15.0
_LOG_STEP = np.log(6.4) / 27


def filter_bank(
    sample_rate: int, frame_length: int, bands: int, lowest: float, highest: float
) -> np.ndarray:
    """Returns `(bins, bands)` triangular filters of equal area, as librosa's defaults do."""
    edges = _to_hertz(np.linspace(_to_mel(lowest), _to_mel(highest), bands + 2))
    left, centre, right = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(frame_length, 1 / sample_rate)[:, None]
    triangles = np.minimum((hertz - left) / (centre - left), (right - hertz) / (right - centre))
    return (np.maximum(triangles, 0) * 2 / (right - left)).astype("float32")


def _to_mel(hertz: float) -> float:
    if hertz < _BREAK_HERTZ:
        return hertz * _BREAK_MEL / _BREAK_HERTZ
    return _BREAK_MEL + np.log(hertz / _BREAK_HERTZ) / _LOG_STEP


def _to_hertz(mels: np.ndarray) -> np.ndarray:
    logarithmic = _BREAK_HERTZ * np.exp(_LOG_STEP * (mels - _BREAK_MEL))
    return np.where(mels < _BREAK_MEL, mels * _BREAK_HERTZ / _BREAK_MEL, logarithmic)
