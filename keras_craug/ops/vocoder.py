"""Time stretch, pitch shift and speed change, each with its own rate per example.

Every tensor's shape follows from the clip length and the largest rate allowed, so the work is the
same whichever rates are drawn. Outputs keep the input's length and its start.
"""

import math

import numpy as np
from keras import ops

from keras_craug.ops import spectral
from keras_craug.ops.batch import gather, positions
from keras_craug.ops.fusion import fused
from keras_craug.ops.spectral import Spectrum
from keras_craug.types import Tensor

_HOP_SECONDS = 0.008
_OVERSAMPLING = 2
_STEP_RESOLUTION = 8192
_SILENCE = 1e-15


def time_stretch(waveforms: Tensor, rate: Tensor, sample_rate: int) -> Tensor:
    """Plays each clip `rate` times as fast, at the same pitch."""
    samples, hop = waveforms.shape[1], _hop(sample_rate)
    spectrum = _retime(spectral.analyze(waveforms, hop), rate, samples // hop + spectral.OVERLAP)
    return spectral.synthesize(spectrum, hop)[:, :samples]


def pitch_shift(waveforms: Tensor, ratio: Tensor, highest_ratio: float, sample_rate: int) -> Tensor:
    """Multiplies each clip's frequencies by `ratio`, at the same tempo."""
    samples, hop = waveforms.shape[1], _hop(sample_rate)
    frames = math.ceil(samples * highest_ratio / hop) + spectral.OVERLAP
    spectrum = _retime(spectral.analyze(waveforms, hop), 1 / ratio, frames)
    return _play(spectrum, ratio, hop, samples)


def change_speed(waveforms: Tensor, rate: Tensor, sample_rate: int) -> Tensor:
    """Plays each clip `rate` times as fast, like a tape: the pitch changes too."""
    hop = _hop(sample_rate)
    return _play(spectral.analyze(waveforms, hop), rate, hop, waveforms.shape[1])


def _hop(sample_rate: int) -> int:
    return 2 ** round(math.log2(sample_rate * _HOP_SECONDS))


@fused
def _retime(spectrum: Spectrum, rate: Tensor, frames: int) -> Spectrum:
    """A phase vocoder: drops or repeats frames, and turns their phases to continue each partial.

    Output frame `t` is source frame `i[t]` times a unit complex number per bin. That rotation
    must absorb the phase difference between frame `i[t - 1]`, which was just played, and frame
    `i[t] - 1`, which the source had there. It stays 1 at rate 1, so that rate is the identity.
    """
    last = spectrum[0].shape[1] - 1
    source = ops.cast(ops.round(positions(frames) * rate[:, None]), "int32")
    played = ops.pad(source[:, :-1], [[0, 0], [1, 0]])

    def frames_at(indices: Tensor) -> Spectrum:
        real, imaginary = (gather(x, ops.clip(indices, 0, last)) for x in spectrum)
        return real, imaginary

    real, imaginary = frames_at(source - 1)
    jumps = [ops.swapaxes(x, 0, 1) for x in _multiply(frames_at(played), (real, -imaginary))]
    start = (ops.ones_like(jumps[0][0]), ops.zeros_like(jumps[0][0]))
    _, (cos, sin) = ops.scan(_next_rotation, start, tuple(jumps), length=frames)
    return _multiply(frames_at(source), (ops.swapaxes(cos, 0, 1), ops.swapaxes(sin, 0, 1)))


def _next_rotation(rotation: Spectrum, jump: Spectrum) -> tuple[Spectrum, Spectrum]:
    # A jump's size is its bin's power, so summing neighbours lets each spectral peak set the phase
    # of its whole lobe. That phase locking keeps the level and needs neither peaks nor angles.
    real, imaginary = (_sum_neighbours(x) for x in _multiply(rotation, jump))
    real = real + _SILENCE
    scale = ops.rsqrt(real * real + imaginary * imaginary + 1e-37)
    rotation = (real * scale, imaginary * scale)
    return rotation, rotation


def _sum_neighbours(values: Tensor) -> Tensor:
    padded = ops.pad(values, [[0, 0], [1, 1]])
    return padded[:, :-2] + values + padded[:, 2:]


def _multiply(a: Spectrum, b: Spectrum) -> Spectrum:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


def _play(spectrum: Spectrum, speed: Tensor, hop: int, samples: int) -> Tensor:
    """Synthesises a spectrum and resamples it, reading `speed` source samples per output sample.

    The costly parts of a good resampler are free in the frequency domain: the anti-aliasing
    filter, oversampling, and the prefilter that makes a cubic B-spline interpolate.
    """
    knots = spectral.synthesize(_prefiltered(spectrum, speed), hop * _OVERSAMPLING, lead=1)
    return _spline(knots, speed * _OVERSAMPLING, samples)


@fused
def _prefiltered(spectrum: Spectrum, speed: Tensor) -> Spectrum:
    bins = spectrum[0].shape[-1]
    of_nyquist = np.linspace(0, 1, bins, dtype="float32")
    prefilter = _OVERSAMPLING * 3 / (2 + np.cos(np.pi * of_nyquist / _OVERSAMPLING))
    prefilter[-1] /= 2  # The Nyquist bin gains a mirror image when it is oversampled.
    response = ops.cast(speed[:, None, None] * of_nyquist <= 1.0, "float32") * prefilter
    added_bins = [[0, 0], [0, 0], [0, (bins - 1) * (_OVERSAMPLING - 1)]]
    real, imaginary = (ops.pad(part * response, added_bins) for part in spectrum)
    return real, imaginary


@fused
def _spline(knots: Tensor, step: Tensor, samples: int) -> Tensor:
    whole, t = _read_positions(step, samples)
    u = 1 - t
    weights = (u * u * u, (3 * t - 6) * t * t + 4, (3 * u - 6) * u * u + 4, t * t * t)
    last = knots.shape[1] - 1
    taps = (gather(knots, ops.minimum(whole + tap, last)) for tap in range(4))
    return sum(tap * weight for tap, weight in zip(taps, weights, strict=True)) / 6


def _read_positions(step: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Returns the whole and fractional parts of `step * [0, 1, ..., count - 1]`.

    Fixed point keeps them exact. In float32 the jitter would be audible after a few seconds.
    """
    ticks = ops.cast(ops.round(step * _STEP_RESOLUTION), "int32")[:, None]
    high, low = np.divmod(np.arange(count, dtype="int32"), _STEP_RESOLUTION)
    low_ticks = ticks * low
    carried = low_ticks // _STEP_RESOLUTION
    fraction = ops.cast(low_ticks - carried * _STEP_RESOLUTION, "float32") / _STEP_RESOLUTION
    return ticks * high + carried, fraction
