"""Variable scopes: a name prefix, a rule for reuse, and defaults for the variables that `get_variable` makes."""

from __future__ import annotations

import contextlib
import copy
import enum
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from graphjit.graph import GraphKeys, float32, get_collection, get_name_scope, graph_of, name_scope
from graphjit.library.variables.store import get_store


class _ReuseMode(enum.Enum):
    AUTO_REUSE = 1


AUTO_REUSE = _ReuseMode.AUTO_REUSE  # reuse a variable that exists, and make one that does not


def _private(setting: str) -> property:
    """A setting, under the private name that programs also use for it."""
    return property(lambda scope: getattr(scope, setting), lambda scope, value: setattr(scope, setting, value))


class VariableScope:
    """The settings of one scope. Passing it to `variable_scope` opens it again, from anywhere."""

    def __init__(
        self,
        reuse: Any,
        name: str = "",
        initializer: Any = None,
        regularizer: Any = None,
        caching_device: Any = None,
        partitioner: Any = None,
        custom_getter: Any = None,
        name_scope: str = "",
        dtype: Any = float32,
        use_resource: bool | None = None,
        constraint: Any = None,
    ) -> None:
        # Programs are known to reach for these two private names.
        self._reuse, self._name = reuse, name
        self.initializer, self.regularizer, self.constraint = initializer, regularizer, constraint
        self.caching_device, self.partitioner, self.custom_getter = caching_device, partitioner, custom_getter
        self.original_name_scope, self.dtype, self.use_resource = name_scope, dtype, use_resource

    name = property(lambda self: self._name)
    reuse = property(lambda self: self._reuse)
    _initializer, _regularizer, _constraint = map(_private, ["initializer", "regularizer", "constraint"])
    _caching_device, _partitioner, _custom_getter = map(_private, ["caching_device", "partitioner", "custom_getter"])
    _name_scope, _dtype, _use_resource = map(_private, ["original_name_scope", "dtype", "use_resource"])

    def set_initializer(self, initializer: Any) -> None:
        self.initializer = initializer

    def set_regularizer(self, regularizer: Any) -> None:
        self.regularizer = regularizer

    def set_caching_device(self, caching_device: Any) -> None:
        self.caching_device = caching_device

    def set_partitioner(self, partitioner: Any) -> None:
        self.partitioner = partitioner

    def set_custom_getter(self, custom_getter: Any) -> None:
        self.custom_getter = custom_getter

    def set_dtype(self, dtype: Any) -> None:
        self.dtype = dtype

    def set_use_resource(self, use_resource: Any) -> None:
        self.use_resource = use_resource

    def reuse_variables(self) -> None:
        self._reuse = True

    def full_name(self, name: str) -> str:
        return f"{self._name}/{name}" if self._name else name

    def get_variable(
        self, var_store: Any, name: str, shape: Any = None, dtype: Any = None, initializer: Any = None,
        regularizer: Any = None, reuse: Any = None, *args: Any, **kwargs: Any,
    ) -> Any:  # fmt: skip
        """`tf.get_variable` in this scope. The variables are those of the default graph, whatever `var_store` is."""
        from graphjit.library.variables.sharing import get_variable  # which imports this module

        with bare_variable_scope(self, reuse, constraint=self.constraint):
            return get_variable(name, shape, dtype, initializer, regularizer, *args, **kwargs)

    def get_collection(self, name: Any) -> list[Any]:
        """The items of a collection that were made in this scope."""
        return get_collection(name, self.full_name(""))

    def trainable_variables(self) -> list[Any]:
        return self.get_collection(GraphKeys.TRAINABLE_VARIABLES)

    def global_variables(self) -> list[Any]:
        return self.get_collection(GraphKeys.GLOBAL_VARIABLES)

    def local_variables(self) -> list[Any]:
        return self.get_collection(GraphKeys.LOCAL_VARIABLES)


def get_variable_scope() -> VariableScope:
    opened = get_store().open
    if opened.scope is None:
        opened.scope = VariableScope(False)
    return opened.scope


def unused_scope_name(prefix: str) -> str:
    """`prefix`, with a suffix if a scope of that name has been opened in the current one."""
    return prefix + get_store().open.names.unused_suffix(get_variable_scope().full_name(prefix))


def _chain(inner: Callable[..., Any], outer: Callable[..., Any]) -> Callable[..., Any]:
    return lambda getter, *args, **kwargs: inner(functools.partial(outer, getter), *args, **kwargs)


@contextlib.contextmanager
def bare_variable_scope(
    name_or_scope: str | VariableScope, reuse: Any = None, original_name_scope: str | None = None, **settings: Any
) -> Iterator[VariableScope]:
    """Opens a variable scope but no name scope. Settings of None are inherited, but for `constraint`."""
    opened, outer = get_store().open, get_variable_scope()
    if isinstance(name_or_scope, VariableScope):
        scope = copy.copy(name_or_scope)
        bookkeeping = opened.names.revisited(scope.name)
    else:
        scope = copy.copy(outer)
        scope._name = outer.full_name(name_or_scope)
        scope.original_name_scope = name_or_scope if original_name_scope is None else original_name_scope
        bookkeeping = opened.names.opened(scope.name)
    scope._reuse, scope.constraint = reuse or scope.reuse, None
    if settings.get("custom_getter") is not None and scope.custom_getter is not None:
        settings["custom_getter"] = _chain(settings["custom_getter"], scope.custom_getter)
    vars(scope).update({key: value for key, value in settings.items() if value is not None})
    opened.scope = scope
    try:
        with bookkeeping:
            yield scope
    finally:
        opened.scope = outer


class variable_scope(contextlib.ContextDecorator):
    """Opens a scope by name, by object, or else under a new name made from `default_name`, and a name scope with it."""

    def __init__(
        self,
        name_or_scope: str | VariableScope | None,
        default_name: str | None = None,
        values: Iterable[Any] | None = None,
        initializer: Any = None,
        regularizer: Any = None,
        caching_device: Any = None,
        partitioner: Any = None,
        custom_getter: Any = None,
        reuse: Any = None,
        dtype: Any = None,
        use_resource: bool | None = None,
        constraint: Any = None,
        auxiliary_name_scope: bool = True,
    ) -> None:
        if name_or_scope is None and default_name is None:
            raise TypeError("variable_scope needs a name, a scope or a default_name")
        if not isinstance(auxiliary_name_scope, bool):
            raise TypeError(f"auxiliary_name_scope must be True or False, not {auxiliary_name_scope!r}")
        self._target, self._default_name = name_or_scope, default_name or ""
        self._graph = None if values is None else graph_of(values)
        self._reuse, self._opens_name_scope = reuse, auxiliary_name_scope
        self._settings = {
            "initializer": initializer,
            "regularizer": regularizer,
            "caching_device": caching_device,
            "partitioner": partitioner,
            "custom_getter": custom_getter,
            "dtype": dtype,
            "use_resource": use_resource,
            "constraint": constraint,
        }
        self._open: list[tuple[contextlib.ExitStack, VariableScope, Any]] = []

    def __enter__(self) -> VariableScope:
        target = self._target
        if not isinstance(target, str | VariableScope | None):
            raise TypeError(f"name_or_scope must be a string or a VariableScope, not {target!r}")
        if target is None and self._reuse:
            raise ValueError("reuse needs a name or a scope, since a default_name always gives a new scope")
        with contextlib.ExitStack() as stack:
            if self._graph is not None:
                stack.enter_context(self._graph.as_default())
            label = target.name.rpartition("/")[2] if isinstance(target, VariableScope) else target
            prefix = ""
            if not self._opens_name_scope:
                prefix = get_name_scope() and get_name_scope() + "/"
            elif label != "":
                prefix = stack.enter_context(name_scope(label, self._default_name))
            target = unused_scope_name(self._default_name) if target is None else target
            scope = stack.enter_context(bare_variable_scope(target, self._reuse, prefix, **self._settings))
            self._open.append((stack.pop_all(), scope, get_store().open))
        return scope

    def __exit__(self, *exception: object) -> None:
        stack, scope, opened = self._open[-1]
        if opened.scope is not scope and exception[0] is None:
            raise RuntimeError(f"Improper nesting of variable_scope: {scope.name!r} ends before a scope inside it")
        self._open.pop()
        stack.close()


def variable_op_scope(
    values: Iterable[Any] | None, name_or_scope: Any, default_name: str | None = None, *args: Any, **kwargs: Any
) -> variable_scope:
    """`variable_scope`, with an older order of arguments."""
    return variable_scope(name_or_scope, default_name, values, *args, **kwargs)


def no_regularizer(_: Any) -> None:
    """A regularizer that keeps a variable from inheriting its scope's."""
