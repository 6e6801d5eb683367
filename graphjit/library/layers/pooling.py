"""The pooling layers."""

from __future__ import annotations

from typing import Any

from graphjit.graph import TensorShape, as_shape
from graphjit.library.layers.arguments import data_format_named, one_of, op_format, per_axis, window_count
from graphjit.library.layers.base import Layer, as_function
from graphjit.library.layers.specs import InputSpec
from graphjit.ops import array
from graphjit.ops.convolution.arguments import spatial_axes
from graphjit.ops.convolution.geometry import channels_last, in_format
from graphjit.ops.convolution.pools import pooled


class _Pooling(Layer):
    kind: str
    rank: int

    def __init__(
        self, pool_size: Any, strides: Any, padding: str = "valid", data_format: str = "channels_last",
        name: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(name=name, **kwargs)
        self.pool_size = per_axis(pool_size, self.rank, "pool_size")
        self.strides = per_axis(strides, self.rank, "strides")
        self.padding, self.data_format = one_of(padding, ("valid", "same"), "padding"), data_format_named(data_format)
        self.input_spec = InputSpec(ndim=self.rank + 2)
        self._format = op_format(self.data_format, self.rank)

    def call(self, inputs: Any) -> Any:
        if self.rank > 1:
            return self._pooled(inputs, self.pool_size, self.strides)
        width = spatial_axes(self._format, 1)[0] + 1  # a sequence is pooled as an image of width 1
        column = self._pooled(array.expand_dims(inputs, width), (*self.pool_size, 1), (*self.strides, 1))
        return array.squeeze(column, [width])

    def _pooled(self, x: Any, window: tuple[int, ...], strides: tuple[int, ...]) -> Any:
        spatial, padding = len(window), self.padding.upper()
        if self.data_format == "channels_last" or self.rank == 2:
            return pooled(self.kind, spatial, x, window, strides, padding, op_format(self.data_format, spatial), None)
        # These are TensorFlow's ops, which it can run on a CPU too. Here a transpose costs nothing.
        x = array.transpose(x, channels_last(range(spatial + 2), self._format))
        y = pooled(self.kind, spatial, x, window, strides, padding, None, None)
        return array.transpose(y, in_format(range(spatial + 2), self._format))

    def compute_output_shape(self, input_shape: Any) -> TensorShape:
        batch, *space, channels = channels_last(as_shape(input_shape).with_rank(self.rank + 2).as_list(), self._format)
        sizes = map(window_count, space, self.pool_size, self.strides, [self.padding] * self.rank)
        return TensorShape(in_format([batch, *sizes, channels], self._format))


class MaxPooling1D(_Pooling):
    """The greatest value in each window of a sequence."""

    kind, rank = "MaxPool", 1


class MaxPooling2D(_Pooling):
    """The greatest value in each window of an image."""

    kind, rank = "MaxPool", 2


class MaxPooling3D(_Pooling):
    """The greatest value in each window of a volume."""

    kind, rank = "MaxPool", 3


class AveragePooling1D(_Pooling):
    """The mean of each window of a sequence."""

    kind, rank = "AvgPool", 1


class AveragePooling2D(_Pooling):
    """The mean of each window of an image."""

    kind, rank = "AvgPool", 2


class AveragePooling3D(_Pooling):
    """The mean of each window of a volume."""

    kind, rank = "AvgPool", 3


max_pooling1d = as_function(MaxPooling1D, shares_variables=False)
max_pooling2d = as_function(MaxPooling2D, shares_variables=False)
max_pooling3d = as_function(MaxPooling3D, shares_variables=False)
average_pooling1d = as_function(AveragePooling1D, shares_variables=False)
average_pooling2d = as_function(AveragePooling2D, shares_variables=False)
average_pooling3d = as_function(AveragePooling3D, shares_variables=False)
