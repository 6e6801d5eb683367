"""`python.util.deprecation`: decorators that log a warning when something outdated is used."""

from __future__ import annotations

import contextlib
import functools
import inspect
import re
import types
from collections.abc import Callable, Iterator
from typing import Any

from graphjit.library.internal.decorators import get_qualified_name, make_decorator, unwrap, validate_callable
from graphjit.util import logs

_Function = Callable[..., Any]
_Decorator = Callable[[_Function], _Function]
_NO_VALUE: Any = object()
_state = types.SimpleNamespace(silent=False)
_PRINT_DEPRECATION_WARNINGS = True  # programs switch this off; graphjit's own functions never warn anyway


def _warning(date: str | None, instructions: str, once: bool, uses: Callable[..., list[str]]) -> _Decorator:
    """`uses(function, args, kwargs)` describes each outdated thing that a call does."""
    if date is not None and not re.fullmatch(r"20\d\d-[01]\d-[0-3]\d", date):
        raise ValueError(f"Date must be YYYY-MM-DD, not {date!r}")
    if not instructions:
        raise ValueError("A deprecation needs instructions for updating")
    when = "in a future version" if date is None else f"after {date}"

    def decorate(function: _Function) -> _Function:
        validate_callable(function, "deprecated")
        told: set[str] = set()

        @functools.wraps(function)
        def warning(*args: Any, **kwargs: Any) -> Any:
            for use in () if _state.silent else uses(function, args, kwargs):
                if not (once and use in told):
                    told.add(use)
                    subject = get_qualified_name(function) + use
                    logs.warning("%s is deprecated and will be removed %s. %s", subject, when, instructions)
            return function(*args, **kwargs)

        return make_decorator(function, warning, "deprecated")

    return decorate


def _given(function: _Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    return inspect.signature(unwrap(function)[1]).bind_partial(*args, **kwargs).arguments | kwargs


def deprecated(date: str | None, instructions: str, warn_once: bool = True) -> _Decorator:
    return _warning(date, instructions, warn_once, lambda *_: [""])


def deprecated_args(
    date: str | None, instructions: str, *deprecated_arg_names_or_tuples: Any, warn_once: bool = True
) -> _Decorator:
    """Each argument is a name, or a pair of a name and the one value that draws no warning."""
    if not deprecated_arg_names_or_tuples:
        raise ValueError("Specify which argument is deprecated")
    pairs = [x if isinstance(x, tuple) else (x, _NO_VALUE) for x in deprecated_arg_names_or_tuples]
    allowed: dict[str, Any] = dict(pairs)

    def uses(*call: Any) -> list[str]:
        given = _given(*call)
        return [f" with {name}" for name in allowed if name in given and not _same(given[name], allowed[name])]

    return _warning(date, instructions, warn_once, uses)


def deprecated_arg_values(
    date: str | None, instructions: str, warn_once: bool = True, **deprecated_kwargs: Any
) -> _Decorator:
    if not deprecated_kwargs:
        raise ValueError("Specify which argument values are deprecated")

    def uses(*call: Any) -> list[str]:
        given = _given(*call)
        return [f" with {k}={v}" for k, v in deprecated_kwargs.items() if _same(given.get(k, _NO_VALUE), v)]

    return _warning(date, instructions, warn_once, uses)


def _same(a: Any, b: Any) -> bool:
    return a is b or (a == b) is True  # arrays compare to arrays


def deprecated_alias(deprecated_name: str, name: str, func_or_class: Any, warn_once: bool = True) -> Any:
    warned = deprecated(None, f"Use {name} in place of {deprecated_name}.", warn_once)
    if not inspect.isclass(func_or_class):
        return warned(func_or_class)
    members = {"__init__": warned(func_or_class.__init__), "__module__": func_or_class.__module__}
    return type(func_or_class.__name__, (func_or_class,), members)


def deprecated_endpoints(*args: str) -> _Decorator:
    """Only matters to TensorFlow's generated API, so the function stays as it is."""
    return lambda function: function


def deprecated_argument_lookup(new_name: str, new_value: Any, old_name: str, old_value: Any) -> Any:
    if old_value is not None and new_value is not None:
        raise ValueError(f"Cannot specify both '{old_name}' and '{new_name}'")
    return new_value if old_value is None else old_value


def rewrite_argument_docstring(old_doc: str | None, old_argument: str, new_argument: str) -> str:
    return re.sub(rf"(?<=`){old_argument}(?=`)|\b{old_argument}(?=:)", new_argument, old_doc or "")


@contextlib.contextmanager
def silence() -> Iterator[None]:
    before, _state.silent = _state.silent, True
    try:
        yield
    finally:
        _state.silent = before
