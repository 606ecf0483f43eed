"""Random parameters, one per example."""

import math
from dataclasses import dataclass

import keras
import numpy as np
from keras import ops
from scipy.special import betaincinv

from keras_craug.ops import noise
from keras_craug.types import Tensor

_QUANTILES = 1024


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
        return noise.gaussian(self.index(2**31 - 1), shape)

    def beta(self, concentration: float) -> Tensor:
        """Draws from a symmetric beta distribution, by table: TensorFlow cannot compile its own."""
        levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        quantiles = betaincinv(concentration, concentration, levels).astype("float32")
        return ops.take(quantiles, self.index(_QUANTILES))

    def partners(self) -> Tensor:
        """Draws the index of another example. Each is drawn once."""
        circle = ops.argsort(self.uniform())
        return ops.take(ops.roll(circle, 1, axis=0), ops.argsort(circle))

    def index(self, count: int) -> Tensor:
        """Draws an integer from 0 to `count - 1`."""
        return keras.random.randint((self.batch,), 0, count, seed=self.stream)

    def chance(self, probability: float, shape: tuple = ()) -> Tensor:
        return self.uniform(shape=shape) < probability
