"""The pooling layers."""

from __future__ import annotations

from typing import Any

from graphjit.graph import TensorShape, as_shape
from graphjit.library.keras.core_layers.bases import data_format_of
from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.arguments import one_of, op_format, per_axis, window_count, with_defaults
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.keras.engine.specs import InputSpec
from graphjit.ops import array
from graphjit.ops.convolution.arguments import spatial_axes
from graphjit.ops.convolution.geometry import channels_last, in_format
from graphjit.ops.convolution.pools import pooled


class Pooling(Layer):
    kind: str
    rank: int

    def __init__(
        self, pool_size: Any = 2, strides: Any = None, padding: str = "valid", data_format: str | None = None,
        **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self.pool_size = per_axis(pool_size, self.rank, "pool_size")
        self.strides = per_axis(pool_size if strides is None else strides, self.rank, "strides")
        self.padding = one_of(padding, ("valid", "same"), "padding")
        self.data_format = data_format_of(data_format, self.rank)
        self.input_spec = InputSpec(ndim=self.rank + 2)
        self._format = op_format(self.data_format, self.rank)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "pool_size", "strides", "padding", "data_format")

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


class MaxPooling1D(Pooling):
    """The greatest value in each window of a sequence."""

    kind, rank = "MaxPool", 1
    __init__ = with_defaults(Pooling.__init__, data_format="channels_last")


class MaxPooling2D(Pooling):
    """The greatest value in each window of an image."""

    kind, rank = "MaxPool", 2


class MaxPooling3D(Pooling):
    """The greatest value in each window of a volume."""

    kind, rank = "MaxPool", 3


class AveragePooling1D(Pooling):
    """The mean of each window of a sequence."""

    kind, rank = "AvgPool", 1
    __init__ = with_defaults(Pooling.__init__, data_format="channels_last")


class AveragePooling2D(Pooling):
    """The mean of each window of an image."""

    kind, rank = "AvgPool", 2


class AveragePooling3D(Pooling):
    """The mean of each window of a volume."""

    kind, rank = "AvgPool", 3
