"""Layers that blend examples."""

import numpy as np
import pytest
from scipy import stats

from keras_craug import layers
from tests.helpers import augmented, random, to_numpy

LEVELS = np.arange(400, dtype="float32")
FLAT_IMAGES = LEVELS[:, None, None, None] * np.ones((1, 8, 10, 1), "float32")


@pytest.mark.parametrize("cls", [layers.MixUp, layers.CutMix])
def test_views_share_partners_and_each_holds_its_labels_share(cls):
    views, partners, shares = cls(p=0.8).mix([FLAT_IMAGES, -FLAT_IMAGES])
    first, second, partners, shares = map(to_numpy, (*views, partners, shares))
    assert sorted(partners) == list(LEVELS)
    assert (partners != LEVELS).all()
    np.testing.assert_array_equal(second, -first)
    expected = shares * LEVELS + (1 - shares) * partners
    np.testing.assert_allclose(first.mean(axis=(1, 2, 3)), expected, atol=1e-3)
    assert 0.15 < (shares == 1).mean() < 0.35


@pytest.mark.parametrize("concentration", [0.2, 1, 4])
def test_mixup_draws_from_the_beta_distribution(concentration):
    shares = to_numpy(layers.MixUp(concentration=concentration).mix([np.zeros((2000, 5))]).shares)
    assert stats.kstest(shares, stats.beta(concentration, concentration).cdf).statistic < 0.05


def test_mix_style_blends_the_statistics_and_keeps_the_pattern():
    maps = (random().normal(size=(2, 9, 9, 4)) * [[[[1]]], [[[5]]]] + [[[[0]]], [[[8]]]]).astype(
        "f"
    )
    mixed = augmented(layers.MixStyle(concentration=1e6), maps)
    for statistic in (np.mean, np.std):
        halfway = statistic(maps, axis=(1, 2)).mean(axis=0)
        np.testing.assert_allclose(statistic(mixed, axis=(1, 2)), [halfway] * 2, atol=0.03)
    np.testing.assert_allclose(
        *(stats.zscore(x.reshape(2, -1, 4), axis=1) for x in (mixed, maps)), atol=1e-4
    )


def test_one_entry_of_a_dict_is_mixed_and_token_ids_are_refused():
    inputs = {"image": FLAT_IMAGES, "ids": np.arange(800).reshape(400, 2)}
    (view,), _, _ = layers.CutMix(key="image").mix([inputs])
    assert view["ids"] is inputs["ids"]
    assert (to_numpy(view["image"]) != FLAT_IMAGES).mean() > 0.3
    with pytest.raises(ValueError, match="Name it with `key`"):
        layers.MixUp().mix([inputs])
    with pytest.raises(ValueError, match="not token ids"):
        layers.MixUp(key="ids").mix([inputs])
