"""What is known of a file before it is decoded."""

from typing import NamedTuple

from keras_craug.types import Span


class Header(NamedTuple):
    """Size of an image or a recording.

    Attributes:
        shape: `(height, width)` or `(samples,)`.
        sample_rate: Samples per second, or 0 for an image.
        is_deep: Whether an image has more than 8 bits a channel.
        has_transparency: Whether it may have transparent pixels.
    """

    shape: tuple[int, ...]
    sample_rate: int = 0
    is_deep: bool = False
    has_transparency: bool = False

    @property
    def seconds(self) -> float:
        return self.shape[0] / self.sample_rate

    def of_piece(self, span: Span) -> Header:
        return self._replace(shape=(round((span[1] - span[0]) * self.sample_rate),))
