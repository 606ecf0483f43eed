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


@keras.saving.register_keras_serializable("keras_craug")
class ErrorScaled(keras.layers.Layer):
    """A `RampUp` times the last epoch's training error, by the compiled accuracy metric.

    A model soon fits clean labels, and the weight then falls away. It keeps missing wrong ones,
    so there the weight stays high, which stops it from memorising them.

    Args:
        value: The final weight at an error of 1.
        steps: Optimizer steps that the rise takes.
    """

    def __init__(self, value: float, steps: int, **kwargs: Any) -> None:
        super().__init__(**{"dtype": "float32", **kwargs})
        self.ramp = RampUp(value, steps)
        self.error = self.add_weight(shape=(), initializer="ones", trainable=False)
        self.built = True

    def __call__(self, step: Tensor) -> Tensor:
        return self.ramp(step) * self.error

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        """Updates the error. `CRAugModel.fit` calls this."""
        names = [x for x in logs if x.endswith("accuracy") and not x.startswith("val_")]
        if not names:
            raise ValueError("ErrorScaled needs an accuracy among the compiled metrics.")
        self.error.assign(1 - float(logs[min(names, key=len)]))
