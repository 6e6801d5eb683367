"""The small modules of `python.util`: `keyword_args`, `tf_should_use` and `tf_stack`."""

from __future__ import annotations

import traceback
from typing import Any, TypeVar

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


def extract_stack(limit: int | None = None) -> list[tuple[Any, ...]]:
    """The frames around the call as (file, line, function, text), outermost first."""
    frames = [tuple(frame) for frame in traceback.extract_stack()[:-1]]
    return frames if limit is None else frames[max(len(frames) - limit, 0) :]


def convert_stack(stack: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    return stack
