"""Checks and normalises the arguments that layers share. Activations and initializers may be given by name."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

from graphjit.library.variables import initializers
from graphjit.ops import math, nn
from graphjit.ops.convolution.arguments import layout


def linear(x: Any) -> Any:
    return x


_ACTIVATIONS = {
    "linear": linear, "relu": nn.relu, "elu": nn.elu, "selu": nn.selu, "softmax": nn.softmax, "softplus": nn.softplus,
    "softsign": nn.softsign, "tanh": math.tanh, "sigmoid": math.sigmoid, "exponential": math.exp,
    "hard_sigmoid": lambda x: math.clip_by_value(0.2 * x + 0.5, 0.0, 1.0),
}  # fmt: skip

_SMALL_UNIFORM = functools.partial(initializers.RandomUniform, -0.05, 0.05)
_SMALL_NORMAL = functools.partial(initializers.RandomNormal, stddev=0.05)
_INITIALIZERS: dict[str, Callable[[], Any]] = {
    "zeros": initializers.Zeros, "zero": initializers.Zeros, "ones": initializers.Ones, "one": initializers.Ones,
    "uniform": _SMALL_UNIFORM, "random_uniform": _SMALL_UNIFORM,
    "normal": _SMALL_NORMAL, "random_normal": _SMALL_NORMAL,
    "truncated_normal": functools.partial(initializers.TruncatedNormal, stddev=0.05),
    "glorot_uniform": initializers.GlorotUniform, "glorot_normal": initializers.GlorotNormal,
    "he_uniform": initializers.he_uniform, "he_normal": initializers.he_normal,
    "lecun_uniform": initializers.lecun_uniform, "lecun_normal": initializers.lecun_normal,
    "orthogonal": initializers.Orthogonal, "identity": initializers.Identity,
}  # fmt: skip


def _look_up(name: str, table: Mapping[str, Any], what: str) -> Any:
    if name not in table:
        raise ValueError(f"Unknown {what} {name!r}; the names are {', '.join(table)}")
    return table[name]


def activation_named(activation: Any) -> Callable[[Any], Any]:
    if isinstance(activation, str):
        return _look_up(activation, _ACTIVATIONS, "activation")
    if activation is not None and not callable(activation):
        raise ValueError(f"An activation must be a function or a name, not {activation!r}")
    return activation or linear


def initializer_named(initializer: Any) -> Any:
    return _look_up(initializer, _INITIALIZERS, "initializer")() if isinstance(initializer, str) else initializer


def per_axis(value: Any, rank: int, what: str) -> tuple[int, ...]:
    try:
        values = tuple(map(int, value)) if hasattr(value, "__iter__") else (value.__index__(),) * rank
    except (TypeError, ValueError, AttributeError):
        values = ()
    if len(values) != rank:
        raise ValueError(f"{what} must be an integer or {rank} integers, not {value!r}")
    return values


def one_of(value: Any, choices: tuple[str, ...], what: str) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise ValueError(f"{what} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value.lower()


def data_format_named(data_format: str | None) -> str:
    return one_of(data_format or "channels_last", ("channels_last", "channels_first"), "data_format")


def op_format(data_format: str, rank: int) -> str:
    """A layer's data_format as the ops spell it."""
    return layout("NC" if data_format == "channels_first" else None, rank)


def window_count(size: int | None, extent: int, stride: int, padding: str) -> int | None:
    return None if size is None else (size - (extent if padding == "valid" else 1)) // stride + 1
