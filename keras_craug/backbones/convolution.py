"""A convolution that is fast on the tiny feature maps of deep networks with small inputs."""

from typing import Any

import keras
from keras import ops

from keras_craug.ops import native
from keras_craug.types import Tensor

_LARGEST_MATMUL_MAP = 4


@keras.saving.register_keras_serializable("keras_craug")
class CenteredConv2D(keras.layers.Conv2D):
    """A bias-free convolution, padded equally on both sides as in PyTorch.

    CPU convolution kernels crawl on maps of a few pixels, where most taps see only padding. There
    it drops those taps and makes one matrix product. The weights are the same either way.
    """

    def __init__(self, filters: int, kernel_size: Any, strides: Any = 1, **kwargs: Any) -> None:
        fixed = {"padding": "same", "use_bias": False, "data_format": "channels_last"}
        kwargs.setdefault("kernel_initializer", keras.initializers.VarianceScaling(2.0, "fan_out"))
        super().__init__(filters, kernel_size, strides, **{**kwargs, **fixed})

    def convolution_op(self, inputs: Tensor, kernel: Tensor) -> Tensor:
        _, height, width, _ = self.compute_output_shape(tuple(inputs.shape))
        if height and width and height * width <= _LARGEST_MATMUL_MAP and native.on_cpu():
            return self._as_matmul(inputs, ops.convert_to_tensor(kernel), height, width)
        if self.strides == (1, 1):
            return super().convolution_op(inputs, kernel)
        return ops.conv(self._padded(inputs), kernel, self.strides, "valid", "channels_last")

    def _padded(self, inputs: Tensor) -> Tensor:
        rows, columns = (size // 2 for size in self.kernel_size)
        return ops.pad(inputs, [[0, 0], [rows, rows], [columns, columns], [0, 0]])

    def _as_matmul(self, inputs: Tensor, kernel: Tensor, height: int, width: int) -> Tensor:
        rows = self._taps_on_data(0, inputs.shape[1], height)
        columns = self._taps_on_data(1, inputs.shape[2], width)
        padded, (down, across) = self._padded(inputs), self.strides
        shifted = [
            padded[:, row : row + down * height : down, column : column + across * width : across]
            for row in rows
            for column in columns
        ]
        patches = ops.concatenate(shifted, axis=-1)
        kernel = kernel[rows.start : rows.stop, columns.start : columns.stop]
        outputs = ops.matmul(
            ops.reshape(patches, (-1, patches.shape[-1])), ops.reshape(kernel, (-1, self.filters))
        )
        return ops.reshape(outputs, (-1, height, width, self.filters))

    def _taps_on_data(self, axis: int, input_size: int, output_size: int) -> range:
        centre = self.kernel_size[axis] // 2
        first = max(0, centre - (output_size - 1) * self.strides[axis])
        return range(first, min(self.kernel_size[axis], centre + input_size))
