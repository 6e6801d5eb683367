"""The functions of a graph, which are kept as FunctionDef messages.

A call is inlined when it is made or imported, so the compiler never sees a function. The graph remembers which ops
stand for each call, and an export writes the call in their place.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from graphjit.graph import Graph, Operation, Tensor, version


@dataclasses.dataclass(eq=False)
class StoredFunction:
    definition: Any  # a FunctionDef
    library: Mapping[str, StoredFunction]  # where the functions that it names are found; it is among them
    producer: int = version.GRAPH_DEF_VERSION
    gradient: str = ""  # the name of the function that gives its gradient
    python_gradient: Callable[..., Any] | None = None
    source: Graph | None = None  # keeps the Python functions of its `py_func` ops alive

    @property
    def name(self) -> str:
        return self.definition.signature.name

    def same_as(self, other: StoredFunction) -> bool:
        return self is other or (self.definition == other.definition and self.gradient == other.gradient)


class Call(NamedTuple):
    """An inlined call. Its ops are the copies of the arguments, and those from `start` up to the op that it is for."""

    function: StoredFunction
    arguments: list[Tensor]
    start: Operation


class Library:
    def __init__(self) -> None:
        self.functions: dict[str, StoredFunction] = {}
        self.calls: dict[Operation, Call] = {}

    def add(self, functions: Mapping[str, StoredFunction]) -> bool:
        """Adds all, or none if TensorFlow 1.14 may not know their ops, or if one's name stands for another function."""
        for name, function in functions.items():
            if function.producer > version.GRAPH_DEF_VERSION or not function.same_as(
                self.functions.get(name, function)
            ):
                return False
        self.functions = {**functions, **self.functions}
        return True


def library_of(graph: Graph) -> Library:
    return vars(graph).setdefault("_library", Library())


def read_library(graph_def: Any, known: Mapping[str, StoredFunction]) -> dict[str, StoredFunction]:
    """The functions of a GraphDef, together with those that are `known` already."""
    functions, producer = dict(known), graph_def.versions.producer
    gradients = {entry.function_name: entry.gradient_func for entry in graph_def.library.gradient}
    for message in graph_def.library.function:
        name, definition = message.signature.name, type(message)()
        definition.CopyFrom(message)
        functions[name] = StoredFunction(definition, functions, producer, gradients.get(name, ""))
    return functions


def write_library(functions: Iterable[StoredFunction], message: Any) -> None:
    for function in functions:
        message.function.append(function.definition)
        if function.gradient:
            message.gradient.add(function_name=function.name, gradient_func=function.gradient)


def _named_functions(node: Any) -> Iterator[str]:
    yield node.op
    for value in node.attr.values():
        kind = value.WhichOneof("value")
        yield from (x.name for x in ([value.func] if kind == "func" else value.list.func if kind == "list" else ()))


def nodes_in_use(nodes: Iterable[Any], definitions: Mapping[str, Any]) -> Iterator[Any]:
    """The NodeDefs, and then those of each FunctionDef that they lead to."""
    pending, seen = [nodes], set()
    while pending:
        for node in pending.pop():
            yield node
            for name in _named_functions(node) if definitions else ():
                if name in definitions and name not in seen:
                    seen.add(name)
                    pending.append(definitions[name].node_def)
