"""slim's convolutions and pools."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, name_scope
from graphjit.library import layers
from graphjit.library.contrib.framework.arguments import add_arg_scope
from graphjit.library.contrib.layers import utils
from graphjit.library.contrib.layers.building import (
    XAVIER,
    ZEROS,
    Given,
    affine,
    channel_order,
    finish,
    has_biases,
    model_scope,
    parameter,
)
from graphjit.ops import array, nn
from graphjit.ops import convolution as ops
from graphjit.ops.convolution.arguments import layout, spatial_rank
from graphjit.ops.convolution.geometry import in_format

_Function = Callable[..., Tensor]
_CONVOLUTIONS = {1: layers.Conv1D, 2: layers.Conv2D, 3: layers.Conv3D}
_ANY_FORMAT = (None, "NWC", "NCW", "NHWC", "NCHW", "NDHWC", "NCDHW")


def _published(function: _Function, name: str) -> _Function:
    """`repeat` and `stack` name their scopes after the function."""
    function.__name__ = function.__qualname__ = name
    return add_arg_scope(function)


def _formats(rank: int) -> tuple[str, str]:
    return layout(None, rank), layout("NC", rank)


def _geometry(given: Given, formats: tuple[str | None, ...]) -> dict[str, Any]:
    """The arguments that every convolution layer's class takes."""
    return {
        "filters": given["num_outputs"], "kernel_size": given["kernel_size"], "strides": given["stride"],
        "padding": given["padding"], "data_format": channel_order(given["data_format"], formats),
    }  # fmt: skip


def _convolve(given: Given, rank: int | None) -> Tensor:
    def make_layer(inputs: Tensor, **options: Any) -> layers.Layer:
        if rank not in (None, spatial_rank(inputs)):
            raise ValueError(
                f"Convolution expects input with rank {(rank or 0) + 2}, got {inputs.shape.rank}: {inputs!r}"
            )
        layer_class = _CONVOLUTIONS[spatial_rank(inputs)]
        return layer_class(**_geometry(given, _ANY_FORMAT), dilation_rate=given["rate"], **options)

    return affine(given, "Conv", make_layer)


@add_arg_scope
def convolution(
    inputs: Any, num_outputs: int, kernel_size: Any, stride: Any = 1, padding: str = "SAME",
    data_format: str | None = None, rate: Any = 1, activation_fn: Any = nn.relu, normalizer_fn: Any = None,
    normalizer_params: Any = None, weights_initializer: Any = XAVIER, weights_regularizer: Any = None,
    biases_initializer: Any = ZEROS, biases_regularizer: Any = None, reuse: Any = None,
    variables_collections: Any = None, outputs_collections: Any = None, trainable: bool = True, scope: Any = None,
    conv_dims: int | None = None,
) -> Tensor:  # fmt: skip
    """A convolution over as many spatial axes as the input has, then biases or a normalizer, then the activation."""
    return _convolve(locals(), conv_dims)


def _of_rank(rank: int) -> _Function:
    def function(
        inputs: Any, num_outputs: int, kernel_size: Any, stride: Any = 1, padding: str = "SAME",
        data_format: str | None = None, rate: Any = 1, activation_fn: Any = nn.relu, normalizer_fn: Any = None,
        normalizer_params: Any = None, weights_initializer: Any = XAVIER, weights_regularizer: Any = None,
        biases_initializer: Any = ZEROS, biases_regularizer: Any = None, reuse: Any = None,
        variables_collections: Any = None, outputs_collections: Any = None, trainable: bool = True, scope: Any = None,
    ) -> Tensor:  # fmt: skip
        """A convolution, then biases or a normalizer, then the activation."""
        return _convolve(locals(), rank)

    return _published(function, f"convolution{rank}d")


def _transposed(layer_class: Any) -> _Function:
    rank = layer_class.rank

    def function(
        inputs: Any, num_outputs: int, kernel_size: Any, stride: Any = 1, padding: str = "SAME",
        data_format: str = layout(None, rank), activation_fn: Any = nn.relu, normalizer_fn: Any = None,
        normalizer_params: Any = None, weights_initializer: Any = XAVIER, weights_regularizer: Any = None,
        biases_initializer: Any = ZEROS, biases_regularizer: Any = None, reuse: Any = None,
        variables_collections: Any = None, outputs_collections: Any = None, trainable: bool = True, scope: Any = None,
    ) -> Tensor:  # fmt: skip
        """A transposed convolution, then biases or a normalizer, then the activation."""
        given = dict(locals())
        geometry = _geometry(given, _formats(rank))
        return affine(given, f"Conv{rank}d_transpose", lambda _, **options: layer_class(**geometry, **options))

    return _published(function, f"convolution{rank}d_transpose")


convolution1d, convolution2d, convolution3d = map(_of_rank, _CONVOLUTIONS)
convolution2d_transpose, convolution3d_transpose = map(_transposed, (layers.Conv2DTranspose, layers.Conv3DTranspose))


@add_arg_scope
def separable_convolution2d(
    inputs: Any, num_outputs: int | None, kernel_size: Any, depth_multiplier: int = 1, stride: Any = 1,
    padding: str = "SAME", data_format: str = "NHWC", rate: Any = 1, activation_fn: Any = nn.relu,
    normalizer_fn: Any = None, normalizer_params: Any = None, weights_initializer: Any = XAVIER,
    pointwise_initializer: Any = None, weights_regularizer: Any = None, biases_initializer: Any = ZEROS,
    biases_regularizer: Any = None, reuse: Any = None, variables_collections: Any = None,
    outputs_collections: Any = None, trainable: bool = True, scope: Any = None,
) -> Tensor:  # fmt: skip
    """Convolves each channel by itself, and then mixes the channels unless `num_outputs` is None."""
    given = dict(locals())
    geometry = _geometry(given, _formats(2))
    if num_outputs is not None:
        geometry |= {"dilation_rate": rate, "depth_multiplier": depth_multiplier}
        kernels = ("depthwise_kernel", "pointwise_kernel")
        return affine(given, "SeparableConv2d", lambda _, **rest: layers.SeparableConv2D(**geometry, **rest), kernels)
    with model_scope(given, "SeparableConv2d") as opened:
        x = convert_to_tensor(inputs)
        dtype, channels = x.dtype.base_dtype, utils.channel_dimension(x.shape, geometry["data_format"], min_rank=4)
        shape = [*utils.two_element_tuple(kernel_size), channels, depth_multiplier]
        weights = parameter(
            given, "depthwise_weights", shape, dtype, weights_initializer, "weights", regularizer=weights_regularizer
        )
        strides = in_format([1, *utils.two_element_tuple(stride), 1], data_format)
        y = ops.depthwise_conv2d(x, weights, strides, padding, utils.two_element_tuple(rate), data_format=data_format)
        if has_biases(given):
            shape = [channels * depth_multiplier]
            biases = parameter(given, "biases", shape, dtype, biases_initializer, regularizer=biases_regularizer)
            y = nn.bias_add(y, biases, data_format)
        return finish(given, opened, y)


@add_arg_scope
def convolution2d_in_plane(
    inputs: Any, kernel_size: Any, stride: Any = 1, padding: str = "SAME", activation_fn: Any = nn.relu,
    normalizer_fn: Any = None, normalizer_params: Any = None, weights_initializer: Any = XAVIER,
    weights_regularizer: Any = None, biases_initializer: Any = ZEROS, biases_regularizer: Any = None,
    reuse: Any = None, variables_collections: Any = None, outputs_collections: Any = None, trainable: bool = True,
    scope: Any = None,
) -> Tensor:  # fmt: skip
    """Convolves each channel by itself, with one kernel for all."""
    given = dict(locals())
    with model_scope(given, "ConvInPlane") as opened:
        x = convert_to_tensor(inputs)
        dtype, channels = x.dtype.base_dtype, utils.channel_dimension(x.shape, "channels_last", min_rank=4)
        shape, strides = [*utils.two_element_tuple(kernel_size), 1, 1], [1, *utils.two_element_tuple(stride), 1]
        weights = parameter(given, "weights", shape, dtype, weights_initializer, regularizer=weights_regularizer)
        y = ops.depthwise_conv2d(x, array.tile(weights, [1, 1, channels, 1]), strides, padding)
        if has_biases(given):
            biases = parameter(given, "biases", [channels], dtype, biases_initializer, regularizer=biases_regularizer)
            y = nn.bias_add(y, biases)
        return finish(given, opened, y)


def _pool(layer_class: Any, name: str) -> _Function:
    rank = layer_class.rank

    def function(
        inputs: Any, kernel_size: Any, stride: Any = 2, padding: str = "VALID", data_format: str = layout(None, rank),
        outputs_collections: Any = None, scope: str | None = None,
    ) -> Tensor:  # fmt: skip
        order = channel_order(data_format, _formats(rank))
        with name_scope(scope, f"{layer_class.kind}{rank}D", [inputs]) as opened:
            layer = layer_class(kernel_size, stride, padding, order, _scope=opened)
            return utils.collect_named_outputs(outputs_collections, opened, layer(convert_to_tensor(inputs)))

    function.__doc__ = layer_class.__doc__
    return _published(function, name)


max_pool2d, avg_pool2d = _pool(layers.MaxPooling2D, "max_pool2d"), _pool(layers.AveragePooling2D, "avg_pool2d")
max_pool3d, avg_pool3d = _pool(layers.MaxPooling3D, "max_pool3d"), _pool(layers.AveragePooling3D, "avg_pool3d")


@add_arg_scope
def pool(
    inputs: Any, kernel_size: Any, pooling_type: str, padding: str = "VALID", data_format: str | None = None,
    dilation_rate: Any = 1, stride: Any = 1, outputs_collections: Any = None, scope: str | None = None,
) -> Tensor:  # fmt: skip
    """Pooling of type MAX or AVG over as many spatial axes as the input has."""
    with name_scope(scope, f"{pooling_type.lower()}_pool", [inputs]) as opened:
        x = convert_to_tensor(inputs)
        window, rates, strides = (
            utils.n_positive_integers(spatial_rank(x), value) for value in (kernel_size, dilation_rate, stride)
        )
        y = ops.pool(x, window, pooling_type, padding, rates, strides, opened, data_format)
        return utils.collect_named_outputs(outputs_collections, opened, y)
