"""The fully connected layer, the layers without kernels, and the functions that chain layers."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from graphjit.graph import GraphKeys, Tensor, convert_to_tensor, float32, int32, int64, name_scope, string
from graphjit.library import layers
from graphjit.library.contrib.framework.arguments import add_arg_scope
from graphjit.library.contrib.framework.variables import model_variable
from graphjit.library.contrib.layers import utils
from graphjit.library.contrib.layers.building import XAVIER, ZEROS, affine, channel_order, finish, parameter
from graphjit.library.variables import get_variable, variable_scope
from graphjit.library.variables.initializers import Constant
from graphjit.ops import array, math, nn
from graphjit.ops.parsing.sparse import SparseTensor


@add_arg_scope
def fully_connected(
    inputs: Any, num_outputs: int, activation_fn: Any = nn.relu, normalizer_fn: Any = None,
    normalizer_params: Any = None, weights_initializer: Any = XAVIER, weights_regularizer: Any = None,
    biases_initializer: Any = ZEROS, biases_regularizer: Any = None, reuse: Any = None,
    variables_collections: Any = None, outputs_collections: Any = None, trainable: bool = True, scope: Any = None,
) -> Tensor:  # fmt: skip
    """`activation_fn(inputs @ weights + biases)`, over the last axis. A normalizer takes the place of the biases."""
    if not isinstance(num_outputs, int | np.integer):
        raise ValueError(f"num_outputs must be an integer, not {num_outputs!r}")
    return affine(locals(), "fully_connected", lambda _, **options: layers.Dense(num_outputs, **options))


linear, relu, relu6, elu = (
    functools.partial(fully_connected, activation_fn=activation) for activation in (None, nn.relu, nn.relu6, nn.elu)
)


@add_arg_scope
def bias_add(
    inputs: Any, activation_fn: Any = None, initializer: Any = ZEROS, regularizer: Any = None, reuse: Any = None,
    variables_collections: Any = None, outputs_collections: Any = None, trainable: bool = True,
    data_format: str = "NHWC", scope: Any = None,
) -> Tensor:  # fmt: skip
    """Adds a learned number to each channel."""
    given, order = dict(locals()), channel_order(data_format, ("NHWC", "NCHW"))
    with variable_scope(scope, "BiasAdd", [inputs], reuse=reuse) as opened:
        x = convert_to_tensor(inputs)
        shape = [utils.channel_dimension(x.shape, order)]
        biases = parameter(given, "biases", shape, x.dtype.base_dtype, initializer, regularizer=regularizer)
        return finish(given, opened, nn.bias_add(x, biases, data_format))


@add_arg_scope
def dropout(
    inputs: Any, keep_prob: Any = 0.5, noise_shape: Any = None, is_training: Any = True,
    outputs_collections: Any = None, scope: Any = None, seed: int | None = None,
) -> Tensor:  # fmt: skip
    """Dropout if `is_training`, a bool or a bool tensor, is true, and else the input."""
    with variable_scope(scope, "Dropout", [inputs]) as opened:
        x = convert_to_tensor(inputs)
        layer = layers.Dropout(1 - keep_prob, noise_shape, seed, opened.name, _scope=opened)
        return utils.collect_named_outputs(outputs_collections, opened.name, layer(x, training=is_training))


@add_arg_scope
def flatten(inputs: Any, outputs_collections: Any = None, scope: str | None = None) -> Tensor:
    """Makes a row of each example."""
    with name_scope(scope, "Flatten", [inputs]) as opened:
        return utils.collect_named_outputs(outputs_collections, opened, layers.flatten(convert_to_tensor(inputs)))


@add_arg_scope
def softmax(logits: Any, scope: Any = None) -> Tensor:
    """The softmax over the last axis, whose size must be known."""
    with variable_scope(scope, "softmax", [logits]):
        rows = array.reshape(logits, [-1, utils.last_dimension(logits.shape, min_rank=2)])
        probabilities = array.reshape(nn.softmax(rows), array.shape(logits))
        probabilities.set_shape(logits.shape)
        return probabilities


@add_arg_scope
def spatial_softmax(
    features: Any, temperature: Any = None, name: Any = None, variables_collections: Any = None,
    trainable: bool = True, data_format: str = "NHWC",
) -> Tensor:  # fmt: skip
    """For each channel, the mean row and column, from -1 to 1, under a softmax over the image."""
    order = channel_order(data_format, ("NHWC", "NCHW"))
    with variable_scope(name, "spatial_softmax"):
        channels = utils.channel_dimension(features.shape, order, min_rank=4)
        planes = features if data_format == "NCHW" else array.transpose(features, [0, 3, 1, 2])
        height, width = array.unstack(array.shape(planes)[2:], 2)
        heat = model_variable(
            "temperature", (), float32, Constant(1.0 if temperature is None else temperature), trainable=trainable,
            collections=utils.get_variable_collections(variables_collections, "temperature"),
        )  # fmt: skip
        weights = nn.softmax(array.reshape(planes, [-1, height * width]) / heat)
        grids = array.meshgrid(math.linspace(-1.0, 1.0, height), math.linspace(-1.0, 1.0, width), indexing="ij")
        means = [math.reduce_sum(weights * array.reshape(grid, [-1]), 1) for grid in grids]
        return array.reshape(array.stack(means, 1), [-1, 2 * channels])


@add_arg_scope
def one_hot_encoding(
    labels: Any, num_classes: Any, on_value: Any = 1.0, off_value: Any = 0.0, outputs_collections: Any = None,
    scope: str | None = None,
) -> Tensor:  # fmt: skip
    with name_scope(scope, "OneHotEncoding", [labels, num_classes]) as opened:
        labels = convert_to_tensor(labels)
        labels = math.cast(labels, int64) if labels.dtype == int32 else labels
        rows = array.one_hot(labels, num_classes, on_value, off_value)
        return utils.collect_named_outputs(outputs_collections, opened, rows)


def legacy_fully_connected(
    x: Any, num_output_units: int, activation_fn: Any = None, weight_init: Any = XAVIER, bias_init: Any = ZEROS,
    name: Any = None, weight_collections: Any = (GraphKeys.WEIGHTS,), bias_collections: Any = (GraphKeys.BIASES,),
    output_collections: Any = (GraphKeys.ACTIVATIONS,), trainable: bool = True, weight_regularizer: Any = None,
    bias_regularizer: Any = None,
) -> Tensor:  # fmt: skip
    """The `fully_connected` of 2016, whose variables are "weights" and "bias"."""
    with variable_scope(name, "fully_connected", [x]):
        x = convert_to_tensor(x)
        if (x.shape.rank or 0) < 2:
            raise ValueError(f"The rank of x must be at least 2 not: {x.shape.rank}")
        if x.shape[-1].value is None:
            raise ValueError(f"The last dimension of x must be known but is None in shape {x.shape}")

        def variable(name: str, shape: list[Any], initializer: Any, regularizer: Any, collections: Any) -> Any:
            everywhere = {*(collections or ()), GraphKeys.GLOBAL_VARIABLES}
            return get_variable(name, shape, x.dtype.base_dtype, initializer, regularizer, trainable, everywhere)

        shape = [x.shape[-1], num_output_units]
        weights = variable("weights", shape, weight_init, weight_regularizer, weight_collections)
        y = math.matmul(x, weights) if x.shape.rank == 2 else math.tensordot(x, weights, 1)
        if bias_init is not None:
            y = nn.bias_add(y, variable("bias", shape[1:], bias_init, bias_regularizer, bias_collections))
        y = y if activation_fn is None else activation_fn(y)
        y.graph.add_to_collections({*(output_collections or ()), GraphKeys.ACTIVATIONS}, y)
        return y


legacy_linear = functools.partial(legacy_fully_connected, activation_fn=None)
legacy_relu = functools.partial(legacy_fully_connected, activation_fn=nn.relu)


@add_arg_scope
def dense_to_sparse(
    tensor: Any, eos_token: Any = 0, outputs_collections: Any = None, scope: Any = None
) -> SparseTensor:
    """The elements that differ from `eos_token`."""
    with variable_scope(scope, "dense_to_sparse", [tensor]) as opened:
        tensor = convert_to_tensor(tensor)
        indices = array.where(math.not_equal(tensor, convert_to_tensor(eos_token, tensor.dtype)))
        result = SparseTensor(indices, array.gather_nd(tensor, indices), array.shape(tensor, out_type=int64))
        return utils.collect_named_outputs(outputs_collections, opened.name, result)


def dense_to_sparse_tensor(dense_tensor: Any, ignore_value: Any = None) -> SparseTensor:
    """`dense_to_sparse`, which by default leaves out zeros or empty strings."""
    x = convert_to_tensor(dense_tensor)
    return dense_to_sparse(x, ("" if x.dtype == string else 0) if ignore_value is None else ignore_value)


@add_arg_scope
def maxout(inputs: Any, num_units: int, axis: int = -1, scope: Any = None) -> Tensor:
    """Shrinks an axis to `num_units`, each the greatest of a run of consecutive elements."""
    with variable_scope(scope, "MaxOut", [inputs]):
        x = convert_to_tensor(inputs)
        sizes = x.shape.as_list()
        if sizes[axis] is None or sizes[axis] % num_units:
            raise ValueError(f"The number of features, on axis {axis} of {x.shape}, must be a multiple of {num_units}")
        run, sizes[axis] = sizes[axis] // num_units, num_units
        shape = [array.shape(x)[i] if size is None else size for i, size in enumerate(sizes)]
        return math.reduce_max(array.reshape(x, [*shape, run]), -1)


def _chain(inputs: Any, layer: Any, calls: Iterable[Any], default_name: str, kwargs: dict[str, Any]) -> Any:
    """Applies the layer once for each tuple of arguments, in scopes that are numbered from 1."""
    scope = kwargs.pop("scope", None)
    with variable_scope(scope, default_name, [inputs]):
        outputs = convert_to_tensor(inputs)
        stem = scope or getattr(getattr(layer, "func", layer), "__name__", default_name.lower())
        for number, args in enumerate(calls, 1):
            outputs = layer(outputs, *args, **kwargs, scope=f"{stem}_{number}")
        return outputs


def repeat(inputs: Any, repetitions: int, layer: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Applies the layer several times with the same arguments, and new variables each time."""
    return _chain(inputs, layer, [args] * repetitions, "Repeat", kwargs)


def stack(inputs: Any, layer: Callable[..., Any], stack_args: Any, **kwargs: Any) -> Any:
    """Applies the layer once for each item of `stack_args`, which is one argument or a tuple of them."""
    if not isinstance(stack_args, list | tuple):
        raise ValueError(f"stack_args must be a list or a tuple, not {stack_args!r}")
    calls = [args if isinstance(args, list | tuple) else [args] for args in stack_args]
    return _chain(inputs, layer, calls, "Stack", kwargs)
