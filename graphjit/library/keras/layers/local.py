"""Convolutions that have other weights at each position."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphjit.graph import as_shape
from graphjit.library.keras import backend
from graphjit.library.keras.core_layers.convolutional import Convolutional
from graphjit.library.keras.engine import configs
from graphjit.library.keras.layers.connectivity import conv_kernel_mask
from graphjit.ops.convolution.geometry import channels_last, in_format
from graphjit.ops.math import tensordot


class _LocallyConnected(Convolutional):
    """With `implementation=2`, the kernel joins every input to every output, and a mask keeps the windows."""

    def __init__(
        self, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid", data_format: str | None = None,
        activation: Any = None, use_bias: bool = True, kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros", kernel_regularizer: Any = None, bias_regularizer: Any = None,
        activity_regularizer: Any = None, kernel_constraint: Any = None, bias_constraint: Any = None,
        implementation: int = 1, **kwargs: Any,
    ) -> None:  # fmt: skip
        if implementation not in (1, 2):
            raise ValueError(f"Unrecognized implementation mode: {implementation}")
        super().__init__(
            filters, kernel_size, strides, padding, data_format, 1, activation=activation, use_bias=use_bias,
            bias_initializer=bias_initializer, bias_regularizer=bias_regularizer, bias_constraint=bias_constraint,
            activity_regularizer=activity_regularizer, **kwargs,
        )  # fmt: skip
        if self.padding not in ("valid", "same")[:implementation]:
            raise ValueError(f'Invalid border mode for {type(self).__name__}: implementation=1 has only "valid"')
        self.implementation = implementation
        self._configure_weight("kernel", kernel_initializer, kernel_regularizer, kernel_constraint)

    def get_config(self) -> dict[str, Any]:
        config = super().get_config() | configs.weight_entries(self, "kernel") | {"implementation": self.implementation}
        del config["dilation_rate"]
        return config

    def build(self, input_shape: Any) -> None:
        window = math.prod(self.kernel_size) * self._input_channels(input_shape)
        self._positions = channels_last(self.compute_output_shape(input_shape).as_list(), self._format)[1:-1]
        if None in self._positions:
            raise ValueError(f"Layer {self.name} needs the spatial sizes of its input, of shape {input_shape}")
        shape = [math.prod(self._positions), window, self.filters]
        if self.implementation == 2:
            sizes = as_shape(input_shape).as_list()
            shape = [*sizes[1:], *in_format([None, *self._positions, self.filters], self._format)[1:]]
            mask = conv_kernel_mask(
                channels_last(sizes, self._format)[1:-1], self.kernel_size, self.strides, self.padding
            )
            channels = (0, self.rank + 1) if self.data_format == "channels_first" else (self.rank, 2 * self.rank + 1)
            self.kernel_mask = np.expand_dims(mask, channels)
        self.kernel = self._add_configured("kernel", shape)
        self.bias = self._add_configured("bias", [*self._positions, self.filters]) if self.use_bias else None
        self.built = True

    def call(self, inputs: Any) -> Any:
        if self.implementation == 2:
            y = tensordot(inputs, self.kernel * self.kernel_mask.astype(self.dtype), self.rank + 1)
        else:
            geometry = self.kernel_size, self.strides, self._positions, self.data_format
            y = backend.local_conv(inputs, self.kernel, *geometry)
        return self.activation(backend.bias_add(y, self.bias, self.data_format) if self.use_bias else y)


class LocallyConnected1D(_LocallyConnected):
    rank = 1


class LocallyConnected2D(_LocallyConnected):
    rank = 2
