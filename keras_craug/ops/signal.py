"""Time-domain changes of `(batch, samples)` waveforms."""

import math

from keras import ops

from keras_craug.ops import fourier
from keras_craug.ops.batch import gather, positions
from keras_craug.ops.fusion import fused
from keras_craug.types import Tensor


def rms(waveforms: Tensor) -> Tensor:
    """Returns each clip's root mean square, as `(batch, 1)`."""
    return ops.sqrt(ops.mean(ops.square(waveforms), axis=-1, keepdims=True))


def apply_gain(waveforms: Tensor, decibels: Tensor) -> Tensor:
    """Makes each clip louder by `decibels`."""
    return waveforms * ops.exp(decibels * (math.log(10) / 20))[:, None]


def match_level(waveforms: Tensor, reference: Tensor) -> Tensor:
    """Scales each clip to the level of `reference`. Silence stays silent."""
    return waveforms * (rms(reference) / ops.maximum(rms(waveforms), 1e-12))


@fused
def add_noise(waveforms: Tensor, noise: Tensor, snr: Tensor) -> Tensor:
    """Adds noise that is `snr` decibels quieter than each clip."""
    return waveforms + apply_gain(match_level(noise, waveforms), -snr)


@fused
def delay(waveforms: Tensor, samples: Tensor) -> Tensor:
    """Moves each clip later by whole samples, or earlier if negative, and fills with silence."""
    length = ops.shape(waveforms)[1]
    source = ops.arange(length, dtype="int32") - ops.cast(samples, "int32")[:, None]
    inside = ops.clip(source, 0, length - 1)
    return ops.where(ops.equal(source, inside), gather(waveforms, inside), 0.0)


def convolve(waveforms: Tensor, responses: Tensor, onset: int) -> Tensor:
    """Convolves each clip with its own response, whose sample `onset` counts as time zero."""
    samples = waveforms.shape[1]
    responses = responses[:, : onset + samples]
    length = 2 ** math.ceil(math.log2(samples + responses.shape[1]))
    (a, b), (c, d) = (fourier.rfft(x, length) for x in (waveforms, responses))
    return fourier.irfft((a * c - b * d, a * d + b * c), length)[:, onset : onset + samples]


def span(length: int | Tensor, place: Tensor, width: Tensor) -> Tensor:
    """Returns a boolean mask over a new last axis, true on `width` neighbouring positions.

    `place` runs from 0, for a span at the start, up to 1, for a span at the end.
    """
    start = ops.floor(place * (ops.cast(length, "float32") - width + 1))[..., None]
    index = positions(length)
    return ops.logical_and(index >= start, index < start + width[..., None])
