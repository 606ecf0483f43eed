"""The filters, tone curves and per-example choice behind the stronger image layers."""

import keras
import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps
from scipy import ndimage

from keras_craug import layers
from keras_craug.layers.image import policy
from keras_craug.ops import tone
from tests.helpers import augmented, compiled, random, to_numpy
from tests.layers.test_image import BATCH, PHOTO, SCIPY_MODES, one

PICTURE = Image.fromarray(PHOTO)


def through(matrix, fill):
    """SciPy's bilinear warp about the centre, where `matrix` maps an output place to its source."""
    centre = (np.array(PHOTO.shape[:2]) - 1) / 2
    offset = centre - np.array(matrix) @ centre
    return ndimage.affine_transform(
        BATCH[0, ..., 0], matrix, offset, order=1, mode=SCIPY_MODES[fill]
    )


@pytest.mark.parametrize("fill", SCIPY_MODES)
@pytest.mark.parametrize(
    ("cls", "options", "matrix"),
    [
        (layers.RandomZoom, {"factor": (2, 2)}, [[0.5, 0], [0, 0.5]]),
        (layers.RandomZoom, {"factor": (0.8, 0.8)}, [[1.25, 0], [0, 1.25]]),
        (layers.RandomStretch, {"ratio": (4, 4)}, [[2, 0], [0, 0.5]]),
        (layers.RandomShear, {"across": (45, 45), "down": (0, 0)}, [[1, 0], [1, 1]]),
        (layers.RandomShear, {"across": (0, 0), "down": (45, 45)}, [[1, -1], [0, 1]]),
    ],
)
def test_zoom_stretch_and_shear_equal_scipy(cls, options, matrix, fill):
    actual = augmented(cls(fill=fill, **options), BATCH)[0, ..., 0]
    np.testing.assert_allclose(actual, through(matrix, fill), atol=0.02)


@pytest.mark.parametrize("sigma", [0, 0.7, 3])
def test_blur_equals_scipy(sigma):
    radius = int(np.ceil(3 * sigma))
    expected = ndimage.gaussian_filter(BATCH, sigma, mode="nearest", radius=radius, axes=(1, 2))
    actual = to_numpy(compiled(layers.RandomBlur(sigma=(sigma, sigma)))(BATCH))
    np.testing.assert_allclose(actual, expected, atol=0.01)


def test_sharpen_equals_pillow_and_leaves_a_flat_border_alone():
    layer = layers.RandomSharpen(amount=(1.5, 1.5))
    expected = np.array(ImageEnhance.Sharpness(PICTURE).enhance(2.5))
    np.testing.assert_allclose(augmented(layer, BATCH)[0, 1:-1, 1:-1], expected[1:-1, 1:-1], atol=2)
    np.testing.assert_allclose(augmented(layer, np.full((1, 5, 5, 3), 100)), 100, atol=1e-3)


@pytest.mark.parametrize(
    ("ours", "pillow", "tolerance"),
    [
        (lambda x: tone.posterize(x, *one(3)), lambda x: ImageOps.posterize(x, 3), 0),
        (lambda x: tone.solarize(x, *one(100)), lambda x: ImageOps.solarize(x, 100), 0),
        (tone.autocontrast, ImageOps.autocontrast, 1),
        (tone.equalize, ImageOps.equalize, 3),
    ],
    ids=["posterize", "solarize", "autocontrast", "equalize"],
)
def test_tone_curves_equal_pillow(ours, pillow, tolerance):
    picture = PICTURE.resize((200, 160)).point(lambda level: 30 + level * 0.7)
    batch = np.stack([picture, np.full_like(picture, 90)]).astype("float32")
    expected = [np.array(pillow(Image.fromarray(x.astype("uint8")))) for x in batch]
    np.testing.assert_allclose(to_numpy(ours(batch)), expected, atol=tolerance + 1e-3)


def test_channel_shift_moves_each_channel_by_its_own_share_of_the_range():
    shifts = augmented(layers.RandomChannelShift(), np.full((300, 2, 2, 3), 0.5)) - 0.5
    assert np.ptp(shifts, axis=(1, 2)).max() == 0
    np.testing.assert_allclose([shifts.min(), shifts.max()], [-0.1, 0.1], atol=0.005)
    assert abs(np.corrcoef(shifts[:, 0, 0].T)[0, 1]) < 0.2


def test_erasing_fills_one_box_of_the_stated_area_with_the_mean_colour():
    images = random().uniform(0, 1, (20, 40, 60, 3)).astype("float32")
    erased = augmented(layers.RandomErasing(scale=(0.25, 0.25)), images)
    for before, after in zip(images, erased, strict=True):
        box = (before != after).any(-1)
        assert box.sum() == box.any(0).sum() * box.any(1).sum()
        assert box.mean() == pytest.approx(0.25, abs=0.025)
        np.testing.assert_allclose(after[box] - before.mean((0, 1)), 0, atol=1e-5)


@pytest.mark.parametrize("batch", [1, 2, 7])
def test_a_choice_is_even_at_every_place_and_keeps_examples_in_order(batch):
    choice = layers.RandomChoice([keras.layers.Rescaling(1, 100 * n) for n in range(3)])
    inputs = np.arange(batch, dtype="float32")[:, None]
    outputs = np.stack([augmented(choice, inputs) for _ in range(120)])
    assert (outputs % 100 == inputs).all()
    shares = [(outputs // 100 == n).mean(axis=0) for n in range(3)]
    np.testing.assert_allclose(shares, 1 / 3, atol=0.15)


def test_trivial_augment_gives_each_image_one_operation(monkeypatch):
    marks = {
        str(n): lambda x, s, n=n: 0 * x + 10 * n + s[:, None, None, None] for n in range(1, 15)
    }
    monkeypatch.setattr(policy, "OPERATIONS", marks)
    outputs = augmented(layers.TrivialAugment(), np.full((280, 1, 1, 3), 9))[:, 0, 0, 0]
    chosen = np.rint(outputs / 10)
    assert np.bincount(chosen.astype(int))[1:].tolist() == [20] * 14
    np.testing.assert_allclose(
        np.quantile(outputs - 10 * chosen, [0, 0.5, 1]), [-1, 0, 1], atol=0.2
    )


def test_trivial_augment_treats_both_value_ranges_alike():
    batch = np.repeat(BATCH, 28, axis=0)
    as_bytes, as_units = (augmented(layers.TrivialAugment(seed=1), batch / x) for x in (1, 255))
    np.testing.assert_allclose(as_units * 255, as_bytes, atol=0.01)
    assert len(np.unique(as_bytes.round(), axis=0)) > 20
