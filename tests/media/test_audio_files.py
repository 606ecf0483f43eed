"""The same sound gives the same waveform however it was saved."""

import re
import struct

import numpy as np
import pytest
import soundfile

from keras_craug import InputError
from keras_craug.media import audio, files
from tests.helpers import decibels, peak_hertz, tone


@pytest.mark.parametrize(
    ("name", "sample_rate", "channels", "options"),
    [
        ("a.wav", 8000, 1, {"subtype": "PCM_U8"}),
        ("a.wav", 44100, 2, {"subtype": "PCM_24"}),
        ("a.wav", 16000, 1, {"subtype": "FLOAT"}),
        ("a.WAV", 48000, 6, {"format": "WAVEX"}),
        ("é ü.flac", 96000, 2, {}),
        ("a.aiff", 22050, 1, {}),
        ("a.ogg", 44100, 2, {}),
        ("a.mp3", 44100, 1, {}),
    ],
)
def test_a_tone_keeps_pitch_length_and_level(name, sample_rate, channels, options, tmp_path):
    soundfile.write(
        tmp_path / name, np.stack([tone(440, sample_rate)] * channels, -1), sample_rate, **options
    )
    waveform = audio.read(tmp_path / name, 16000)
    assert (waveform.shape, waveform.dtype) == ((16000,), "float32")
    assert peak_hertz(waveform) == pytest.approx(440, abs=0.2)
    assert decibels(waveform) == pytest.approx(decibels(tone(440)), abs=0.3)


def test_blocks_join_without_a_seam(tmp_path):
    soundfile.write(tmp_path / "long.wav", tone(440, 44100, 50), 44100, "FLOAT")
    np.testing.assert_allclose(
        audio.read(tmp_path / "long.wav", 16000)[500:-500],
        tone(440, 16000, 50)[500:-500],
        atol=1e-4,
    )


@pytest.mark.parametrize(("samples", "reason"), [([], "no samples"), ([0, np.nan], "not finite")])
def test_unusable_recordings(samples, reason, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.array(samples), 16000, "FLOAT")
    with pytest.raises(InputError, match=reason):
        audio.read(tmp_path / "a.wav", 16000)


def test_too_long_a_recording_is_refused_from_the_header(tmp_path):
    size = 5 * 3600 * 8000
    layout = struct.pack("<IHHIIHH", 16, 1, 1, 8000, 8000, 1, 8)
    with (tmp_path / "day.wav").open("wb") as file:
        file.write(b"RIFF" + struct.pack("<I", size + 36) + b"WAVEfmt " + layout + b"data")
        file.write(struct.pack("<I", size))
        file.truncate(size + 44)
    with pytest.raises(InputError, match="longer than 4 hours"):
        audio.probe(tmp_path / "day.wav")


def test_every_real_recording_loads_but_the_odd_integer_depths(real_data):
    paths = [
        path for path in files.walk(real_data("formats")) if files.modality_of(path) == "audio"
    ]
    odd = [path for path in paths if re.search(r"-(36|45|53|64)bit\.wav", path.name)]
    assert len(odd) == 4
    for path in odd:
        with pytest.raises(InputError, match=r"libsndfile cannot decode it: ."):
            audio.read(path, 16000)
    assert all(len(audio.read(path, 16000)) for path in paths if path not in odd)
