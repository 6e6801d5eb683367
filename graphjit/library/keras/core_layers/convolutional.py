"""The convolution layers: plain, transposed and separable, each written once for any `rank` of spatial axes."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, TensorShape, as_shape, constant, convert_to_tensor
from graphjit.library.keras.backend.tensors import sizes_of
from graphjit.library.keras.core_layers.bases import Affine, data_format_of
from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.arguments import one_of, op_format, per_axis, window_count, with_defaults
from graphjit.library.keras.engine.specs import InputSpec
from graphjit.ops import array, convolution, nn
from graphjit.ops.convolution.arguments import spatial_axes
from graphjit.ops.convolution.convolutions import dilated
from graphjit.ops.convolution.geometry import channels_last, in_format


class Convolutional(Affine):
    """The geometry of a convolution. `kwargs` are the arguments of `Affine`."""

    rank: int

    def __init__(
        self, filters: int, kernel_size: Any, strides: Any, padding: str, data_format: str | None, dilation_rate: Any,
        **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self.filters = int(filters)
        self.kernel_size = per_axis(kernel_size, self.rank, "kernel_size")
        self.strides = per_axis(strides, self.rank, "strides")
        self.dilation_rate = per_axis(dilation_rate, self.rank, "dilation_rate")
        self.padding = one_of(padding, ("valid", "same") + ("causal",) * (self.rank == 1), "padding")
        self.data_format = data_format_of(data_format, self.rank)
        self.input_spec = InputSpec(ndim=self.rank + 2)
        self._format = op_format(self.data_format, self.rank)

    def get_config(self) -> dict[str, Any]:
        geometry = configs.entries(self, "kernel_size", "strides", "padding", "data_format", "dilation_rate")
        return super().get_config() | {"filters": self.filters} | geometry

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


class Conv(Convolutional):
    def __init__(
        self, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid", data_format: str | None = None,
        dilation_rate: Any = 1, activation: Any = None, use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform", bias_initializer: Any = "zeros", kernel_regularizer: Any = None,
        bias_regularizer: Any = None, activity_regularizer: Any = None, kernel_constraint: Any = None,
        bias_constraint: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(
            filters, kernel_size, strides, padding, data_format, dilation_rate, activation=activation,
            use_bias=use_bias, bias_initializer=bias_initializer, bias_regularizer=bias_regularizer,
            bias_constraint=bias_constraint, activity_regularizer=activity_regularizer, **kwargs,
        )  # fmt: skip
        self._configure_weight("kernel", kernel_initializer, kernel_regularizer, kernel_constraint)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.weight_entries(self, "kernel")

    def build(self, input_shape: Any) -> None:
        channels = self._input_channels(input_shape)
        self.kernel = self._add_configured("kernel", [*self.kernel_size, channels, self.filters])
        self._add_bias(self.filters)
        self._rates = constant(self.dilation_rate, name="dilation_rate")
        self.built = True

    def call(self, inputs: Any) -> Any:
        x, padding = self._padded(inputs)
        y = dilated(x, self.kernel, self.strides, self._rates, padding, self._format, None)
        return self.activation(self._biased(y))


class ConvTranspose(Convolutional):
    """`output_padding` chooses among the output sizes that a strided convolution would take to the input's size."""

    def __init__(
        self, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid", output_padding: Any = None,
        data_format: str | None = None, dilation_rate: Any = 1, activation: Any = None, use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform", bias_initializer: Any = "zeros", kernel_regularizer: Any = None,
        bias_regularizer: Any = None, activity_regularizer: Any = None, kernel_constraint: Any = None,
        bias_constraint: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(
            filters, kernel_size, strides, padding, data_format, dilation_rate, activation=activation,
            use_bias=use_bias, bias_initializer=bias_initializer, bias_regularizer=bias_regularizer,
            bias_constraint=bias_constraint, activity_regularizer=activity_regularizer, **kwargs,
        )  # fmt: skip
        self._configure_weight("kernel", kernel_initializer, kernel_regularizer, kernel_constraint)
        self.output_padding = None if output_padding is None else per_axis(output_padding, self.rank, "output_padding")
        if any(extra >= stride for extra, stride in zip(self.output_padding or (), self.strides)):
            raise ValueError(f"output_padding must be less than the strides {self.strides}, but is {output_padding}")

    def get_config(self) -> dict[str, Any]:
        settings = configs.entries(self, "output_padding")
        return super().get_config() | settings | configs.weight_entries(self, "kernel")

    def build(self, input_shape: Any) -> None:
        channels = self._input_channels(input_shape)
        self.kernel = self._add_configured("kernel", [*self.kernel_size, self.filters, channels])
        self._add_bias(self.filters)
        self.built = True

    def _output_size(self, axis: int, size: Any) -> Any:
        if self.output_padding is not None:
            overhang = self._extent(axis) % 2 if self.padding == "same" else self._extent(axis)
            return (size - 1) * self.strides[axis] + overhang + self.output_padding[axis]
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


class SeparableConv(Convolutional):
    def __init__(
        self, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid", data_format: str | None = None,
        dilation_rate: Any = 1, depth_multiplier: int = 1, activation: Any = None, use_bias: bool = True,
        depthwise_initializer: Any = "glorot_uniform", pointwise_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros", depthwise_regularizer: Any = None, pointwise_regularizer: Any = None,
        bias_regularizer: Any = None, activity_regularizer: Any = None, depthwise_constraint: Any = None,
        pointwise_constraint: Any = None, bias_constraint: Any = None, *, kernel_initializer: Any = "glorot_uniform",
        kernel_regularizer: Any = None, kernel_constraint: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(
            filters, kernel_size, strides, padding, data_format, dilation_rate, activation=activation,
            use_bias=use_bias, bias_initializer=bias_initializer, bias_regularizer=bias_regularizer,
            bias_constraint=bias_constraint, activity_regularizer=activity_regularizer, **kwargs,
        )  # fmt: skip
        self._configure_weight("depthwise", depthwise_initializer, depthwise_regularizer, depthwise_constraint)
        self._configure_weight("pointwise", pointwise_initializer, pointwise_regularizer, pointwise_constraint)
        # There is no plain kernel, but TensorFlow's config has its settings.
        self._configure_weight("kernel", kernel_initializer, kernel_regularizer, kernel_constraint)
        self.depth_multiplier = depth_multiplier

    def get_config(self) -> dict[str, Any]:
        settings = configs.entries(self, "depth_multiplier")
        return super().get_config() | settings | configs.weight_entries(self, "kernel", "depthwise", "pointwise")

    def build(self, input_shape: Any) -> None:
        channels, multiplier = self._input_channels(input_shape), self.depth_multiplier
        spatial = [*self.kernel_size, channels, multiplier]
        self.depthwise_kernel = self._add_configured("depthwise_kernel", spatial, "depthwise")
        mixing = [*[1] * self.rank, channels * multiplier, self.filters]
        self.pointwise_kernel = self._add_configured("pointwise_kernel", mixing, "pointwise")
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


class Conv1D(Conv):
    """Convolves sequences. With "causal" padding, an output depends on no later input."""

    rank = 1
    __init__ = with_defaults(Conv.__init__, data_format="channels_last")


class Conv2D(Conv):
    """Convolves images."""

    rank = 2


class Conv3D(Conv):
    """Convolves volumes."""

    rank = 3


class Conv2DTranspose(ConvTranspose):
    """The transpose of a convolution of images, which enlarges them by `strides`."""

    rank = 2

    def call(self, inputs: Any) -> Any:
        if self.dilation_rate == (1, 1):
            return super().call(inputs)
        batch, *space, _ = channels_last(sizes_of(inputs), self._format)
        shape = in_format([batch, *map(self._output_size, range(2), space), self.filters], self._format)
        y = convolution.conv2d_transpose(
            inputs, self.kernel, shape, self.strides, self.padding.upper(), self._format, dilations=self.dilation_rate
        )
        return self.activation(self._biased(y))


class Conv3DTranspose(ConvTranspose):
    """The transpose of a convolution of volumes, which enlarges them by `strides`."""

    rank = 3

    def __init__(
        self, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid", output_padding: Any = None,
        data_format: str | None = None, activation: Any = None, use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform", bias_initializer: Any = "zeros", kernel_regularizer: Any = None,
        bias_regularizer: Any = None, activity_regularizer: Any = None, kernel_constraint: Any = None,
        bias_constraint: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(
            filters, kernel_size, strides, padding, output_padding, data_format, 1, activation, use_bias,
            kernel_initializer, bias_initializer, kernel_regularizer, bias_regularizer, activity_regularizer,
            kernel_constraint, bias_constraint, **kwargs,
        )  # fmt: skip

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        del config["dilation_rate"]
        return config


class SeparableConv1D(SeparableConv):
    """Convolves each channel of a sequence by itself, and then mixes the channels."""

    rank = 1


class SeparableConv2D(SeparableConv):
    """Convolves each channel of an image by itself, and then mixes the channels."""

    rank = 2
