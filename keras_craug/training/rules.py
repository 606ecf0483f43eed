"""How a network is trained, whether by `craug train` or in the user's own `fit`."""

import math
from typing import NamedTuple

import keras
import numpy as np

from keras_craug.model.consistency import StopGradient

ALPHA_PER_ERROR = 30.0
MOST_EPOCHS = 200

_WARM_UP_SHARE = 0.1


class _Objective(NamedTuple):
    consistency: str
    stop_gradient: StopGradient
    alpha: float | None  # None follows the error.


OBJECTIVES = {
    "craug": _Objective("symmetric_kl", "both", None),
    "dac": _Objective("cosine", "none", 4.0),
    "added": _Objective("cosine", "none", 0.0),
}


def epochs(examples: int, is_pretrained: bool, has_unlabeled: bool) -> int:
    """Small sets need more passes: 1,000 examples get 70 epochs, or 18 to fine-tune."""
    passes = np.clip(70 * math.sqrt(1000 / examples), 20, MOST_EPOCHS)
    return round(passes * (0.25 if is_pretrained else 1) * (2.25 if has_unlabeled else 1))


def weight_decay(steps: int) -> float:
    """Decay acts at every step, so a long run needs less of it."""
    return round(0.5 * min(1, 3500 / steps), 4)


def optimizer(learning_rate: float, weight_decay: float, steps: int) -> keras.Optimizer:
    warm_up = math.ceil(_WARM_UP_SHARE * steps)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, max(steps - warm_up, 1), warmup_target=learning_rate, warmup_steps=warm_up
    )
    adamw = keras.optimizers.AdamW(schedule, weight_decay=weight_decay)
    adamw.exclude_from_weight_decay(var_names=["bias", "beta", "gamma"])
    return adamw


def divide_logits(head: keras.Layer, temperature: float) -> None:
    for weight in head.weights:
        weight.assign(weight / temperature)
