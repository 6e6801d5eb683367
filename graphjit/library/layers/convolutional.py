"""The convolution layers: plain, transposed and separable, each written once for any `rank` of spatial axes."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, TensorShape, as_shape, constant, convert_to_tensor
from graphjit.library.layers.arguments import data_format_named, one_of, op_format, per_axis, window_count
from graphjit.library.layers.base import as_function
from graphjit.library.layers.core import ZEROS, Affine
from graphjit.library.layers.specs import InputSpec
from graphjit.ops import array, convolution, nn
from graphjit.ops.convolution.arguments import spatial_axes
from graphjit.ops.convolution.convolutions import dilated
from graphjit.ops.convolution.geometry import channels_last, in_format


class _Convolutional(Affine):
    rank: int

    def __init__(self, arguments: dict[str, Any]) -> None:
        super().__init__(arguments)
        self.filters = int(arguments["filters"])
        self.kernel_size, self.strides, self.dilation_rate = (
            per_axis(arguments.get(name, 1), self.rank, name) for name in ("kernel_size", "strides", "dilation_rate")
        )
        self.padding = one_of(arguments["padding"], ("valid", "same") + ("causal",) * (self.rank == 1), "padding")
        self.data_format = data_format_named(arguments["data_format"])
        self.input_spec = InputSpec(ndim=self.rank + 2)
        self._format = op_format(self.data_format, self.rank)

    def _input_channels(self, input_shape: Any) -> int:
        return self._channels(input_shape, 1 if self.data_format == "channels_first" else -1)

    def _extent(self, axis: int) -> int:
        return (self.kernel_size[axis] - 1) * self.dilation_rate[axis] + 1

    def _output_size(self, axis: int, size: Any) -> Any:
        return window_count(size, self._extent(axis), self.strides[axis], self.padding)

    def compute_output_shape(self, input_shape: Any) -> TensorShape:
        batch, *space, _ = channels_last(as_shape(input_shape).with_rank(self.rank + 2).as_list(), self._format)
        sizes = [None if size is None else self._output_size(axis, size) for axis, size in enumerate(space)]
        return TensorShape(in_format([batch, *sizes, self.filters], self._format))

    def _padded(self, x: Any) -> tuple[Tensor, str]:
        """The input, and the padding that is left for the op to add."""
        if self.padding != "causal":
            return convert_to_tensor(x), self.padding.upper()
        return array.pad(x, in_format([[0, 0], [self._extent(0) - 1, 0], [0, 0]], self._format)), "VALID"

    def _biased(self, y: Tensor) -> Tensor:
        if not self.use_bias:
            return y
        if self._format == "NCW" and len(y.shape) == 3:
            return y + array.reshape(self.bias, [1, self.filters, 1])
        return nn.bias_add(y, self.bias, self._format)


class _Conv(_Convolutional):
    def __init__(
        self, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid",
        data_format: str = "channels_last", dilation_rate: Any = 1, activation: Any = None, use_bias: bool = True,
        kernel_initializer: Any = None, bias_initializer: Any = ZEROS, kernel_regularizer: Any = None,
        bias_regularizer: Any = None, activity_regularizer: Any = None, kernel_constraint: Any = None,
        bias_constraint: Any = None, trainable: bool = True, name: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(locals())

    def build(self, input_shape: Any) -> None:
        self.kernel = self._add("kernel", [*self.kernel_size, self._input_channels(input_shape), self.filters])
        self._add_bias(self.filters)
        self._rates = constant(self.dilation_rate, name="dilation_rate")
        self.built = True

    def call(self, inputs: Any) -> Any:
        x, padding = self._padded(inputs)
        y = dilated(x, self.kernel, self.strides, self._rates, padding, self._format, None)
        return self.activation(self._biased(y))


class _ConvTranspose(_Convolutional):
    def __init__(
        self, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid",
        data_format: str = "channels_last", activation: Any = None, use_bias: bool = True,
        kernel_initializer: Any = None, bias_initializer: Any = ZEROS, kernel_regularizer: Any = None,
        bias_regularizer: Any = None, activity_regularizer: Any = None, kernel_constraint: Any = None,
        bias_constraint: Any = None, trainable: bool = True, name: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(locals())

    def build(self, input_shape: Any) -> None:
        self.kernel = self._add("kernel", [*self.kernel_size, self.filters, self._input_channels(input_shape)])
        self._add_bias(self.filters)
        self.built = True

    def _output_size(self, axis: int, size: Any) -> Any:
        stretched = size * self.strides[axis]
        return stretched if self.padding == "same" else stretched + max(self._extent(axis) - self.strides[axis], 0)

    def call(self, inputs: Any) -> Any:
        shape = array.shape(inputs)
        batch, *space = (shape[axis] for axis in [0, *spatial_axes(self._format, self.rank)])
        sizes = [self._output_size(axis, size) for axis, size in enumerate(space)]
        output_shape = array.stack(in_format([batch, *sizes, self.filters], self._format))
        if self.rank == 2:
            _ = output_shape[0]  # TensorFlow makes these ops too, and streams with only a graph seed go by the count
        transpose = convolution.conv2d_transpose if self.rank == 2 else convolution.conv3d_transpose
        y = transpose(inputs, self.kernel, output_shape, self.strides, self.padding.upper(), self._format)
        y.set_shape(self.compute_output_shape(inputs.shape))
        return self.activation(self._biased(y))


class _SeparableConv(_Convolutional):
    kernel_roles = ("depthwise", "pointwise")

    def __init__(
        self, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid",
        data_format: str = "channels_last", dilation_rate: Any = 1, depth_multiplier: int = 1, activation: Any = None,
        use_bias: bool = True, depthwise_initializer: Any = None, pointwise_initializer: Any = None,
        bias_initializer: Any = ZEROS, depthwise_regularizer: Any = None, pointwise_regularizer: Any = None,
        bias_regularizer: Any = None, activity_regularizer: Any = None, depthwise_constraint: Any = None,
        pointwise_constraint: Any = None, bias_constraint: Any = None, trainable: bool = True, name: Any = None,
        **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(locals())
        self.depth_multiplier = depth_multiplier

    def build(self, input_shape: Any) -> None:
        channels, multiplier = self._input_channels(input_shape), self.depth_multiplier
        self.depthwise_kernel = self._add("depthwise", [*self.kernel_size, channels, multiplier], "depthwise_kernel")
        mixing = [*[1] * self.rank, channels * multiplier, self.filters]
        self.pointwise_kernel = self._add("pointwise", mixing, "pointwise_kernel")
        self._add_bias(self.filters)
        self.built = True

    def call(self, inputs: Any) -> Any:
        x, padding = self._padded(inputs)
        kernels, rates = [self.depthwise_kernel, self.pointwise_kernel], self.dilation_rate
        height = spatial_axes(self._format, self.rank)[0]
        if self.rank == 1:  # an image of height 1
            x, kernels, rates = array.expand_dims(x, height), [array.expand_dims(k, 0) for k in kernels], (1, *rates)
        data_format = op_format(self.data_format, 2)
        y = convolution.separable_conv2d(x, kernels[0], kernels[1], self.strides, padding, rates, None, data_format)
        y = self._biased(y)
        return self.activation(array.squeeze(y, [height]) if self.rank == 1 else y)


class Conv1D(_Conv):
    """Convolves sequences. With "causal" padding, an output depends on no later input."""

    rank = 1


class Conv2D(_Conv):
    """Convolves images."""

    rank = 2


class Conv3D(_Conv):
    """Convolves volumes."""

    rank = 3


class Conv2DTranspose(_ConvTranspose):
    """The transpose of a convolution of images, which enlarges them by `strides`."""

    rank = 2


class Conv3DTranspose(_ConvTranspose):
    """The transpose of a convolution of volumes, which enlarges them by `strides`."""

    rank = 3


class SeparableConv1D(_SeparableConv):
    """Convolves each channel of a sequence by itself, and then mixes the channels."""

    rank = 1


class SeparableConv2D(_SeparableConv):
    """Convolves each channel of an image by itself, and then mixes the channels."""

    rank = 2


conv1d, conv2d, conv3d = map(as_function, (Conv1D, Conv2D, Conv3D))
conv2d_transpose, conv3d_transpose = map(as_function, (Conv2DTranspose, Conv3DTranspose))
separable_conv1d, separable_conv2d = map(as_function, (SeparableConv1D, SeparableConv2D))
