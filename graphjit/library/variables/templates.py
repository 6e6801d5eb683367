"""`make_template`: a function that makes its variables on the first call, and reuses them on every later one."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from graphjit.graph import GraphKeys, get_collection, get_collection_ref
from graphjit.library.tracking.base import Trackable, is_trackable
from graphjit.library.variables.scopes import VariableScope, bare_variable_scope, unused_scope_name, variable_scope
from graphjit.library.variables.store import get_store


@contextlib.contextmanager
def capture_dependencies(template: Any) -> Iterator[None]:
    """What `get_variable` makes in the template's scope becomes its dependency, through any template inside it."""
    store, prefix = get_store(), f"{template.variable_scope.name}/"
    count = len(store.shared)
    yield
    for name in reversed(list(itertools.islice(reversed(store.shared), len(store.shared) - count))):
        inner = store.templates.get(name)
        label, held = (name, store.shared[name]) if inner is None else (inner.variable_scope.name, inner)
        if label.startswith(prefix) and is_trackable(held):
            template._track_trackable(held, label.removeprefix(prefix), overwrite=True)
            store.templates[name] = template


class Template(Trackable):
    def __init__(
        self,
        name: str,
        func: Callable[..., Any],
        create_scope_now: bool = False,
        unique_name: str | None = None,
        custom_getter: Callable[..., Any] | None = None,
    ) -> None:
        if name is None:
            raise ValueError("A template's name cannot be None.")
        self.name, self.func = name, func
        self.variable_scope: VariableScope | None = None
        self._unique_name, self._custom_getter = unique_name, custom_getter
        self._variables_created = False
        if create_scope_now:
            with bare_variable_scope(unique_name or unused_scope_name(name), custom_getter=custom_getter) as scope:
                self.variable_scope = scope

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.variable_scope is None:
            block = variable_scope(self._unique_name, self.name, custom_getter=self._custom_getter)
        else:
            block = variable_scope(self.variable_scope, reuse=self._variables_created)
        with block as scope:
            self.variable_scope = self.variable_scope or scope
            trainable = get_collection_ref(GraphKeys.TRAINABLE_VARIABLES)
            count, repeated = len(trainable), self._variables_created
            with capture_dependencies(self):
                result = self.func(*args, **kwargs)
            self._variables_created = True
        if repeated and len(trainable) > count:
            raise ValueError(
                f"Template {self.name} made trainable variables after its first call: {trainable[count:]}. "
                "Only those from tf.get_variable are shared"
            )
        return result

    @property
    def variable_scope_name(self) -> str | None:
        """The prefix of the variables' names, with its slash."""
        if self.variable_scope is None:
            return None
        name = self.variable_scope.name
        return name if not name or name.endswith("/") else name + "/"

    def _collection(self, key: str) -> list[Any]:
        return get_collection(key, self.variable_scope_name) if self._variables_created else []

    @property
    def non_trainable_variables(self) -> list[Any]:
        trainable = set(self.trainable_variables)
        return [variable for variable in self.global_variables if variable not in trainable]

    global_variables = property(lambda self: self._collection(GraphKeys.GLOBAL_VARIABLES))
    local_variables = property(lambda self: self._collection(GraphKeys.LOCAL_VARIABLES))
    trainable_variables = trainable_weights = property(lambda self: self._collection(GraphKeys.TRAINABLE_VARIABLES))
    variables = weights = property(lambda self: self.global_variables + self.local_variables)
    non_trainable_weights = non_trainable_variables
    var_scope = _variable_scope = property(lambda self: self.variable_scope)
    _func = property(lambda self: self.func)


def make_template(
    name_: str,
    func_: Callable[..., Any],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    custom_getter_: Callable[..., Any] | None = None,
    **kwargs: Any,
) -> Template:
    """Wraps `func_`, with `kwargs` filled in. Its scope is opened where it is first called, or here if asked."""
    function = functools.partial(func_, **kwargs) if kwargs else func_
    return Template(name_, function, create_scope_now_, unique_name_, custom_getter_)
