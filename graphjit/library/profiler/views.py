"""Arranges the figures of ops into a tree, prunes it by the options, and gives it as a message and as text."""

from __future__ import annotations

import collections
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graphjit.formats import protos
from graphjit.graph import Operation
from graphjit.library.profiler.options import Options

ROOT = "_TFProfRoot"
# Each figure's name in the options, and in the messages.
_FIELDS = {"params": "parameters", "float_ops": "float_ops", "micros": "exec_micros"}


class Entry(NamedTuple):
    """One op, the types by which it can be chosen, and its figures under their names in the options."""

    op: Operation
    types: list[str]
    figures: collections.Counter[str]


@dataclass
class Node:
    name: str
    entries: list[Entry] = field(default_factory=list)
    children: list[Node] = field(default_factory=list)
    total: collections.Counter[str] = field(default_factory=collections.Counter)

    @property
    def own(self) -> collections.Counter[str]:
        return sum((entry.figures for entry in self.entries), collections.Counter(occurrence=len(self.entries)))


def _matches(options: Options, key: str, names: Iterable[str]) -> bool:
    return any(re.fullmatch(pattern, name) for name in names for pattern in options.get(key, ()))


def accounted(entries: Iterable[Entry], options: Options) -> list[Entry]:
    return [entry for entry in entries if _matches(options, "account_type_regexes", entry.types)]


def by_scope(entries: Iterable[Entry]) -> Node:
    nodes = {"": Node(ROOT)}

    def node_of(name: str) -> Node:
        if name not in nodes:
            nodes[name] = Node(name)
            node_of(name.rpartition("/")[0]).children.append(nodes[name])
        return nodes[name]

    for entry in entries:
        node_of(entry.op.name).entries.append(entry)
    return nodes[""]


def grouped(entries: Iterable[Entry], key: Callable[[Operation], str]) -> Node:
    groups: dict[str, Node] = {}
    for entry in entries:
        name = key(entry.op)
        groups.setdefault(name, Node(name)).entries.append(entry)
    return Node(ROOT, children=list(groups.values()))


def _add_up(node: Node) -> collections.Counter[str]:
    node.total = sum(map(_add_up, node.children), node.own)
    return node.total


def _is_shown(node: Node, depth: int, options: Options) -> bool:
    return (
        depth <= options.get("max_depth", 10)
        and all(node.own[key] >= options.get(f"min_{key}", 0) for key in (*_FIELDS, "occurrence"))
        and _matches(options, "show_name_regexes", [node.name])
        and not _matches(options, "hide_name_regexes", [node.name])
    )


def _shown(nodes: Iterable[Node], depth: int, options: Options, started: bool) -> Iterator[Node]:
    """The shown children of a hidden node take its place."""
    for node in nodes:
        inside = started or _matches(options, "start_name_regexes", [node.name])
        trimmed = _matches(options, "trim_name_regexes", [node.name])
        below = [] if trimmed else list(_shown(node.children, depth + inside, options, inside))
        if inside and _is_shown(node, depth, options):
            yield Node(node.name, node.entries, below, node.total)
        else:
            yield from below


def _sort(node: Node, order: str) -> None:
    node.children.sort(key=lambda child: (-child.total[order], child.name))
    for child in node.children:
        _sort(child, order)


def pruned(root: Node, options: Options) -> Node:
    _add_up(root)
    shown = Node(ROOT, [], list(_shown(root.children, 2, options, False)), root.total)  # the root is at depth 1
    if options.get("account_displayed_op_only"):
        _add_up(shown)
    _sort(shown, options.get("order_by", "name"))
    return shown


def _fill(message: Any, node: Node) -> Any:
    message.name, own = node.name, node.own
    for key, name in _FIELDS.items():
        setattr(message, name, own[key])
        setattr(message, f"total_{name}", node.total[key])
    return message


def as_graph_node(node: Node) -> Any:
    message = _fill(protos.GraphNodeProto(children=map(as_graph_node, node.children)), node)
    message.run_count, message.total_run_count = node.own["runs"], node.total["runs"]
    message.total_definition_count = node.total["occurrence"]
    return message


def as_multi_graph_node(node: Node) -> Any:
    members = [as_graph_node(Node(entry.op.name, [entry], [], entry.figures)) for entry in node.entries]
    children = map(as_multi_graph_node, node.children)
    return _fill(protos.MultiGraphNodeProto(graph_nodes=members, children=children), node)


def chained(root: Node) -> Node:
    """TensorFlow's form for op types: each is the only child of the one before, and its totals include the rest."""
    rest: list[Node] = []
    for node in reversed(root.children):
        rest = [Node(node.name, node.entries, rest, sum((x.total for x in rest), node.own))]
    return Node(ROOT, [], rest, root.total)


def _amount(key: str, value: int) -> str:
    units = [(1e6, "sec"), (1e3, "ms")] if key == "micros" else [(1e9, "b"), (1e6, "m"), (1e3, "k")]
    small = f"{value}us" if key == "micros" else str(value)
    return next((f"{value / size:.2f}{unit}" for size, unit in units if value >= size), small)


def _lines(node: Node, keys: Sequence[str], depth: int) -> Iterator[str]:
    own, units = node.own, {"params": " params", "float_ops": " flops", "micros": ""}
    parts = [f"{_amount(k, own[k]) if node.entries else '--'}/{_amount(k, node.total[k])}{units[k]}" for k in keys]
    yield f"{'  ' * depth}{node.name} ({', '.join(parts)})"
    for child in node.children:
        yield from _lines(child, keys, depth + 1)


def as_text(root: Node, options: Options) -> str:
    """Each line has a node's own figures, and those of all that is below it."""
    keys = [key for key in _FIELDS if key in options.get("select", ())]
    titles = {"params": "# parameters", "float_ops": "# float_ops", "micros": "execution time"}
    heading = " | ".join(["node name", *(titles[key] for key in keys)])
    return "\n".join(["Profile:", heading, *_lines(root, keys, 0), ""])
