"""Recordings through libsndfile, for runs of format version 1 and for big-endian WAV files."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr

from keras_craug.errors import InputError
from keras_craug.media.header import Header

_BLOCK_SAMPLES = 2**20


def probe(path: Path) -> Header:
    with _opened(path) as sound:
        return Header((sound.frames,), sound.samplerate)


def stream(path: Path, sample_rate: int) -> Iterator[np.ndarray]:
    """Yields the mean of the channels. For an MP3, the blocks' size is part of the result."""
    with _opened(path) as sound:
        resampler, last = soxr.ResampleStream(sound.samplerate, sample_rate, 1), False
        while not last:
            block = sound.read(_BLOCK_SAMPLES, dtype="float32", always_2d=True).mean(axis=1)
            if not np.isfinite(block).all():
                raise InputError("it holds samples that are not finite")
            last, same_rate = len(block) < _BLOCK_SAMPLES, sound.samplerate == sample_rate
            yield block if same_rate else resampler.resample_chunk(block, last=last)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    try:
        with path.open("rb") as file, soundfile.SoundFile(os.dup(file.fileno())) as sound:
            if not sound.frames:
                raise InputError("it holds no samples")
            yield sound
    except soundfile.LibsndfileError as error:
        raise InputError(f"libsndfile cannot decode it: {error.error_string}") from error
