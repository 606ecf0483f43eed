from pathlib import Path

import pytest

import keras_craug as craug
from keras_craug.evaluation.paired import Difference
from keras_craug.experiments import controls
from keras_craug.experiments.records import Record
from keras_craug.options import Options
from keras_craug.runs.compare import Comparison
from keras_craug.training import fitting, models, recipe
from tests import helpers


def test_compares_on_folds_and_resumes(pictures, tmp_path, monkeypatch):
    monkeypatch.setattr(
        controls, "METHODS", {x: controls.METHODS[x] for x in (controls.CONTROL, controls.DEFAULT)}
    )
    options = {"backbone": "tiny", "folds": 2, "epochs": 1, "image_size": 8}
    result = craug.compare(pictures, tmp_path, **options)
    records = sorted((tmp_path / "runs").iterdir())
    tested = [set(Record.read(x).by_example()) for x in records]
    assert tested[0] == tested[1] == set(range(60)) - tested[2]
    gain = (sum(result.scores["default"]) - sum(result.scores[controls.CONTROL])) / 2
    assert result.differences["default"].mean == pytest.approx(gain)
    assert result.plot.exists()

    records[-1].unlink()
    trained, run = [], fitting.fit
    monkeypatch.setattr(fitting, "fit", lambda *args: trained.append(1) or run(*args))
    assert craug.compare(pictures, tmp_path, **options) == result
    assert len(trained) == 1
    extended = craug.compare(pictures, tmp_path, also=["dac"], **options)
    assert (list(extended.differences), len(trained)) == (["default", "dac"], 3)
    with pytest.raises(craug.InputError, match="alpha was"):
        craug.compare(pictures, tmp_path, alpha=1.5, **options)


@pytest.mark.parametrize("with_unlabeled", [False, True])
def test_every_method_classifies_equally_many_views(with_unlabeled, pictures, tmp_path):
    """Guessing an unlabelled example's label costs a third of a view."""
    unlabeled = helpers.write_pictures(tmp_path, 2, seed=1) if with_unlabeled else None
    dataset = craug.data.load(pictures, unlabeled=unlabeled)
    default = Options(backbone="tiny", epochs=6, unlabeled_ratio=3)
    methods = controls.METHODS | controls.EXTRA_METHODS
    arranged = {method: controls.arrange(method, default, dataset) for method in methods}
    costs = {
        method: x.epochs * (x.views + 3 * (x.views + 1 / 3) * data.has_unlabeled)
        for method, (x, data) in arranged.items()
    }
    assert costs == pytest.approx(dict.fromkeys(methods, 54 if with_unlabeled else 12))


def test_a_control_has_the_weight_decay_of_its_own_length(pictures, tmp_path):
    dataset = craug.data.load(pictures, unlabeled=helpers.write_pictures(tmp_path, 2, seed=1))

    def plans(**options):
        asked, methods = (
            Options(backbone="tiny", epochs=3500, **options),
            (controls.DEFAULT, controls.CONTROL),
        )
        return [recipe.plan(*controls.arrange(x, asked, dataset)) for x in methods]

    default, control = plans()
    assert (default.weight_decay, control.weight_decay) == (0.25, 0.0577)
    assert control.augment == default.augment == "strong"
    assert [plan.weight_decay for plan in plans(weight_decay=0.3)] == [0.3, 0.3]


def test_a_comparison_with_unfair_controls_is_not_extended(pictures, tmp_path):
    (tmp_path / "runs").mkdir()
    for name in ("plan.json", "runs/repeat1-method2.json"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(craug.InputError, match="needs a new folder"):
        craug.compare(pictures, tmp_path)


@pytest.mark.parametrize(
    ("method", "supervise", "representation", "alpha"),
    [("dac", "first", "encoder", 4), ("added", "all", None, 0)],
)
def test_the_lecture_notes_objectives_keep_one_view_clean(
    method, supervise, representation, alpha, pictures
):
    dataset = craug.data.load(pictures, image_size=8)
    options, _ = controls.arrange(method, Options(backbone="tiny", alpha=9, epochs=5), dataset)
    model = models.compiled(recipe.plan(options, dataset), dataset)
    assert [layer is None for layer in model.augmentations] == [True, False]
    assert (model.supervise, model.representation) == (supervise, representation)
    assert float(model.alpha(10)) == alpha


@pytest.mark.parametrize(
    ("gain", "verdict"),
    [
        ((0.02, -0.01, 0.05), "No measurable difference"),
        ((0.02, 0.01, 0.03), "The default beats"),
        ((-0.02, -0.03, -0.01), "The default is worse"),
    ],
)
def test_verdicts(gain, verdict):
    assert Comparison({}, {"default": Difference(*gain)}, Path()).verdict.startswith(verdict)
