"""Short-time Fourier analysis and synthesis of `(batch, samples)` waveforms.

A spectrum is a `(real, imaginary)` pair of `(batch, frames, bins)` tensors, because `keras.ops`
has no complex type.
"""

import numpy as np
from keras import ops

from keras_craug.ops import fourier
from keras_craug.ops.fusion import fused
from keras_craug.types import Tensor

Spectrum = tuple[Tensor, Tensor]

OVERLAP = 4
"""Frames that cover each sample in `analyze` and `synthesize`."""

_HANN_SQUARED_OVERLAP_SUM = 1.5


def hann(length: int) -> np.ndarray:
    """Returns the periodic Hann window."""
    return np.hanning(length + 1)[:-1].astype("float32")


def frame(waveforms: Tensor, length: int, hop: int, count: int | Tensor) -> Tensor:
    """Cuts `count` Hann-windowed frames, the first centred on sample 0, with silence outside."""
    batch, samples = ops.shape(waveforms)
    hops_per_frame = -(-length // hop)
    blocks = count + hops_per_frame - 1
    padded = ops.pad(waveforms, [[0, 0], [length // 2, _at_least_zero(blocks * hop - samples)]])
    padded = ops.reshape(padded[:, : blocks * hop], (batch, blocks, hop))
    # Slices of whole hops copy memory in runs, which a gather of single samples does not.
    shifted = [padded[:, shift : shift + count] for shift in range(hops_per_frame)]
    return ops.concatenate(shifted, axis=-1)[..., :length] * hann(length)


def analyze(waveforms: Tensor, hop: int) -> Spectrum:
    """Returns the spectra of frames `OVERLAP` hops long, up to a silent one past the end."""
    length, count = OVERLAP * hop, waveforms.shape[1] // hop + OVERLAP
    return fourier.rfft(fused(frame)(waveforms, length, hop, count), length)


def synthesize(spectrum: Spectrum, hop: int, lead: int = 0) -> Tensor:
    """Inverts `analyze` by overlap-add, starting `lead` samples early."""
    return _overlap_add(fourier.irfft(spectrum, OVERLAP * hop), hop, lead)


@fused
def _overlap_add(frames: Tensor, hop: int, lead: int) -> Tensor:
    _, count, length = frames.shape
    blocks = sum(
        ops.pad(part, [[0, 0], [shift, OVERLAP - 1 - shift], [0, 0]])
        for shift, part in enumerate(ops.split(frames * hann(length), OVERLAP, axis=-1))
    )
    waveforms = ops.reshape(blocks, (-1, (count + OVERLAP - 1) * hop))[:, length // 2 - lead :]
    # No frame is centred before sample 0, so fewer windows overlap in the first hop.
    overlap = np.full(waveforms.shape[1], _HANN_SQUARED_OVERLAP_SUM, "float32")
    overlap[: hop + lead] -= hann(length)[-hop - lead :] ** 2
    return waveforms * (1 / overlap)


def power(
    waveforms: Tensor, length: int, hop: int, *, portable: bool, bins: int | None = None
) -> Tensor:
    """Returns a power spectrogram. The `portable` way is slower, and runs in LiteRT and ONNX.

    Args:
        bins: How many of the lowest bins to keep. By default all.
    """
    count = ops.shape(waveforms)[1] // hop + 1
    if portable:
        turns = np.outer(np.arange(length), np.arange(length // 2 + 1)[:bins]) / length
        frames, basis = frame(waveforms, length, hop, count), np.exp(-2j * np.pi * turns)
        real, imaginary = (
            ops.matmul(frames, x.astype("float32")) for x in (basis.real, basis.imag)
        )
    else:
        cut = fused(frame) if isinstance(count, int) else frame
        real, imaginary = fourier.rfft(cut(waveforms, length, hop, count), length)
        real, imaginary = real[..., :bins], imaginary[..., :bins]
    return real * real + imaginary * imaginary


def _at_least_zero(count: int | Tensor) -> int | Tensor:
    return max(count, 0) if isinstance(count, int) else ops.maximum(count, 0)
