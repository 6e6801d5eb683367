"""`python.util.tf_inspect` and `function_utils`: Python's `inspect`, looking through TensorFlow's decorators."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from inspect import FullArgSpec as FullArgSpec
from inspect import currentframe as currentframe
from inspect import getdoc as getdoc
from inspect import getframeinfo as getframeinfo
from inspect import getmembers as getmembers
from inspect import getmodule as getmodule
from inspect import getmro as getmro
from inspect import stack as stack
from typing import Any, NamedTuple

from graphjit.library.internal.decorators import unwrap


class ArgSpec(NamedTuple):
    args: list[str]
    varargs: str | None
    keywords: str | None
    defaults: tuple[Any, ...] | None


def _of_target(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda object: function(unwrap(object)[1])


getfile, getsource = _of_target(inspect.getfile), _of_target(inspect.getsource)
getsourcefile, getsourcelines = _of_target(inspect.getsourcefile), _of_target(inspect.getsourcelines)
isbuiltin, isclass, isframe = _of_target(inspect.isbuiltin), _of_target(inspect.isclass), _of_target(inspect.isframe)
isfunction, ismethod = _of_target(inspect.isfunction), _of_target(inspect.ismethod)
ismodule, isroutine = _of_target(inspect.ismodule), _of_target(inspect.isroutine)
isgenerator, isgeneratorfunction = _of_target(inspect.isgenerator), _of_target(inspect.isgeneratorfunction)


def getfullargspec(obj: Any) -> FullArgSpec:
    decorators, target = unwrap(obj)
    stated = next((each.decorator_argspec for each in decorators if each.decorator_argspec is not None), None)
    if stated is None:
        return inspect.getfullargspec(target)
    return stated if isinstance(stated, FullArgSpec) else FullArgSpec(*stated, [], None, {})  # type: ignore[call-arg]


def getargspec(obj: Any) -> ArgSpec:
    """The arguments that a `functools.partial` names count as ordinary ones with defaults."""
    spec = getfullargspec(obj)
    named = spec.kwonlyargs if isinstance(obj, functools.partial) else []
    defaults = (*(spec.defaults or ()), *((spec.kwonlydefaults or {}).get(name) for name in named))
    return ArgSpec(spec.args + named, spec.varargs, spec.varkw, defaults or None)


def getcallargs(func: Any, /, *positional: Any, **named: Any) -> dict[str, Any]:
    return inspect.getcallargs(unwrap(func)[1], *positional, **named)


def fn_args(fn: Any) -> tuple[str, ...]:
    """The names of the positional arguments that a call can still give."""
    target = unwrap(fn)[1]
    if isinstance(target, functools.partial):
        return tuple(name for name in fn_args(target.func)[len(target.args) :] if name not in target.keywords)
    if not inspect.isroutine(target) and not inspect.isclass(target):
        fn = target = target.__call__
    return tuple(getfullargspec(fn).args[inspect.ismethod(fn) or inspect.ismethod(target) :])


def has_kwargs(fn: Any) -> bool:
    if not callable(fn):
        raise TypeError(f"fn should be a function-like object, not {fn!r}")
    return getfullargspec(fn).varkw is not None


def get_func_name(func: Any) -> str:
    func = unwrap(func)[1]
    if not callable(func):
        raise ValueError(f"Argument must be callable, not {func!r}")
    if inspect.ismethod(func):
        return f"{type(func.__self__).__name__}.{func.__name__}"
    return func.__name__ if inspect.isfunction(func) else str(type(func))


def get_func_code(func: Any) -> Any:
    func = unwrap(func)[1]
    if not callable(func):
        raise ValueError(f"Argument must be callable, not {func!r}")
    return getattr(func if inspect.isroutine(func) else func.__call__, "__code__", None)
