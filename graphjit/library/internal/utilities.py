"""The small modules of `python.util`: `keyword_args`, `tf_should_use`, `serialization` and `tf_stack`."""

from __future__ import annotations

import traceback
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from graphjit.graph import Dimension, DType, TensorShape
from graphjit.library.internal.decorators import make_decorator, validate_callable

_Thing = TypeVar("_Thing")


def keyword_args_only(func: Any) -> Any:
    validate_callable(func, "keyword_args_only")

    def by_name(*args: Any, **kwargs: Any) -> Any:
        if args:
            raise ValueError(f"Must use keyword args to call {func.__name__}")
        return func(**kwargs)

    return make_decorator(func, by_name)


def should_use_result(fn: _Thing) -> _Thing:
    """graphjit does not watch whether a result is used."""
    return fn


must_use_result_or_fatal = should_use_result


def get_json_type(obj: Any) -> Any:
    """The `default` for `json.dumps` that takes layers, NumPy values, functions, shapes and dtypes."""
    if hasattr(obj, "get_config"):
        return {"class_name": type(obj).__name__, "config": obj.get_config()}
    if isinstance(obj, np.ndarray | np.generic):
        return obj.tolist()
    if isinstance(obj, TensorShape):
        return obj.as_list()
    if isinstance(obj, Dimension):
        return obj.value
    if isinstance(obj, DType):
        return obj.name
    if isinstance(obj, Mapping):
        return dict(obj)
    if callable(obj):
        return obj.__name__
    raise TypeError(f"Not JSON Serializable: {obj!r}")


def extract_stack(limit: int | None = None) -> list[tuple[Any, ...]]:
    """The frames around the call as (file, line, function, text), outermost first."""
    frames = [tuple(frame) for frame in traceback.extract_stack()[:-1]]
    return frames if limit is None else frames[max(len(frames) - limit, 0) :]


def convert_stack(stack: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    return stack
