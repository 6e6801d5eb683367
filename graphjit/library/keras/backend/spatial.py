"""Keras' convolutions, pools and paddings, and its other ops that take a `data_format`."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from graphjit.graph import Tensor, convert_to_tensor
from graphjit.library.image.resizing import resize_bilinear
from graphjit.library.keras.backend.state import image_data_format
from graphjit.library.keras.backend.tensors import repeat_elements, sizes_of
from graphjit.library.keras.engine.arguments import one_of, op_format, per_axis
from graphjit.ops import array, convolution, math, nn
from graphjit.ops.convolution.arguments import spatial_axes
from graphjit.ops.convolution.geometry import in_format

__all__ = [
    "bias_add", "conv1d", "conv2d", "conv2d_transpose", "conv3d", "depthwise_conv2d", "local_conv", "local_conv1d",
    "local_conv2d", "pool2d", "pool3d", "resize_images", "resize_volumes", "separable_conv2d", "spatial_2d_padding",
    "spatial_3d_padding", "temporal_padding",
]  # fmt: skip


def _format(data_format: str | None, rank: int) -> str:
    given = image_data_format() if data_format is None else data_format
    return op_format(one_of(given, ("channels_last", "channels_first"), "data_format"), rank)


def _padding(padding: str) -> str:
    return one_of(padding, ("valid", "same"), "padding").upper()


def _padded(x: Any, pairs: Sequence[Any], data_format: str | None, rank: int) -> Tensor:
    if len(pairs) != rank:
        raise ValueError(f"padding must have a pair for each of {rank} axes, not {pairs!r}")
    inner = [per_axis(pair, 2, "padding") for pair in pairs]
    return array.pad(x, in_format([(0, 0), *inner, (0, 0)], _format(data_format, rank)))


def temporal_padding(x: Any, padding: Any = (1, 1)) -> Tensor:
    return _padded(x, [padding], "channels_last", 1)


def spatial_2d_padding(x: Any, padding: Any = ((1, 1), (1, 1)), data_format: str | None = None) -> Tensor:
    return _padded(x, padding, data_format, 2)


def spatial_3d_padding(x: Any, padding: Any = ((1, 1), (1, 1), (1, 1)), data_format: str | None = None) -> Tensor:
    return _padded(x, padding, data_format, 3)


def _convolve(x: Any, kernel: Any, strides: Any, padding: str, data_format: str | None, rate: Any, rank: int) -> Tensor:
    steps, rates = per_axis(strides, rank, "strides"), per_axis(rate, rank, "dilation_rate")
    return convolution.convolution(x, kernel, _padding(padding), steps, rates, data_format=_format(data_format, rank))


def conv1d(
    x: Any, kernel: Any, strides: Any = 1, padding: str = "valid", data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Tensor:  # fmt: skip
    if padding == "causal":
        reach = per_axis(dilation_rate, 1, "dilation_rate")[0] * (int(kernel.shape[0]) - 1)
        x, padding = _padded(x, [(reach, 0)], data_format, 1), "valid"
    return _convolve(x, kernel, strides, padding, data_format, dilation_rate, 1)


def conv2d(
    x: Any, kernel: Any, strides: Any = (1, 1), padding: str = "valid", data_format: str | None = None,
    dilation_rate: Any = (1, 1),
) -> Tensor:  # fmt: skip
    return _convolve(x, kernel, strides, padding, data_format, dilation_rate, 2)


def conv3d(
    x: Any, kernel: Any, strides: Any = (1, 1, 1), padding: str = "valid", data_format: str | None = None,
    dilation_rate: Any = (1, 1, 1),
) -> Tensor:  # fmt: skip
    return _convolve(x, kernel, strides, padding, data_format, dilation_rate, 3)


def _steps(values: Any, layout: str, what: str = "strides") -> list[int]:
    return list(in_format([1, *per_axis(values, len(layout) - 2, what), 1], layout))


def conv2d_transpose(
    x: Any, kernel: Any, output_shape: Any, strides: Any = (1, 1), padding: str = "valid",
    data_format: str | None = None, dilation_rate: Any = (1, 1),
) -> Tensor:  # fmt: skip
    layout = _format(data_format, 2)
    if isinstance(output_shape, list | tuple) and output_shape[0] is None:
        output_shape = [array.shape(x)[0], *output_shape[1:]]
    steps, rates = _steps(strides, layout), _steps(dilation_rate, layout, "dilation_rate")
    return convolution.conv2d_transpose(x, kernel, output_shape, steps, _padding(padding), layout, dilations=rates)


def depthwise_conv2d(
    x: Any, depthwise_kernel: Any, strides: Any = (1, 1), padding: str = "valid", data_format: str | None = None,
    dilation_rate: Any = (1, 1),
) -> Tensor:  # fmt: skip
    layout = _format(data_format, 2)
    settings = _steps(strides, layout), _padding(padding), dilation_rate
    return convolution.depthwise_conv2d(x, depthwise_kernel, *settings, data_format=layout)


def separable_conv2d(
    x: Any, depthwise_kernel: Any, pointwise_kernel: Any, strides: Any = (1, 1), padding: str = "valid",
    data_format: str | None = None, dilation_rate: Any = (1, 1),
) -> Tensor:  # fmt: skip
    separate = depthwise_conv2d(x, depthwise_kernel, strides, padding, data_format, dilation_rate)
    return conv2d(separate, pointwise_kernel, data_format=data_format)


def separable_conv1d(
    x: Any, depthwise_kernel: Any, pointwise_kernel: Any, strides: Any = 1, padding: str = "valid",
    data_format: str | None = None, dilation_rate: Any = 1,
) -> Tensor:  # fmt: skip
    height = 2 if _format(data_format, 1).startswith("NC") else 1  # a sequence is an image of one row
    (stride,), (rate,) = per_axis(strides, 1, "strides"), per_axis(dilation_rate, 1, "dilation_rate")
    kernels = array.expand_dims(depthwise_kernel, 0), array.expand_dims(pointwise_kernel, 0)
    y = separable_conv2d(array.expand_dims(x, height), *kernels, (stride, stride), padding, data_format, (1, rate))
    return array.squeeze(y, [height])


def _pool(x: Any, size: Any, strides: Any, padding: str, layout: str, pool_mode: str, functions: list[Any]) -> Tensor:
    function = functions[one_of(pool_mode, ("max", "avg"), "pool_mode") == "avg"]
    return function(x, _steps(size, layout, "pool_size"), _steps(strides, layout), _padding(padding), layout)


def pool2d(
    x: Any, pool_size: Any, strides: Any = (1, 1), padding: str = "valid", data_format: str | None = None,
    pool_mode: str = "max",
) -> Tensor:  # fmt: skip
    functions = [convolution.max_pool, convolution.avg_pool]
    return _pool(x, pool_size, strides, padding, _format(data_format, 2), pool_mode, functions)


def pool3d(
    x: Any, pool_size: Any, strides: Any = (1, 1, 1), padding: str = "valid", data_format: str | None = None,
    pool_mode: str = "max",
) -> Tensor:  # fmt: skip
    functions = [convolution.max_pool3d, convolution.avg_pool3d]
    return _pool(x, pool_size, strides, padding, _format(data_format, 3), pool_mode, functions)


def local_conv(
    inputs: Any, kernel: Any, kernel_size: Any, strides: Any, output_shape: Any, data_format: str | None = None
) -> Tensor:
    """A convolution that shares no weights: `kernel` is [positions, values in a window, filters]."""
    inputs, rank = convert_to_tensor(inputs), len(output_shape)
    layout = _format(data_format, rank)
    places = []  # for each place in the window, the input there at every position
    for offsets in itertools.product(*map(range, kernel_size)):
        spans = [slice(at, at + (n - 1) * step + 1, step) for at, n, step in zip(offsets, output_shape, strides)]
        places.append(inputs[tuple(in_format([slice(None), *spans, slice(None)], layout))])
    is_first = layout.startswith("NC")
    order = [*range(2, rank + 2), 0, 1, rank + 2] if is_first else [*range(1, rank + 1), 0, rank + 2, rank + 1]
    positions, width, filters = map(int, kernel.shape)
    windows = array.reshape(array.transpose(array.stack(places, -1), order), [positions, -1, width])
    y = array.reshape(math.matmul(windows, kernel), [*output_shape, -1, filters])
    return array.transpose(y, in_format([rank, *range(rank), rank + 1], layout))


def local_conv1d(inputs: Any, kernel: Any, kernel_size: Any, strides: Any, data_format: str | None = None) -> Tensor:
    return local_conv(inputs, kernel, kernel_size, strides, [int(kernel.shape[0])], data_format)


local_conv2d = local_conv


def bias_add(x: Any, bias: Any, data_format: str | None = None) -> Tensor:
    """The bias has a value for each channel, or for each element of an example."""
    x, bias = convert_to_tensor(x), convert_to_tensor(bias)
    rank, is_first = len(x.shape), _format(data_format, 2).startswith("NC")
    if bias.shape.rank not in (1, rank - 1):
        raise ValueError(f"Unexpected bias dimensions {bias.shape.rank}, expect to be 1 or {rank - 1} dimensions")
    if not is_first or rank == 2:
        return nn.bias_add(x, bias) if bias.shape.rank == 1 else x + bias
    *others, channels = sizes_of(bias)
    return x + array.reshape(bias, [channels, *(others or [1] * (rank - 2))])


def _repeated(x: Any, factors: Sequence[int], data_format: str) -> Tensor:
    for axis, factor in zip(spatial_axes(_format(data_format, len(factors)), len(factors)), factors):
        x = repeat_elements(x, factor, axis)
    return x


def resize_images(
    x: Any, height_factor: int, width_factor: int, data_format: str, interpolation: str = "nearest"
) -> Tensor:
    if one_of(interpolation, ("nearest", "bilinear"), "interpolation") == "nearest":
        return _repeated(x, [height_factor, width_factor], data_format)
    is_first = _format(data_format, 2).startswith("NC")
    x = array.transpose(x, [0, 2, 3, 1]) if is_first else x
    _, height, width, _ = sizes_of(x)
    y = resize_bilinear(x, [height * height_factor, width * width_factor])
    return array.transpose(y, [0, 3, 1, 2]) if is_first else y


def resize_volumes(x: Any, depth_factor: int, height_factor: int, width_factor: int, data_format: str) -> Tensor:
    return _repeated(x, [depth_factor, height_factor, width_factor], data_format)
