"""The objective and its gradient, against closed forms."""

import keras
import numpy as np
import pytest
from keras import ops
from scipy.special import expit, rel_entr

import keras_craug as craug
from keras_craug.training import cluster
from tests.helpers import needs_tensorflow
from tests.model import linear
from tests.model.linear import KERNEL, VIEWS, X, Y

FIRST, SECOND, THIRD = VIEWS
SUPERVISED = linear.cross_entropy_gradient(FIRST) + linear.cross_entropy_gradient(SECOND)
FORWARD, BACKWARD = linear.cosine_gradient(FIRST, SECOND), linear.cosine_gradient(SECOND, FIRST)
PAPER = SUPERVISED + 0.5 * FORWARD


def assert_close(actual, expected, atol=1e-5):
    np.testing.assert_allclose(actual, expected, atol=atol)


def test_the_closed_forms_tell_the_stop_gradients_apart():
    assert min(abs(x).max() for x in (FORWARD, BACKWARD, FORWARD - BACKWARD)) > 1e-2


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, PAPER),
        ({"stacked": False}, PAPER),
        ({"compiling": {"jit_compile": True}}, PAPER),
        ({"compiling": {"run_eagerly": True}}, PAPER),
        ({"consistency": craug.losses.cosine}, PAPER),
        ({"consistency": lambda p, q: 1 + keras.losses.cosine_similarity(p, q)}, PAPER),
        ({"stop_gradient": "none"}, SUPERVISED + 0.5 * (FORWARD + BACKWARD)),
        ({"stop_gradient": "both"}, SUPERVISED + 0.25 * (FORWARD + BACKWARD)),
        ({"alpha": 0}, SUPERVISED),
        ({"count": 1}, linear.cross_entropy_gradient(FIRST)),
    ],
)
def test_gradient(options, expected):
    assert_close(linear.gradient(linear.model(**options)), expected)


@pytest.mark.parametrize("consistency", craug.losses.DISTANCES)
def test_stopping_both_is_stopping_none_at_half_the_weight_if_symmetric(consistency):
    both, none = (
        linear.gradient(linear.model(consistency=consistency, stop_gradient=stop, alpha=alpha))
        for stop, alpha in (("both", 2), ("none", 1))
    )
    assert np.allclose(both, none, atol=1e-5) == (consistency != "kl")


def test_three_views_average_over_pairs():
    pairs = FORWARD + linear.cosine_gradient(FIRST, THIRD) + linear.cosine_gradient(SECOND, THIRD)
    expected = SUPERVISED + linear.cross_entropy_gradient(THIRD) + 0.5 * pairs / 3
    assert_close(linear.gradient(linear.model(count=3)), expected)


def test_alpha_follows_its_schedule():
    model = linear.model(alpha=craug.schedules.RampUp(3.0, steps=2))
    for alpha in (0, 1.5, 3, 3):
        model.classifier.set_weights([KERNEL])
        assert_close(linear.gradient(model), SUPERVISED + alpha * FORWARD)


def test_logs_are_means_over_examples_with_an_uneven_last_batch():
    model = linear.model(optimizer=keras.optimizers.SGD(0.0), compiling={"metrics": ["accuracy"]})
    logs = model.fit(X, Y, batch_size=5, verbose=0).history
    supervised = (linear.cross_entropy(FIRST) + linear.cross_entropy(SECOND)).mean()
    consistency = linear.cosine(FIRST, SECOND).mean()
    first, second = (linear.probabilities(view).argmax(-1) for view in (FIRST, SECOND))
    assert {name: values[0] for name, values in logs.items()} == pytest.approx(
        {
            "loss": supervised + 0.5 * consistency,
            "supervised_loss": supervised,
            "consistency_loss": consistency,
            "agreement": np.mean(first == second),
            "accuracy": np.mean(first == Y),
        },
        abs=1e-5,
    )


@pytest.mark.parametrize(
    ("loss", "labels"),
    [("sparse_categorical_crossentropy", Y), ("categorical_crossentropy", np.eye(3)[Y])],
)
def test_a_softmax_classifier_gets_no_second_softmax(loss, labels):
    model = linear.model(linear.classifier(activation="softmax"), loss=loss)
    assert_close(linear.gradient(model, y=labels), PAPER)


@pytest.mark.parametrize("width", [1, 3], ids=["binary", "multi-label"])
@pytest.mark.parametrize("activation", [None, "sigmoid"])
def test_each_sigmoid_is_a_distribution_over_no_and_yes(width, activation):
    loss = keras.losses.BinaryCrossentropy(from_logits=activation is None)
    wrapped = linear.classifier(KERNEL[:, :width], activation=activation)
    logs = linear.model(wrapped, loss=loss, consistency="kl").train_on_batch(
        X, np.eye(3)[Y][:, :width], return_dict=True
    )
    p, q = (expit(view @ KERNEL[:, :width]) for view in (FIRST, SECOND))
    assert_close(logs["consistency_loss"], (rel_entr(p, q) + rel_entr(1 - p, 1 - q)).mean())


def test_kl_pulls_a_confidently_wrong_target_with_a_finite_gradient():
    huge = linear.classifier(1e4 * KERNEL)
    without, with_kl = (
        linear.gradient(linear.model(linear.classifier(1e4 * KERNEL), consistency="kl", **options))
        for options in ({"alpha": 0}, {"alpha": 1, "stop_gradient": "none"})
    )
    p, q = (np.eye(3)[huge.predict_on_batch(view).argmax(-1)] for view in (FIRST, SECOND))
    assert (p != q).any()
    assert_close(with_kl - without, SECOND.T @ (q - p) / len(X), atol=1e-2)


@pytest.mark.parametrize("consistency", ["cosine", "symmetric_kl"])
def test_repeating_the_batch_changes_nothing(consistency):
    once, twice = (
        linear.gradient(linear.model(consistency=consistency), np.tile(X, (n, 1)), np.tile(Y, n))
        for n in (1, 2)
    )
    assert_close(once, twice)


def test_a_zero_weight_row_gives_no_gradient():
    weights, changed = np.array([0.0, *[1] * 7]), X.copy()
    changed[0] = 9
    plain, altered = (
        linear.gradient(linear.model(), x, sample_weight=weights) for x in (X, changed)
    )
    assert_close(plain, altered)
    assert abs(plain - PAPER).max() > 1e-3


def test_class_weights_act_as_sample_weights():
    assert_close(
        linear.gradient(linear.model(), class_weight={0: 3, 1: 1, 2: 0}),
        linear.gradient(linear.model(), sample_weight=np.array([3.0, 1, 0])[Y]),
    )


@pytest.mark.parametrize("stacked", [True, False])
def test_regularizers_count_once(stacked):
    penalties = {f"{x}_regularizer": keras.regularizers.L2(0.1) for x in ("kernel", "activity")}
    activity = sum(0.2 * view.T @ view @ KERNEL / len(X) for view in (FIRST, SECOND)) / 2
    model = linear.model(linear.classifier(**penalties), stacked=stacked)
    assert_close(linear.gradient(model), PAPER + 0.2 * KERNEL + activity)


def test_a_summed_loss_is_summed_over_views():
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, reduction="sum")
    assert_close(linear.gradient(linear.model(loss=loss, alpha=0)), len(X) * SUPERVISED)


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_a_mixed_precision_step_matches_float32(policy):
    keras.config.set_dtype_policy(policy)
    assert_close(linear.gradient(linear.model()), PAPER, atol=0.03)


def test_accumulated_gradients_equal_one_large_batch():
    optimizer = keras.optimizers.SGD(1.0, gradient_accumulation_steps=2)
    assert_close(linear.gradient(linear.model(optimizer=optimizer), batch_size=4), PAPER)


def test_steps_per_execution_changes_nothing():
    one, two = (
        linear.gradient(linear.model(compiling={"steps_per_execution": n}), batch_size=2)
        for n in (1, 2)
    )
    assert_close(one, two)


def test_fit_ends_on_the_moving_average():
    plain = linear.model()
    first, second = linear.gradient(plain), linear.gradient(plain)
    averaged = linear.model(optimizer=keras.optimizers.SGD(1.0, use_ema=True, ema_momentum=0.75))
    assert_close(linear.gradient(averaged, epochs=2), first + 0.25 * second)


def test_unlabelled_examples_join_the_consistency_term_and_confident_guesses_label_them():
    views = [2 * X[::-1], X[::-1] + 0.5]
    guesses = linear.probabilities(views[0])
    confident, labels = guesses.max(-1, keepdims=True) >= 0.8, np.eye(3)[guesses.argmax(-1)]
    assert 0 < confident.sum() < len(X)
    pseudo = sum(view.T @ (confident * (linear.probabilities(view) - labels)) for view in views)
    expected = SUPERVISED + 0.25 * (FORWARD + linear.cosine_gradient(*views)) + 3 * pseudo / len(X)

    model = linear.model(confidence=0.8, unlabeled_weight=3.0)
    assert_close(linear.gradient(model, {"labeled": X, "unlabeled": views[0]}), expected)


def test_guesses_are_made_as_at_inference():
    class InTraining(keras.layers.Layer):
        def call(self, logits, training=False):
            return logits * (1.0 if training else 0.0)

    def gradient(weight):
        unsure_at_inference = keras.Sequential([linear.classifier(), InTraining()])
        model = linear.model(unsure_at_inference, confidence=0.8, unlabeled_weight=weight)
        return linear.gradient(model, {"labeled": X, "unlabeled": 2 * X})

    assert linear.probabilities(2 * X).max() > 0.8
    assert_close(gradient(3.0), gradient(0.0))


def test_an_error_scaled_alpha_follows_the_last_epochs_accuracy():
    alpha = craug.schedules.ErrorScaled(4.0, steps=1)
    model = linear.model(alpha=alpha, compiling={"metrics": ["accuracy"]})
    linear.gradient(model)
    model.classifier.set_weights([KERNEL])
    error = np.mean(linear.probabilities(FIRST).argmax(-1) != Y)
    assert 0 < error < 1
    assert_close(linear.gradient(model), SUPERVISED + 4 * error * FORWARD)


@needs_tensorflow
class TestTwoReplicas:
    @pytest.fixture(autouse=True)
    def _in_scope(self):
        # TensorFlow's collective ops clash if a process makes several strategies.
        assert cluster.everything().replicas == 2
        with cluster.everything().scope():
            yield

    def test_give_the_one_device_update_and_logs(self):
        model = linear.model(linear.classifier(kernel_regularizer=keras.regularizers.L2(0.1)))
        assert_close(linear.gradient(model), PAPER + 0.2 * KERNEL)
        logs = model.history.history
        assert_close(logs["consistency_loss"], linear.cosine(FIRST, SECOND).mean())
        terms = logs["supervised_loss"][0] + 0.5 * logs["consistency_loss"][0]
        assert_close(logs["loss"], terms + 0.1 * np.square(KERNEL).sum())

    def test_draw_different_views(self):
        model = craug.CRAugModel(linear.classifier(), keras.layers.GaussianNoise(1.0), views=1)
        model.compile(keras.optimizers.SGD(1.0), lambda y, logits: y * ops.sum(logits, axis=-1))
        # The replicas' signs are opposite, so equal noise would cancel exactly.
        change = linear.gradient(model, np.zeros((2, 4), "float32"), np.array([1.0, -1.0]))
        assert abs(change).max() > 0.1
