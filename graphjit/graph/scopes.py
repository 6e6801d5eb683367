"""Scopes and collections of the default graph, as module-level functions."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from graphjit.graph.conversion import convert_to_tensor
from graphjit.graph.defaults import graph_stack
from graphjit.graph.graph import get_default_graph, graph_of, lasting_graph


class name_scope(contextlib.ContextDecorator):
    """Opens `name`, or `default_name` if that is None. The graph of `values` is the default inside."""

    def __init__(self, name: str | None, default_name: str | None = None, values: Iterable[Any] | None = None) -> None:
        self.name = default_name if name is None else name
        self._values = values
        self._open: list[AbstractContextManager[str]] = []

    def _recreate_cm(self) -> name_scope:
        # Each call of a decorated function gets its own, since calls may come from several threads.
        return name_scope(self.name, None, self._values)

    @contextlib.contextmanager
    def _in_graph_of(self, values: Iterable[Any]) -> Iterator[str]:
        if self.name is None:
            raise ValueError("name_scope needs a name or a default_name when it is given values")
        graph = graph_of(values)
        with graph.as_default(), graph.name_scope(self.name) as scope:
            yield scope

    def __enter__(self) -> str:
        block = get_default_graph().name_scope(self.name) if self._values is None else self._in_graph_of(self._values)
        scope = block.__enter__()
        self._open.append(block)
        return scope

    def __exit__(self, *exception: object) -> None:
        self._open.pop().__exit__(None, None, None)


def op_scope(values: Iterable[Any], name: str | None, default_name: str | None = None) -> name_scope:
    return name_scope(name, default_name, values)


def get_name_scope() -> str:
    return get_default_graph().get_name_scope()


def strip_name_scope(name: str, export_scope: str | None) -> str:
    """`name` may be that of a control input (`^name`) or of a colocation group (`loc:@name`)."""
    if not export_scope:
        return name
    return re.sub(rf"^(\^|loc:@|){re.escape(export_scope.rstrip('/'))}/+", r"\1", name)


def prepend_name_scope(name: str, import_scope: str | None) -> str:
    return re.sub(r"^(\^|loc:@|)", lambda mark: f"{mark[0]}{import_scope.rstrip('/')}/", name) if import_scope else name


def control_dependencies(control_inputs: Iterable[Any] | None) -> AbstractContextManager[None]:
    return get_default_graph().control_dependencies(control_inputs)


@contextlib.contextmanager
def init_scope() -> Iterator[None]:
    """Makes ops outside every control dependency, cond, loop and traced function. The name scope stays."""
    inner = graph = get_default_graph()
    while graph.outer is not None:
        graph = graph.outer
    if graph.building_function:  # a plain graph that a library has marked as a function's
        plain = [other for other in graph_stack.items if not other.building_function]
        graph = plain[-1] if plain else lasting_graph()
    if graph is inner:
        with graph.control_dependencies(None):
            yield
        return
    devices = inner.scopes.devices or graph.scopes.devices
    with graph.as_default(), graph.control_dependencies(None), graph.scopes.setting(devices=devices):
        # A dataset's function opens a name scope of its own, which is no part of its variables' names.
        scope = inner.get_name_scope().removeprefix(getattr(inner, "name", "")).strip("/")
        with graph.name_scope(f"{scope}/") if scope else contextlib.nullcontext():
            yield


def device(device_name_or_function: Any) -> AbstractContextManager[None]:
    return get_default_graph().device(device_name_or_function)


def colocate_with(op: Any, ignore_existing: bool = False) -> AbstractContextManager[None]:
    if op is not None and not hasattr(op, "graph"):
        op = convert_to_tensor(op)
    return get_default_graph().colocate_with(op, ignore_existing)


def container(container_name: str) -> AbstractContextManager[str]:
    return get_default_graph().container(container_name)


def add_to_collection(name: Any, value: Any) -> None:
    get_default_graph().add_to_collection(name, value)


def add_to_collections(names: Any, value: Any) -> None:
    get_default_graph().add_to_collections(names, value)


def get_collection(key: Any, scope: str | None = None) -> list[Any]:
    return get_default_graph().get_collection(key, scope)


def get_collection_ref(key: Any) -> list[Any]:
    return get_default_graph().get_collection_ref(key)


def get_all_collection_keys() -> list[str]:
    return get_default_graph().get_all_collection_keys()
