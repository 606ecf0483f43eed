"""TrivialAugment, from Müller and Hutter."""

import functools
from collections.abc import Callable

from keras import ops

from keras_craug.layers.base import register
from keras_craug.layers.draw import Draw
from keras_craug.layers.image.base import IntensityAugmentation
from keras_craug.ops import color, filters, sampling, tone
from keras_craug.ops.batch import deal
from keras_craug.ops.fusion import fused
from keras_craug.types import Range, Tensor

_BYTE = (0.0, 255.0)


def _enhance(factor: str, images: Tensor, strength: Tensor) -> Tensor:
    one = ops.ones_like(strength)
    factors = {"brightness": one, "contrast": one, "saturation": one, factor: 1 + 0.99 * strength}
    return color.jitter(images, **factors, hue=0 * one, value_range=_BYTE)


def _translate(axis: int, images: Tensor, strength: Tensor) -> Tensor:
    pixels = ops.round(0.45 * strength * ops.cast(ops.shape(images)[axis], "float32"))
    return sampling.translate(images, (axis == 1) * pixels, (axis == 2) * pixels, "reflect")


# Each takes 0-255 images and a strength from -1 to 1.
OPERATIONS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "identity": lambda x, _: x,
    "shear across": lambda x, s: sampling.shear(x, 45 * s, 0 * s, "reflect"),
    "shear down": lambda x, s: sampling.shear(x, 0 * s, 45 * s, "reflect"),
    "move across": functools.partial(_translate, 2),
    "move down": functools.partial(_translate, 1),
    "rotate": lambda x, s: sampling.rotate(x, 135 * s, "reflect"),
    "brightness": functools.partial(_enhance, "brightness"),
    "contrast": functools.partial(_enhance, "contrast"),
    "saturation": functools.partial(_enhance, "saturation"),
    "sharpness": lambda x, s: filters.sharpen(x, 0.99 * s, _BYTE),
    "posterize": lambda x, s: tone.posterize(x, ops.round(8 - 6 * ops.abs(s))),
    "solarize": lambda x, s: tone.solarize(x, 256 * (1 - ops.abs(s))),
    "autocontrast": lambda x, _: tone.autocontrast(x),
    "equalize": lambda x, _: tone.equalize(x),
}


@register
class TrivialAugment(IntensityAugmentation):
    """Gives each image one of 14 operations, at a random strength from the paper's wide ranges."""

    def augment(self, images: Tensor, draw: Draw) -> Tensor:
        self.check_grey_or_rgb(images)
        lots, strengths = draw.uniform(shape=(len(OPERATIONS),)), draw.uniform(-1, 1)
        return _apply(images, lots, strengths, self.value_range)


@fused
def _apply(images: Tensor, lots: Tensor, strengths: Tensor, value_range: Range | None) -> Tensor:
    def on_byte_scale(operation: Callable, hand: tuple[Tensor, Tensor]) -> Tensor:
        images, strengths = hand
        black, white = value_range or color.infer_range(images)
        level = ops.maximum(white - black, 1e-12) / 255
        return operation((images - black) / level, strengths) * level + black

    steps = [functools.partial(on_byte_scale, operation) for operation in OPERATIONS.values()]
    return deal((images, strengths), steps, lots)
