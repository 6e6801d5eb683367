"""The normalisations that treat each example by itself, and so keep no moving averages."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, float16
from graphjit.library.contrib.framework.arguments import add_arg_scope
from graphjit.library.contrib.layers import utils
from graphjit.library.contrib.layers.building import ONES, ZEROS, Given, channel_order, finish, parameter
from graphjit.library.variables import variable_scope
from graphjit.ops import array, math, nn


def _rank(x: Tensor) -> int:
    if x.shape.rank is None:
        raise ValueError(f"{x.name} has an undefined rank, so it cannot be normalised")
    return x.shape.rank


def _beta_and_gamma(given: Given, x: Tensor, shape: Any, spread: list[int] | None = None) -> tuple[Any, Any]:
    """Each is None if it is not wanted, and is reshaped to `spread` if that is given."""

    def make(name: str, initializer: Any) -> Any:
        variable = parameter(given, name, shape, x.dtype.base_dtype, initializer)
        return variable if spread is None else array.reshape(variable, spread)

    return make("beta", ZEROS) if given["center"] else None, make("gamma", ONES) if given["scale"] else None


@add_arg_scope
def layer_norm(
    inputs: Any, center: bool = True, scale: bool = True, activation_fn: Any = None, reuse: Any = None,
    variables_collections: Any = None, outputs_collections: Any = None, trainable: bool = True,
    begin_norm_axis: int = 1, begin_params_axis: int = -1, scope: Any = None,
) -> Tensor:  # fmt: skip
    """Normalises over the axes from `begin_norm_axis` on. Beta and gamma span those from `begin_params_axis` on."""
    given = dict(locals())
    with variable_scope(scope, "LayerNorm", [inputs], reuse=reuse) as opened:
        x = convert_to_tensor(inputs)
        if max(begin_norm_axis, begin_params_axis) >= _rank(x):
            raise ValueError(f"begin_norm_axis and begin_params_axis must be < rank(inputs), of shape {x.shape}")
        if not x.shape[begin_params_axis:].is_fully_defined():
            raise ValueError(f"The shape {x.shape} is not fully defined from axis {begin_params_axis} on")
        beta, gamma = _beta_and_gamma(given, x, x.shape[begin_params_axis:])
        mean, variance = nn.moments(x, list(range(_rank(x)))[begin_norm_axis:], keepdims=True)
        y = nn.batch_normalization(x, mean, variance, beta, gamma, 1e-3 if x.dtype == float16 else 1e-12)
        y.set_shape(x.shape)
        return finish(given, opened, y)


@add_arg_scope
def instance_norm(
    inputs: Any, center: bool = True, scale: bool = True, epsilon: float = 1e-6, activation_fn: Any = None,
    param_initializers: Any = None, reuse: Any = None, variables_collections: Any = None,
    outputs_collections: Any = None, trainable: bool = True, data_format: str = "NHWC", scope: Any = None,
) -> Tensor:  # fmt: skip
    """Normalises each channel of each example over the spatial axes."""
    given, x = dict(locals()), convert_to_tensor(inputs)
    channels = utils.channel_dimension(x.shape, channel_order(data_format, ("NHWC", "NCHW")), min_rank=2)
    axes = list(range(2, _rank(x)) if data_format == "NCHW" else range(1, _rank(x) - 1))
    with variable_scope(scope, "InstanceNorm", [x], reuse=reuse) as opened:
        spread = [1, channels, *[1] * len(axes)] if data_format == "NCHW" else None
        beta, gamma = _beta_and_gamma(given, x, [channels], spread)
        mean, variance = nn.moments(x, axes, keepdims=True)
        return finish(given, opened, nn.batch_normalization(x, mean, variance, beta, gamma, epsilon, "instancenorm"))


@add_arg_scope
def group_norm(
    inputs: Any, groups: int = 32, channels_axis: int = -1, reduction_axes: Sequence[int] = (-3, -2),
    center: bool = True, scale: bool = True, epsilon: float = 1e-6, activation_fn: Any = None,
    param_initializers: Any = None, reuse: Any = None, variables_collections: Any = None,
    outputs_collections: Any = None, trainable: bool = True, scope: Any = None, mean_close_to_zero: bool = False,
) -> Tensor:  # fmt: skip
    """Normalises over `reduction_axes` and over each of `groups` runs of channels (Wu and He, 2018)."""
    given, x = dict(locals()), convert_to_tensor(inputs)
    rank = _rank(x)
    if not all(-rank <= axis < rank for axis in (channels_axis, *reduction_axes)):
        raise ValueError(f"Axis is out of bounds: {channels_axis} and {reduction_axes} must be axes of shape {x.shape}")
    split, *reduced = named = [axis % rank for axis in (channels_axis, *reduction_axes)]
    if len(set(named)) != len(named):
        raise ValueError(
            f"channels_axis {channels_axis} and reduction_axes {reduction_axes} must be mutually exclusive"
        )
    channels = x.shape[split].value
    if channels is None:
        raise ValueError(f"An input of shape {x.shape} has an undefined channel dimension, axis {channels_axis}")
    if not 0 < groups <= channels:
        raise ValueError(f"Invalid groups {groups} for {channels} channels: each group needs at least one")
    if channels % groups:
        raise ValueError(f"An input of {channels} channels is not commensurate with {groups} groups of equal size")
    actual, grouping = array.shape(x), [groups, channels // groups]
    sizes = [actual[axis] if size is None else size for axis, size in enumerate(x.shape.as_list())]
    grouped = array.reshape(x, [*sizes[:split], *grouping, *sizes[split + 1 :]])
    axes = [split + 1, *(axis + (axis > split) for axis in reduced)]
    with variable_scope(scope, "GroupNorm", [x], reuse=reuse) as opened:
        beta, gamma = _beta_and_gamma(given, x, [channels], [*[1] * split, *grouping, *[1] * (rank - split - 1)])
        if mean_close_to_zero:  # one pass is then exact enough
            count, total, squares, _ = nn.sufficient_statistics(grouped, axes, keepdims=True)
            mean, variance = nn.normalize_moments(count, total, squares, None)
        else:
            mean, variance = nn.moments(grouped, axes, keepdims=True)
        gain = math.rsqrt(variance + epsilon)
        offset = -mean * gain
        if gamma is not None:
            gain, offset = gain * gamma, offset * gamma
        y = grouped * gain + (offset if beta is None else offset + beta)
        return finish(given, opened, array.reshape(y, sizes))


@add_arg_scope
def unit_norm(inputs: Any, dim: int, epsilon: float = 1e-7, scope: Any = None) -> Tensor:
    """Scales to a Euclidean length of 1 along the axis `dim`."""
    with variable_scope(scope, "UnitNorm", [inputs]):
        x = convert_to_tensor(inputs)
        if not 0 <= dim < _rank(x):
            raise ValueError(f"dim must be in 0..{_rank(x) - 1} for an input of shape {x.shape}, not {dim}")
        return math.div(x, math.sqrt(epsilon + math.reduce_sum(math.square(x), dim, True)))
