"""Schedules for the weight of the consistency term."""

from typing import Any

import keras
from keras import ops

from keras_craug.types import Tensor


@keras.saving.register_keras_serializable("keras_craug")
class RampUp(keras.optimizers.schedules.LearningRateSchedule):
    """Rises in a straight line from 0 to `value`, then stays there.

    A strong term from the first step makes the views agree on knowing nothing.

    Args:
        value: The final weight.
        steps: Optimizer steps that the rise takes.
    """

    def __init__(self, value: float, steps: int) -> None:
        if steps < 1:
            raise ValueError(f"`steps` must be at least 1. Received: steps={steps}")
        self.value = value
        self.steps = steps

    def __call__(self, step: Tensor) -> Tensor:
        return self.value * ops.minimum(ops.cast(step, "float32") / self.steps, 1.0)

    def get_config(self) -> dict[str, Any]:
        return {"value": self.value, "steps": self.steps}
