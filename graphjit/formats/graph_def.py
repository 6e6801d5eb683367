"""Writes graphs and ops as GraphDef and NodeDef messages.

Python values that an op holds (`attr.Object`) are left out.
"""

from __future__ import annotations

import os
from typing import Any

from graphjit.formats import protos
from graphjit.formats.attrs import kind_of, write_attr
from graphjit.formats.files import Path
from graphjit.formats.messages import write_message
from graphjit.graph import Graph, Operation, version


def write_node(op: Operation, node: Any, add_shapes: bool = False) -> Any:
    node.name, node.op, node.device = op.name, op.type, op.device
    node.input.extend([tensor.name if tensor.value_index else tensor.op.name for tensor in op.inputs])
    node.input.extend([f"^{other.name}" for other in op.control_inputs])
    for name, value in op.attrs.items():
        declared = op.definition.attr_kinds.get(name)
        kind = kind_of(value) if declared is None else declared.kind
        if kind != "object" and value is not None:
            write_attr(kind, value, node.attr[name])
    if op.custom_gradient is not None:
        # The function stays behind. Under a name that nothing has registered, its absence is an error.
        node.attr["_gradient_op_type"].s = b"CustomGradient"
    if add_shapes and op.outputs:
        write_attr("list(shape)", [tensor.shape for tensor in op.outputs], node.attr["_output_shapes"])
    return node


def as_node_def(op: Operation) -> Any:
    return write_node(op, protos.NodeDef())


def graph_def_versions() -> Any:
    return protos.VersionDef(producer=version.GRAPH_DEF_VERSION, min_consumer=version.GRAPH_DEF_VERSION_MIN_CONSUMER)


def write_graph_def(graph: Graph, message: Any, add_shapes: bool = False) -> Any:
    for op in graph.get_operations():
        write_node(op, message.node.add(), add_shapes)
    message.versions.CopyFrom(graph_def_versions())
    return message


def as_graph_def(graph: Graph, add_shapes: bool = False) -> Any:
    return write_graph_def(graph, protos.GraphDef(), add_shapes)


def write_graph(graph_or_graph_def: Any, logdir: Path, name: Path, as_text: bool = True) -> str:
    """Writes a Graph, or any message, to the file `name` in `logdir`. Gives the file's path."""
    message = as_graph_def(graph_or_graph_def) if isinstance(graph_or_graph_def, Graph) else graph_or_graph_def
    if not hasattr(message, "SerializeToString"):
        raise TypeError(f"write_graph takes a Graph or a GraphDef, not a {type(message).__name__}")
    path = os.path.join(os.fsdecode(logdir), os.fsdecode(name))
    write_message(message, path, as_text)
    return path
