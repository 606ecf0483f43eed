"""A convolution that is fast on the tiny feature maps of deep networks with small inputs."""

import functools
import operator
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_craug.ops import backend
from keras_craug.types import Tensor

_LARGEST_MATMUL_MAP = 4


@keras.saving.register_keras_serializable("keras_craug")
class CenteredConv2D(keras.layers.Conv2D):
    """A bias-free convolution, padded equally on both sides as in PyTorch.

    CPU convolution kernels crawl on maps of a few pixels, where most taps see only padding. There
    it makes a matrix product for each tap that meets data. The weights are the same either way.
    """

    def __init__(self, filters: int, kernel_size: Any, strides: Any = 1, **kwargs: Any) -> None:
        fixed = {"padding": "same", "use_bias": False, "data_format": "channels_last"}
        kwargs.setdefault("kernel_initializer", keras.initializers.VarianceScaling(2.0, "fan_out"))
        super().__init__(filters, kernel_size, strides, **{**kwargs, **fixed})

    def convolution_op(self, inputs: Tensor, kernel: Tensor) -> Tensor:
        _, height, width, _ = self.compute_output_shape(tuple(inputs.shape))
        if height and width and height * width <= _LARGEST_MATMUL_MAP and backend.on_cpu():
            return self._as_matmuls(inputs, ops.convert_to_tensor(kernel), height, width)
        if self.strides == (1, 1):
            return super().convolution_op(inputs, kernel)
        return ops.conv(self._padded(inputs), kernel, self.strides, "valid", "channels_last")

    def _padded(self, inputs: Tensor) -> Tensor:
        rows, columns = (size // 2 for size in self.kernel_size)
        return ops.pad(inputs, [[0, 0], [rows, rows], [columns, columns], [0, 0]])

    def _as_matmuls(self, inputs: Tensor, kernel: Tensor, height: int, width: int) -> Tensor:
        """Multiplies each tap with just the pixels that it meets.

        It only splits and joins whole blocks, because the gradient of a strided slice is slow.
        """
        _, *size, channels = inputs.shape
        places = list(np.ndindex(*size))
        flat = ops.unstack(ops.reshape(inputs, (-1, len(places), channels)), axis=1)
        pixels = dict(zip(places, flat, strict=True))
        taps = ops.unstack(ops.reshape(kernel, (-1, channels, self.filters)))
        terms: dict[tuple, list[Tensor]] = {place: [] for place in np.ndindex(height, width)}

        for offset, tap in zip(np.ndindex(*self.kernel_size), taps, strict=True):
            shift = np.array(offset) - np.array(self.kernel_size) // 2
            sources = {place: tuple(np.multiply(place, self.strides) + shift) for place in terms}
            met = {place: pixels[source] for place, source in sources.items() if source in pixels}
            if met:
                products = ops.matmul(ops.concatenate(list(met.values())), tap)
                for place, product in zip(met, ops.split(products, len(met)), strict=True):
                    terms[place].append(product)
        outputs = [functools.reduce(operator.add, products) for products in terms.values()]
        return ops.reshape(ops.concatenate(outputs, axis=-1), (-1, height, width, self.filters))
