import json
from pathlib import Path

import pytest

import keras_craug as craug
from keras_craug.evaluation.paired import Difference
from keras_craug.runs import comparison, controls, fitting
from keras_craug.runs.settings import Settings
from tests import helpers


def test_compares_on_folds_and_resumes(pictures, tmp_path, monkeypatch):
    monkeypatch.setattr(
        controls, "METHODS", {x: controls.METHODS[x] for x in (controls.CONTROL, controls.DEFAULT)}
    )
    options = {"folds": 2, "epochs": 1, "image_size": 8}
    result = craug.compare(pictures, tmp_path, **options)
    records = sorted((tmp_path / "runs").iterdir())
    tested = [{index for index, _ in json.loads(x.read_text())["scores"]} for x in records]
    assert tested[0] == tested[1] == set(range(60)) - tested[2]
    gain = (sum(result.scores["default"]) - sum(result.scores[controls.CONTROL])) / 2
    assert result.differences["default"].mean == pytest.approx(gain)
    assert result.plot.exists()

    records[-1].unlink()
    trained, run = [], fitting.Training.run
    monkeypatch.setattr(fitting.Training, "run", lambda *args: trained.append(1) or run(*args))
    assert craug.compare(pictures, tmp_path, **options) == result
    assert len(trained) == 1
    with pytest.raises(craug.InputError, match="alpha was"):
        craug.compare(pictures, tmp_path, alpha=1.5, **options)


@pytest.mark.parametrize("with_unlabeled", [False, True])
def test_every_method_classifies_equally_many_views(with_unlabeled, pictures, tmp_path):
    """Guessing the unlabelled examples' labels costs the default two more in six epochs."""
    unlabeled = helpers.write_pictures(tmp_path, 2, seed=1) if with_unlabeled else None
    dataset = craug.data.load(pictures, unlabeled=unlabeled)
    arranged = [
        controls.arrange(method, Settings(epochs=6), dataset) for method in controls.METHODS
    ]
    views = [
        x.epochs * x.views * (2 if len(data.indices("unlabeled")) else 1) for x, data in arranged
    ]
    assert views == ([26, 26, 26, 26, 24] if with_unlabeled else [12] * 5)


@pytest.mark.parametrize(
    ("gain", "verdict"),
    [
        ((0.02, -0.01, 0.05), "No measurable difference"),
        ((0.02, 0.01, 0.03), "The default beats"),
        ((-0.02, -0.03, -0.01), "The default is worse"),
    ],
)
def test_verdicts(gain, verdict):
    assert comparison.Comparison({}, {"default": Difference(*gain)}, Path()).verdict.startswith(
        verdict
    )
