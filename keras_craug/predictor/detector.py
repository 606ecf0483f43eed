"""Which classes are heard in a window, if any."""

from dataclasses import dataclass

import numpy as np
from keras import ops

from keras_craug.types import Tensor

_SURE, _UNHEARD = 4.0, 1e-6


@dataclass(frozen=True)
class Detector:
    """A second head on the encoder's features, with a yes or no for each class.

    Unlike the classifier it has learnt what background sounds like, and that sounds overlap.

    Attributes:
        kernel: `(features, classes)`.
        bias: With the kernel it gives log odds. Those of a background class are always low.
        guides_pooling: Whether a file's answer rests on the windows in which something is heard.
            Otherwise all windows count alike.
    """

    kernel: np.ndarray
    bias: np.ndarray
    guides_pooling: np.ndarray

    def __call__(self, features: Tensor) -> Tensor:
        return ops.matmul(features, self.kernel) + self.bias

    def weights(self, log_odds: Tensor) -> Tensor:
        """Returns how much each window counts for each class. With nothing heard, all do alike."""
        if not self.guides_pooling:
            return ops.ones_like(log_odds)
        return ops.square(ops.clip(log_odds, 0.0, _SURE)) + _UNHEARD
