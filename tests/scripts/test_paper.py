"""The tables, the protocol and the report of scripts/reproduce_paper.py."""

import json
from collections import Counter
from dataclasses import replace

import keras
import numpy as np
import pytest
from paper import corpora, models, report, tables, training
from paper.tables import OWN, Config, Run

from keras_craug.runs import checkpoint
from tests import helpers

FLIP = Config("cifar", "resnet18", 0.001, ("flip",))


def test_every_published_cell_is_there():
    published = Counter(cell.table for cell in tables.cells() if cell.paper)
    assert published == {"I": 16, "II": 18, "III": 4, "IV": 6, "V": 12}


def test_cells_that_share_runs_share_their_published_figure():
    figures = {(cell.configs[OWN], cell.paper) for cell in tables.cells() if cell.paper}
    assert len(figures) == len(dict(figures)) == 50


def test_a_row_brings_controls_of_equal_compute():
    runs = tables.runs(["I/resnet18/+flip", "III/resnet18/w/ stop-grad"], "small", [0])
    assert [(x.config.views, x.epochs, x.config.alpha) for x in runs] == [
        (2, 20, 0.5),
        (1, 40, 0.5),
        (2, 20, 0),
    ]
    assert tables.select("I/resnet18/+flip/own") == [FLIP]
    with pytest.raises(ValueError, match="names no cell"):
        tables.select("I/resnet18/flip")


def test_runs_have_distinct_records_and_a_small_scale_leaves_out_large_inputs():
    full = tables.runs(["*"], "full", [0, 1])
    assert len({run.record for run in full}) == len(full)
    assert {run.config.size for run in tables.runs(["*"], "small", [0])} == {32}


def test_weight_decay_joins_the_gradient_as_in_pytorch():
    plain = Config("cifar", "gmlp", 0.001)
    assert not models.classifier(plain, 2).losses
    classifier = models.classifier(replace(plain, weight_decay=0.1), 2)
    squares = sum(np.square(weight).sum() for weight in classifier.get_weights())
    assert float(sum(classifier.losses)) == pytest.approx(0.1 / 2 * squares, rel=1e-4)


def test_a_broken_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "_LARGEST_SHARE_OF_TIME", np.inf)
    splits = dict.fromkeys(("train", "test"), corpora.generated("cifar", 8))

    def train(name, vary=lambda inputs, epoch: inputs):
        keras.utils.set_random_seed(0)
        steps = [keras.layers.Rescaling(1 / 255), keras.layers.Flatten(), keras.layers.Dense(2)]
        model = models.compiled(FLIP, keras.Sequential([keras.Input((32, 32, 3)), *steps]))
        settings = {"seed": 0, "epochs": 3, "batch_size": 4}
        training.train_and_record(tmp_path / name, settings, model, splits, vary)
        return model.classifier.get_weights()

    with pytest.raises(IndexError):
        train("broken.json", lambda inputs, epoch: [inputs, inputs][epoch])
    only_the_last_epoch = train("broken.json", lambda inputs, epoch: {2: inputs}[epoch])
    helpers.assert_same_weights(only_the_last_epoch, train("whole.json"))


def test_the_report_pairs_seeds_and_says_what_was_not_run(tmp_path, monkeypatch):
    for module in (tables, report):
        monkeypatch.setattr(module, "RECORDS", tmp_path)
    alone = replace(FLIP, views=1, epoch_factor=2)
    for config, accuracies in {FLIP: [0.51, 0.62, 0.73, 0.9], alone: [0.5, 0.6, 0.7]}.items():
        for seed, accuracy in enumerate(accuracies):
            record = {"accuracy": accuracy, "settings": {"seed": seed}}
            Run("small", config, seed).record.write_text(json.dumps(record))
    rows = report.table("small", "I", "resnet18")
    assert "| +flip | 84.88 | 69.0 ± 16.6 (4) | +2.0 (-0.5 to +4.5) | not run |" in rows
    assert "a mirror alone | +2.0 (-0.5 to +4.5) | no measurable gain" in report.claims("small")
    assert report.table("full", "I", "resnet18") is None
