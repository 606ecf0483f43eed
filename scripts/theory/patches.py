"""Augmentation as feature manipulation, in the patch model of Shen, Bubeck and Gunasekar.

An example has a feature patch `y * v_k`, with `k` common or rare, and a patch of loud noise. The
augmentation rolls the coordinates, which turns one feature into another and moves the noise.
"""

import keras
import numpy as np
from keras import ops
from matplotlib.axes import Axes

import keras_craug as craug
from keras_craug.types import Tensor
from theory.common import Finding

N, D, FEATURES, CHANNELS, NOISE = 40, 2000, 4, 8, 2.5
ROUNDS, STEPS = 25, 20
RANDOM = np.random.default_rng(0)


class RandomRoll(craug.layers.RandomAugmentation):
    def augment(self, patches: Tensor, draw: craug.layers.Draw) -> Tensor:
        rolled = [ops.roll(patches, k * D // FEATURES, axis=-1) for k in range(FEATURES)]
        return ops.einsum(
            "kbpd,bk->bpd", ops.stack(rolled), ops.one_hot(draw.index(FEATURES), FEATURES)
        )


def examples(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    signs, x = np.resize([1, -1], len(features)), np.zeros((len(features), 2, D), "float32")
    x[np.arange(len(x)), 0, features * D // FEATURES] = signs
    x[:, 1] = RANDOM.normal(0, NOISE / D**0.5, (len(x), D))
    return x, signs


def network() -> keras.Model:
    """f(x) is the sum over channels and patches of psi(w . patch), with psi cubic, then linear."""
    patches, start = keras.Input((2, D)), keras.initializers.RandomNormal(stddev=0.02, seed=0)
    z = keras.layers.Dense(CHANNELS, use_bias=False, kernel_initializer=start)(patches)
    psi = ops.where(ops.abs(z) < 1, z**3 / 3, z - ops.sign(z) * 2 / 3)
    return keras.Model(patches, ops.sum(psi, axis=(1, 2))[:, None])


def follow(augmentation: keras.Layer | None, train: tuple, rare: tuple) -> tuple[list, list]:
    """Returns the accuracy on fresh rare examples, and the training noise's margin, over time."""
    (x, signs), model = train, craug.CRAugModel(network(), augmentation, views=1)
    model.compile(keras.optimizers.SGD(1.0), keras.losses.BinaryCrossentropy(from_logits=True))
    noise_alone, accuracies, margins = x * np.float32([[0], [1]]), [], []
    for _ in range(ROUNDS):
        for _ in range(STEPS):
            model.train_on_batch(x, (signs > 0).astype("float32"))
        accuracies.append(np.mean(np.sign(model.predict_on_batch(rare[0])[:, 0]) == rare[1]))
        margins.append(np.mean(model.predict_on_batch(noise_alone)[:, 0] * signs))
    return accuracies, margins


def check(axes: list[Axes]) -> list[Finding]:
    train = examples(np.r_[np.zeros(N - 6, int), 1, 1, 2, 2, 3, 3])
    rare, steps = examples(RANDOM.integers(1, FEATURES, 600)), STEPS * np.arange(1, ROUNDS + 1)
    curves = {"plain": follow(None, train, rare), "augmented": follow(RandomRoll(), train, rare)}
    for name, pair in curves.items():
        for axis, values in zip(axes, pair, strict=True):
            axis.plot(steps, values, label=name)
    axes[0].set(title="Rare features", xlabel="step", ylabel="accuracy on fresh examples")
    axes[1].set(title="Fitting the noise", xlabel="step", ylabel="margin from noise alone")
    (plain, plain_noise), (augmented, augmented_noise) = curves.values()
    return [
        Finding(
            "Augmentation makes the rare features learnable",
            f"{augmented[-1]:.0%} right with it, {plain[-1]:.0%} without",
            augmented[-1] > 0.95 and plain[-1] < 0.8,
        ),
        Finding(
            "It slows the fitting of noise",
            f"margin {augmented_noise[-1]:.2f} with it, {plain_noise[-1]:.2f} without",
            augmented_noise[-1] < plain_noise[-1] / 2,
        ),
    ]
