"""The lecture notes' objectives, mixed labels, ready-made views and frozen generators."""

import keras
import numpy as np
import pytest

import keras_craug as craug
from keras_craug.layers.mixing import Mixed
from keras_craug.training import cluster
from tests import helpers
from tests.helpers import random
from tests.model import linear
from tests.model.linear import KERNEL, VIEWS, X, Y

FIRST, SECOND, THIRD = VIEWS
PARTNERS, SHARES = np.roll(np.arange(8), 1), np.linspace(0.1, 1, 8, dtype="float32")
LOSS = keras.losses.SparseCategoricalCrossentropy(from_logits=True)


class FixedMix(craug.layers.MixUp):
    def blend(self, views, draw):
        partners, shares = map(keras.ops.convert_to_tensor, (PARTNERS, SHARES))
        return Mixed([craug.ops.batch.blend(x, partners, shares) for x in views], partners, shares)


def mixed(values):
    return SHARES[:, None] * values + (1 - SHARES[:, None]) * values[PARTNERS]


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("loss", "labels"),
    [
        (LOSS, Y),
        (keras.losses.CategoricalCrossentropy(True), np.eye(3)[Y]),
        (
            keras.losses.CategoricalCrossentropy(True, reduction="mean_with_sample_weight"),
            np.eye(3)[Y],
        ),
    ],
    ids=["sparse", "one-hot", "another reduction"],
)
def test_mixing_equals_training_on_soft_labels(loss, labels):
    penalized = linear.classifier(kernel_regularizer=keras.regularizers.L2(0.1))
    model = linear.model(penalized, loss=loss, mixing=FixedMix())
    first, second, soft = mixed(FIRST), mixed(SECOND), mixed(np.eye(3)[Y])
    supervised = sum(x.T @ (linear.probabilities(x) - soft) / 8 for x in (first, second))
    expected = supervised + 0.5 * linear.cosine_gradient(first, second) + 0.2 * KERNEL
    assert_close(linear.gradient(model, y=labels), expected)


def test_a_mixed_label_keeps_its_class_weight():
    model, view = linear.model(count=1, mixing=FixedMix()), mixed(FIRST)
    soft = mixed(np.diag([1, 0, 3])[Y])
    expected = view.T @ (linear.probabilities(view) * soft.sum(-1, keepdims=True) - soft) / 8
    assert_close(linear.gradient(model, class_weight={0: 1, 1: 0, 2: 3}), expected)


def test_accuracy_under_mixing_is_on_the_larger_label():
    model = linear.model(mixing=FixedMix(), compiling={"weighted_metrics": ["accuracy"]})
    labels = linear.probabilities(X).argmax(-1)
    larger = np.where(SHARES >= 0.5, labels, labels[PARTNERS])
    accuracy = model.fit(X, labels, sample_weight=labels + 1.0, shuffle=False, verbose=0)
    correct = linear.probabilities(mixed(X)).argmax(-1) == larger
    assert_close(accuracy.history["accuracy"][0], np.average(correct, weights=larger + 1))


@pytest.mark.parametrize("mixer", [keras.layers.MixUp, craug.layers.MixUp, craug.layers.CutMix])
def test_a_mixer_cannot_leave_the_labels_behind(mixer):
    with pytest.raises(ValueError, match="Pass `mixing="):
        craug.CRAugModel(linear.classifier(), craug.layers.Pipeline([mixer()]))


def two_layers():
    """The hidden layer is nested, and the last passes its outputs on."""
    hidden = keras.layers.Dense(3, use_bias=False, name="hidden")
    model = keras.Sequential([keras.Input((4,)), keras.Sequential([hidden]), linear.Affine(2, 0)])
    model.set_weights([KERNEL / 2])
    return model


@pytest.mark.parametrize("stacked", [True, False])
def test_dac_supervises_the_clean_view_and_ties_the_others_features_to_it(stacked):
    dac = {"supervise": "first", "representation": "hidden", "stop_gradient": "none"}
    model = linear.model(
        two_layers(), 3, consistency="mse", from_logits=True, stacked=stacked, **dac
    )
    gaps = [FIRST - SECOND, FIRST - THIRD]
    consistency = np.mean([2 * gap.T @ gap @ KERNEL / 2 / (8 * 3) for gap in gaps], axis=0)
    assert_close(linear.gradient(model), 2 * linear.cross_entropy_gradient(FIRST) + consistency / 2)
    assert "call" not in vars(model.classifier.layers[0].layers[0])


def test_dac_makes_one_pass():
    batches = []

    class Counting(keras.layers.Layer):
        def call(self, inputs):
            batches.append(inputs.shape[0])
            return inputs

    classifier = keras.Sequential([keras.Input((4,)), Counting(name="inner"), linear.classifier()])
    model = linear.model(classifier, representation="inner", compiling={"run_eagerly": True})
    linear.gradient(model)
    batches.clear()
    model.train_on_batch(X, Y)
    assert batches == [16]


@helpers.needs_tensorflow
def test_replicas_that_meet_mid_pass_each_read_their_own_features():
    import tensorflow as tf

    class Meeting(keras.layers.Identity):
        """Waits for the other replica, as synchronized batch norm does."""

        def call(self, inputs):
            if context := tf.distribute.get_replica_context():
                context.merge_call(lambda strategy: None)
            return inputs

    # A second strategy in one process would reuse the first one's keys for its collective ops.
    assert cluster.everything().replicas == 2
    with cluster.everything().scope():
        steps = [linear.Affine(1, 0, name="inner"), Meeting()]
        classifier = keras.Sequential([keras.Input((4,)), *steps, keras.layers.Dense(3)])
        model = linear.model(classifier, representation="inner", consistency="mse")
    logged = model.fit(X, Y, batch_size=8, verbose=0).history["consistency_loss"][0]
    assert_close(logged, np.square(FIRST - SECOND).mean())
    assert "call" not in vars(steps[0])


def test_an_unsupervised_view_is_the_one_that_moves_by_default():
    expected = linear.cross_entropy_gradient(FIRST) + 0.5 * linear.cosine_gradient(SECOND, FIRST)
    assert_close(linear.gradient(linear.model(supervise="first")), expected)


def test_holding_the_first_view_still():
    supervised = linear.cross_entropy_gradient(FIRST) + linear.cross_entropy_gradient(SECOND)
    expected = supervised + 0.5 * linear.cosine_gradient(SECOND, FIRST)
    assert_close(linear.gradient(linear.model(stop_gradient="first")), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"representation": "hiden"}, "0 layers named 'hiden'.*hidden"),
        ({"representation": "hidden", "consistency": "kl"}, "Choose from: cosine, mse"),
        ({"mixing": craug.layers.MixStyle()}, "Pass `mixing="),
    ],
)
def test_mistakes_show_before_training(options, message):
    with pytest.raises(ValueError, match=message):
        craug.CRAugModel(two_layers(), **options)


def test_ready_made_views_train_as_a_layers_would():
    model = craug.CRAugModel(linear.classifier())
    model.compile(keras.optimizers.SGD(1.0), LOSS)
    views = {"views": (FIRST, SECOND)}
    assert_close(model.predict(views, verbose=0), FIRST @ KERNEL)
    assert_close(linear.gradient(model, views), linear.gradient(linear.model()))
    with pytest.raises(ValueError, match="takes 2 views"):
        model.fit({"views": tuple(VIEWS)}, Y, verbose=0)


def test_the_new_options_survive_a_keras_file(tmp_path):
    options = {"supervise": "first", "representation": "hidden", "from_logits": True}
    model = linear.model(two_layers(), mixing=craug.layers.MixUp(concentration=1), **options)
    linear.gradient(model)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert_close(linear.gradient(loaded), linear.gradient(model))


def test_a_generator_as_a_view_is_neither_trained_nor_exported(tmp_path):
    layers = keras.layers
    steps = [layers.Dense(7), layers.BatchNormalization(), layers.Dropout(0.5), layers.Dense(4)]
    generator = keras.Sequential([keras.Input((4,)), *steps])
    weights = generator.get_weights()
    model = craug.CRAugModel(linear.classifier(), [None, generator])
    model.compile("adamw", LOSS)
    assert model.fit(X, Y, verbose=0).history["consistency_loss"][0] > 0.01
    helpers.assert_same_weights(generator.get_weights(), weights)
    if helpers.ON_TENSORFLOW:
        import tensorflow as tf

        model.export(tmp_path / "export", verbose=False)
        assert [x.shape for x in tf.saved_model.load(tmp_path / "export").variables] == [(4, 3)]


def test_text_trains_with_unlabelled_rows_and_a_short_last_batch():
    tokens = random().integers(1, 9, (22, 6)) * (np.arange(6) < 4)
    layers = keras.layers
    steps = [
        layers.Embedding(9, 4, mask_zero=True),
        layers.GlobalAveragePooling1D(),
        layers.Dense(2),
    ]
    edits = [craug.layers.RandomWordDeletion(), craug.layers.RandomWordInsertion()]
    edits += [craug.layers.RandomWordShuffle()]
    model = craug.CRAugModel(keras.Sequential(steps), craug.layers.RandomChoice(edits))
    model.compile(keras.optimizers.Adam(0.1), LOSS)
    inputs, labels = (
        {"labeled": tokens, "unlabeled": tokens[::-1]},
        (tokens == 1).any(1).astype(int),
    )
    history = model.fit(inputs, labels, batch_size=8, epochs=15, verbose=0).history
    assert history["supervised_loss"][-1] < history["supervised_loss"][0] / 2
