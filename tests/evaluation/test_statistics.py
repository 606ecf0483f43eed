import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics as reference

from keras_craug.evaluation import calibration, metrics, paired
from keras_craug.modalities import Audio, Images
from tests.helpers import random, tone

LOGITS = random().normal(0, 2, (4000, 3))
LABELS = random(1).multinomial(1, softmax(LOGITS, -1)).argmax(-1)


def test_summary_equals_scikit_learn_on_imbalanced_labels():
    kept = (LABELS == 0) | (np.arange(4000) < 300)
    logits, labels = LOGITS[kept] + [1, 0, 0], LABELS[kept]
    summary = metrics.summary(logits, labels, ["a", "b", "c"])
    assert summary["balanced_accuracy"] == pytest.approx(
        reference.balanced_accuracy_score(labels, logits.argmax(-1))
    )
    assert summary["loss"] == pytest.approx(reference.log_loss(labels, softmax(logits, -1)))
    assert summary["accuracy_interval"][0] < summary["accuracy"] < summary["accuracy_interval"][1]


@pytest.mark.parametrize(
    ("confusion", "expected"),
    [([[95, 0], [5, 0]], False), ([[26, 24], [24, 26]], False), ([[75, 15], [0, 10]], True)],
)
def test_high_accuracy_is_neither_needed_nor_enough_to_beat_guessing(confusion, expected):
    assert metrics.beats_guessing(np.array(confusion)) is expected


@pytest.mark.parametrize("temperature", [0.2, 3.0])
def test_the_true_temperature_is_found_and_mends_calibration(temperature):
    logits = LOGITS * temperature
    found = calibration.fit_temperature(logits, LABELS).temperature
    assert found == pytest.approx(temperature, rel=0.08)
    assert (
        calibration.expected_error(logits / found, LABELS)
        < 0.03
        < calibration.expected_error(logits, LABELS)
    )


def test_a_perfect_small_validation_set_does_not_give_certainty():
    logits, labels = np.tile(np.eye(2), (5, 1)), np.tile([0, 1], 5)
    confidence = softmax(logits / calibration.fit_temperature(logits, labels).temperature, -1).max()
    assert 0.9 < confidence < 0.97


def test_doubt_is_the_margin_against_the_label():
    assert list(metrics.doubt(np.array([[3.0, 1, 0]] * 2), np.array([0, 2]))) == [-2, 3]


@pytest.mark.parametrize(("gain", "lowest", "highest"), [(0, 0, 0.07), (0.15, 0.7, 1)])
def test_equal_methods_are_rarely_called_different(gain, lowest, highest):
    """Each method has its own luck on each example, which every seed shares."""
    generator = random()

    def runs(accuracy):
        shared = generator.random(300)
        draws = (
            np.where(generator.random(300) < 0.8, shared, generator.random(300)) for _ in range(3)
        )
        return [dict(enumerate((draw < accuracy).astype(float))) for draw in draws]

    verdicts = [paired.difference(runs(0.7 + gain), runs(0.7)).is_measurable for _ in range(100)]
    assert lowest <= np.mean(verdicts) <= highest


@pytest.mark.parametrize(
    ("format", "example"),
    [
        (Images(32), random().integers(0, 256, (32, 32, 3), dtype="uint8")),
        (Audio(8000, 8000), tone(440, 8000)),
    ],
)
def test_corruptions_damage_repeatably(format, example):
    for damage in format.corruptions().values():
        assert damage(example).shape == example.shape
        assert not np.allclose(damage(example), example, atol=1e-3)
        np.testing.assert_array_equal(damage(example), damage(example))
