"""Holds each graph's variables and scopes, and the switch that makes `tf.Variable` a ref or a resource variable."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from graphjit.graph import Graph, Operation, Tensor, get_default_graph
from graphjit.library.variables.scope_names import ScopeNames

_KEY = ("__variable_store",)
_resource_by_default = False


class _ThreadState(threading.local):
    """What one thread has open."""

    scope: Any = None  # the innermost VariableScope, once one has been asked for
    creators: tuple[Callable[..., Any], ...] = ()

    def __init__(self) -> None:
        self.names = ScopeNames()


class VariableStore:
    def __init__(self) -> None:
        self.shared: dict[str, Any] = {}  # what `get_variable` made, by full name
        self.partitioned: dict[str, Any] = {}  # likewise; their parts are in `shared`
        self.templates: dict[str, Any] = {}  # by a variable's name, the outermost template so far to hold it
        self.by_op: dict[Operation, Any] = {}
        self.self_contained: set[Tensor] = set()  # values that can be computed before any variable is initialised
        self.open = _ThreadState()

    _vars = property(lambda self: self.shared)  # programs reach for TensorFlow's name

    def get_variable(self, name: str, *args: Any, **kwargs: Any) -> Any:
        """`tf.get_variable` by full name, without a scope's settings. Unless `reuse` is given, it finds or makes."""
        from graphjit.library.variables.sharing import _find_or_make  # which imports this module

        return _find_or_make(name, *args, **kwargs)


def get_store(graph: Graph | None = None) -> VariableStore:
    stores = (graph or get_default_graph()).get_collection_ref(_KEY)
    if not stores:
        stores.append(VariableStore())
    return stores[0]


def enable_resource_variables() -> None:
    """Makes new variables resource variables unless they or their scope say otherwise."""
    global _resource_by_default
    _resource_by_default = True


def disable_resource_variables() -> None:
    global _resource_by_default
    _resource_by_default = False


def resource_variables_enabled() -> bool:
    return _resource_by_default
