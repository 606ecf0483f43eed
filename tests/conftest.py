import functools
import os
import shutil
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# The tests spend their time compiling, not in what is compiled.
os.environ.setdefault(
    "XLA_FLAGS", "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true"
)

# Before Keras, so that this process has oneDNN on, as the commands that it starts do.
import keras_craug as craug  # isort: skip

import filelock
import hypothesis
import keras
import pytest

from keras_craug.backbones import catalogue, encoders
from tests import helpers, tiny_encoders

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
hypothesis.settings.load_profile("seeded")

if helpers.ON_TENSORFLOW:
    import tensorflow as tf

    # The tests of tf.distribute need two devices, and they must exist before the first operation.
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)


@pytest.fixture(autouse=True)
def _tiny_backbone(monkeypatch):
    monkeypatch.setitem(catalogue.BACKBONES, helpers.TINY.name, helpers.TINY)


@pytest.fixture(autouse=True)
def _seeded():
    keras.utils.set_random_seed(0)
    yield
    keras.config.set_dtype_policy("float32")


@pytest.fixture
def no_export(monkeypatch):
    """Saves the seconds that a run's SavedModel takes."""
    monkeypatch.setattr("keras_craug.runs.results.export_to_run_folder", lambda *_: None)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["CRAUG_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """Makes a folder once for all test processes."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def make(name, fill):
        with filelock.FileLock(base / f"{name}.lock"):
            if not (base / name).exists():
                fill(base / name)
        return base / name

    return make


@pytest.fixture(scope="session", autouse=True)
def _tiny_encoders(once):
    """They stand in for the default ones, so that only a test that asks downloads anything."""
    for name, kind in (("dinov2_small", "dinov2"), ("whisper_tiny", "whisper")):
        encoders.PINNED[name] = str(once(name, functools.partial(tiny_encoders.write, kind)))


@pytest.fixture(scope="session")
def real_data(once):
    """Unpacks a sample of a public data set, or skips the test."""

    def unpack(name):
        archive = SHARED_DATA / f"{name}.tar.xz"
        if not archive.exists():
            pytest.skip(f"../shared/data/{archive.name} is absent")
        return (
            once(name, lambda folder: shutil.unpack_archive(archive, folder, filter="data")) / name
        )

    return unpack


@pytest.fixture(scope="session")
def pictures(once):
    return once("pictures", helpers.write_pictures)


@pytest.fixture(scope="session")
def tones(once):
    return once("tones", helpers.write_tones)


@pytest.fixture(scope="session")
def image_run(once, pictures):
    options = {"backbone": "small_convnet", "epochs": 25, "image_size": 16}
    return once("image_run", lambda out: craug.train(pictures, out, **options))


@pytest.fixture(scope="session")
def audio_run(once, tones):
    options = {"backbone": "tc_resnet", "augment": "sounds", "epochs": 25, "batch_size": 16}
    return once("audio_run", lambda out: craug.train(tones, out, **options))


@pytest.fixture(scope="session")
def pretrained_image_run(once, pictures):
    return once("pretrained_image_run", lambda out: craug.train(pictures, out))


@pytest.fixture(scope="session")
def pretrained_audio_run(once, tones):
    return once("pretrained_audio_run", lambda out: craug.train(tones, out))
