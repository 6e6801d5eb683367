"""The pooling layers. Unlike Keras', they have no default for the window or the strides."""

from __future__ import annotations

from typing import Any

from graphjit.library.keras.core_layers import pooling as keras
from graphjit.library.layers.base import Layer
from graphjit.library.layers.functions import as_function


class _Pooling(keras.Pooling, Layer):
    def __init__(
        self, pool_size: Any, strides: Any, padding: str = "valid", data_format: str = "channels_last",
        name: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        if strides is None:
            raise ValueError(f"strides must be an integer or {self.rank} integers, not None")
        super().__init__(pool_size, strides, padding, data_format, name=name, **kwargs)


class MaxPooling1D(_Pooling, keras.MaxPooling1D):
    """The greatest value in each window of a sequence."""


class MaxPooling2D(_Pooling, keras.MaxPooling2D):
    """The greatest value in each window of an image."""


class MaxPooling3D(_Pooling, keras.MaxPooling3D):
    """The greatest value in each window of a volume."""


class AveragePooling1D(_Pooling, keras.AveragePooling1D):
    """The mean of each window of a sequence."""


class AveragePooling2D(_Pooling, keras.AveragePooling2D):
    """The mean of each window of an image."""


class AveragePooling3D(_Pooling, keras.AveragePooling3D):
    """The mean of each window of a volume."""


max_pooling1d = as_function(MaxPooling1D, shares_variables=False)
max_pooling2d = as_function(MaxPooling2D, shares_variables=False)
max_pooling3d = as_function(MaxPooling3D, shares_variables=False)
average_pooling1d = as_function(AveragePooling1D, shares_variables=False)
average_pooling2d = as_function(AveragePooling2D, shares_variables=False)
average_pooling3d = as_function(AveragePooling3D, shares_variables=False)
