"""The pooling layers."""

from __future__ import annotations

from typing import Any

from graphjit.library.keras import backend
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.layers import pooling
from graphjit.library.layers.arguments import data_format_named
from graphjit.library.layers.specs import InputSpec
from graphjit.ops import array, math

__all__ = [
    "AveragePooling1D", "AveragePooling2D", "AveragePooling3D", "GlobalAveragePooling1D", "GlobalAveragePooling2D",
    "GlobalAveragePooling3D", "GlobalMaxPooling1D", "GlobalMaxPooling2D", "GlobalMaxPooling3D", "MaxPooling1D",
    "MaxPooling2D", "MaxPooling3D",
]  # fmt: skip


def _layout(data_format: str | None, rank: int) -> str:
    return data_format_named(data_format or (None if rank == 1 else backend.image_data_format()))


class _Pooling(pooling._Pooling, Layer):
    def __init__(
        self, pool_size: Any = 2, strides: Any = None, padding: str = "valid", data_format: str | None = None,
        **kwargs: Any,
    ) -> None:  # fmt: skip
        strides = pool_size if strides is None else strides
        super().__init__(pool_size, strides, padding, _layout(data_format, self.rank), **kwargs)


class _GlobalPooling(Layer):
    """Reduces all the spatial axes."""

    kind: str
    rank: int

    def __init__(self, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.data_format, self.input_spec = _layout(data_format, self.rank), InputSpec(ndim=self.rank + 2)

    def call(self, inputs: Any, mask: Any = None) -> Any:
        first = 2 if self.data_format == "channels_first" else 1
        axes = list(range(first, first + self.rank))
        if self.kind == "MaxPool":
            return math.reduce_max(inputs, axes)
        if mask is None or self.rank > 1:
            return math.reduce_mean(inputs, axes)
        weights = array.expand_dims(math.cast(mask, inputs.dtype), 3 - first)
        return math.reduce_sum(inputs * weights, axes) / math.reduce_sum(weights, axes)


class MaxPooling1D(_Pooling):
    kind, rank = "MaxPool", 1


class MaxPooling2D(_Pooling):
    kind, rank = "MaxPool", 2


class MaxPooling3D(_Pooling):
    kind, rank = "MaxPool", 3


class AveragePooling1D(_Pooling):
    kind, rank = "AvgPool", 1


class AveragePooling2D(_Pooling):
    kind, rank = "AvgPool", 2


class AveragePooling3D(_Pooling):
    kind, rank = "AvgPool", 3


class GlobalMaxPooling1D(_GlobalPooling):
    kind, rank = "MaxPool", 1


class GlobalMaxPooling2D(_GlobalPooling):
    kind, rank = "MaxPool", 2


class GlobalMaxPooling3D(_GlobalPooling):
    kind, rank = "MaxPool", 3


class GlobalAveragePooling1D(_GlobalPooling):
    kind, rank = "AvgPool", 1


class GlobalAveragePooling2D(_GlobalPooling):
    kind, rank = "AvgPool", 2


class GlobalAveragePooling3D(_GlobalPooling):
    kind, rank = "AvgPool", 3
