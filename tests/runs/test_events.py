"""Short events in long recordings, on a tiny random encoder."""

import numpy as np
import pytest
import soundfile
import tensorflow as tf

import keras_craug as craug
from keras_craug.data import decoding, sources
from keras_craug.modalities import Audio
from keras_craug.options import Options
from keras_craug.serving import events
from keras_craug.training import background, excerpts, fitting, recipe
from tests import helpers
from tests.helpers import random, tone

RATE = 8000


def recording(seconds, sounds, seed=0):
    waveform = random(seed).normal(0, 0.01, round(seconds * RATE))
    for start, name in sounds:
        hertz = helpers.PITCHES[name] * random(seed).uniform(0.92, 1.08)
        waveform[round(start * RATE) :][:3200] += tone(hertz, RATE, 0.4)
    return waveform.astype("float32")


def near(found):
    return [
        (pytest.approx(x.start, abs=0.4), pytest.approx(x.end, abs=0.4), x.label) for x in found
    ]


def test_events_are_found_timed_streamed_and_written_so_that_they_read_back(
    pretrained_audio_run, tmp_path, monkeypatch
):
    run, folder = craug.load(pretrained_audio_run), tmp_path / "field"
    folder.mkdir()
    soundfile.write(folder / "day.wav", recording(40, [(3, "low"), (32.6, "high")]), RATE)
    soundfile.write(folder / "night.wav", np.append(recording(9, []), np.zeros(RATE)), RATE)
    found = run.events(folder)
    assert near(found) == [(3, 3.4, "low"), (32.6, 33, "high")]

    monkeypatch.setattr(decoding, "_SECONDS_WORTH_STREAMING", 1)
    monkeypatch.setattr(Audio, "decode", lambda *_: pytest.fail("It was read whole."))
    places = {"audacity": folder, "raven": tmp_path / "raven", "timeline": tmp_path / "pictures"}
    assert craug.predict(pretrained_audio_run, folder, **places) == found
    assert (tmp_path / "pictures/night.png").stat().st_size > 10_000
    (tmp_path / "raven/day.selections.txt").rename(folder / "day.selections.txt")
    for name in ("day.txt", "day.selections.txt"):
        assert [(*x.span, x.label) for x in sources.read(folder / name).examples] == [
            x[1:4] for x in found
        ]
    with pytest.raises(craug.InputError, match="already exists"):
        craug.predict(pretrained_audio_run, folder, audacity=folder)


def test_one_answer_finds_a_short_event_here_and_in_the_export(pretrained_audio_run):
    waveforms = np.stack([recording(30, [(20, name)]) for name in helpers.PITCHES])
    assert [x.label for x in craug.predict(pretrained_audio_run, waveforms)] == [*helpers.PITCHES]
    served = tf.saved_model.load(pretrained_audio_run / "saved_model")
    assert [x.decode() for x in served.serve(waveforms)["label"].numpy()] == [*helpers.PITCHES]
    windows = {name: x.numpy() for name, x in served.serve_windows(waveforms).items()}
    for row, scores in enumerate(windows["scores"]):
        window, label = np.unravel_index(scores.argmax(), scores.shape)
        assert (label, windows["start"][row, window] < 20.4, windows["end"][row, window] > 20) == (
            row,
            True,
            True,
        )


def test_a_stream_that_breaks_off_is_named_and_gives_no_answer(
    pretrained_audio_run, tmp_path, monkeypatch
):
    monkeypatch.setattr(decoding, "_SECONDS_WORTH_STREAMING", 1)
    soundfile.write(tmp_path / "a.wav", np.append(recording(34, []), np.nan), RATE, "FLOAT")
    soundfile.write(tmp_path / "b.wav", recording(2, [(1, "low")]), RATE)
    run = craug.load(pretrained_audio_run)
    with pytest.raises(craug.InputError, match=r"a\.wav: it holds samples that are not finite"):
        run.predict(tmp_path)
    assert [x.label for x in run.predict(tmp_path, skip_unreadable=True)] == ["low"]


def long_files(times, **options):
    names = [*helpers.PITCHES] * 12
    waveforms = [recording(6, [(x, name) for x in times(n)], n) for n, name in enumerate(names)]
    options = Options(sample_rate=RATE, clip_seconds=0.5, **options)
    dataset = recipe.load_for(options, (np.stack(waveforms), names))
    return recipe.plan(options, dataset), dataset


def test_training_finds_the_moment_that_a_files_label_is_about():
    plan, dataset = long_files(lambda n: [n % 11 / 2], augment="none", stages="probe")
    fitted = fitting.fit(plan, dataset, for_deployment=True)
    assert (fitted.stages[-1].name, fitted.stages[-1].kept) == ("search for events", True)
    waveform = recording(20, [(5, "middle"), (15, "low")], seed=99)
    (heard,) = fitted.predictor.heard([waveform])
    found = events.joined("", dataset.format, *heard, dataset.classes)
    assert near(found) == [(5, 5.4, "middle"), (15, 15.4, "low")]


@pytest.mark.parametrize("is_brief", [True, False])
def test_the_pooling_is_chosen_from_the_data_without_an_encoder_too(is_brief):
    times = (lambda n: [n % 11 / 2]) if is_brief else (lambda n: np.arange(0, 5.6, 0.4))
    plan, dataset = long_files(times, backbone="tc_resnet")
    found = excerpts.find(plan, dataset, None)
    assert found.guides_pooling == is_brief
    for index in dataset.indices("train"):
        assert found.dataset.window(index).std() > 0.1


@pytest.mark.parametrize(
    ("names", "level", "asked", "expected"),
    [
        (("beep", "Background noise"), 0.3, (), ("Background noise",)),
        (("beep", "room"), 0.01, (), ("room",)),
        (("beep", "rain"), 0.3, (), ()),
        (("beep", "rain"), 0.3, ("rain",), ("rain",)),
        (("beep", "noise"), 0.01, ("",), ()),
    ],
)
def test_a_background_class_is_told_by_its_name_its_quiet_or_the_user(
    names, level, asked, expected
):
    clips = [
        random(n).normal(0, level, 4000) if n % 2 else recording(0.5, [(0, "low")], n)
        for n in range(20)
    ]
    dataset = craug.data.load((np.stack(clips), [*names] * 10), sample_rate=RATE)
    assert background.classes(dataset, asked) == expected


def test_neighbouring_windows_are_joined_and_a_weak_one_starts_nothing():
    scores = np.array([[0.9, 0.3, 0.8, 0, 0.3, 0], [0.5, 0, 0.75, 0, 0, 0.7]]).T
    found = events.joined("a", Audio(10, 20), np.arange(6) * 10, scores, ["x", "y"])
    assert [x[1:] for x in found] == [(0, 3.5, "x", 0.9), (2.5, 3.5, "y", 0.75), (5.5, 7, "y", 0.7)]
