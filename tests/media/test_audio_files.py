"""The same sound gives the same waveform however it was saved."""

import re
import struct

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from keras_craug import InputError
from keras_craug.data.decoding import Decoder
from keras_craug.data.examples import Example
from keras_craug.media import audio, files
from keras_craug.modalities import Audio
from tests.helpers import decibels, peak_hertz, random, tone


@pytest.mark.parametrize(
    ("name", "sample_rate", "channels", "options"),
    [
        ("a.wav", 8000, 1, {"subtype": "PCM_U8"}),
        ("a.wav", 44100, 2, {"subtype": "PCM_24"}),
        ("a.wav", 16000, 1, {"subtype": "FLOAT"}),
        ("a.WAV", 48000, 6, {"format": "WAVEX"}),
        ("é ü.flac", 96000, 2, {}),
        ("a.wav", 16000, 2, {"subtype": "PCM_24", "endian": "BIG"}),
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
    assert waveform.dtype == "float32"
    assert abs(len(waveform) - 16000) <= 48 * name.endswith("ogg")  # FFmpeg drops 3 ms of Vorbis.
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


def test_too_long_a_recording_is_refused_from_the_header_unless_it_is_streamed(tmp_path):
    size = 5 * 3600 * 8000
    layout = struct.pack("<IHHIIHH", 16, 1, 1, 8000, 8000, 1, 8)
    with (tmp_path / "day.wav").open("wb") as file:
        file.write(b"RIFF" + struct.pack("<I", size + 36) + b"WAVEfmt " + layout + b"data")
        file.write(struct.pack("<I", size))
        file.truncate(size + 44)
    day = [Example("day", tmp_path / "day.wav")]
    assert [*Decoder(day, Audio).failures.values()] == ["it is longer than 4 hours"]
    ((_, blocks),) = Decoder(day, Audio, streams=True).decode(Audio(8000, 8000))
    assert len(next(blocks)) < 60 * 8000


def encoded(path, codec, waveform, rate=48000):
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(waveform[None], "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        for packet in (*stream.encode(frame), *stream.encode()):
            file.mux(packet)
    return path


@pytest.mark.parametrize(("name", "codec"), [("memo.m4a", "aac"), ("memo.webm", "libopus")])
def test_voice_memos(name, codec, tmp_path):
    waveform = audio.read(encoded(tmp_path / name, codec, tone(440, 48000)), 16000)
    assert (len(waveform), peak_hertz(waveform)) == pytest.approx((16000, 440), rel=0.01)


@pytest.mark.parametrize(
    ("name", "changes"),
    [("piped.flac", {22: bytes(20)}), ("unclosed.wav", {4: b"$\0\0\0", 40: bytes(4)})],
)
def test_a_header_without_a_length(name, changes, tmp_path, monkeypatch):
    soundfile.write(tmp_path / name, tone(440, 8000, 3), 8000)
    raw = bytearray((tmp_path / name).read_bytes())
    for offset, content in changes.items():
        raw[offset : offset + len(content)] = content
    (tmp_path / name).write_bytes(raw)
    assert (
        audio.probe(tmp_path / name).seconds == len(audio.read(tmp_path / name, 8000)) / 8000 == 3
    )


@pytest.mark.parametrize("damage", ["no length frame", "padding after the tag"])
def test_a_long_mp3_is_whole_and_has_no_dropout(damage, tmp_path):
    path, wave = tmp_path / "a.mp3", tone(440, 44100, 26)
    wave[:22050] += random().normal(0, 0.1, 22050)
    soundfile.write(path, wave, 44100)
    raw = path.read_bytes()
    tag = b"ID3\x03\0\0\0\0\0\x0a" + bytes(10 + 700)
    path.write_bytes(tag + raw if "tag" in damage else raw[raw.index(b"\xff\xfb", 100) :])
    waveform = audio.read(path, 44100)
    assert len(waveform) / 44100 == pytest.approx(26, abs=0.1)
    assert decibels(waveform[44100 : 25 * 44100].reshape(-1, 210)).min() > -10


def test_padding_after_an_mp3_is_passed_over(tmp_path):
    soundfile.write(path := tmp_path / "a.mp3", tone(440, 44100), 44100)
    path.write_bytes(path.read_bytes() + bytes(700))
    assert len(audio.read(path, 16000)) == pytest.approx(16000, rel=0.05)


def test_channels_in_opposite_phase_do_not_cancel(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.stack([tone(440), -tone(440)], -1), 16000, "FLOAT")
    np.testing.assert_array_equal(audio.read(tmp_path / "a.wav", 16000), tone(440))


def test_a_playlist_is_not_followed(tmp_path):
    soundfile.write(tmp_path / "other.wav", tone(440), 16000)
    (tmp_path / "a.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(InputError):
        audio.read(tmp_path / "a.wav", 16000)


def test_every_real_recording_loads_but_the_odd_integer_depths(real_data):
    paths = [
        path for path in files.walk(real_data("formats")) if files.modality_of(path) == "audio"
    ]
    odd = [path for path in paths if re.search(r"-(36|45|53)bit\.wav", path.name)]
    assert len(odd) == 3
    for path in odd:
        with pytest.raises(InputError, match=r"FFmpeg"):
            audio.read(path, 16000)
    assert all(len(audio.read(path, 16000)) for path in paths if path not in odd)


@given(st.integers(1, 60), st.lists(st.integers(0, 60), max_size=6), st.integers(2, 9))
def test_windows_are_the_same_however_a_recording_is_cut_into_blocks(length, cuts, samples):
    waveform, format = np.arange(1, length + 1, dtype="float32"), Audio(1000, samples)
    windows = list(format.windows(iter(np.split(waveform, sorted(cuts)))))
    spare, padded = length - samples, np.pad(waveform, samples)
    starts = [*range(0, spare, samples // 2), spare] if spare >= 0 else [-(-spare // 2)]
    assert [window.start for window in windows] == starts
    for start, content in windows:
        np.testing.assert_array_equal(content, padded[samples + start :][:samples])
