"""An LSTM over sequences of images, whose products are convolutions."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, TensorShape, as_shape
from graphjit.library.keras import backend
from graphjit.library.keras.backend.tensors import sizes_of
from graphjit.library.keras.core_layers.bases import data_format_of
from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.arguments import one_of, op_format, per_axis, window_count
from graphjit.library.keras.layers import cells
from graphjit.library.keras.layers.recurrent import _OfCell
from graphjit.ops import array
from graphjit.ops.convolution.geometry import channels_last, in_format

_GEOMETRY = "filters", "kernel_size", "strides", "padding", "data_format", "dilation_rate"


class ConvLSTM2DCell(cells.LSTMCell):
    """The other arguments are LSTMCell's. The states have the shape of the input's convolution."""

    def __init__(
        self, filters: int, kernel_size: Any, strides: Any = (1, 1), padding: str = "valid",
        data_format: str | None = None, dilation_rate: Any = (1, 1), *args: Any, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(filters, *args, **kwargs)
        self.filters, self.kernel_size = filters, per_axis(kernel_size, 2, "kernel_size")
        self.strides, self.dilation_rate = per_axis(strides, 2, "strides"), per_axis(dilation_rate, 2, "dilation_rate")
        self.padding, self.data_format = one_of(padding, ("valid", "same"), "padding"), data_format_of(data_format, 2)
        self._format = op_format(self.data_format, 2)
        self._axis = self._format.index("C")

    def get_config(self) -> dict[str, Any]:
        config = super().get_config() | configs.entries(self, *_GEOMETRY)
        return {name: value for name, value in config.items() if name not in ("units", "implementation")}

    def state_sizes(self, input_sizes: list[Any]) -> list[Any]:
        batch, *space, _ = channels_last(input_sizes, self._format)
        axes = zip(space, self.kernel_size, self.dilation_rate, self.strides)
        counts = [window_count(size, (width - 1) * rate + 1, step, self.padding) for size, width, rate, step in axes]
        return list(in_format([batch, *counts, self.filters], self._format))

    def build(self, input_shape: Any) -> None:
        sizes, width = as_shape(input_shape).with_rank(4).as_list(), 4 * self.filters
        if sizes[self._axis] is None:
            raise ValueError(f"The channel dimension of the inputs should be defined. Found `None` in {input_shape}")
        self.kernel = self._add_configured("kernel", [*self.kernel_size, sizes[self._axis], width])
        shape = [*self.kernel_size, self.filters, width]
        self.recurrent_kernel = self._add_configured("recurrent_kernel", shape, "recurrent")
        self.bias = self._add_bias(width) if self.use_bias else None
        self.state_size = [TensorShape(self.state_sizes(sizes)[1:])] * 2
        self._input_sizes = sizes[1:]
        self.built = True

    def _new_masks(self, batch_size: Any, training: Any) -> tuple[Any, Any]:
        def masks(rate: float, sizes: list[Any]) -> list[Any]:
            if not 0 < rate < 1:
                return []
            if None in sizes:
                raise ValueError("With dropout, a convolutional LSTM needs the spatial sizes of its input")
            ones = array.ones([batch_size, *sizes], self.kernel.dtype.base_dtype)
            return [backend.in_train_phase(lambda: backend.dropout(ones, rate), ones, training) for _ in range(4)]

        return masks(self.dropout, self._input_sizes), masks(self.recurrent_dropout, self.state_size[0].as_list())

    def _convolved(self, x: Tensor, kernel: Any, masks: list[Any], **geometry: Any) -> Tensor:
        pairs = zip([x * mask for mask in masks], array.split(kernel, 4, 3)) if masks else [(x, kernel)]
        parts = [backend.conv2d(y, part, data_format=self.data_format, **geometry) for y, part in pairs]
        return array.concat(parts, self._axis)

    def call(self, inputs: Any, states: Any, training: Any = None) -> Any:
        (h, c), (masks, state_masks) = states, self._dropout_masks(inputs, training)
        geometry = {"strides": self.strides, "padding": self.padding, "dilation_rate": self.dilation_rate}
        z = self._convolved(inputs, self.kernel, masks, **geometry)
        z += self._convolved(h, self.recurrent_kernel, state_masks, padding="same")
        z = backend.bias_add(z, self.bias, self.data_format) if self.use_bias else z
        (i, f, candidate, o), gate = array.split(z, 4, self._axis), self.recurrent_activation
        c = gate(f) * c + gate(i) * self.activation(candidate)
        h = gate(o) * self.activation(c)
        return h, [h, c]


class ConvLSTM2D(_OfCell):
    cell: ConvLSTM2DCell
    _CELL_SETTINGS = _OfCell._CELL_SETTINGS | set(_GEOMETRY)

    def __init__(
        self, filters: int, kernel_size: Any, strides: Any = (1, 1), padding: str = "valid",
        data_format: str | None = None, dilation_rate: Any = (1, 1), activation: Any = "tanh",
        recurrent_activation: Any = "hard_sigmoid", use_bias: bool = True, kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal", bias_initializer: Any = "zeros", unit_forget_bias: bool = True,
        kernel_regularizer: Any = None, recurrent_regularizer: Any = None, bias_regularizer: Any = None,
        activity_regularizer: Any = None, kernel_constraint: Any = None, recurrent_constraint: Any = None,
        bias_constraint: Any = None, return_sequences: bool = False, go_backwards: bool = False, stateful: bool = False,
        dropout: float = 0.0, recurrent_dropout: float = 0.0, **kwargs: Any,
    ) -> None:  # fmt: skip
        cell = ConvLSTM2DCell(
            filters, kernel_size, strides, padding, data_format, dilation_rate, activation, recurrent_activation,
            use_bias, kernel_initializer, recurrent_initializer, bias_initializer, unit_forget_bias, kernel_regularizer,
            recurrent_regularizer, bias_regularizer, kernel_constraint, recurrent_constraint, bias_constraint, dropout,
            recurrent_dropout, trainable=kwargs.get("trainable", True),
        )  # fmt: skip
        super().__init__(
            cell, return_sequences, go_backwards=go_backwards, stateful=stateful,
            activity_regularizer=activity_regularizer, **kwargs,
        )  # fmt: skip

    def get_initial_state(self, inputs: Any) -> list[Any]:
        sizes = sizes_of(inputs)
        del sizes[int(not self.time_major)]
        return [array.zeros(self.cell.state_sizes(sizes), inputs.dtype)] * 2
