"""The convolution layers. All but the depthwise one are shared with `tf.layers`."""

from __future__ import annotations

from typing import Any

from graphjit.library.keras.core_layers.convolutional import (
    Conv1D,
    Conv2D,
    Conv2DTranspose,
    Conv3D,
    Conv3DTranspose,
    Convolutional,
    SeparableConv1D,
    SeparableConv2D,
)
from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.ops import convolution
from graphjit.ops.convolution.geometry import in_format

__all__ = [
    "Conv1D", "Conv2D", "Conv2DTranspose", "Conv3D", "Conv3DTranspose", "Convolution1D", "Convolution2D",
    "Convolution2DTranspose", "Convolution3D", "DepthwiseConv2D", "SeparableConv1D", "SeparableConv2D",
]  # fmt: skip


class DepthwiseConv2D(Convolutional):
    """Convolves each channel of an image by itself, into `depth_multiplier` channels."""

    rank = 2

    def __init__(
        self, kernel_size: Any, strides: Any = (1, 1), padding: str = "valid", depth_multiplier: int = 1,
        data_format: str | None = None, activation: Any = None, use_bias: bool = True,
        depthwise_initializer: Any = "glorot_uniform", bias_initializer: Any = "zeros",
        depthwise_regularizer: Any = None, bias_regularizer: Any = None, activity_regularizer: Any = None,
        depthwise_constraint: Any = None, bias_constraint: Any = None, dilation_rate: Any = (1, 1), **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(
            0, kernel_size, strides, padding, data_format, dilation_rate, activation=activation, use_bias=use_bias,
            bias_initializer=bias_initializer, bias_regularizer=bias_regularizer, bias_constraint=bias_constraint,
            activity_regularizer=activity_regularizer, **kwargs,
        )  # fmt: skip
        self._configure_weight("depthwise", depthwise_initializer, depthwise_regularizer, depthwise_constraint)
        self.depth_multiplier = depth_multiplier

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        del config["filters"]  # it follows from the input
        return config | {"depth_multiplier": self.depth_multiplier} | configs.weight_entries(self, "depthwise")

    def build(self, input_shape: Any) -> None:
        channels, multiplier = self._input_channels(input_shape), self.depth_multiplier
        self.filters = channels * multiplier
        shape = [*self.kernel_size, channels, multiplier]
        self.depthwise_kernel = self._add_configured("depthwise_kernel", shape, "depthwise")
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
