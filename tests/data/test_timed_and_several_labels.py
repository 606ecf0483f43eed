"""Tables that label pieces of recordings, or give a file several labels."""

from collections import Counter

import numpy as np
import pytest
import soundfile

import keras_craug as craug
from keras_craug.data import sources
from keras_craug.data.examples import Example
from tests import helpers
from tests.helpers import random, tone

PIECES = {"low": (0.5, 1.0), "high": (2.0, 2.5)}
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tSpecies\n"


@pytest.fixture
def field(tmp_path):
    for n in range(6):
        waveform = random(n).normal(0, 0.02, 24000)
        for label, (start, _) in PIECES.items():
            waveform[int(8000 * start) :][:4000] += tone(helpers.PITCHES[label] + 9 * n, 8000, 0.5)
        soundfile.write(tmp_path / f"day.{n}.wav", waveform, 8000)
    return tmp_path


def write_tables(folder, kind):
    for n in range(6):
        for label, (start, end) in PIECES.items():
            name, header, row = {
                "csv": (
                    "labels.csv",
                    "file,onset,offset,label\n",
                    f"day.{n}.wav,0:0{start},{end},{label}\n",
                ),
                "audacity": (
                    f"day.{n}.txt",
                    "",
                    f"{start:f}\t{end:f}\t{label}\n\\\t100.0\t3000.0\n",
                ),
                "raven": (
                    f"day.{n}.Table.1.selections.txt",
                    RAVEN,
                    "".join(
                        f"1\t{x} 1\t1\t{start}\t{end}\t{label}\n"
                        for x in ("Waveform", "Spectrogram")
                    ),
                ),
            }[kind]
            path = folder / name
            path.write_text((path.read_text() if path.exists() else header) + row)


@pytest.mark.parametrize("kind", ["csv", "audacity", "raven"])
def test_pieces_are_cut_at_their_times_and_stay_with_their_recording(kind, field):
    write_tables(field, kind)
    dataset = craug.data.load(field)
    assert (len(dataset.examples), dataset.format.seconds) == (12, 0.5)
    for index, example in enumerate(dataset.examples):
        hertz = helpers.peak_hertz(dataset.window(index), 8000)
        assert hertz == pytest.approx(helpers.PITCHES[example.label], abs=50)
        assert Example.at(example.location, "").span == PIECES[example.label]
    assert len({(x.content, x.split) for x in dataset.examples}) == 6


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ("2,1", "line 3: the end, 1, is before the start, 2"),
        ("2,3.5", "line 3: 2 to 3.5 lies outside day.0.wav, which lasts 3.00 s"),
        ("-1,1", "line 3: -1 to 1 lies outside"),
        ("soon,1", "line 3: 'soon' is not a time"),
    ],
)
def test_an_impossible_time_names_its_row(times, message, field):
    (field / "a.csv").write_text(f"path,start,end,label\nday.0.wav,0,1,a\nday.0.wav,{times},b\n")
    with pytest.raises(craug.InputError, match=message):
        sources.read(field / "a.csv")


@pytest.mark.parametrize(("title", "end"), [("path", 103), ("slice_file_name", 101)])
def test_times_in_the_recordings_that_files_were_cut_from_are_ignored(title, end, field):
    rows = "".join(f"day.{n}.wav,100,{end},{n % 2}\n" for n in range(6))
    (field / "a.csv").write_text(f"{title},start,end,label\n{rows}")
    source = sources.read(field / "a.csv")
    assert ({x.span for x in source.examples}, source.unused_columns) == ({None}, ["start", "end"])


def test_a_recording_with_two_speakers_stays_in_one_split(field):
    rows = (f"day.{n}.wav,{a},{b},{x},{x}{n}\n" for n in range(6) for x, (a, b) in PIECES.items())
    (field / "a.csv").write_text("path,start,end,label,speaker\n" + "".join(rows))
    for seed in range(3):
        assert len({(x.content, x.split) for x in craug.data.load(field, seed=seed).examples}) == 6


def test_class_folders_and_tracks_for_most_files_are_a_question(tmp_path):
    for path in [*helpers.write_tones(tmp_path, 2).rglob("*.wav")]:
        path.with_suffix(".txt").write_text(f"0.0\t0.1\tcough{path.stem}\n")
    with pytest.raises(craug.InputError, match="both class folders and label tracks"):
        sources.read(tmp_path)
    assert {x.label for x in sources.read(tmp_path, ["label=annotation"]).examples} == {
        "cough0",
        "cough1",
    }
    assert {x.label for x in sources.read(tmp_path, exclude=["*.txt"]).examples} == {
        *helpers.PITCHES
    }


@pytest.mark.parametrize("note", ["0.0\t0.1\tcough\n", "0.0\t0.1\t\n"])
def test_a_label_track_beside_one_file_leaves_the_class_folders_in_charge(note, tmp_path):
    helpers.write_tones(tmp_path, 3)
    (tmp_path / "low/0.txt").write_text(note)
    assert Counter(x.label for x in sources.read(tmp_path).examples) == dict.fromkeys(
        helpers.PITCHES, 3
    )


@pytest.mark.parametrize(
    ("table", "declared"),
    [
        ("path,label\na.png,dog; cat\nb.png,cat\nc.png,\n", False),
        ("path,cat,dog\na.png,1,1\nb.png,1,0\nc.png,0,0\n", False),
        ("path,label\na.png,dog\nb.png,cat\na.png,cat\nc.png,\n", True),
    ],
)
def test_several_labels_are_read_alike_in_every_form(table, declared, tmp_path):
    (tmp_path / "a.csv").write_text(table)
    source = sources.read(tmp_path / "a.csv", several_labels=declared)
    labels = [example.label for example in source.examples]
    task = source.task.of(labels)
    assert task.classes == ["cat", "dog"]
    assert task.encode([*labels, ""]).tolist() == [[1, 1], [1, 0], [0, 0], [-1, -1]]


def test_every_one_of_several_labels_is_shared_out_evenly():
    """Nearly every combination occurs once, so combinations cannot be what is stratified."""
    marks = random().random((300, 12)) < np.geomspace(0.5, 0.04, 12)
    labels = [";".join(map(str, np.flatnonzero(row))) or ";" for row in marks]
    dataset = craug.data.load((random().integers(0, 256, (300, 8, 8)), labels), several_labels=True)
    for split in ("val", "test"):
        shares = dataset.labels[dataset.indices(split)].sum(0) / marks.sum(0)
        assert 0.04 < shares.min() <= shares.max() < 0.2
