"""Decoding recordings to mono float32 at a chosen rate."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr

from keras_craug.errors import InputError
from keras_craug.media import files
from keras_craug.media.header import Header

MAX_HOURS = 4
_BLOCK_SAMPLES = 2**20


def probe(path: Path) -> Header:
    with _opened(path) as sound:
        return Header((sound.frames,), sound.samplerate)


def read(path: Path, sample_rate: int) -> np.ndarray:
    """Returns the mean of the channels, resampled block by block to keep memory low."""
    with _opened(path) as sound:
        resampler = soxr.ResampleStream(sound.samplerate, sample_rate, 1)
        parts, last = [], False
        while not last:
            block = sound.read(_BLOCK_SAMPLES, dtype="float32", always_2d=True).mean(axis=1)
            last = len(block) < _BLOCK_SAMPLES
            same_rate = sound.samplerate == sample_rate
            parts.append(block if same_rate else resampler.resample_chunk(block, last=last))
    waveform = np.concatenate(parts)
    if not np.isfinite(waveform).all():
        raise InputError("it holds samples that are not finite")
    return waveform


def read_folder(folder: Path, sample_rate: int) -> list[np.ndarray]:
    """Reads every recording below a folder."""
    recordings = []
    for path in files.walk(files.existing(folder)):
        if files.modality_of(path) == "audio":
            try:
                recordings.append(read(path, sample_rate))
            except InputError as error:
                raise InputError(f"Cannot read {path}: {error}") from error
    if not recordings:
        raise InputError(f"No audio files in {folder}.")
    return recordings


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    try:
        # Python opens the file, because libsndfile would only ever say "System error".
        with path.open("rb") as file, soundfile.SoundFile(os.dup(file.fileno())) as sound:
            if sound.frames == 0:
                raise InputError("it holds no samples")
            if sound.frames > MAX_HOURS * 3600 * sound.samplerate:
                raise InputError(f"it is longer than {MAX_HOURS} hours")
            yield sound
    except soundfile.LibsndfileError as error:
        raise InputError(f"libsndfile cannot decode it: {error.error_string}") from error
    except OSError as error:
        raise InputError(str(error.strerror)) from error
