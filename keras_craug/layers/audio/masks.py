"""SpecAugment's masks, for `(batch, frames, bands)` spectrograms with or without channels."""

from typing import Any

from keras import ops

from keras_craug.layers.base import RandomAugmentation, checked_fraction, register
from keras_craug.layers.draw import Draw
from keras_craug.ops import signal
from keras_craug.types import Tensor


class SpectrogramMask(RandomAugmentation):
    """Replaces stripes of each spectrogram by its mean.

    Args:
        fraction: Widest stripe, as a share of the axis.
        count: Number of stripes.
    """

    axis: int

    def __init__(self, *, fraction: float = 0.15, count: int = 2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fraction = checked_fraction("fraction", fraction)
        self.count = count

    def prepare(self, spectrograms: Tensor) -> Tensor:
        expected = "spectrograms shaped (batch, frames, bands) or (batch, frames, bands, channels)"
        self.expect(spectrograms, len(spectrograms.shape) in (3, 4), expected)
        return ops.cast(spectrograms, "float32")

    def augment(self, spectrograms: Tensor, draw: Draw) -> Tensor:
        length = ops.shape(spectrograms)[self.axis]
        place, share = (draw.uniform(shape=(self.count,)) for _ in range(2))
        width = ops.round(share * self.fraction * ops.cast(length, "float32"))
        masked = ops.any(signal.span(length, place, width), axis=1)

        axes = tuple(range(1, len(spectrograms.shape)))
        masked = ops.reshape(masked, (-1, *(length if axis == self.axis else 1 for axis in axes)))
        return ops.where(masked, ops.mean(spectrograms, axes, keepdims=True), spectrograms)


@register
class RandomTimeMask(SpectrogramMask):
    """Hides runs of frames. See `SpectrogramMask` for the options."""

    axis = 1


@register
class RandomFrequencyMask(SpectrogramMask):
    """Hides runs of bands. See `SpectrogramMask` for the options."""

    axis = 2
