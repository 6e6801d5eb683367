"""slim's batch normalisation. It picks the same ops as TensorFlow does, because the choice changes the results.

With the default handling of updates it uses the `tf.layers` class, unless the input is a matrix. Matrices and images
use the fused op, whose moving variance is the unbiased one. The order of the variables differs too: the class creates
gamma first.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from graphjit.graph import (
    GraphKeys,
    Tensor,
    add_to_collections,
    constant,
    control_dependencies,
    convert_to_tensor,
    float16,
    float32,
)
from graphjit.library.contrib.framework.arguments import add_arg_scope
from graphjit.library.contrib.layers import utils
from graphjit.library.contrib.layers.building import (
    ONES,
    ZEROS,
    Given,
    channel_order,
    collect_variables,
    finish,
    model_scope,
    parameter,
    regularizer_in,
)
from graphjit.library.layers import BatchNormalization
from graphjit.library.train.averages import assign_moving_average
from graphjit.library.variables import VariableScope, variable_scope
from graphjit.ops import array, nn
from graphjit.ops.convolution.geometry import in_format
from graphjit.ops.normalization import fused_batch_norm
from graphjit.util import nest

_INITIALIZERS = {"beta": ZEROS, "gamma": ONES, "moving_mean": ZEROS, "moving_variance": ONES}


@add_arg_scope
def batch_norm(
    inputs: Any, decay: Any = 0.999, center: bool = True, scale: bool = False, epsilon: float = 0.001,
    activation_fn: Any = None, param_initializers: Any = None, param_regularizers: Any = None,
    updates_collections: Any = GraphKeys.UPDATE_OPS, is_training: Any = True, reuse: Any = None,
    variables_collections: Any = None, outputs_collections: Any = None, trainable: bool = True,
    batch_weights: Any = None, fused: bool | None = None, data_format: str = "NHWC",
    zero_debias_moving_mean: bool = False, scope: Any = None, renorm: bool = False, renorm_clipping: Any = None,
    renorm_decay: Any = 0.99, adjustment: Any = None,
) -> Tensor:  # fmt: skip
    """Normalises each channel: by the batch's statistics if `is_training`, and else by their moving averages.

    The ops that move the averages go into `updates_collections`. If that is None, the output runs them.
    """
    given, x = dict(locals()), convert_to_tensor(inputs)
    channels = utils.channel_dimension(x.shape, channel_order(data_format, ("NHWC", "NCHW")))
    usual = updates_collections == GraphKeys.UPDATE_OPS and not zero_debias_moving_mean and batch_weights is None
    fusable = (fused is None or fused) and batch_weights is None and not renorm and adjustment is None
    if fusable and (len(x.shape) == 2 or (len(x.shape) == 4 and not usual)):
        with variable_scope(scope, "BatchNorm", [x], reuse=reuse) as opened:
            return finish(given, opened, _fused(given, x, channels))
    with model_scope(given, "BatchNorm", renames=False) as opened:
        return finish(given, opened, _by_class(given, x, opened) if usual else _unfused(given, x, channels))


def _by_class(given: Given, x: Tensor, scope: VariableScope) -> Tensor:
    initializers, regularizers = given["param_initializers"] or {}, given["param_regularizers"] or {}
    options = {f"{name}_initializer": initializers.get(name, default) for name, default in _INITIALIZERS.items()}
    options |= {
        f"{name}_regularizer": regularizer_in(scope, name, regularizers.get(name)) for name in ("beta", "gamma")
    }
    shared = ("epsilon", "center", "scale", "trainable", "renorm", "renorm_clipping", "adjustment", "fused")
    layer = BatchNormalization(
        1 if given["data_format"] == "NCHW" else -1, given["decay"], renorm_momentum=given["renorm_decay"],
        name=scope.name, _scope=scope, _reuse=given["reuse"], **options, **{name: given[name] for name in shared},
    )  # fmt: skip
    y = layer(x, training=given["is_training"])
    for name in ("moving_mean", "moving_variance", "beta", "gamma"):
        collect_variables(given, name, getattr(layer, name))
    return y


def _variables(given: Given, channels: int, dtype: Any, absent: Callable[[float], Any], regularizers: Any) -> list[Any]:
    """Beta, gamma, and the moving mean and variance. `absent` turns a neutral value into a stand-in for a parameter."""

    def make(name: str, **options: Any) -> Any:
        return parameter(given, name, [channels], dtype, _INITIALIZERS[name], **options)

    beta = make("beta", regularizer=regularizers.get("beta")) if given["center"] else absent(0.0)
    gamma = make("gamma", regularizer=regularizers.get("gamma")) if given["scale"] else absent(1.0)
    return [beta, gamma, make("moving_mean", trainable=False), make("moving_variance", trainable=False)]


def _may_train(given: Given) -> bool:
    known = utils.constant_value(given["is_training"])
    return known is None or bool(known)


def _update(given: Given, averages: tuple[Any, Any], statistics: tuple[Any, Any], result: Any, otherwise: Any) -> Any:
    """Has training move the averages. Gives `result` in training, after any updates that no collection takes."""

    def move() -> tuple[Any, ...]:
        debiased = given["zero_debias_moving_mean"], False
        return tuple(map(assign_moving_average, averages, statistics, [given["decay"]] * 2, debiased))

    def after_moving() -> Any:
        with control_dependencies(move()):
            return nest.map_structure(array.identity, result)

    choose = functools.partial(utils.smart_cond, given["is_training"])
    if given["updates_collections"] is None:
        return choose(after_moving, lambda: otherwise)
    for update in choose(move, lambda: averages):
        add_to_collections(given["updates_collections"], update)
    return result if result is otherwise else choose(lambda: result, lambda: otherwise)


def _fused(given: Given, x: Tensor, channels: int) -> Tensor:
    is_matrix, layout = len(x.shape) == 2, given["data_format"]
    images = array.reshape(x, in_format([-1, 1, 1, channels], layout)) if is_matrix else x
    dtype = float32 if x.dtype == float16 else x.dtype.base_dtype
    beta, gamma, moving_mean, moving_variance = _variables(
        given, channels, dtype, lambda value: constant(value, dtype, [channels]), given["param_regularizers"] or {}
    )
    normalize = functools.partial(fused_batch_norm, images, gamma, beta, epsilon=given["epsilon"], data_format=layout)
    y, mean, variance = utils.smart_cond(
        given["is_training"], normalize, lambda: normalize(moving_mean, moving_variance, is_training=False)
    )
    if _may_train(given):
        y = _update(given, (moving_mean, moving_variance), (mean, variance), y, y)
    y.set_shape(images.shape)
    return array.reshape(y, array.shape(x)) if is_matrix else y


def _statistics(x: Tensor, channel_axis: int, batch_weights: Any) -> tuple[Any, Any]:
    axes, keepdims = [axis for axis in range(len(x.shape)) if axis != channel_axis], channel_axis < len(x.shape) - 1
    if batch_weights is None:
        mean, variance = nn.moments(x, axes, keepdims=keepdims)
    else:
        mean, variance = nn.weighted_moments(x, axes, batch_weights, keepdims=keepdims)
    return (array.reshape(mean, [-1]), array.reshape(variance, [-1])) if keepdims else (mean, variance)


def _unfused(given: Given, x: Tensor, channels: int) -> Tensor:
    if given["renorm"]:
        raise ValueError("renorm goes with none of batch_weights, updates_collections and zero_debias_moving_mean")
    rank, weights, channels_first = len(x.shape), given["batch_weights"], given["data_format"] == "NCHW"
    if weights is not None:
        weights = convert_to_tensor(weights)
        x.shape[:1].assert_is_compatible_with(weights.shape)
        weights = array.reshape(weights, [-1, *[1] * (rank - 1)])
    beta, gamma, mean, variance = _variables(given, channels, x.dtype.base_dtype, lambda _: None, {})
    if _may_train(given):
        statistics = _statistics(x, 1 if channels_first else rank - 1, weights)
        mean, variance = _update(given, (mean, variance), statistics, statistics, (mean, variance))
    if channels_first:
        spread = [1, channels, *[1] * (rank - 2)]
        mean, variance, beta, gamma = (
            v if v is None else array.reshape(v, spread) for v in (mean, variance, beta, gamma)
        )
    y = nn.batch_normalization(x, mean, variance, beta, gamma, given["epsilon"])
    y.set_shape(x.shape)
    return y
