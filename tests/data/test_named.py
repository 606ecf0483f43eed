"""Public data sets: their real layouts, downloads from a loopback server, and TFDS."""

import functools
import hashlib
import http.server
import shutil
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile

import keras_craug as craug
from keras_craug.data import sources
from keras_craug.data.examples import SPLITS
from keras_craug.data.sources import named, speech_commands
from keras_craug.data.sources.downloads import Archive
from tests.helpers import peak_hertz, random, tone

RECORDS = np.hstack([np.arange(30)[:, None] % 3, random().integers(0, 256, (30, 3072))]).astype(
    "uint8"
)


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serves `tmp_path / "files"` as a named set's archive, and returns the request log."""
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    server = http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setenv("CRAUG_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "files").mkdir()

    def publish(name, sha256=None):
        archive = Path(shutil.make_archive(tmp_path / "set", "gztar", tmp_path / "files"))
        sha256 = sha256 or hashlib.sha256(archive.read_bytes()).hexdigest()
        url = f"http://127.0.0.1:{server.server_port}/{archive.name}"
        monkeypatch.setitem(named.ARCHIVES, name, Archive(url, sha256))
        return requests

    yield publish
    server.shutdown()
    server.server_close()


def test_cifar10_downloads_once_and_reads_its_planes(publish, tmp_path):
    RECORDS[:27].tofile(tmp_path / "files/data_batch_1.bin")
    RECORDS[27:].tofile(tmp_path / "files/test_batch.bin")
    requests = publish("cifar10")
    craug.data.load("cifar10")
    dataset = craug.data.load("cifar10")
    images, labels = dataset.arrays("test")
    assert len(requests) == 1
    assert [dataset.classes[label] for label in labels] == ["airplane", "automobile", "bird"]
    assert list(images[0, 0, 1]) == list(RECORDS[27, [2, 1026, 2050]])


@pytest.mark.parametrize(
    ("name", "file", "label"),
    [("fsdd", "recordings/3_ann_7.wav", "3"), ("speech_commands", "yes/0a_nohash_0.wav", "yes")],
)
def test_audio_sets_download(name, file, label, publish, tmp_path):
    (tmp_path / "files" / file).parent.mkdir()
    (tmp_path / "files" / file).touch()
    publish(name)
    assert [example.label for example in sources.read(name).examples] == [label]


def test_a_wrong_checksum_keeps_nothing(publish, tmp_path):
    publish("fsdd", sha256="0" * 64)
    with pytest.raises(craug.InputError, match="does not match"):
        sources.read("fsdd")
    assert not list((tmp_path / "cache").iterdir())


def test_a_download_that_keeps_dropping_gets_one_message(publish, monkeypatch):
    publish("fsdd")
    monkeypatch.setattr(
        http.server.SimpleHTTPRequestHandler,
        "copyfile",
        lambda _, source, to: to.write(source.read(9)),
    )
    with pytest.raises(craug.InputError, match="Could not download"):
        sources.read("fsdd")


def test_speech_commands_follows_its_lists_which_equal_the_speaker_hash(real_data):
    root = real_data("speech_commands_v001_sample")
    source = sources.read(f"speech_commands:{root}")
    assert len({example.label for example in source.examples}) == 30
    assert source.noise == root / "_background_noise_"
    assert {x.split for x in source.examples} == {"train", "val", "test"}
    assert all(x.split == speech_commands.split_by_hash(x.group) for x in source.examples)


def test_a_folder_of_speech_commands_is_split_by_speaker(real_data):
    examples = craug.data.load(real_data("speech_commands_8")).examples
    pairs = {(Path(x.name).name.split("_")[0], x.split) for x in examples if x.split in SPLITS}
    assert len(pairs) == len({speaker for speaker, _ in pairs}) > 100


def test_fsdd_has_its_official_test_split(real_data):
    root = real_data("fsdd")
    digits, speakers = sources.read(root), sources.read(f"fsdd_speakers:{root}")
    assert Counter(x.split for x in digits.examples) == {"train": 2700, "test": 300}
    assert [len({x.label for x in source.examples}) for source in (digits, speakers)] == [10, 6]
    assert speakers.preset == "speakers"


def test_audiomnist_groups_by_speaker_unless_that_is_the_label(real_data):
    root = real_data("audiomnist_sample")
    digits, speakers = (sources.read(f"{x}:{root}") for x in ("audiomnist", "audiomnist_speakers"))
    assert (
        {x.group for x in digits.examples}
        == {x.label for x in speakers.examples}
        == {"01", "02", "03"}
    )
    assert {x.group for x in speakers.examples} == {None}
    assert craug.data.load(speakers).format.sample_rate == 16000


class TestTensorFlowDatasets:
    @pytest.fixture
    def build(self, tmp_path, monkeypatch):
        tfds = pytest.importorskip("tensorflow_datasets")
        monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))

        def build(name, feature, values):
            label = tfds.features.ClassLabel(names=["even", "odd"])
            rows = [(n, {"x": value, "y": n % 2}) for n, value in enumerate(values)]
            tfds.dataset_builders.store_as_tfds_dataset(
                name=name,
                version="1.0.0",
                features=tfds.features.FeaturesDict({"x": feature(tfds.features), "y": label}),
                split_datasets={"train": rows[2:], "test": rows[:2]},
                data_dir=tmp_path,
                disable_shuffling=True,
            )
            return craug.data.load(f"tfds:{name}")

        return build

    def test_images(self, build):
        images = random().integers(0, 256, (12, 8, 8, 3), dtype="uint8")
        dataset = build("craug_squares", lambda features: features.Image(), images)
        assert dataset.classes == ["even", "odd"]
        np.testing.assert_array_equal(dataset.arrays("test")[0], images[:2])

    def test_audio(self, build):
        clips = [(32768 * tone(300 + 50 * n, 8000)).astype("int64") for n in range(12)]
        dataset = build("craug_tones", lambda features: features.Audio(sample_rate=8000), clips)
        waveform = dataset.arrays("test")[0][1]
        assert peak_hertz(waveform, 8000) == 350
        assert waveform.max() == pytest.approx(0.5, abs=0.01)
        assert soundfile.info(dataset.examples[0].content).samplerate == 8000

    def test_audio_made_from_files(self, build, tmp_path):
        paths = [tmp_path / f"{n}.wav" for n in range(12)]
        for n, path in enumerate(paths):
            soundfile.write(path, tone(300 + 50 * n, 8000), 8000)
        feature = lambda features: features.Audio(file_format="wav", sample_rate=8000)  # noqa: E731
        dataset = build("craug_files", feature, list(map(str, paths)))
        assert peak_hertz(dataset.arrays("test")[0][1], 8000) == 350

    def test_audio_of_unknown_depth_is_refused(self, build):
        clips = [(2**23 * tone(300 + 50 * n, 8000)).astype("int64") for n in range(12)]
        with pytest.raises(craug.InputError, match="more than 16 bits"):
            build("craug_deep_tones", lambda features: features.Audio(sample_rate=8000), clips)
