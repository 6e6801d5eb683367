"""The pooling layers. Those with a window are shared with `tf.layers`."""

from __future__ import annotations

from typing import Any

from graphjit.library.keras.core_layers.bases import data_format_of
from graphjit.library.keras.core_layers.pooling import (
    AveragePooling1D,
    AveragePooling2D,
    AveragePooling3D,
    MaxPooling1D,
    MaxPooling2D,
    MaxPooling3D,
)
from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.arguments import with_defaults
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.keras.engine.specs import InputSpec
from graphjit.ops import array, math

__all__ = [
    "AveragePooling1D", "AveragePooling2D", "AveragePooling3D", "GlobalAveragePooling1D", "GlobalAveragePooling2D",
    "GlobalAveragePooling3D", "GlobalMaxPooling1D", "GlobalMaxPooling2D", "GlobalMaxPooling3D", "MaxPooling1D",
    "MaxPooling2D", "MaxPooling3D",
]  # fmt: skip


class _GlobalPooling(Layer):
    """Reduces all the spatial axes."""

    kind: str
    rank: int

    def __init__(self, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.data_format, self.input_spec = data_format_of(data_format, self.rank), InputSpec(ndim=self.rank + 2)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "data_format")

    def call(self, inputs: Any, mask: Any = None) -> Any:
        first = 2 if self.data_format == "channels_first" else 1
        axes = list(range(first, first + self.rank))
        if self.kind == "MaxPool":
            return math.reduce_max(inputs, axes)
        if mask is None or self.rank > 1:
            return math.reduce_mean(inputs, axes)
        weights = array.expand_dims(math.cast(mask, inputs.dtype), 3 - first)
        return math.reduce_sum(inputs * weights, axes) / math.reduce_sum(weights, axes)


class GlobalMaxPooling1D(_GlobalPooling):
    kind, rank = "MaxPool", 1
    __init__ = with_defaults(_GlobalPooling.__init__, data_format="channels_last")


class GlobalMaxPooling2D(_GlobalPooling):
    kind, rank = "MaxPool", 2


class GlobalMaxPooling3D(_GlobalPooling):
    kind, rank = "MaxPool", 3


class GlobalAveragePooling1D(_GlobalPooling):
    kind, rank = "AvgPool", 1
    __init__ = with_defaults(_GlobalPooling.__init__, data_format="channels_last")


class GlobalAveragePooling2D(_GlobalPooling):
    kind, rank = "AvgPool", 2


class GlobalAveragePooling3D(_GlobalPooling):
    kind, rank = "AvgPool", 3
