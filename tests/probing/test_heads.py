"""Heads and repair, on synthetic clusters."""

import numpy as np
import pytest
from sklearn import linear_model
from sklearn.metrics import roc_auc_score

from keras_craug.evaluation import metrics
from keras_craug.probing import asking, heads, repair, views
from keras_craug.probing.evidence import Evidence
from keras_craug.probing.ridge import Equations, Penalties, Ridge
from keras_craug.tasks import SingleLabel
from tests.helpers import random

COUNT, TASK = 600, SingleLabel(list("abcd"))
TRUTH, FOLDS = np.arange(COUNT) % 4, np.arange(COUNT) // 4 % 5
# Part 0 holds the classes, and part 1 only noise.
FEATURES = random().normal(size=(COUNT, 2, 100)).astype("float32")
FEATURES[:, 0, :4] += 4 * np.eye(4)[TRUTH]
CHOICES = {"noise": [1], "classes": [0]}


def chosen(labels, is_checked=False):
    examples = heads.Examples(
        [FEATURES], labels, FOLDS, SingleLabel(list("abcde")[: labels.max() + 1]), is_checked
    )
    return heads.choose(examples, CHOICES), examples


def accuracy(head):
    return np.mean(head.held_out.argmax(-1) == TRUTH)


def test_out_of_fold_outputs_are_scikit_learns():
    inputs, targets, weights = FEATURES[:, 0], np.eye(4)[TRUTH], random().uniform(0, 2, COUNT)
    outputs = Ridge(Equations(inputs[None], weights, FOLDS), Penalties(30)).out_of_fold(targets)
    others = FOLDS != 2
    reference = linear_model.Ridge(30).fit(inputs[others], targets[others], weights[others])
    np.testing.assert_allclose(outputs[~others], reference.predict(inputs[~others]), atol=1e-4)


def test_consistency_turns_the_head_away_from_what_views_change():
    """Two features tell the class equally well, and the views disturb the first."""
    plain = (np.eye(2)[TRUTH % 2, :1] + random().normal(0, 0.3, (COUNT, 2))).astype("float32")
    equations = Equations(plain + np.array([[[0.3, 0]], [[-0.3, 0]]]), np.ones(COUNT), FOLDS)
    without, with_term = (
        Ridge(equations, Penalties(1, weight)).solve(np.eye(2)[TRUTH % 2])[0][:, 0]
        for weight in (0, 10)
    )
    assert without[0] == pytest.approx(without[1], rel=0.2)
    assert with_term[0] < with_term[1] / 5


def test_cross_validation_leaves_the_usual_features_for_better_ones():
    head, _ = chosen(TRUTH)
    assert (head.features, accuracy(head) > 0.97) == ("classes", True)
    evidence = Evidence.of(TASK, head.held_out, TRUTH)
    assert evidence.wrong_labels < 0.01


def test_repair_mends_wrong_labels_and_ranks_them_first():
    labels = np.where(
        random(1).random(COUNT) < 0.4, (TRUTH + random(2).integers(1, 3, COUNT)) % 4, TRUTH
    )
    head, examples = chosen(labels)
    assert Evidence.of(TASK, head.held_out, labels).wrong_labels == pytest.approx(0.4, abs=0.07)
    mended = repair.repaired(head, examples, doubt_labels=True)
    assert np.mean(mended.targets.argmax(-1) == TRUTH) > 0.97
    assert 1 - accuracy(mended) < (1 - accuracy(head)) / 2
    assert roc_auc_score(labels != TRUTH, metrics.doubt(mended.held_out, labels)) > 0.99


def test_unlabelled_examples_get_labels_and_trusted_ones_stand():
    labels = np.where(np.arange(COUNT) < 40, TRUTH, -1)
    labels[0] = 1
    head, examples = chosen(labels)
    mended = repair.repaired(head, examples, doubt_labels=False)
    assert 1 - accuracy(mended) < (1 - accuracy(head)) / 2
    np.testing.assert_array_equal(mended.targets[:40].argmax(-1), labels[:40])


def test_a_held_out_output_owes_nothing_to_its_own_label():
    """Labels drawn at random cannot be predicted, however often the examples vote."""
    labels = random(3).integers(4, size=COUNT)
    mended = repair.repaired(*chosen(labels), doubt_labels=False)
    assert abs(Evidence.of(TASK, mended.held_out, labels).skill) < 0.08


def test_a_blind_head_owes_nothing_to_the_first_folds_labels():
    labels = np.where(np.arange(COUNT) < 80, TRUTH, -1)
    rotated = np.where((FOLDS == 0) & (labels >= 0), (labels + 1) % 4, labels)
    head, _ = chosen(labels)
    first, second = (
        repair.repaired(head, heads.Examples([FEATURES], x, FOLDS, TASK), doubt_labels=False)
        for x in (labels, rotated)
    )
    assert abs(first.solution()[0] - second.solution()[0]).max() > 1e-2
    np.testing.assert_allclose(first.solution(True)[0], second.solution(True)[0], atol=1e-5)


def test_a_class_of_two_is_not_voted_away():
    labels = TRUTH.copy()
    labels[[0, 5]] = 4
    mended = repair.repaired(*chosen(labels), doubt_labels=True)
    assert list(mended.targets[[0, 5]].argmax(-1)) == [4, 4]


@pytest.mark.parametrize(("order", "expected"), [([0, 1, 2, 3, 5, 4], False), ([1, 0], True)])
def test_a_view_misleads_only_if_it_moves_examples_to_another_class(order, expected):
    changed = FEATURES[..., [*order, *range(len(order), 100)]]
    assert views.misleads(heads.Examples([FEATURES], TRUTH, FOLDS, TASK), changed, [0]) == expected


def test_repair_leaves_a_label_that_a_person_confirmed():
    labels = TRUTH.copy()
    labels[[0, 4]] = 1
    mended = repair.repaired(*chosen(labels, np.arange(COUNT) == 0), doubt_labels=True)
    assert list(mended.targets[[0, 4]].argmax(-1)) == [1, 0]


def test_what_is_worth_labelling_is_unsure_and_unlike_what_has_a_label_or_was_picked():
    axes = np.eye(4)
    labeled, candidates = np.array([axes[0], -axes[0]]), axes[[0, 1, 1, 2, 3]]
    assert asking.most_telling(candidates, np.array([1, 0.9, 0.8, 0.5, 0]), labeled, 2) == [1, 3]
