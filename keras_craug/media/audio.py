"""Decoding recordings to mono float32 at a chosen rate, with FFmpeg."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
import soxr

from keras_craug.errors import InputError
from keras_craug.media import files, libsndfile
from keras_craug.media.header import Header

MAX_HOURS = 4
_BLOCK_SAMPLES = 2**18
_CANCELLED = 0.1
_MOST_BAD_PACKETS = 3
# Playlists are left out, because FFmpeg would follow them to other files and to the network.
_CONTAINERS = "aac,aiff,amr,asf,au,caf,flac,matroska,mov,mp3,nistsphere,ogg,w64,wav,wv"


def probe(path: Path) -> Header:
    """Counts the packets, because a header may give no length or a wrong one."""
    if _is_big_endian(path):
        _check_length((header := libsndfile.probe(path)).seconds)
        return header
    with _opened(path) as stream:
        tick, ticks = float(stream.time_base or 1 / stream.rate), 0
        for packet in stream.container.demux(stream):  # type: ignore[attr-defined]
            ticks += packet.duration or 0
            _check_length(ticks * tick)
        if not ticks:
            raise InputError("it holds no samples")
        return Header((round(ticks * tick * stream.rate),), stream.rate)


def read(path: Path, sample_rate: int, seconds: float = math.inf) -> np.ndarray:
    """Returns the mean of the channels, or the loudest one if they cancel each other.

    Args:
        seconds: Stops reading soon after so much.
    """
    if _is_big_endian(path):
        return libsndfile.read(path, sample_rate)
    waveform, energies, energy_of_mean = _mixed(path, sample_rate, seconds, slice(None))
    if energy_of_mean < _CANCELLED * energies.mean() / len(energies):
        loudest = int(energies.argmax())
        waveform, _, _ = _mixed(path, sample_rate, seconds, slice(loudest, loudest + 1))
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


def _mixed(
    path: Path, sample_rate: int, seconds: float, channels: slice
) -> tuple[np.ndarray, np.ndarray, float]:
    """Returns those channels' mean, the energy of each, and that of the mean.

    It resamples block by block, to keep memory low.
    """
    with _opened(path) as stream:
        rate, parts, samples = stream.rate, [], 0
        resampler, energies, energy = soxr.ResampleStream(rate, sample_rate, 1), np.zeros(()), 0.0
        for block in _blocks(stream):
            mean = block[:, channels].mean(axis=1) if block.shape[1] > 1 else block[:, 0]
            energies, energy = energies + np.einsum("sc,sc->c", block, block), energy + mean @ mean
            parts.append(mean if rate == sample_rate else resampler.resample_chunk(mean))
            _check_length((samples := samples + len(mean)) / rate)
            if samples / rate > seconds:
                break
    if not parts:
        raise InputError("it holds no samples")
    if rate != sample_rate:
        parts.append(resampler.resample_chunk(np.zeros(0, "float32"), last=True))
    return np.concatenate(parts), energies, energy


def _blocks(stream: av.AudioStream) -> Iterator[np.ndarray]:
    """Yields `(samples, channels)` floats."""
    to_float = av.AudioResampler("flt", stream.layout, stream.rate, _BLOCK_SAMPLES)
    for frame in itertools.chain(_frames(stream), [None]):
        for block in to_float.resample(frame):
            yield block.to_ndarray().reshape(block.samples, -1)


def _frames(stream: av.AudioStream) -> Iterator[av.AudioFrame]:
    """Passes over a few bad packets, as players do: tags and padding often look like one."""
    bad = 0
    for count, packet in enumerate(stream.container.demux(stream)):  # type: ignore[attr-defined]
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            if (bad := bad + 1) > _MOST_BAD_PACKETS + count / 100:
                raise


def _is_big_endian(path: Path) -> bool:
    """FFmpeg refuses some such WAV files, and reads others as noise."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(4) == b"RIFX"
    return False


def _check_length(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise InputError(f"it is longer than {MAX_HOURS} hours")


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[av.AudioStream]:
    # Looking through a WAV's samples for a hidden codec takes six times as long as the rest.
    options = {"format_whitelist": _CONTAINERS, "max_probe_packets": "0"}
    try:
        with av.open(str(path.absolute()), options=options) as container:
            if not container.streams.audio or not container.streams.audio[0].codec_context:
                raise InputError("it holds no sound that FFmpeg can decode")
            yield container.streams.audio[0]
    except OSError as error:
        raise InputError(str(error.strerror)) from error
    except av.FFmpegError as error:
        raise InputError(f"FFmpeg cannot decode it: {error.strerror}") from error
