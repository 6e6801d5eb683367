"""The decorators of `python.util`: `tf_decorator`, `tf_export`, `decorator_utils`, `dispatch` and `lazy_loader`."""

from __future__ import annotations

import contextlib
import functools
import importlib
import re
import sys
import types
from collections.abc import Callable
from typing import Any, TypeVar

_Function = Callable[..., Any]
_Thing = TypeVar("_Thing")


class TFDecorator:
    """Records what a decorator wraps, and passes calls on to it."""

    def __init__(
        self, decorator_name: str | None, target: Any, decorator_doc: str = "", decorator_argspec: Any = None
    ) -> None:
        self.decorator_name, self.decorator_doc = decorator_name, decorator_doc
        self.decorator_argspec = decorator_argspec
        self.decorated_target = self._decorated_target = target
        self.__name__ = getattr(target, "__name__", type(target).__name__)
        self.__doc__ = decorator_doc or getattr(target, "__doc__", "")

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self.decorated_target.__get__(instance, owner)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.decorated_target(*args, **kwargs)


def make_decorator(
    target: Any, decorator_func: Any, decorator_name: str | None = None, decorator_doc: str = "",
    decorator_argspec: Any = None,
) -> Any:  # fmt: skip
    """Makes `decorator_func` look like `target`, and lets `unwrap` find that."""
    functools.update_wrapper(decorator_func, target, updated=())
    decorator_func._tf_decorator = TFDecorator(decorator_name, target, decorator_doc, decorator_argspec)
    decorator_func.__doc__ = decorator_func._tf_decorator.__doc__
    return decorator_func


def unwrap(maybe_tf_decorator: Any) -> tuple[list[TFDecorator], Any]:
    """The decorators, outermost first, and what the last one wraps."""
    found, target = [], maybe_tf_decorator
    while isinstance(record := getattr(target, "_tf_decorator", target), TFDecorator):
        found.append(record)
        target = record.decorated_target
    return found, target


def rewrap(decorator_func: Any, previous_target: Any, new_target: Any) -> Any:
    """Swaps what the decorators around `previous_target` wrap. It counts for those that call `__wrapped__`."""
    wrapper, record = None, None
    target = decorator_func
    while target is not previous_target and hasattr(target, "_tf_decorator"):
        wrapper, record = target, target._tf_decorator
        target = record.decorated_target
    if record is None:
        return new_target
    record.decorated_target = record._decorated_target = new_target
    vars(getattr(wrapper, "__func__", wrapper))["__wrapped__"] = new_target
    return decorator_func


def kwarg_only(f: _Function) -> _Function:
    def by_name(*args: Any, **kwargs: Any) -> Any:
        if args:
            raise TypeError(f"{f.__name__} only takes keyword args")
        return f(**kwargs)

    return make_decorator(f, by_name)


def contextmanager(target: _Function) -> _Function:
    return make_decorator(target, contextlib.contextmanager(target), "contextmanager")


class api_export:
    """Marks a function for TensorFlow's API generator, which does nothing in a running program."""

    def __init__(self, *args: str, **kwargs: Any) -> None:
        self._names = args

    def __call__(self, func: _Thing) -> _Thing:
        return func

    def export_constant(self, module_name: str, name: str) -> None:
        """The constant stays where it is."""


tf_export = keras_export = estimator_export = api_export


def add_dispatch_support(target: _Thing) -> _Thing:
    """Only ragged tensors make use of dispatch."""
    return target


def get_qualified_name(function: Any) -> str:
    return getattr(function, "__qualname__", None) or repr(function)


def validate_callable(func: Any, decorator_name: str) -> None:
    if not callable(func):
        raise ValueError(f"{func} is not a function. On a property, @property must come before @{decorator_name}")


class classproperty:
    def __init__(self, func: Callable[[type], Any]) -> None:
        self._func = func

    def __get__(self, owner_self: Any, owner_cls: type) -> Any:
        return self._func(owner_cls)


class LazyLoader(types.ModuleType):
    """A module that is imported when it is first used."""

    def __init__(self, local_name: str, parent_module_globals: dict[str, Any], name: str, warning: Any = None) -> None:
        super().__init__(name)
        self._local_name, self._parent_globals = local_name, parent_module_globals

    def _load(self) -> types.ModuleType:
        module = self._parent_globals[self._local_name] = importlib.import_module(self.__name__)
        return module

    def __getattr__(self, name: str) -> Any:
        return getattr(self._load(), name)

    def __dir__(self) -> list[str]:
        return dir(self._load())


def make_all(module_name: str, doc_string_modules: Any = None) -> list[str]:
    """The module's names that its docstring, or those of the given modules, lists on lines such as `@@name`."""
    module = sys.modules[module_name]
    text = "\n".join(each.__doc__ or "" for each in ([module] if doc_string_modules is None else doc_string_modules))
    return sorted({name for name in re.findall(r"^@@(\w+)$", text, re.MULTILINE) if hasattr(module, name)})


def remove_undocumented(module_name: str, allowed_exception_list: Any = None, doc_string_modules: Any = None) -> None:
    """Only tidies a package's namespace, which no program depends on."""
