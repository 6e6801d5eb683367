"""The public convolutions. A filter is [*window, input channels, output channels]; a transpose's has those swapped."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.graph import (
    Tensor,
    build,
    constant_value,
    constant_value_as_shape,
    convert_to_tensor,
    is_tensor,
    name_scope,
)
from graphjit.ops import array
from graphjit.ops.array.operands import either
from graphjit.ops.convolution.arguments import (
    as_one_row,
    for_all_axes,
    layout,
    padding_attrs,
    spatial_axes,
    spatial_rank,
)
from graphjit.ops.convolution.dilation import same_padding, with_space_to_batch

_UNDILATED_2D, _UNDILATED_3D = (1,) * 4, (1,) * 5


def _steps(spatial: int, strides: Any, dilations: Any, data_format: str | None) -> dict[str, Any]:
    return {
        "strides": for_all_axes(strides, spatial, data_format, "strides"),
        "dilations": for_all_axes(dilations, spatial, data_format, "dilations"),
        "data_format": data_format,
    }


def _steps_in_one_row(strides: Any, dilations: Any, data_format: str | None) -> dict[str, Any]:
    if data_format not in (None, "NWC", "NCW", "NHWC", "NCHW"):
        raise ValueError(f"data_format must be NWC or NCW, not {data_format!r}")
    rows = as_one_row(strides, data_format, "strides"), as_one_row(dilations, data_format, "dilations")
    return _steps(2, *rows, layout(data_format, 2))


def conv1d(
    value: Any = None, filters: Any = None, stride: Any = None, padding: Any = None,
    use_cudnn_on_gpu: bool | None = None, data_format: str | None = None, name: str | None = None, input: Any = None,
    dilations: Any = None,
) -> Tensor:  # fmt: skip
    """Convolves a batch of sequences."""
    value = either("input", input, "value", value)
    with name_scope(name, "conv1d", [value, filters]) as scope:
        steps, axis = _steps_in_one_row(stride, dilations, data_format), spatial_axes(data_format, 1)[0]
        row, filters = array.expand_dims(value, axis), array.expand_dims(filters, 0)
        row = build("Conv2D", row, filters, padding=padding, use_cudnn_on_gpu=use_cudnn_on_gpu, name=scope, **steps)
        return array.squeeze(row, [axis])


def conv2d(
    input: Any, filter: Any = None, strides: Any = None, padding: Any = None, use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC", dilations: Any = _UNDILATED_2D, name: str | None = None, filters: Any = None,
) -> Tensor:  # fmt: skip
    """Convolves a batch of images. `padding` is "SAME", "VALID", or a [before, after] pair for each axis."""
    attrs = _steps(2, strides, dilations, data_format) | padding_attrs(padding)
    filter = either("filters", filters, "filter", filter)
    return build("Conv2D", input, filter, use_cudnn_on_gpu=use_cudnn_on_gpu, name=name, **attrs)


def conv3d(
    input: Any, filter: Any = None, strides: Any = None, padding: Any = None, data_format: str = "NDHWC",
    dilations: Any = _UNDILATED_3D, name: str | None = None, filters: Any = None,
) -> Tensor:  # fmt: skip
    """Convolves a batch of volumes."""
    filter = either("filters", filters, "filter", filter)
    return build("Conv3D", input, filter, padding=padding, name=name, **_steps(3, strides, dilations, data_format))


def conv2d_backprop_input(
    input_sizes: Any, filter: Any = None, out_backprop: Any = None, strides: Any = None, padding: Any = None,
    use_cudnn_on_gpu: bool = True, data_format: str = "NHWC", dilations: Any = _UNDILATED_2D, name: str | None = None,
    filters: Any = None,
) -> Tensor:  # fmt: skip
    """The gradient of `conv2d` with respect to its input."""
    attrs = _steps(2, strides, dilations, data_format) | padding_attrs(padding)
    operands = input_sizes, either("filters", filters, "filter", filter), out_backprop
    return build("Conv2DBackpropInput", *operands, use_cudnn_on_gpu=use_cudnn_on_gpu, name=name, **attrs)


def conv2d_backprop_filter(
    input: Any, filter_sizes: Any, out_backprop: Any, strides: Any, padding: Any, use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC", dilations: Any = _UNDILATED_2D, name: str | None = None,
) -> Tensor:  # fmt: skip
    """The gradient of `conv2d` with respect to its filter."""
    attrs = _steps(2, strides, dilations, data_format) | padding_attrs(padding)
    operands = input, filter_sizes, out_backprop
    return build("Conv2DBackpropFilter", *operands, use_cudnn_on_gpu=use_cudnn_on_gpu, name=name, **attrs)


def conv3d_backprop_filter(
    input: Any, filter_sizes: Any, out_backprop: Any, strides: Any, padding: str, data_format: str = "NDHWC",
    dilations: Any = _UNDILATED_3D, name: str | None = None,
) -> Tensor:  # fmt: skip
    """The gradient of `conv3d` with respect to its filter."""
    steps = _steps(3, strides, dilations, data_format)
    return build("Conv3DBackpropFilterV2", input, filter_sizes, out_backprop, padding=padding, name=name, **steps)


def conv1d_transpose(
    input: Any, filters: Any, output_shape: Any, strides: Any, padding: str = "SAME", data_format: str = "NWC",
    dilations: Any = None, name: str | None = None,
) -> Tensor:  # fmt: skip
    """The transpose of the `conv1d` whose input has `output_shape`."""
    with name_scope(name, "conv1d_transpose", [input, filters, output_shape]) as scope:
        steps, axis = _steps_in_one_row(strides, dilations, data_format), spatial_axes(data_format, 1)[0]
        row, filters = array.expand_dims(input, axis), array.expand_dims(filters, 0)
        sizes = array.concat([output_shape[:axis], [1], output_shape[axis:]], 0)
        row = build("Conv2DBackpropInput", sizes, filters, row, padding=padding, name=scope, **steps)
        return array.squeeze(row, [axis])


def _transpose(
    spatial: int, value: Any, filter: Any, output_shape: Any, padding: str, name: str | None, steps: dict[str, Any]
) -> Tensor:
    op_type = "Conv2DBackpropInput" if spatial == 2 else "Conv3DBackpropInputV2"
    with name_scope(name, f"conv{spatial}d_transpose", [value, filter, output_shape]) as scope:
        return build(op_type, output_shape, filter, value, padding=padding, name=scope, **steps)


def conv2d_transpose(
    value: Any = None, filter: Any = None, output_shape: Any = None, strides: Any = None, padding: str = "SAME",
    data_format: str = "NHWC", name: str | None = None, input: Any = None, filters: Any = None, dilations: Any = None,
) -> Tensor:  # fmt: skip
    """The transpose of the `conv2d` whose input has `output_shape`."""
    value, filter = either("input", input, "value", value), either("filters", filters, "filter", filter)
    return _transpose(2, value, filter, output_shape, padding, name, _steps(2, strides, dilations, data_format))


def conv3d_transpose(
    value: Any = None, filter: Any = None, output_shape: Any = None, strides: Any = None, padding: str = "SAME",
    data_format: str = "NDHWC", name: str | None = None, input: Any = None, filters: Any = None, dilations: Any = None,
) -> Tensor:  # fmt: skip
    """The transpose of the `conv3d` whose input has `output_shape`."""
    value, filter = either("input", input, "value", value), either("filters", filters, "filter", filter)
    return _transpose(3, value, filter, output_shape, padding, name, _steps(3, strides, dilations, data_format))


def conv_transpose(
    input: Any, filters: Any, output_shape: Any, strides: Any, padding: str = "SAME", data_format: str | None = None,
    dilations: Any = None, name: str | None = None,
) -> Tensor:  # fmt: skip
    """The transpose of a convolution with 1, 2 or 3 spatial axes."""
    if not is_tensor(output_shape) and not hasattr(output_shape, "__len__"):
        raise ValueError(f"output_shape must be a tensor or sized collection, not {output_shape!r}")
    rank = output_shape.shape[0].value if is_tensor(output_shape) else len(output_shape)
    if rank not in (3, 4, 5):
        raise ValueError(f"output_shape must be of length 3, 4 or 5 but was {rank}: {output_shape!r}")
    function: Any = (conv1d_transpose, conv2d_transpose, conv3d_transpose)[rank - 3]
    with name_scope(name, "conv_transpose", [input, filters, output_shape]) as scope:
        data_format = layout(data_format, rank - 2)
        return function(input, filters, output_shape, strides, padding, data_format, dilations=dilations, name=scope)


def undilated(x: Tensor, filters: Any, strides: Any, padding: str, data_format: str, name: str | None) -> Tensor:
    """A convolution with as many spatial axes as `data_format` has."""
    function: Any = (conv1d, conv2d, conv3d)[len(data_format) - 3]
    return function(x, filters, strides, padding, data_format=data_format, name=name)


def _filter_shape(filters: Tensor) -> Any:
    return filters.shape.as_list() if filters.shape.is_fully_defined() else array.shape(filters)


def dilated(
    x: Tensor, filters: Any, strides: Any, rates: Any, padding: str, data_format: str, name: str | None
) -> Tensor:
    """`undilated`, with a rate for each spatial axis."""
    known = constant_value(rates)
    if np.max(strides) > 1 and np.max(known) > 1:
        raise ValueError(f"A convolution cannot have both strides {strides} and dilation_rate {known} above 1")

    def convolve(x: Tensor, _: int, padding: str) -> Tensor:
        return undilated(x, filters, strides, padding, data_format, name)

    return with_space_to_batch(x, rates, padding, convolve, _filter_shape(filters), data_format=data_format)


def convolution(
    input: Any, filter: Any, padding: str, strides: Any = None, dilation_rate: Any = None, name: str | None = None,
    data_format: str | None = None, filters: Any = None, dilations: Any = None,
) -> Tensor:  # fmt: skip
    """A convolution with 1, 2 or 3 spatial axes, with either strides or a dilation."""
    filter = either("filters", filters, "filter", filter)
    dilation_rate = either("dilations", dilations, "dilation_rate", dilation_rate)
    with name_scope(name, "convolution", [input, filter]) as scope:
        x, filter = convert_to_tensor(input, name="input"), convert_to_tensor(filter, name="filter")
        spatial = spatial_rank(x, filter)
        data_format = layout(data_format, spatial)
        strides = for_all_axes(strides, spatial, data_format, "strides")
        rates = for_all_axes(dilation_rate, spatial, data_format, "dilations")
        if all(rate == 1 for rate in rates):
            return undilated(x, filter, strides, padding, data_format, scope)
        rates = [rates[axis] for axis in spatial_axes(data_format, spatial)]
        return dilated(x, filter, strides, rates, padding, data_format, scope)


def atrous_conv2d(value: Any, filters: Any, rate: int, padding: str, name: str | None = None) -> Tensor:
    """`conv2d` with the filter's taps `rate` apart."""
    return convolution(value, filters, padding, dilation_rate=np.broadcast_to(rate, (2,)), name=name)


def atrous_conv2d_transpose(
    value: Any, filters: Any, output_shape: Any, rate: int, padding: str, name: str | None = None
) -> Tensor:
    """The transpose of the `atrous_conv2d` whose input has `output_shape`."""
    with name_scope(name, "atrous_conv2d_transpose", [value, filters, output_shape]):
        value, filters = convert_to_tensor(value, name="value"), convert_to_tensor(filters, name="filters")
        if not value.shape[3].is_compatible_with(filters.shape[3]):
            raise ValueError(f"The channels of {value!r} are not the output channels of the filter {filters!r}")
        if rate < 1 or padding not in ("SAME", "VALID"):
            raise ValueError(f"The rate must be positive and the padding SAME or VALID, not {rate} and {padding!r}")
        if rate == 1:
            return conv2d_transpose(value, filters, output_shape, 1, padding)
        # The steps of `with_space_to_batch`, each transposed, in reverse order.
        block, sizes = [rate, rate], convert_to_tensor(output_shape, name="output_shape")
        sizes.shape.assert_is_compatible_with([4])
        base = same_padding(_filter_shape(filters), block) if padding == "SAME" else None
        paddings, crops = array.required_space_to_batch_paddings(sizes[1:3], block, base)
        space = (sizes[1:3] + paddings[:, 0] + paddings[:, 1]) // rate
        inner = array.concat([sizes[:1] * (rate * rate), space, sizes[3:]], 0)
        interleaved = conv2d_backprop_input(inner, filters, array.space_to_batch_nd(value, block, crops), 1, "VALID")
        result = array.batch_to_space_nd(interleaved, block, paddings)
        result.set_shape(constant_value_as_shape(sizes))
        return result


def depthwise_conv2d_native(
    input: Any, filter: Any, strides: Any, padding: str, data_format: str | None = "NHWC",
    dilations: Any = _UNDILATED_2D, name: str | None = None,
) -> Tensor:  # fmt: skip
    """`depthwise_conv2d` without a rate."""
    steps = _steps(2, strides, dilations, data_format)
    return build("DepthwiseConv2dNative", input, filter, padding=padding, name=name, **steps)


def depthwise_conv2d_backprop_input(
    input_sizes: Any, filter: Any, out_backprop: Any, strides: Any, padding: str, data_format: str = "NHWC",
    dilations: Any = _UNDILATED_2D, name: str | None = None,
) -> Tensor:  # fmt: skip
    """The gradient of `depthwise_conv2d` with respect to its input."""
    operands, steps = (input_sizes, filter, out_backprop), _steps(2, strides, dilations, data_format)
    return build("DepthwiseConv2dNativeBackpropInput", *operands, padding=padding, name=name, **steps)


def depthwise_conv2d_backprop_filter(
    input: Any, filter_sizes: Any, out_backprop: Any, strides: Any, padding: str, data_format: str = "NHWC",
    dilations: Any = _UNDILATED_2D, name: str | None = None,
) -> Tensor:  # fmt: skip
    """The gradient of `depthwise_conv2d` with respect to its filter."""
    operands, steps = (input, filter_sizes, out_backprop), _steps(2, strides, dilations, data_format)
    return build("DepthwiseConv2dNativeBackpropFilter", *operands, padding=padding, name=name, **steps)


def _depthwise(x: Any, filters: Any, strides: Any, padding: str, rate: Any, data_format: Any, name: str) -> Tensor:
    def convolve(x: Tensor, _: int, padding: str) -> Tensor:
        return depthwise_conv2d_native(x, filters, strides, padding, data_format, name=name)

    rate = [1, 1] if rate is None else rate
    return with_space_to_batch(x, rate, padding, convolve, array.shape(filters), data_format=data_format)


def depthwise_conv2d(
    input: Any, filter: Any, strides: Any, padding: str, rate: Any = None, name: str | None = None,
    data_format: str | None = None, dilations: Any = None,
) -> Tensor:  # fmt: skip
    """Convolves each channel by itself with the filters [height, width, channel, :], and joins all the results."""
    rate = either("dilations", dilations, "rate", rate)
    with name_scope(name, "depthwise", [input, filter]) as scope:
        input, filter = convert_to_tensor(input, name="tensor_in"), convert_to_tensor(filter, name="filter_in")
        return _depthwise(input, filter, strides, padding, rate, data_format, scope)


def separable_conv2d(
    input: Any, depthwise_filter: Any, pointwise_filter: Any, strides: Any, padding: str, rate: Any = None,
    name: str | None = None, data_format: str | None = None, dilations: Any = None,
) -> Tensor:  # fmt: skip
    """`depthwise_conv2d`, and then a 1 by 1 convolution that mixes the channels."""
    rate = either("dilations", dilations, "rate", rate)
    with name_scope(name, "separable_conv2d", [input, depthwise_filter, pointwise_filter]) as scope:
        input = convert_to_tensor(input, name="tensor_in")
        depthwise_filter = convert_to_tensor(depthwise_filter, name="depthwise_filter")
        pointwise_filter = convert_to_tensor(pointwise_filter, name="pointwise_filter")
        pointwise_filter.shape.assert_is_compatible_with([1, 1, None, None])
        apart = _depthwise(input, depthwise_filter, strides, padding, rate, data_format, "depthwise")
        return conv2d(apart, pointwise_filter, 1, "VALID", data_format=layout(data_format, 2), name=scope)
