"""Image layers against Pillow, SciPy and scikit-learn's photo."""

import colorsys

import keras
import numpy as np
import pytest
import scipy
from PIL import Image, ImageEnhance
from scipy import ndimage
from sklearn.datasets import load_sample_image

from keras_craug import layers
from keras_craug.ops import sampling
from tests.helpers import augmented, compiled, to_numpy

PHOTO = load_sample_image("flower.jpg")[100:340:6, 200:500:6].copy()
BATCH = PHOTO[None].astype("float32")
NEUTRAL = {"brightness": (1, 1), "contrast": (1, 1), "saturation": (1, 1), "hue": (0, 0)}
SCIPY_MODES = {"reflect": "reflect", "edge": "nearest", "zeros": "grid-constant"}


def one(*values):
    return [np.array([value], "float32") for value in values]


@pytest.mark.parametrize("size", [(60, 70), (24, 30), (7, 9)], ids=["up", "down", "far down"])
@pytest.mark.parametrize("box", [(0, 0, 1, 1), (0.1, 0.33, 0.85, 0.6)])
def test_crop_equals_pillow(size, box):
    top, left, height, width = np.multiply(box, [40, 50, 40, 50])
    expected = Image.fromarray(BATCH[0, ..., 0]).resize(
        size[::-1], Image.Resampling.BILINEAR, (left, top, left + width, top + height)
    )
    actual = to_numpy(sampling.crop_and_resize(BATCH, *one(*box), size))
    np.testing.assert_allclose(actual[0, ..., 0], expected, atol=0.01)


def test_crops_cover_the_stated_areas_and_every_position():
    ramps = np.stack(np.meshgrid(*[(np.arange(64) + 0.5) / 64] * 2), axis=-1)
    crops = augmented(layers.RandomResizedCrop(16, scale=(0.2, 0.9)), np.stack([ramps] * 400))
    sides = (crops[:, 12, 12] - crops[:, 4, 4]) * 2
    areas, centres = sides.prod(axis=-1), crops.mean(axis=(1, 2))
    np.testing.assert_allclose(np.quantile(areas, [0, 0.5, 1]), [0.2, 0.55, 0.9], atol=0.04)
    np.testing.assert_allclose(np.ptp(np.log(sides[:, 0] / sides[:, 1])), np.log(16 / 9), atol=0.04)
    np.testing.assert_allclose(centres.mean(axis=0), 0.5, atol=0.02)
    assert centres.std(axis=0).min() > 0.05


def test_crop_resizes_the_whole_image_at_inference():
    expected = Image.fromarray(PHOTO).resize((16, 16), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(to_numpy(layers.RandomResizedCrop(16)(BATCH))[0], expected, atol=1)


def test_flip_mirrors_half_and_never_turns_upside_down():
    views = augmented(layers.RandomFlip(), np.stack([PHOTO] * 200))
    mirrored, kept = ((views == x).all(axis=(1, 2, 3)) for x in (PHOTO[:, ::-1], PHOTO))
    assert (mirrored | kept).all()
    assert 70 < mirrored.sum() < 130


@pytest.mark.parametrize("fill", SCIPY_MODES)
def test_rotation_equals_scipy_eagerly_and_compiled(fill):
    layer = layers.RandomRotation(degrees=(25, 25), fill=fill)
    expected = ndimage.rotate(BATCH[0], 25, (1, 0), False, order=1, mode=SCIPY_MODES[fill])
    for actual in (augmented(layer, BATCH), to_numpy(compiled(layer)(BATCH))):
        np.testing.assert_allclose(actual[0], expected, atol=0.01)


@pytest.mark.parametrize("fill", SCIPY_MODES)
def test_translation_equals_scipy(fill):
    expected = ndimage.shift(BATCH[0], (3, -5, 0), order=0, mode=SCIPY_MODES[fill])
    np.testing.assert_array_equal(
        to_numpy(sampling.translate(BATCH, *one(3, -5), fill))[0], expected
    )


def test_translation_reaches_every_shift_within_its_fraction():
    dots = np.zeros((300, 16, 16, 1))
    dots[:, 8, 8] = 1
    _, rows, columns, _ = np.nonzero(augmented(layers.RandomTranslation(fraction=0.125), dots))
    assert set(rows) == set(columns) == {6, 7, 8, 9, 10}


@pytest.mark.parametrize("factor", [0.5, 1.4])
@pytest.mark.parametrize(
    ("option", "enhancer"),
    [
        ("brightness", ImageEnhance.Brightness),
        ("contrast", ImageEnhance.Contrast),
        ("saturation", ImageEnhance.Color),
    ],
)
def test_jitter_equals_pillow(option, enhancer, factor):
    layer = layers.RandomColorJitter(**NEUTRAL | {option: (factor, factor)})
    expected = enhancer(Image.fromarray(PHOTO)).enhance(factor)
    np.testing.assert_allclose(augmented(layer, PHOTO[None])[0], expected, atol=1.5)


def test_hue_turns_the_chroma_plane_from_red_towards_green():
    colour = np.array([150.0, 110, 110])
    layer = layers.RandomColorJitter(**NEUTRAL | {"hue": (40, 40)})
    turned = augmented(layer, colour.reshape(1, 1, 1, 3)).ravel()
    (luma, i, q), (new_luma, new_i, new_q) = (colorsys.rgb_to_yiq(*x) for x in (colour, turned))
    assert new_luma == pytest.approx(luma, abs=0.2)
    assert complex(new_i, new_q) / complex(i, q) == pytest.approx(
        np.exp(-40j * np.pi / 180), abs=0.02
    )
    assert turned[1] > turned[2]


def test_greyscale_equals_pillow():
    expected = Image.fromarray(PHOTO).convert("L").convert("RGB")
    np.testing.assert_allclose(augmented(layers.RandomGrayscale(), BATCH)[0], expected, atol=0.51)


@pytest.mark.parametrize("white", [1, 255])
def test_noise_is_a_share_of_the_range(white):
    grey = np.full((1, 64, 64, 3), white / 2)
    noise = augmented(layers.RandomPixelNoise(stddev=(0.05, 0.05)), grey) - grey
    assert noise.std() == pytest.approx(0.05 * white, rel=0.03)


def test_noise_is_gaussian_and_unrelated_among_pixels_and_examples():
    draw = layers.Draw(2, keras.random.SeedGenerator(0))
    first, second = keras.ops.convert_to_numpy(draw.normal((2**16,)))
    assert scipy.stats.kstest(first, "norm").pvalue > 0.001
    for other, spared in ((first, 1), (second, 0)):
        by_lag = np.fft.irfft(np.fft.rfft(first) * np.fft.rfft(other).conj()) / len(first)
        assert abs(by_lag[spared:]).max() < 0.03


@pytest.mark.parametrize(("black", "white"), [(0, 1), (-1, 1)])
def test_other_value_ranges_get_the_same_jitter(black, white):
    images = BATCH.copy()
    images[0, 0, :2] = [[0], [255]]
    scale = (white - black) / 255
    expected = augmented(layers.RandomColorJitter(seed=1), images) * scale + black
    actual = augmented(layers.RandomColorJitter(seed=1), images * scale + black)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_a_stated_range_is_checked():
    with pytest.raises(ValueError, match="outside value_range"):
        layers.RandomColorJitter(value_range=(0, 1))(BATCH, training=True)


def test_choice_gives_each_example_exactly_one_layer():
    gains = [layers.RandomGain(decibels=(level, level)) for level in (0, 20, 40)]
    views = augmented(layers.RandomChoice(gains), np.ones((300, 1)))
    values, counts = np.unique(views.round(), return_counts=True)
    assert list(values) == [1, 10, 100]
    assert counts.min() > 70


def test_different_layers_with_one_seed_draw_independently():
    gain, noise = layers.RandomGain(seed=1), layers.RandomWhiteNoise(seed=1)
    first, second = (to_numpy(layers.Draw(50, x.stream).uniform()) for x in (gain, noise))
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.5
