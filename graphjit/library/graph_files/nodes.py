"""The nodes of a GraphDef or of a FunctionDef: their edges, and the order in which they can be added.

Nodes may come in any order. The only cycles allowed are those of loops, which lead from a NextIteration to a Merge.
"""

from __future__ import annotations

import contextlib
import dataclasses
import heapq
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from graphjit.formats.attrs import read_attr

CONTROL = -1  # the output index of a control edge
LOCATION = "loc:@"
# A node and one of its outputs. In a function, that is given as an output argument and a position in it.
Edge = tuple[str, "int | tuple[str, int]"]

_MOST_JOINED = 2**19
_EDGE = re.compile(r"\^([^:]+)|([^:^]+)(?::(\d{1,9}))?")
_FUNCTION_EDGE = re.compile(r"([^:^]+):([^:\d][^:]*)(?::(\d{1,9}))?")
_NAME = re.compile(r"[A-Za-z0-9._][A-Za-z0-9_.\-/>]*")


def parse_edge(text: str) -> tuple[str, int]:
    """The node and output that "node", "node:1" or "^node" stands for."""
    match = _EDGE.fullmatch(text)
    if match is None:
        raise ValueError(f"Cannot convert {text!r} to a tensor name. Expected op, op:index or ^op")
    return (match[1], CONTROL) if match[1] else (match[2], int(match[3] or 0))


def parse_function_edge(text: str) -> Edge:
    """In a function, an input is "argument", "node:output:0" or "^node"."""
    match = _FUNCTION_EDGE.fullmatch(text)
    return parse_edge(text) if match is None else (match[1], (match[2], int(match[3] or 0)))


def colocated_names(node: Any) -> list[str]:
    groups = read_attr(node.attr["_class"], "list(string)") if "_class" in node.attr else ()
    return [group.removeprefix(LOCATION) for group in groups if group.startswith(LOCATION)]


def spell(edge: Edge) -> str:
    return f"^{edge[0]}" if edge[1] == CONTROL else f"{edge[0]}:{edge[1]}"


@dataclasses.dataclass(slots=True)
class Node:
    message: Any
    inputs: list[Edge]
    back_edges: set[Edge] = dataclasses.field(default_factory=set)


@contextlib.contextmanager
def blaming(message: Any) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise ValueError(f"Cannot import node '{message.name}' of type {message.op}: {error}") from None


def read_nodes(messages: Iterable[Any], parse: Callable[[str], Edge]) -> dict[str, Node]:
    nodes: dict[str, Node] = {}
    for message in messages:
        if not _NAME.fullmatch(message.name):
            raise ValueError(f"{message.name!r} is not a valid node name")
        if message.name in nodes:
            raise ValueError(f"Node '{message.name}' is not unique")
        with blaming(message):
            nodes[message.name] = Node(message, [parse(text) for text in message.input])
    _join_all_reduces([node for node in nodes.values() if node.message.op == "NcclAllReduce"])
    return nodes


def _join_all_reduces(nodes: list[Node]) -> None:
    """Those with one `shared_name` exchange their values, so each gets the inputs of them all."""
    groups: dict[bytes, list[Node]] = {}
    for node in nodes:
        attrs = node.message.attr
        groups.setdefault(attrs["shared_name"].s if "shared_name" in attrs else b"", []).append(node)
    if sum(len(group) * sum(len(node.inputs) for node in group) for group in groups.values()) > _MOST_JOINED:
        raise ValueError(f"The graph's NcclAllReduce nodes come to more than the limit of {_MOST_JOINED} inputs")
    for group in groups.values():
        edges = sorted((edge for node in group for edge in node.inputs), key=lambda edge: edge[1] == CONTROL)
        for node in group:
            node.inputs = list(edges)


def in_order(nodes: dict[str, Node], mapped: Mapping[Edge, Any]) -> list[str]:
    """The names in the file's order, changed as little as it takes to put each node after its inputs."""
    names = list(nodes)
    consumers: dict[str, list[int]] = {name: [] for name in names}
    waiting = [0] * len(names)
    for position, (name, node) in enumerate(nodes.items()):
        for edge in node.inputs:
            if edge in mapped:
                continue
            if edge[0] not in nodes:
                raise ValueError(f"Node '{name}': Unknown input node '{spell(edge)}'")
            from_loop = edge[1] != CONTROL and nodes[edge[0]].message.op.endswith("NextIteration")
            if from_loop and node.message.op.endswith("Merge"):
                node.back_edges.add(edge)
            else:
                consumers[edge[0]].append(position)
                waiting[position] += 1
    ready, order = [position for position, count in enumerate(waiting) if not count], []
    while ready:
        order.append(names[heapq.heappop(ready)])
        for position in consumers[order[-1]]:
            waiting[position] -= 1
            if not waiting[position]:
                heapq.heappush(ready, position)
    if stuck := [name for name, count in zip(names, waiting) if count]:
        raise ValueError(f"The graph has a cycle: {len(stuck)} nodes are in it or behind it, such as '{stuck[0]}'")
    return order
