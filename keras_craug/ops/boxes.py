"""A rectangle in each of a batch of images."""

from typing import NamedTuple

from keras import ops

from keras_craug.ops.batch import positions
from keras_craug.ops.color import mean_colour
from keras_craug.ops.fusion import fused
from keras_craug.types import Tensor

_ROWS_FOR_MEAN = 64


class Box(NamedTuple):
    """`(batch,)` fractions of the images' height and width."""

    top: Tensor
    left: Tensor
    height: Tensor
    width: Tensor

    def only_where(self, chosen: Tensor) -> Box:
        """Empties the boxes of the other examples."""
        return self._replace(height=ops.where(chosen, self.height, 0.0))


def inside(images: Tensor, box: Box) -> Tensor:
    """Returns a `(batch, height, width, 1)` mask of the pixels whose centres are in the box."""

    def within(size: Tensor, start: Tensor, extent: Tensor) -> Tensor:
        offsets = (positions(size) + 0.5) / ops.cast(size, "float32") - start[:, None]
        return ops.logical_and(offsets >= 0, offsets < extent[:, None])

    _, height, width, _ = ops.shape(images)
    rows, columns = within(height, box.top, box.height), within(width, box.left, box.width)
    return ops.logical_and(rows[:, :, None, None], columns[:, None, :, None])


@fused
def erase(images: Tensor, box: Box) -> Tensor:
    """Fills each box with its image's mean colour, taken from evenly spaced rows if it is tall."""
    rows = ops.cast(images[:, :: ops.shape(images)[1] // _ROWS_FOR_MEAN + 1], "float32")
    return ops.where(inside(images, box), mean_colour(rows), ops.cast(images, "float32"))


@fused
def paste(images: Tensor, partners: Tensor, box: Box) -> Tensor:
    """Fills each box from the same place in the image whose index is in `partners`."""
    pasted = ops.where(inside(images, box), ops.take(images, partners, axis=0), images)
    return ops.cast(pasted, "float32")
