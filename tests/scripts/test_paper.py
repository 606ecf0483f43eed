"""The tables, the protocol and the report of scripts/reproduce_paper.py."""

from collections import Counter
from dataclasses import replace

import keras
import numpy as np
import pytest
from paper import cells, corpora, models, protocol, report, shortcuts
from paper.cells import OWN, Config, Run

from keras_craug.backbones.blocks import conv_norm, with_head
from keras_craug.backbones.convolution import CenteredConv2D
from keras_craug.experiments.records import Record
from keras_craug.training import checkpoint
from tests import helpers

FLIP = Config("cifar", "resnet18", 0.001, ("flip",))


def test_every_published_cell_is_there():
    published = Counter(cell.table for cell in cells.every() if cell.paper)
    assert published == {"I": 16, "II": 18, "III": 4, "IV": 6, "V": 12}


def test_cells_that_share_runs_share_their_published_figure():
    figures = {(cell.configs[OWN], cell.paper) for cell in cells.every() if cell.paper}
    assert len(figures) == len(dict(figures)) == 50


def test_a_row_brings_controls_of_equal_compute():
    runs = cells.runs(["I/resnet18/+flip", "III/resnet18/w/ stop-grad"], "small", [0])
    assert [(x.config.views, x.epochs, x.config.alpha) for x in runs] == [
        (2, 20, 0.5),
        (1, 40, 0.5),
        (2, 20, 0),
    ]
    assert cells.select("I/resnet18/+flip/own") == [FLIP]
    with pytest.raises(ValueError, match="names no cell"):
        cells.select("I/resnet18/flip")


def test_runs_have_distinct_records_and_a_small_scale_leaves_out_large_inputs():
    full = cells.runs(["*"], "full", [0, 1])
    assert len({run.record for run in full}) == len(full)
    assert {run.config.size for run in cells.runs(["*"], "small", [0])} == {32}


def test_weight_decay_joins_the_gradient_as_in_pytorch():
    plain = Config("cifar", "gmlp", 0.001)
    assert not models.classifier(plain, 2).losses
    classifier = models.classifier(replace(plain, weight_decay=0.1), 2)
    squares = sum(np.square(weight).sum() for weight in classifier.get_weights())
    assert float(sum(classifier.losses)) == pytest.approx(0.1 / 2 * squares, rel=1e-4)


def test_a_kernel_without_its_idle_taps_gives_the_same_outputs():
    layer, pixels = CenteredConv2D(4, 3), helpers.random().normal(size=(2, 1, 1, 5))
    layer(keras.Input((1, 1, 5)))
    centre = shortcuts.without_idle_taps(layer)
    assert centre.count_params() == layer.count_params() / 9
    np.testing.assert_allclose(centre(pixels), layer(pixels), atol=1e-6)

    wider = CenteredConv2D(4, 3, strides=2)
    wider(keras.Input((2, 2, 5)))
    assert shortcuts.without_idle_taps(wider) is wider


def test_stacked_views_take_the_step_of_a_pass_for_each(monkeypatch):
    views = tuple(helpers.random().normal(mean, 1 + mean, (4, 6, 6, 3)) for mean in (0, 2))

    def weights_after_a_step(stacked):
        monkeypatch.setattr(shortcuts, "stacks_views", lambda: stacked)
        keras.utils.set_random_seed(0)
        inputs = keras.Input((6, 6, 3))
        features = keras.layers.Flatten()(keras.layers.ReLU()(conv_norm(inputs, 4, 3, name="a")))
        network = shortcuts.applied(with_head(inputs, features, 2, 0, "network"), views=2)
        model = models.compiled(replace(FLIP, augment=(), learning_rate=0.1), network)
        model.train_on_batch({"views": views}, np.arange(4) % 2)
        return network.get_weights()

    for ours, theirs in zip(weights_after_a_step(True), weights_after_a_step(False), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_a_broken_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "_LARGEST_SHARE_OF_TIME", np.inf)
    splits = dict.fromkeys(("train", "test"), corpora.generated("cifar", 8))

    def train(name, epochs):
        keras.utils.set_random_seed(0)
        steps = [keras.layers.Rescaling(1 / 255), keras.layers.Flatten(), keras.layers.Dense(2)]
        model = models.compiled(FLIP, keras.Sequential([keras.Input((32, 32, 3)), *steps]))
        settings = {"seed": 0, "epochs": epochs, "batch_size": 4}
        shown = set()
        protocol.train_and_test(
            settings, model, splits, tmp_path / name, lambda x, _, epoch: shown.add(epoch) or x
        )
        return model.classifier.get_weights(), shown

    train("broken.npz", epochs=2)
    resumed, shown = train("broken.npz", epochs=3)
    assert 1 not in shown
    helpers.assert_same_weights(resumed, train("whole.npz", epochs=3)[0])


def test_the_report_pairs_seeds_and_says_what_was_not_run(tmp_path, monkeypatch):
    for module in (cells, report):
        monkeypatch.setattr(module, "RECORDS", tmp_path)
    alone = replace(FLIP, views=1, epoch_factor=2)
    for config, accuracies in {FLIP: [0.51, 0.62, 0.73, 0.9], alone: [0.5, 0.6, 0.7]}.items():
        for seed, accuracy in enumerate(accuracies):
            Record({"seed": seed}, {"accuracy": accuracy}).write(Run("small", config, seed).record)
    rows = report.table("small", "I", "resnet18")
    assert "| +flip | 84.88 | 69.0 ± 16.6 (4) | +2.0 (-0.5 to +4.5) | not run |" in rows
    assert "a mirror alone | +2.0 (-0.5 to +4.5) | no measurable gain" in report.claims("small")
    assert report.table("full", "I", "resnet18") is None

    start = replace(FLIP, weights="torchvision")
    Record({"seed": 0}, {"accuracy": 0.85}, "1" * 85 + "0" * 15).write(Run("full", start, 0).record)
    (row,) = report.headlines().splitlines()[2:]
    assert row == "| A mirror, from torchvision's weights | 84.88 | 85.0 (1) | not run | not run |"

    control = Run("full", replace(start, alpha=0), 0)
    Record({"seed": 0}, {"accuracy": 0.8}, "1" * 80 + "0" * 20).write(control.record)
    assert report.headlines().endswith("| 85.0 (1) | 80.0 (1) | +5.0 (+0.7 to +9.3) |")
