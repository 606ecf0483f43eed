"""What is known of a file before it is decoded."""

from typing import NamedTuple


class Header(NamedTuple):
    """Size of an image or a recording.

    Attributes:
        shape: `(height, width)` or `(samples,)`.
        sample_rate: Samples per second, or 0 for an image.
    """

    shape: tuple[int, ...]
    sample_rate: int = 0

    @property
    def seconds(self) -> float:
        return self.shape[0] / self.sample_rate
