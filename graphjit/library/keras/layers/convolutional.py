"""The convolution layers."""

from __future__ import annotations

from typing import Any

from graphjit.library.keras import backend
from graphjit.library.keras.backend.tensors import sizes_of
from graphjit.library.keras.engine.base_layer import Layer, resolved
from graphjit.library.keras.layers.adapted import Adapted
from graphjit.library.layers import convolutional as plain
from graphjit.library.layers.arguments import per_axis
from graphjit.ops import convolution
from graphjit.ops.convolution.geometry import channels_last, in_format

__all__ = [
    "Conv1D", "Conv2D", "Conv2DTranspose", "Conv3D", "Conv3DTranspose", "Convolution1D", "Convolution2D",
    "Convolution2DTranspose", "Convolution3D", "DepthwiseConv2D", "SeparableConv1D", "SeparableConv2D",
]  # fmt: skip


class Conv1D(Adapted, plain.Conv1D, Layer):
    pass


class Conv2D(Adapted, plain.Conv2D, Layer):
    pass


class Conv3D(Adapted, plain.Conv3D, Layer):
    pass


class Conv3DTranspose(Adapted, plain.Conv3DTranspose, Layer):
    pass


class _Separable(Layer):
    """The config of a separable convolution also has the settings of a plain kernel, which it does not use."""

    _PLAIN_KERNEL = {"kernel_initializer": "glorot_uniform", "kernel_regularizer": None, "kernel_constraint": None}

    def __init__(self, **kwargs: Any) -> None:
        unused = {name: kwargs.pop(name, default) for name, default in self._PLAIN_KERNEL.items()}
        super().__init__(**kwargs)
        vars(self).update(resolved(unused))

    def _setting_names(self) -> list[str]:
        return [*super()._setting_names(), *self._PLAIN_KERNEL]


class SeparableConv1D(Adapted, plain.SeparableConv1D, _Separable):
    pass


class SeparableConv2D(Adapted, plain.SeparableConv2D, _Separable):
    pass


def _completed(arguments: dict[str, Any]) -> dict[str, Any]:
    """A constructor's `locals()` as the base class of the convolutions takes them."""
    kwargs = arguments["kwargs"]
    general = {"trainable": kwargs.pop("trainable", True), "name": kwargs.pop("name", None)}
    return resolved(arguments) | general | {"data_format": arguments["data_format"] or backend.image_data_format()}


class Conv2DTranspose(plain.Conv2DTranspose, Layer):
    """`output_padding` chooses among the output sizes that a strided convolution would take to the input's size."""

    def __init__(
        self, filters: int, kernel_size: Any, strides: Any = (1, 1), padding: str = "valid", output_padding: Any = None,
        data_format: str | None = None, dilation_rate: Any = (1, 1), activation: Any = None, use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform", bias_initializer: Any = "zeros", kernel_regularizer: Any = None,
        bias_regularizer: Any = None, activity_regularizer: Any = None, kernel_constraint: Any = None,
        bias_constraint: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        plain._Convolutional.__init__(self, _completed(locals()))
        self.output_padding = None if output_padding is None else per_axis(output_padding, 2, "output_padding")
        if any(extra >= stride for extra, stride in zip(self.output_padding or (), self.strides)):
            raise ValueError(f"output_padding must be less than the strides {self.strides}, but is {output_padding}")

    def _output_size(self, axis: int, size: Any) -> Any:
        if self.output_padding is None:
            return super()._output_size(axis, size)
        extent = self._extent(axis)
        overhang = extent % 2 if self.padding == "same" else extent
        return (size - 1) * self.strides[axis] + overhang + self.output_padding[axis]

    def call(self, inputs: Any) -> Any:
        if self.dilation_rate == (1, 1):
            return super().call(inputs)
        batch, *space, _ = channels_last(sizes_of(inputs), self._format)
        shape = in_format([batch, *map(self._output_size, range(2), space), self.filters], self._format)
        y = convolution.conv2d_transpose(
            inputs, self.kernel, shape, self.strides, self.padding.upper(), self._format, dilations=self.dilation_rate
        )
        return self.activation(self._biased(y))


class DepthwiseConv2D(plain._Convolutional, Layer):
    """Convolves each channel of an image by itself, into `depth_multiplier` channels."""

    rank, kernel_roles = 2, ("depthwise",)

    def __init__(
        self, kernel_size: Any, strides: Any = (1, 1), padding: str = "valid", depth_multiplier: int = 1,
        data_format: str | None = None, activation: Any = None, use_bias: bool = True,
        depthwise_initializer: Any = "glorot_uniform", bias_initializer: Any = "zeros",
        depthwise_regularizer: Any = None, bias_regularizer: Any = None, activity_regularizer: Any = None,
        depthwise_constraint: Any = None, bias_constraint: Any = None, dilation_rate: Any = (1, 1), **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(_completed(locals()) | {"filters": 0})
        self.depth_multiplier = depth_multiplier

    def build(self, input_shape: Any) -> None:
        channels, multiplier = self._input_channels(input_shape), self.depth_multiplier
        self.filters = channels * multiplier
        self.depthwise_kernel = self._add("depthwise", [*self.kernel_size, channels, multiplier], "depthwise_kernel")
        self._add_bias(self.filters)
        self.built = True

    def call(self, inputs: Any) -> Any:
        strides, padding = in_format([1, *self.strides, 1], self._format), self.padding.upper()
        y = convolution.depthwise_conv2d(
            inputs, self.depthwise_kernel, strides, padding, self.dilation_rate, data_format=self._format
        )
        return self.activation(self._biased(y))

    compute_output_shape = Layer.compute_output_shape


Convolution1D, Convolution2D, Convolution3D, Convolution2DTranspose = Conv1D, Conv2D, Conv3D, Conv2DTranspose
