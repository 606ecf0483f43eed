import numpy as np
import pytest
from scipy import special
from scipy.spatial import distance

from keras_craug import losses
from tests.helpers import random, to_numpy

REFERENCES = {
    "cosine": distance.cosine,
    "kl": lambda p, q: special.rel_entr(p, q).sum(),
    "js": lambda p, q: distance.jensenshannon(p, q) ** 2,
    "symmetric_kl": lambda p, q: (special.rel_entr(p, q) + special.rel_entr(q, p)).sum() / 2,
    "mse": lambda p, q: np.mean((p - q) ** 2),
}


@pytest.mark.parametrize("name", losses.DISTANCES)
def test_matches_scipy_and_is_zero_for_equal_predictions(name):
    a, b = random().normal(0, 3, (2, 6, 5))
    expected = [*map(REFERENCES[name], *special.softmax([a, b], -1), strict=True)]
    np.testing.assert_allclose(to_numpy(losses.DISTANCES[name](a, b)), expected, atol=1e-5)
    np.testing.assert_allclose(to_numpy(losses.DISTANCES[name](a, a + 7)), 0, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("cosine", 1), ("kl", 1e4), ("js", np.log(2)), ("symmetric_kl", 1e4), ("mse", 1)],
)
def test_is_right_for_huge_half_precision_logits(name, expected):
    a, b = np.array([[[1e4, 0]], [[0, 1e4]]], "float16")
    value = to_numpy(losses.DISTANCES[name](a, b))
    assert value.dtype == "float32"
    np.testing.assert_allclose(value, [expected], rtol=1e-5)


def test_pseudo_labels_count_only_when_confident():
    logits, targets = np.log([[0.25, 0.75]] * 2), np.log([[0.9, 0.1], [0.7, 0.3]])
    value = to_numpy(losses.pseudo_label(logits, targets, confidence=0.8))
    np.testing.assert_allclose(value, [-np.log(0.25), 0], atol=1e-6)
