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

_BLOCK_SAMPLES = 2**18
_CANCELLED = 0.1
_MOST_BAD_PACKETS = 3
# Playlists are left out, because FFmpeg would follow them to other files and to the network.
_CONTAINERS = "aac,aiff,amr,asf,au,caf,flac,matroska,mov,mp3,nistsphere,ogg,w64,wav,wv"


def probe(path: Path) -> Header:
    """Counts the packets, because a header may give no length or a wrong one."""
    if _is_big_endian(path):
        return libsndfile.probe(path)
    with _opened(path) as track:
        tick, packets = float(track.time_base or 1 / track.rate), _packets(track)
        ticks = sum(packet.duration or 0 for packet in packets)
        if not ticks:
            raise InputError("it holds no samples")
        return Header((round(ticks * tick * track.rate),), track.rate)


def read(path: Path, sample_rate: int, seconds: float = math.inf) -> np.ndarray:
    """Returns a recording whole, or stops reading soon after so many `seconds`."""
    parts, samples = [], 0
    for part in stream(path, sample_rate):
        parts.append(part)
        if (samples := samples + len(part)) > seconds * sample_rate:
            break
    return np.concatenate(parts)


def stream(path: Path, sample_rate: int) -> Iterator[np.ndarray]:
    """Yields a recording in blocks of a few seconds."""
    if _is_big_endian(path):
        yield from libsndfile.stream(path, sample_rate)
        return
    with _opened(path) as track:
        resampler, mono = soxr.ResampleStream(track.rate, sample_rate, 1), None
        for mono in map(_mono, _blocks(track)):
            if not np.isfinite(mono).all():
                raise InputError("it holds samples that are not finite")
            yield mono if track.rate == sample_rate else resampler.resample_chunk(mono)
        if mono is None:
            raise InputError("it holds no samples")
        if track.rate != sample_rate:
            yield resampler.resample_chunk(np.zeros(0, "float32"), last=True)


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


def _mono(block: np.ndarray) -> np.ndarray:
    """Returns the mean of the channels, or the loudest one if they cancel each other."""
    if (channels := block.shape[1]) == 1:
        return block[:, 0]
    mean, energies = block.mean(axis=1), np.einsum("sc,sc->c", block, block)
    is_cancelled = mean @ mean < _CANCELLED * energies.mean() / channels
    return block[:, energies.argmax()].copy() if is_cancelled else mean


def _blocks(track: av.AudioStream) -> Iterator[np.ndarray]:
    """Yields `(samples, channels)` floats."""
    to_float = av.AudioResampler("flt", track.layout, track.rate, _BLOCK_SAMPLES)
    for frame in itertools.chain(_frames(track), [None]):
        for block in to_float.resample(frame):
            yield block.to_ndarray().reshape(block.samples, -1)


def _frames(track: av.AudioStream) -> Iterator[av.AudioFrame]:
    """Passes over a few bad packets, as players do: tags and padding often look like one."""
    bad = 0
    for count, packet in enumerate(_packets(track)):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            if (bad := bad + 1) > _MOST_BAD_PACKETS + count / 100:
                raise


def _packets(track: av.AudioStream) -> Iterator[av.Packet]:
    return track.container.demux(track)  # type: ignore[attr-defined]


def _is_big_endian(path: Path) -> bool:
    """FFmpeg refuses some such WAV files, and reads others as noise."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(4) == b"RIFX"
    return False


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
