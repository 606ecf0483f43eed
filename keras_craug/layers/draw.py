"""Random parameters, one per example."""

import math
from dataclasses import dataclass

import keras
from keras import ops

from keras_craug.types import Tensor


@dataclass(frozen=True)
class Draw:
    """The source of randomness that a layer's `augment` receives.

    Every method returns a tensor of shape `(batch, *shape)` and advances the layer's stream.
    """

    batch: int | Tensor
    stream: keras.random.SeedGenerator

    def uniform(self, low: float = 0.0, high: float = 1.0, shape: tuple = ()) -> Tensor:
        unit = keras.random.uniform((self.batch, *shape), dtype="float32", seed=self.stream)
        return low + unit * (high - low)

    def log_uniform(self, low: float, high: float) -> Tensor:
        """Draws a ratio, so that doubling is as likely as halving."""
        return ops.exp(self.uniform(math.log(low), math.log(high)))

    def normal(self, shape: tuple = ()) -> Tensor:
        return keras.random.normal((self.batch, *shape), dtype="float32", seed=self.stream)

    def index(self, count: int) -> Tensor:
        """Draws an integer from 0 to `count - 1`."""
        return keras.random.randint((self.batch,), 0, count, seed=self.stream)

    def chance(self, probability: float, shape: tuple = ()) -> Tensor:
        return self.uniform(shape=shape) < probability
