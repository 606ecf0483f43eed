import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import binomtest
from sklearn import metrics as reference

from keras_craug.evaluation import calibration, metrics, paired, thresholds
from keras_craug.modalities import Audio, Images
from keras_craug.tasks import SeveralLabels, SingleLabel
from tests.helpers import random, tone

TASK = SingleLabel(["a", "b", "c"])
LOGITS = random().normal(0, 2, (4000, 3))
LABELS = random(1).multinomial(1, softmax(LOGITS, -1)).argmax(-1)


def test_summary_equals_scikit_learn_on_imbalanced_labels():
    kept = (LABELS == 0) | (np.arange(4000) < 300)
    logits, labels = LOGITS[kept] + [1, 0, 0], LABELS[kept]
    summary = TASK.scores(logits, labels)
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
    cells = np.repeat(np.arange(4), np.ravel(confusion))
    marks, chosen = np.eye(2, dtype=bool)[[cells // 2, cells % 2]]
    assert metrics.beats_guessing(chosen, marks) is expected


@pytest.mark.parametrize("test", [metrics.beats_guessing, metrics.ranks_better_than_guessing])
def test_one_guess_for_each_patient_seldom_beats_guessing(test):
    patients, draw = np.repeat(np.arange(12), 20), random()
    marks, groups = np.eye(3, dtype=bool)[patients % 3], [f"patient {x}" for x in patients]
    guesses = [np.eye(3, dtype=bool)[draw.integers(3, size=12)[patients]] for _ in range(300)]
    assert np.mean([test(x, marks) for x in guesses]) > 0.2
    assert np.mean([test(x, marks, groups) for x in guesses]) < 0.07
    assert test(marks, marks, groups)


def test_one_speaker_who_says_every_word_can_show_that_a_model_is_not_guessing():
    assert TASK.scores(LOGITS[:60], LABELS[:60], ["speaker"] * 60)["beats_guessing"]


@pytest.mark.parametrize("temperature", [0.2, 3.0])
def test_the_true_temperature_is_found_and_mends_calibration(temperature):
    logits = LOGITS * temperature
    found = calibration.fit_temperature(logits, LABELS).temperature
    assert found == pytest.approx(temperature, rel=0.08)
    assert (
        calibration.expected_error(*TASK.claims(logits / found, LABELS))
        < 0.03
        < calibration.expected_error(*TASK.claims(logits, LABELS))
    )


def test_a_perfect_small_validation_set_does_not_give_certainty():
    logits, labels = np.tile(np.eye(2), (5, 1)), np.tile([0, 1], 5)
    confidence = softmax(logits / calibration.fit_temperature(logits, labels).temperature, -1).max()
    assert 0.9 < confidence < 0.97


def calibrated(logits, labels):
    return logits / calibration.fit_temperature(logits, labels).temperature


def test_wrong_labels_do_not_lower_the_confidence():
    logits = 3 * LOGITS
    truth = random(1).multinomial(1, softmax(logits, -1)).argmax(-1)
    given = (truth + (random(2).random(4000) < 0.3) * random(3).integers(1, 3, 4000)) % 3
    logits = calibrated(logits, given)
    wrong_labels, temperature = TASK.allowance(logits, given)
    assert 0.25 < wrong_labels <= 0.3
    before, after = (
        calibration.expected_error(*TASK.claims(x, truth)) for x in (logits, logits / temperature)
    )
    assert after < 0.07 < 0.2 < before


@pytest.mark.parametrize(("count", "scale"), [(4000, 1), (4000, 0.15), (60, 0.15)])
def test_a_weak_model_does_not_blame_the_labels(count, scale):
    logits = scale * LOGITS[:count]
    labels = random(1).multinomial(1, softmax(logits, -1)).argmax(-1)
    assert TASK.allowance(calibrated(logits, labels), labels) == (0, 1)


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


def test_without_groups_the_interval_is_wilsons():
    for hits, count in ((0, 5), (17, 20), (40, 40)):
        expected = binomtest(hits, count).proportion_ci(method="wilson")
        assert metrics.share(np.arange(count) < hits)[1] == pytest.approx(expected)


@pytest.mark.parametrize("count", [3, 10, 50])
@pytest.mark.parametrize("correlation", [0.05, 0.3, 0.9])
def test_the_interval_holds_the_truth_where_errors_cluster_in_groups(count, correlation):
    generator, groups, held = random(), np.repeat(np.arange(count), 40), []
    for _ in range(200):
        rates = generator.beta(*np.multiply([0.9, 0.1], 1 / correlation - 1), count)
        is_right = generator.random(len(groups)) < rates[groups]
        intervals = (metrics.share(is_right, x)[1] for x in ([*map(str, groups)], ()))
        held.append([low <= 0.9 <= high for low, high in intervals])
    with_groups, without = np.mean(held, axis=0)
    assert without < 0.88 < with_groups


def test_many_groups_that_errors_ignore_cost_little():
    is_right, groups = random().random(1000) < 0.8, [f"p{n // 5}" for n in range(1000)]
    assert (
        1 <= np.ptp(metrics.share(is_right, groups)[1]) / np.ptp(metrics.share(is_right)[1]) < 1.1
    )


def test_a_gain_that_lies_in_one_group_is_not_measurable():
    groups = [f"p{n // 50}" for n in range(300)]
    run, control = (dict(enumerate(1.0 * (np.arange(300) >= wrong))) for wrong in (0, 50))
    assert paired.difference([run], [control]).is_measurable
    assert not paired.difference([run], [control], groups).is_measurable


def test_repeating_each_example_within_its_group_leaves_the_precision_as_uncertain():
    marks = random(2).random((60, 3)) < expit(LOGITS[:60])
    repeated = [np.repeat(x, 10, axis=0) for x in (expit(LOGITS[:60]), marks)]
    once = metrics.mean_average_precision(expit(LOGITS[:60]), marks)[1]
    grouped = metrics.mean_average_precision(*repeated, [f"p{n // 10}" for n in range(600)])[1]
    assert grouped == pytest.approx(once, abs=0.01)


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


def test_the_scores_of_several_labels_equal_scikit_learns():
    logits = LOGITS[:300].round()  # With many ties.
    labels = (random(2).random(logits.shape) < expit(logits)).astype("int32")
    scores = SeveralLabels(TASK.classes).scores(logits, labels)
    expected = {
        "mean_average_precision": reference.average_precision_score(labels, logits),
        "f1": reference.f1_score(labels, logits >= 0, average="micro"),
        "macro_f1": reference.f1_score(labels, logits >= 0, average="macro"),
        "accuracy": reference.accuracy_score(labels, logits >= 0),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    low, high = scores["mean_average_precision_interval"]
    assert low < expected["mean_average_precision"] < high < low + 0.1
    assert scores["beats_guessing"]
    assert not SeveralLabels(TASK.classes).scores(logits[::-1], labels)["beats_guessing"]


def test_sigmoids_are_calibrated_with_an_offset_for_each_class():
    marks = random(2).random(LOGITS.shape) < expit(LOGITS)
    scale, offsets = calibration.fit_sigmoids(LOGITS / 5 + [0, 1, 2], marks)
    np.testing.assert_allclose([scale, *offsets], [5, 0, -5, -10], rtol=0.08, atol=0.1)


@pytest.mark.parametrize("kind", ["recall", "precision"])
def test_a_threshold_keeps_its_promise_on_new_examples(kind):
    generator, search, reached = random(), getattr(thresholds, f"for_{kind}"), []
    for _ in range(200):
        has = generator.random((2, 120)) < 0.4
        held_out, new = expit(generator.normal(3 * has - 1.5))
        said = new >= search(held_out, has[0], 0.9)
        reached.append(said[has[1]].mean() if kind == "recall" else has[1][said].mean())
    assert 0.89 < np.mean(reached) < 0.95
    assert search(held_out[:8], has[0, :8], 0.9) is None


def test_the_threshold_for_f1_leaves_a_half_only_for_a_gain():
    has = np.arange(40) < 20
    assert thresholds.for_best_f1(np.where(has, 0.9, 0.1), has) == 0.5
    assert thresholds.for_best_f1(np.where(has, 0.3, 0.1), has) == 0.3
    assert 0.7 < thresholds.for_best_f1(np.where(has, 0.9, 0.7), has) < 0.71
