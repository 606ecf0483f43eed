"""Recordings that were recoded, resampled or made louder, and cuts that overlap."""

import functools
from collections.abc import Sequence

import numpy as np
import scipy

from keras_craug.copies import Links, neighbours

_WINDOW_SECONDS, _HOP_SECONDS = 0.096, 0.016
_EDGES = np.linspace(150**0.5, 3400**0.5, 41) ** 2  # In hertz. Even a telephone keeps these.
_STEPS_PER_DECIBEL, _DEPTH = 2, 80  # Only what lies within 40 dB of the peak survives recoding.
_FRAMES_AT_ONCE = 1024
_REACH = 4  # Frames to each side of an anchor.
_CANDIDATES, _LEAST_COSINE = 3, 0.7
_FEWEST_FRAMES = 11
_LIMIT, _HOPELESS = 0.08, 0.3
_FAINT = 300  # Ripples with less energy than this identify nothing.


def fingerprint(waveform: np.ndarray, sample_rate: int) -> np.ndarray:
    """Returns a coarse `(frames, bands)` spectrogram, in half decibels with its peak at 255."""
    length = round(_WINDOW_SECONDS * sample_rate)
    padded = np.pad(waveform, (0, max(length - len(waveform), 0)))
    frames = np.lib.stride_tricks.sliding_window_view(padded, length)
    starts = np.arange(0, len(frames) - 0.5, _HOP_SECONDS * sample_rate).round().astype(int)
    window, bands = _analysis(length)
    power = np.concatenate(
        [
            abs(scipy.fft.rfft(frames[some] * window)[:, : len(bands)]) ** 2 @ bands
            for some in np.array_split(starts, len(starts) // _FRAMES_AT_ONCE + 1)
        ]
    )
    levels = _STEPS_PER_DECIBEL * 10 * np.log10(power + 1e-20)
    return (levels - levels.max() + 255).clip(0, 255).round().astype("uint8")


def links(fingerprints: Sequence[np.ndarray]) -> Links:
    """Matches the surroundings of loud moments, then compares all that the two have in common."""
    anchors = [_anchors(x) for x in fingerprints]
    owners = np.repeat(np.arange(len(anchors)), [len(x) for x in anchors])
    frames = np.concatenate(anchors)
    keys = np.concatenate([*map(_described, fingerprints, anchors, strict=True)])
    query, key = neighbours.nearest(keys, keys, owners, _CANDIDATES, _LEAST_COSINE)
    pairs = np.stack([owners[query], owners[key], frames[key] - frames[query]], axis=-1)
    pairs = np.where(pairs[:, :1] < pairs[:, 1:2], pairs, pairs[:, [1, 0, 2]] * [1, 1, -1])
    pairs = np.unique(pairs, axis=0)
    distance = np.array([_distance(fingerprints[a], fingerprints[b], lag) for a, b, lag in pairs])
    return Links(*(x[distance < _LIMIT] for x in (pairs[:, 0], pairs[:, 1], distance / _LIMIT)))


@functools.cache
def _analysis(length: int) -> tuple[np.ndarray, np.ndarray]:
    hertz = np.arange(min(length // 2 + 1, _EDGES[-1] * _WINDOW_SECONDS))[:, None] / _WINDOW_SECONDS
    bands = (hertz >= _EDGES[:-1]) & (hertz < _EDGES[1:])
    return np.hanning(length).astype("float32"), bands.astype("float32")


def _anchors(levels: np.ndarray) -> np.ndarray:
    """Returns the frames where the level bends down most, which any cut of the sound shares."""
    if len(levels) < _FEWEST_FRAMES:
        return np.zeros(0, int)
    loudness = np.log((10 ** (levels / np.float32(40))).sum(-1))
    bend = (2 * loudness[2:-2] - loudness[:-4] - loudness[4:])[_REACH - 2 : 2 - _REACH]
    is_peak = bend == scipy.ndimage.maximum_filter1d(bend, 2 * _REACH + 1)
    return _REACH + np.flatnonzero(is_peak & (np.diff(bend, prepend=-1) != 0))


def _described(levels: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    patches = levels[anchors[:, None] + np.arange(-_REACH, _REACH + 1)].astype("float32")
    patches = np.maximum(patches, patches.max((1, 2), keepdims=True, initial=0) - _DEPTH)
    cosines = (
        scipy.fft.dctn(patches, axes=(1, 2))[:, :4, 8:28]
        * np.arange(1, 5, dtype="float32")[:, None]
    )
    return cosines.reshape(len(anchors), 80)


def _distance(first: np.ndarray, second: np.ndarray, lag: int) -> float:
    """One minus the correlation of the ripples, in which two takes of a word differ."""
    best = 1.0
    # A cut seldom falls on a frame, so the lags between frames are tried too.
    for halves in (0, 1, -1, 2, -2):
        shift, is_between = divmod(2 * lag + halves, 2)
        b = second[:-1] / 2 + second[1:] / 2 if is_between else second
        a, b = first[max(-shift, 0) :], b[max(shift, 0) :]
        if (shared := min(len(a), len(b))) >= _FEWEST_FRAMES:
            (a, a_loud), (b, b_loud) = _ripples(a[:shared]), _ripples(b[:shared])
            weights = np.minimum(a_loud, b_loud)
            power = np.sqrt((a * a) @ weights * ((b * b) @ weights))
            best = min(best, 1 - float((a * b) @ weights / (power + _FAINT)))
        if not _LIMIT <= best < _HOPELESS:
            break
    return best


def _ripples(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the changes over both time and pitch, and how loud each place is, from 0 to 1."""
    x = levels.astype("float32")
    a, b, c, d = x[4:, 1:], x[4:, :-1], x[:-4, 1:], x[:-4, :-1]
    loudness = np.minimum(np.minimum(a, b), np.minimum(c, d))
    return (a - b - c + d).ravel(), np.maximum((loudness - loudness.max()) / _DEPTH + 1, 0).ravel()
