"""Decoding keeps what a set is about."""

import av
import numpy as np
import pytest
import soundfile
from PIL import Image, ImageDraw

import keras_craug as craug
from keras_craug.media import images
from keras_craug.modalities import Images
from tests import helpers
from tests.helpers import peak_hertz, random, tone

GREYS = [np.asarray(scene.convert("L")).astype("uint16") for scene in helpers.scenes(12)]


def loaded(root, contents, suffix, save=Image.Image.save):
    """Returns the dataset of two class folders, and the decoded contents in their order."""
    for n, content in enumerate(contents):
        (root / "ab"[n % 2]).mkdir(exist_ok=True)
        save(content, root / "ab"[n % 2] / f"{n:02}{suffix}")
    dataset = craug.data.load(root)
    order = np.argsort([example.name[2:] for example in dataset.examples])
    return dataset, np.stack([dataset.window(index) for index in order])


def save_deep_colour(pixels, path):
    encoder = av.CodecContext.create("png", "w")
    encoder.height, encoder.width, encoder.pix_fmt = *pixels.shape[:2], "rgb48be"
    packets = [*encoder.encode(av.VideoFrame.from_ndarray(pixels, "rgb48le")), *encoder.encode()]
    path.write_bytes(b"".join(map(bytes, packets)))


@pytest.mark.parametrize(
    ("deep", "suffix", "save"),
    [
        (lambda x: Image.fromarray(x * 16), ".png", Image.Image.save),
        (lambda x: Image.fromarray(7700 + x), ".tif", Image.Image.save),
        (lambda x: Image.fromarray(x - np.float32(1000)), ".tif", Image.Image.save),
        (lambda x: np.dstack([x * 16] * 3), ".png", save_deep_colour),
    ],
    ids=["twelve bits", "thermal", "floats", "twelve-bit colour"],
)
def test_deep_images_share_one_scale(deep, suffix, save, tmp_path):
    """Every second picture is dimmer, which a scale for each picture would erase."""
    greys = [grey // (1 + n % 2) for n, grey in enumerate(GREYS)]
    _, decoded = loaded(tmp_path, map(deep, greys), suffix, save)
    assert np.ptp(decoded) == 255
    assert np.corrcoef(decoded[..., 0].ravel(), np.ravel(greys))[0, 1] > 0.999


def test_a_dim_deep_image_is_refused_by_a_run_that_has_no_scale(tmp_path):
    Image.fromarray(GREYS[0] * 16).save(tmp_path / "a.png")
    with pytest.raises(craug.InputError, match="gave no scale"):
        Images(8).decode(tmp_path / "a.png")


@pytest.mark.parametrize(
    ("inks", "background"), [(["navy"], 255), (["white"], 0), (["white", "black"], 128)]
)
def test_a_subject_on_transparency_stays_visible(inks, background, tmp_path):
    icons = [Image.new("RGBA", (32, 32)) for _ in range(12)]
    for n, icon in enumerate(icons):
        corners = random(n).integers(2, 32, (6, 2))
        ImageDraw.Draw(icon).line([*map(tuple, corners)], inks[n % len(inks)], 3)
    dataset, decoded = loaded(tmp_path, icons, ".png")
    assert dataset.format.background == background
    assert np.ptp(decoded, axis=(1, 2, 3)).min() > 100


@pytest.mark.parametrize(
    ("hertz", "own_rate", "rate"),
    [
        ((45_000, 55_000), 250_000, 128_000),
        ((3000, 11_000), 44100, 32000),
        ((300, 3000), 44100, 16000),
    ],
    ids=["bats", "one high bird", "low sounds"],
)
def test_the_rate_keeps_every_class_even_under_a_louder_hum(hertz, own_rate, rate, tmp_path):
    def call(n):
        sound = tone(hertz[n % 2], own_rate, 0.3) * np.hanning(round(0.3 * own_rate)) / 5
        rumble = np.cumsum(random(n).normal(0, 0.002, len(sound)))
        return sound + rumble - rumble.mean() + random(n).normal(0, 0.001, len(sound))

    save = lambda content, path: soundfile.write(path, content, own_rate, "FLOAT")  # noqa: E731
    dataset, decoded = loaded(tmp_path, map(call, range(12)), ".wav", save)
    assert dataset.format.sample_rate == rate
    assert peak_hertz(np.diff(decoded[1]), rate) == pytest.approx(hertz[1], abs=1)


def test_boolean_images_are_black_and_white():
    masks = random().random((12, 8, 8)) < 0.5
    assert set(np.unique(craug.data.load((masks, np.arange(12) % 2)).window(0))) == {0, 255}


def test_running_out_of_memory_names_the_file_and_the_cause(pictures, monkeypatch):
    def exhaust(*_):
        raise MemoryError

    monkeypatch.setattr(images, "_resized", exhaust)
    with pytest.raises(craug.InputError, match=r"0\.png: there is not enough memory"):
        craug.data.load(pictures)
