"""CRAugModel wraps what Keras users have, and behaves as their models do."""

import keras
import numpy as np
import pytest
from keras import layers

import keras_craug as craug
from tests import helpers, tiny_encoders
from tests.helpers import needs_tensorflow, random
from tests.model import linear

IMAGES = random().uniform(0, 255, (8, 8, 8, 3)).astype("float32")
LABELS = np.arange(8) % 2
FROM_LOGITS = keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def tiny(*middle, shape=(8, 8, 3)):
    stack = [keras.Input(shape), layers.Rescaling(1 / 255), layers.Flatten(), *middle]
    return keras.Sequential([*stack, layers.Dense(2)])


def wrap(classifier, augmentation=None, optimizer="adam", **options):
    model = craug.CRAugModel(classifier, augmentation, **options)
    model.compile(optimizer, FROM_LOGITS, metrics=["accuracy"])
    return model


def train(model, x=IMAGES, **options):
    return model.fit(x, LABELS, batch_size=4, shuffle=False, verbose=0, **options).history


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.pool, self.dense = layers.GlobalAveragePooling2D(), layers.Dense(2)

    def call(self, images):
        return self.dense(self.pool(images / 255))


def test_evaluate_and_predict_equal_the_bare_classifier():
    classifier = tiny(layers.Dropout(0.5))
    model = wrap(classifier, craug.presets.image(8))
    history = train(model, validation_data=(IMAGES, LABELS))
    classifier.compile(loss=FROM_LOGITS, metrics=["accuracy"])
    ours, bare = (x.evaluate(IMAGES, LABELS, batch_size=3, verbose=0) for x in (model, classifier))
    assert ours == pytest.approx(bare)
    assert {name for name in history if name.startswith("val_")} == {"val_loss", "val_accuracy"}
    np.testing.assert_array_equal(
        model.predict_on_batch(IMAGES), classifier.predict_on_batch(IMAGES)
    )


@pytest.mark.parametrize(
    "make",
    [Subclassed, lambda: keras.Sequential([layers.Flatten(), layers.Dense(2)])],
    ids=["subclassed", "unbuilt"],
)
def test_builds_its_classifier(make, capsys):
    model = wrap(make(), craug.layers.RandomColorJitter(), keras.optimizers.SGD(1e-6))
    assert train(model)["consistency_loss"][0] > 0
    model.summary()
    assert f"Trainable params: {model.classifier.count_params()} " in capsys.readouterr().out


def test_wraps_a_keras_application():
    classifier = keras.applications.MobileNet((32, 32, 3), 0.25, weights=None, classes=2)
    model = craug.CRAugModel(classifier, craug.presets.image(32))
    model.compile("sgd", "sparse_categorical_crossentropy")
    assert model.train_on_batch(IMAGES, LABELS, return_dict=True)["consistency_loss"] > 0


def test_dict_inputs():
    inputs = {"image": keras.Input((8, 8, 3), name="image"), "age": keras.Input((1,), name="age")}
    features = layers.Concatenate()([layers.Flatten()(inputs["image"] / 255), inputs["age"]])
    classifier = keras.Model(inputs, layers.Dense(2)(features))
    model = wrap(classifier, craug.layers.OnKey("image", [craug.layers.RandomFlip()]))
    x = {"image": IMAGES, "age": np.ones((8, 1))}
    assert train(model, x)["consistency_loss"][0] > 0
    assert model.predict(x, verbose=0).shape == (8, 2)


def test_r_drop_is_dropout_with_no_augmentation():
    with_dropout, without = (
        train(wrap(tiny(layers.Dropout(rate)), consistency="symmetric_kl", stop_gradient="none"))
        for rate in (0.3, 0.0)
    )
    assert with_dropout["consistency_loss"][0] > 1e-3 > without["consistency_loss"][0]


def test_a_clean_uint8_view_stacks_with_an_augmented_one():
    model = wrap(tiny(), [None, craug.layers.RandomFlip()])
    assert train(model, IMAGES.astype("uint8"))["consistency_loss"][0] > 0


def test_a_crop_to_another_size_also_fits_evaluation_inputs():
    model = wrap(tiny(shape=(4, 4, 3)), craug.layers.RandomResizedCrop(4))
    train(model, validation_data=(IMAGES, LABELS))
    assert model.predict_on_batch(IMAGES).shape == (8, 2)


def test_views_of_different_sizes_take_separate_passes():
    crops = [craug.layers.RandomResizedCrop(size) for size in (4, 8)]
    assert train(wrap(Subclassed(), crops))["consistency_loss"][0] > 0


@pytest.mark.filterwarnings("ignore:Model doesn't support")
def test_a_foreign_layer_that_cannot_compile_still_trains():
    model = craug.CRAugModel(tiny(), craug.layers.Pipeline([layers.RandomRotation(0.2)]))
    model.compile("sgd", FROM_LOGITS, jit_compile=True)
    assert train(model)["consistency_loss"][0] > 0


def test_an_augmentation_with_weights_is_not_trained():
    mixer = layers.Dense(3)
    model = wrap(tiny(), [None, mixer])
    train(model)
    before = mixer.get_weights()
    train(model)
    helpers.assert_same_weights(mixer.get_weights(), before)


@pytest.mark.parametrize(
    "make", [craug.layers.RandomPixelNoise, lambda seed: layers.GaussianNoise(0.9, seed=seed)]
)
def test_views_and_epochs_differ_even_with_one_seed_which_repeats_the_run(make):
    def distances():
        keras.utils.set_random_seed(1)
        model = wrap(tiny(), [make(seed=7), make(seed=7)], keras.optimizers.SGD(0.0))
        return train(model, epochs=3)["consistency_loss"]

    first = distances()
    assert min(first) > 0
    assert len(set(first)) == 3
    assert distances() == first


@pytest.mark.parametrize("file", ["model.keras", "model.weights.h5"])
def test_a_resumed_run_equals_an_uninterrupted_one(file, tmp_path):
    def make():
        classifier = tiny(layers.Dense(4), layers.BatchNormalization(), layers.Dropout(0.5))
        return wrap(
            classifier, craug.layers.RandomColorJitter(), alpha=craug.schedules.RampUp(2, 4)
        )

    model, path = make(), tmp_path / file
    only_weights = file.endswith("h5")
    train(model, callbacks=[keras.callbacks.ModelCheckpoint(path, save_weights_only=only_weights)])
    if only_weights:
        resumed = make()
        resumed.optimizer.build(resumed.trainable_variables)
        resumed.load_weights(path)
    else:
        resumed = keras.saving.load_model(path)
    train(model)
    train(resumed)
    helpers.assert_same_weights(resumed.get_weights(), model.get_weights())


@pytest.mark.once
def test_reloads_in_a_fresh_process_and_trains_on(tmp_path):
    model = wrap(craug.backbones.small_convnet((8, 8, 3), 2, width=4), craug.presets.image(8))
    train(model)
    model.save(tmp_path / "model.keras")
    code = """
        import sys, keras_craug, keras, numpy as np
        model = keras.saving.load_model(sys.argv[1])
        model.fit(np.ones((4, 8, 8, 3)), np.zeros(4), verbose=0)
        print(int(model.optimizer.iterations))
    """
    assert helpers.python(code, tmp_path / "model.keras") == "3\n"


def test_the_usual_callbacks():
    model = wrap(tiny(), craug.layers.RandomFlip(), keras.optimizers.SGD(1e-20))
    callbacks = [
        keras.callbacks.EarlyStopping(patience=2, restore_best_weights=True),
        keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2),
    ]
    history = train(model, epochs=9, validation_data=(IMAGES, LABELS), callbacks=callbacks)
    assert history["learning_rate"] == pytest.approx([5e-21, 2.5e-21, 1.25e-21], rel=1e-5, abs=0)


@needs_tensorflow
def test_trains_from_tf_data_with_unknown_sizes_and_traces_once():
    import tensorflow as tf

    batches = [(IMAGES[:n, :side, :side], LABELS[:n]) for n, side in ((4, 8), (3, 6), (2, 7))]
    signature = (tf.TensorSpec((None, None, None, 3)), tf.TensorSpec((None,), "int64"))
    traces = []

    def distance(p, q):
        traces.append(1)
        return craug.losses.mse(p, q)

    model = wrap(tiny(shape=(4, 4, 3)), craug.presets.image(4, "overhead"), consistency=distance)
    data = tf.data.Dataset.from_generator(lambda: batches, output_signature=signature).repeat()
    model.fit(data, steps_per_epoch=3, shuffle=False, verbose=0)
    traced = len(traces)
    model.fit(data, steps_per_epoch=3, epochs=2, shuffle=False, verbose=0)
    assert len(traces) == traced
    assert int(model.optimizer.iterations) == 9


@needs_tensorflow
def test_export_is_the_plain_float32_classifier(tmp_path):
    import tensorflow as tf

    keras.config.set_dtype_policy("mixed_float16")
    model = wrap(tiny(layers.Dropout(0.5)), craug.presets.image(8))
    train(model)
    model.export(tmp_path, verbose=False)

    kernel, bias = model.classifier.get_weights()
    loaded = tf.saved_model.load(tmp_path)
    served = loaded.serve(IMAGES)
    np.testing.assert_allclose(served, IMAGES.reshape(8, -1) / 255 @ kernel + bias, atol=1e-5)
    graph = (tmp_path / "saved_model.pb").read_bytes()
    assert b"StatelessRandom" not in graph
    assert b"adam" not in graph
    assert model.classifier.layers[-1].compute_dtype == "float16"


def test_jax_trains_a_whole_run_where_tensorflow_cannot_be_imported(tmp_path):
    if not helpers.ON_TENSORFLOW:
        pytest.skip("the TensorFlow pass of the tests already starts this process")
    pytest.importorskip("jax")
    code = """
        import sys
        sys.modules["tensorflow"] = sys.modules["soundfile"] = None
        import numpy as np, keras_craug as craug
        labels = np.arange(80) % 2
        images = np.random.default_rng(0).integers(0, 60, (80, 8, 8, 3))
        images += 190 * labels[:, None, None, None]
        metrics = craug.train((images, labels), sys.argv[1], backbone=sys.argv[2], epochs=2)
        print(metrics["test_accuracy"])
    """
    encoder = f"hf:{tiny_encoders.write('dinov2', tmp_path / 'encoder')}"
    assert helpers.python(code, tmp_path / "run", encoder, KERAS_BACKEND="jax") == "1.0\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"consistency": "cos"}, "Choose from: cosine"),
        ({"stop_gradient": True}, "Choose from: second"),
        ({"alpha": -1}, "must not be negative"),
        ({"views": 0}, "at least one view"),
        ({"views": 3, "augmentation": [None, None]}, "one layer for each"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        craug.CRAugModel(linear.classifier(), **options)


def test_refuses_preprocessing_that_inference_would_skip():
    with pytest.raises(ValueError, match="Move it into the classifier"):
        craug.CRAugModel(tiny(), keras.Sequential([layers.Rescaling(2.0), layers.RandomFlip()]))
    generator = [keras.Input((4,)), layers.Rescaling(0.5), layers.Dense(4), layers.Rescaling(2.0)]
    assert craug.CRAugModel(linear.classifier(), keras.Sequential(generator)).views == 2


def test_asks_when_nothing_tells_logits_from_probabilities():
    model = craug.CRAugModel(Subclassed())
    model.compile("sgd", "categorical_hinge")
    with pytest.raises(ValueError, match="from_logits"):
        model.fit(IMAGES, np.eye(2)[LABELS], verbose=0)


def my_crossentropy(labels, logits):
    return keras.losses.sparse_categorical_crossentropy(labels, logits, from_logits=True)


class WithHiddenSigmoid(Subclassed):
    activation = staticmethod(keras.activations.sigmoid)


@pytest.mark.parametrize(
    ("make", "loss"), [(tiny, my_crossentropy), (WithHiddenSigmoid, FROM_LOGITS)]
)
def test_names_that_suggest_probabilities_do_not_mislead(make, loss):
    model = craug.CRAugModel(make(), views=1)
    model.compile(keras.optimizers.SGD(0.0), loss)
    assert train(model)["loss"][0] == pytest.approx(model.evaluate(IMAGES, LABELS, verbose=0))
