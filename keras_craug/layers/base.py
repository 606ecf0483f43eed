"""What all augmentation layers share: seeding, `p` and inference."""

import functools
import math
import zlib
from typing import Any

import keras
from keras import tree

from keras_craug.layers.draw import Draw
from keras_craug.ops.batch import batch_size, select
from keras_craug.types import Range, Tensor

register = keras.saving.register_keras_serializable("keras_craug")


def checked_range(
    name: str, bounds: Range, lowest: float = -math.inf, highest: float = math.inf
) -> Range:
    """Returns `bounds` as a pair of floats, if it is an ordered pair within the limits."""
    is_pair = isinstance(bounds, tuple | list) and len(bounds) == 2
    if not (is_pair and lowest <= bounds[0] <= bounds[1] <= highest):
        limits = "" if math.isinf(lowest) else f" between {lowest} and {highest}"
        raise ValueError(f"`{name}` must be a (low, high) pair{limits}. Received: {name}={bounds}")
    return float(bounds[0]), float(bounds[1])


def checked_fraction(name: str, value: float) -> float:
    """Returns `value`, if it is between 0 and 1."""
    if not 0 <= value <= 1:
        raise ValueError(f"`{name}` must be between 0 and 1. Received: {name}={value}")
    return value


class RandomAugmentation(keras.layers.Layer):
    """A layer that changes each example of a batch at random, in training only.

    Subclasses implement `augment`. Keras records their constructor's arguments as the config.

    Args:
        p: Chance that an example is augmented.
        seed: Makes the draws repeatable. `keras.utils.set_random_seed` does so too.
    """

    applies_p_itself = False
    """Whether `augment` leaves out the examples that `p` spares, to save a pass over the batch."""

    def __init__(self, *, p: float = 1.0, seed: int | None = None, **kwargs: Any) -> None:
        # Half precision cannot hold pixel coordinates or phases, whatever the global policy is.
        kwargs.setdefault("dtype", "float32")
        super().__init__(**{"autocast": False, **kwargs})
        self.p = checked_fraction("p", p)
        self.seed = seed
        # Without the salt, a flip and a crop given one seed would make the same draws.
        salted = None if seed is None else zlib.crc32(f"{type(self).__name__}{seed}".encode()) >> 2
        self.stream = keras.random.SeedGenerator(salted)

    def augment(self, inputs: Tensor, draw: Draw) -> Tensor:
        """Returns the batch with every example augmented."""
        raise NotImplementedError

    def unaugmented(self, inputs: Tensor) -> Tensor:
        """Returns the batch as inference sees it, in the shape that `augment` gives."""
        return inputs

    def prepare(self, inputs: Tensor) -> Tensor:
        """Checks the batch and converts it to what `augment` expects."""
        return inputs

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        inputs = self.prepare(inputs)
        if not training:
            return self.unaugmented(inputs)
        draw = Draw(batch_size(inputs), self.stream)
        augmented = self.augment(inputs, draw)
        if self.p == 1 or self.applies_p_itself:
            return augmented
        choose = functools.partial(select, draw.chance(self.p))
        return tree.map_structure(choose, augmented, self.unaugmented(inputs))

    def expect(self, inputs: Tensor, fits: bool, expected: str) -> None:
        """Raises an error that says what was `expected`, unless the inputs' shape `fits`."""
        if not fits:
            raise ValueError(
                f"{type(self).__name__} takes {expected}. Received: shape={tuple(inputs.shape)}"
            )
