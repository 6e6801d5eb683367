"""The convolution layers. They differ from Keras' in their defaults: a kernel starts from the scope's initializer."""

from __future__ import annotations

from typing import Any

from graphjit.library.keras.core_layers import convolutional as keras
from graphjit.library.layers.base import Layer
from graphjit.library.layers.core import ZEROS
from graphjit.library.layers.functions import as_function


class _Conv(keras.Conv, Layer):
    def __init__(
        self, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid",
        data_format: str = "channels_last", dilation_rate: Any = 1, activation: Any = None, use_bias: bool = True,
        kernel_initializer: Any = None, bias_initializer: Any = ZEROS, kernel_regularizer: Any = None,
        bias_regularizer: Any = None, activity_regularizer: Any = None, kernel_constraint: Any = None,
        bias_constraint: Any = None, trainable: bool = True, name: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(
            filters, kernel_size, strides, padding, data_format, dilation_rate, activation, use_bias,
            kernel_initializer, bias_initializer, kernel_regularizer, bias_regularizer, activity_regularizer,
            kernel_constraint, bias_constraint, trainable=trainable, name=name, **kwargs,
        )  # fmt: skip


class _ConvTranspose(keras.ConvTranspose, Layer):
    def __init__(
        self, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid",
        data_format: str = "channels_last", activation: Any = None, use_bias: bool = True,
        kernel_initializer: Any = None, bias_initializer: Any = ZEROS, kernel_regularizer: Any = None,
        bias_regularizer: Any = None, activity_regularizer: Any = None, kernel_constraint: Any = None,
        bias_constraint: Any = None, trainable: bool = True, name: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(
            filters, kernel_size, strides, padding, data_format=data_format, activation=activation, use_bias=use_bias,
            kernel_initializer=kernel_initializer, bias_initializer=bias_initializer,
            kernel_regularizer=kernel_regularizer, bias_regularizer=bias_regularizer,
            activity_regularizer=activity_regularizer, kernel_constraint=kernel_constraint,
            bias_constraint=bias_constraint, trainable=trainable, name=name, **kwargs,
        )  # fmt: skip


class _SeparableConv(keras.SeparableConv, Layer):
    def __init__(
        self, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid",
        data_format: str = "channels_last", dilation_rate: Any = 1, depth_multiplier: int = 1, activation: Any = None,
        use_bias: bool = True, depthwise_initializer: Any = None, pointwise_initializer: Any = None,
        bias_initializer: Any = ZEROS, depthwise_regularizer: Any = None, pointwise_regularizer: Any = None,
        bias_regularizer: Any = None, activity_regularizer: Any = None, depthwise_constraint: Any = None,
        pointwise_constraint: Any = None, bias_constraint: Any = None, trainable: bool = True, name: Any = None,
        **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(
            filters, kernel_size, strides, padding, data_format, dilation_rate, depth_multiplier, activation, use_bias,
            depthwise_initializer, pointwise_initializer, bias_initializer, depthwise_regularizer,
            pointwise_regularizer, bias_regularizer, activity_regularizer, depthwise_constraint, pointwise_constraint,
            bias_constraint, trainable=trainable, name=name, **kwargs,
        )  # fmt: skip


class Conv1D(_Conv, keras.Conv1D):
    """Convolves sequences. With "causal" padding, an output depends on no later input."""


class Conv2D(_Conv, keras.Conv2D):
    """Convolves images."""


class Conv3D(_Conv, keras.Conv3D):
    """Convolves volumes."""


class Conv2DTranspose(_ConvTranspose, keras.Conv2DTranspose):
    """The transpose of a convolution of images, which enlarges them by `strides`."""


class Conv3DTranspose(_ConvTranspose, keras.Conv3DTranspose):
    """The transpose of a convolution of volumes, which enlarges them by `strides`."""


class SeparableConv1D(_SeparableConv, keras.SeparableConv1D):
    """Convolves each channel of a sequence by itself, and then mixes the channels."""


class SeparableConv2D(_SeparableConv, keras.SeparableConv2D):
    """Convolves each channel of an image by itself, and then mixes the channels."""


conv1d, conv2d, conv3d = map(as_function, (Conv1D, Conv2D, Conv3D))
conv2d_transpose, conv3d_transpose = map(as_function, (Conv2DTranspose, Conv3DTranspose))
separable_conv1d, separable_conv2d = map(as_function, (SeparableConv1D, SeparableConv2D))
