"""Calls a program's functions with the arguments that they name, and reads what an input function returns."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from graphjit.library.data.dataset import Dataset
from graphjit.library.train.hooks import SessionRunHook


def parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    """Those that can be given by name, less the ones that a `functools.partial` has bound."""
    bound = getattr(function, "keywords", None) or {}
    return tuple(
        name
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY) and name not in bound
    )


def call_with(function: Callable[..., Any], /, **offered: Any) -> Any:
    """Passes those of the arguments that the function takes."""
    taken = parameters(function)
    return function(**{name: value for name, value in offered.items() if name in taken})


class _DatasetInitializerHook(SessionRunHook):
    def __init__(self, iterator: Any) -> None:
        self._initializer = iterator.initializer

    def after_create_session(self, session: Any, coord: Any) -> None:
        session.run(self._initializer)


def parse_input_fn_result(result: Any) -> tuple[Any, Any, list[SessionRunHook]]:
    """The features, the labels or None, and the hooks that start a dataset."""
    hooks: list[SessionRunHook] = []
    if isinstance(result, Dataset):
        iterator = result.make_initializable_iterator()
        result, hooks = iterator.get_next(), [_DatasetInitializerHook(iterator)]
    if not isinstance(result, list | tuple):
        return result, None, hooks
    if len(result) != 2:
        raise ValueError(f"input_fn must return features, or a pair (features, labels), not {len(result)} items")
    return result[0], result[1], hooks


fn_args = parameters  # its name in `tensorflow.python.estimator.util`
