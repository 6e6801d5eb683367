"""Argument scopes: default keyword arguments for chosen functions, for the length of a `with` block.

A scope is a dict from a function's key to its defaults. As in TensorFlow, all threads see the same open scope.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

_Function = Callable[..., Any]
_Scope = dict[str, dict[str, Any]]
_open_scopes: list[_Scope] = [{}]
_scoped_functions: dict[str, _Function] = {}


def current_arg_scope() -> _Scope:
    return _open_scopes[-1]


def arg_scope_func_key(op: _Function) -> str:
    return getattr(op, "_key_op", None) or str(op)


def has_arg_scope(func: _Function) -> bool:
    return arg_scope_func_key(func) in _scoped_functions


def add_arg_scope(func: _Function) -> _Function:
    """Lets `arg_scope` give defaults to the function."""
    key = arg_scope_func_key(func)
    _scoped_functions[key] = func

    @functools.wraps(func)
    def scoped(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **(current_arg_scope().get(key, {}) | kwargs))

    scoped._key_op = key  # type: ignore[attr-defined]
    return scoped


def _checked_key(func: _Function) -> str:
    if not has_arg_scope(func):
        raise ValueError(f"{getattr(func, '__name__', func)} is not decorated with @add_arg_scope")
    return arg_scope_func_key(func)


def arg_scoped_arguments(func: _Function) -> tuple[str, ...]:
    """The names of the function's arguments that have defaults."""
    parameters = inspect.signature(_scoped_functions[_checked_key(func)]).parameters.values()
    return tuple(parameter.name for parameter in parameters if parameter.default is not parameter.empty)


@contextlib.contextmanager
def arg_scope(list_ops_or_scope: Any, **kwargs: Any) -> Iterator[_Scope]:
    """Adds defaults for a list of functions to the open scope. Given a scope, opens that in place of the open one."""
    if isinstance(list_ops_or_scope, dict):
        if kwargs:
            raise ValueError(f"A scope is opened again as it is, but arg_scope also got {', '.join(kwargs)}")
        scope = dict(list_ops_or_scope)
    elif isinstance(list_ops_or_scope, list | tuple):
        outer = current_arg_scope()
        scope = outer | {key: outer.get(key, {}) | kwargs for key in map(_checked_key, list_ops_or_scope)}
    else:
        raise TypeError(f"arg_scope takes a list of functions or a scope, not {list_ops_or_scope!r}")
    _open_scopes.append(scope)
    try:
        yield scope
    finally:
        _open_scopes.pop()
