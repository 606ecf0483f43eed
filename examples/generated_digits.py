"""Trains a conditional GAN on 300 digits, adds its samples, and measures what they change.

The digits are scikit-learn's copy of Alpaydin and Kaynak's set. The GAN sees only the training
examples. Both classifiers take equally many steps, and are tested on the other 1,497 digits.
"""

import argparse

import keras
import numpy as np
from keras import layers
from scipy import stats
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import keras_craug as craug

SIDE, CLASSES, NOISE, BATCH = 8, 10, 16, 50


def conditioned(shape: tuple, *head: keras.Layer) -> keras.Model:
    """Returns a small network of an input and a label."""
    x, label = keras.Input(shape), keras.Input((), dtype="int32")
    hidden = layers.Concatenate()([layers.Flatten()(x), keras.ops.one_hot(label, CLASSES)])
    for layer in (layers.Dense(128, "leaky_relu"), layers.Dense(128, "leaky_relu"), *head):
        hidden = layer(hidden)
    return keras.Model([x, label], hidden)


def train_generator(images: np.ndarray, labels: np.ndarray, steps: int, seed: int) -> keras.Model:
    generator = conditioned(
        (NOISE,), layers.Dense(SIDE * SIDE, "sigmoid"), layers.Reshape((SIDE, SIDE, 1))
    )
    critic = conditioned((SIDE, SIDE, 1), layers.Dense(1))
    fooling = keras.Model(generator.inputs, critic([generator.output, generator.inputs[1]]))
    for model in (critic, fooling):
        loss = keras.losses.BinaryCrossentropy(from_logits=True)
        model.compile(keras.optimizers.Adam(1e-3, beta_1=0.5), loss)

    random, is_real = np.random.default_rng(seed), np.repeat([1.0, 0.0], BATCH)
    for _ in range(steps):
        chosen = random.integers(len(labels), size=BATCH)
        wishes = [random.normal(size=(BATCH, NOISE)), labels[chosen]]
        both = np.concatenate([images[chosen], generator.predict_on_batch(wishes)])
        critic.trainable = True
        critic.train_on_batch([both, np.tile(labels[chosen], 2)], is_real)
        critic.trainable = False
        fooling.train_on_batch(wishes, np.ones(BATCH))
    return generator


def train_classifier(images: np.ndarray, labels: np.ndarray, steps: int) -> keras.Model:
    hidden = [layers.Flatten(), layers.Dense(256, "relu"), layers.Dense(CLASSES)]
    classifier = keras.Sequential([keras.Input((SIDE, SIDE, 1)), *hidden])
    model = craug.CRAugModel(classifier, craug.presets.image(SIDE, "symbols"))
    model.compile(
        keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.01, steps)),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
    )
    model.fit(images, labels, BATCH, epochs=steps * BATCH // len(labels), verbose=0)
    return model


def repeat(seed: int, steps: int) -> list[float]:
    """Returns test accuracy without and with generated digits, and their labels' credibility."""
    digits = load_digits()
    images = (digits.images[..., None] / 16).astype("float32")
    x, x_test, y, y_test = train_test_split(
        images, digits.target, train_size=300, stratify=digits.target, random_state=seed
    )
    keras.utils.set_random_seed(seed)
    generator = train_generator(x, y, 2 * steps, seed)
    made = generator.predict_on_batch([np.random.default_rng(seed).normal(size=(300, NOISE)), y])

    plain = train_classifier(x, y, steps)
    enlarged = train_classifier(np.concatenate([x, made]), np.tile(y, 2), steps)
    trials = ((plain, x_test, y_test), (enlarged, x_test, y_test), (plain, made, y))
    return [100 * np.mean(m.predict_on_batch(x).argmax(-1) == y) for m, x, y in trials]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=600)
    options = parser.parse_args()
    plain, enlarged, credible = np.transpose(
        [repeat(x, options.steps) for x in range(options.seeds)]
    )
    low, high = stats.ttest_rel(enlarged, plain).confidence_interval()
    print(f"real digits alone       {plain.mean():.1f}%")
    print(f"with as many generated  {enlarged.mean():.1f}% (change {low:+.1f} to {high:+.1f})")
    print(f"generated digits that are read as the wanted class: {credible.mean():.0f}%")
