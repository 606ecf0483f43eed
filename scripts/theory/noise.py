"""Gaussian input noise adds sigma^2 E|grad f|^2 to the squared loss."""

import keras
import numpy as np
from matplotlib.axes import Axes

import keras_craug as craug
from theory.common import Finding, compile_for_full_batches, descend

DIMENSIONS = 4


def added_loss(f: keras.Model, x: np.ndarray, y: np.ndarray, sigma: float) -> float:
    """Returns how far the library's training loss on noisy views lies above the clean loss."""
    model = craug.CRAugModel(f, keras.layers.GaussianNoise(sigma), views=1)
    model.compile("sgd", "mse")
    noisy, _ = model.objective(*(keras.ops.tile(part, (500, 1)) for part in (x, y)))
    return float(noisy) - float(np.mean(np.square(f(x) - y)))


def squared_gradient(f: keras.Model, x: np.ndarray, step: float = 0.01) -> float:
    slopes = [(f(x + step * e) - f(x - step * e)) / (2 * step) for e in np.eye(DIMENSIONS)]
    return float(np.square(slopes).sum(axis=0).mean())


def check(axes: list[Axes]) -> list[Finding]:
    x = np.random.default_rng(0).normal(size=(1000, DIMENSIONS)).astype("float32")
    y = np.sin(2 * x[:, :1]) + x[:, 1:2] * x[:, 2:3] / 2
    linear = keras.Sequential([keras.Input((DIMENSIONS,)), keras.layers.Dense(1)])
    hidden = [keras.layers.Dense(32, "tanh") for _ in range(2)]
    net = keras.Sequential([keras.Input((DIMENSIONS,)), *hidden, keras.layers.Dense(1)])
    compile_for_full_batches(net, 0.02, 1500)
    descend(net, x, y)

    sigmas, ratios = np.array([0.05, 0.1, 0.2, 0.4, 0.8]), {}
    for name, f in {"linear": linear, "fitted net": net}.items():
        # The linear model is left unfitted, because its law holds for any weights.
        targets = y if f is net else np.array(f(x)) + y / 20
        added = [added_loss(f, x, targets, float(sigma)) for sigma in sigmas]
        ratios[name] = added / (sigmas**2 * squared_gradient(f, x))
        axes[0].plot(sigmas, ratios[name], "o-", label=name)
    axes[0].axhline(1, color="grey", linestyle=":")
    axes[0].set(title="Input noise", xlabel="sigma", ylabel="added loss / predicted")
    errors = {name: abs(values - 1) for name, values in ratios.items()}
    return [
        Finding(
            "Noise adds sigma² E‖∇f‖² to a linear model's loss at any sigma, within 1%",
            f"off by at most {errors['linear'].max():.1%}",
            errors["linear"].max() < 0.01,
        ),
        Finding(
            "For a fitted net that holds to leading order: within 3% at small sigma only",
            "off by {:.1%} at 0.05 and {:.0%} at 0.8".format(*errors["fitted net"][[0, -1]]),
            errors["fitted net"][0] < 0.03 < errors["fitted net"][-1],
        ),
    ]
