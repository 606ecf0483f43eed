"""DAC against adding the augmented data, in regression.

Each example has one augmented copy, in which the last `d_aug` coordinates are perturbed. A linear
model's outputs are separate regressions, so one fit runs many draws of the label noise at once.
"""

import keras
import numpy as np
from matplotlib.axes import Axes

import keras_craug as craug
from theory.common import Finding, compile_for_full_batches, descend

N, D, TRIALS, SIGMA = 50, 30, 200, 1.0
RANDOM = np.random.default_rng(0)


def make_model(hidden: int, outputs: int, alpha: keras.Variable | None) -> craug.CRAugModel:
    """Returns DAC on the first layer with weight `alpha`, or for None the notes' equation 8."""
    first = keras.layers.Dense(
        hidden or outputs, "relu" if hidden else None, use_bias=False, name="h"
    )
    rest = [keras.layers.Dense(outputs, use_bias=False)] if hidden else []
    dac = {"supervise": "first", "representation": "h", "stop_gradient": "none"}
    model = craug.CRAugModel(
        keras.Sequential([keras.Input((D,)), first, *rest]),
        consistency="mse",
        **({"alpha": 0} if alpha is None else dac | {"alpha": lambda step: alpha}),
    )
    compile_for_full_batches(model, 0.02 if hidden else 0.1, 1000)
    return model


def fit(model: craug.CRAugModel, x: np.ndarray, copies: np.ndarray, y: np.ndarray) -> keras.Model:
    model.classifier.set_weights(
        [RANDOM.normal(0, 0.05, w.shape) for w in model.classifier.weights]
    )
    descend(model, {"views": (x.astype("f"), copies.astype("f"))}, y.astype("f"))
    return model.classifier


def perturbed(x: np.ndarray, d_aug: int, strength: float) -> np.ndarray:
    return x + strength * RANDOM.normal(size=x.shape) * (np.arange(D) >= D - d_aug)


def risks(
    model: craug.CRAugModel, x: np.ndarray, copies: np.ndarray, truth: np.ndarray
) -> np.ndarray:
    """Returns each trial's excess risk on the design `x`."""
    clean = (x @ truth)[:, None]
    f = fit(model, x, copies, clean + SIGMA * RANDOM.normal(size=(N, TRIALS)))
    return np.square(f(x) - clean).mean(axis=0)


def check(axes: list[Axes]) -> list[Finding]:
    alpha = keras.Variable(100.0, trainable=False)
    linear = {"DAC": make_model(0, TRIALS, alpha), "added data": make_model(0, TRIALS, None)}
    x = RANDOM.normal(size=(N, D))
    findings = _invariant(linear, x, axes[0]) + _misspecified(linear, alpha, x, axes[1])
    return findings + _two_layers(axes[2])


def _invariant(models: dict, x: np.ndarray, axis: Axes) -> list[Finding]:
    d_augs, truth = np.arange(0, D, 5), RANDOM.normal(size=D) * (np.arange(D) < 5)
    copies = [perturbed(x, d_aug, 0.7) for d_aug in d_augs]
    dac, added = (np.array([risks(m, x, c, truth).mean() for c in copies]) for m in models.values())
    law = (D - d_augs) * SIGMA**2 / N
    axis.plot(d_augs, law, ":", color="grey", label="(d - d_aug) sigma² / n")
    for name, values in zip(models, (dac, added), strict=True):
        axis.plot(d_augs, values, "o-", label=name)
    axis.set(title="Linear regression", xlabel="d_aug", ylabel="excess risk")
    error, ratios = abs(dac / law - 1).max(), dac[1:] / added[1:]
    return [
        Finding(
            "DAC's excess risk is (d - d_aug) sigma² / n, within 10%",
            f"off by at most {error:.1%}",
            error < 0.1,
        ),
        Finding(
            "It is below that of added data for every d_aug above 0",
            f"{ratios.min():.2f} to {ratios.max():.2f} times it",
            ratios.max() < 1,
        ),
    ]


def _misspecified(models: dict, alpha: keras.Variable, x: np.ndarray, axis: Axes) -> list[Finding]:
    """The perturbed coordinates now matter a little, and DAC picks its weight on other trials."""
    truth = RANDOM.normal(size=D) * np.where(np.arange(D) < 10, 1, 0.2)
    strengths, dac, added = [0.5, 1, 2, 4, 8], [], []
    for strength in strengths:
        copies, by_weight = perturbed(x, 20, strength), []
        for weight in (0.01, 0.03, 0.1, 0.3, 1):
            alpha.assign(weight)
            by_weight.append(risks(models["DAC"], x, copies, truth).reshape(2, -1).mean(axis=1))
        dac.append(min(by_weight, key=lambda halves: halves[0])[1])
        added.append(risks(models["added data"], x, copies, truth).mean())
    for name, values in zip(models, (dac, added), strict=True):
        axis.plot(strengths, values, "o-", label=name)
    axis.set(title="Misspecified augmentation", xlabel="strength", ylabel="excess risk")
    return [
        Finding(
            "With a weight chosen on other trials, DAC bears a strong, wrong augmentation better",
            f"{dac[-1]:.2f} against {added[-1]:.2f} at the strongest",
            dac[-1] < 0.9 * added[-1],
        )
    ]


def _two_layers(axis: Axes) -> list[Finding]:
    """The teacher is a ReLU net of the first five coordinates. Risk is on fresh inputs."""
    models = {"DAC": make_model(8, 1, keras.Variable(100.0, trainable=False))}
    models["added data"] = make_model(8, 1, None)
    d_augs, found = [5, 15, 25], {name: np.zeros(3) for name in models}
    for _ in range(trials := 12):
        x, fresh = RANDOM.normal(size=(80, D)), RANDOM.normal(size=(2000, D))
        y = _teacher(x) + 0.3 * RANDOM.normal(size=(len(x), 1))
        for place, d_aug in enumerate(d_augs):
            copies = perturbed(x, d_aug, 0.7)
            for name, model in models.items():
                f = fit(model, x, copies, y)
                found[name][place] += np.square(f(fresh) - _teacher(fresh)).mean() / trials
    for name, values in found.items():
        axis.plot(d_augs, values, "o-", label=name)
    axis.set(title="Two layers", xlabel="d_aug", ylabel="excess risk")
    dac, added = found.values()
    return [
        Finding(
            "With two layers, DAC's risk falls with d_aug and ends below that of added data",
            f"{dac[0]:.2f} to {dac[-1]:.2f}, against {added[0]:.2f} to {added[-1]:.2f}",
            dac[-1] < 0.7 * min(dac[0], added[-1]),
        )
    ]


def _teacher(x: np.ndarray) -> np.ndarray:
    return np.maximum(x[:, :5], 0) @ np.array([[1], [-1], [0.5], [-0.5], [0.5]])
