"""Checks and normalises the arguments that layers share."""

from __future__ import annotations

import types
from typing import Any

from graphjit.ops.convolution.arguments import layout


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


def op_format(data_format: str, rank: int) -> str:
    """A layer's data_format as the ops spell it."""
    return layout("NC" if data_format == "channels_first" else None, rank)


def window_count(size: int | None, extent: int, stride: int, padding: str) -> int | None:
    return None if size is None else (size - (extent if padding == "valid" else 1)) // stride + 1


def with_defaults(function: Any, **defaults: Any) -> Any:
    """A copy of the function with other defaults, for a class that shares its constructor with those of other ranks."""
    names = function.__code__.co_varnames[: function.__code__.co_argcount][-len(function.__defaults__) :]
    values = tuple(defaults.get(name, value) for name, value in zip(names, function.__defaults__))
    return types.FunctionType(function.__code__, function.__globals__, None, values, function.__closure__)
