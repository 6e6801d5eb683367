"""Graphs and ops as GraphDef and NodeDef messages.

The graph level knows nothing of protocol buffers, so this module attaches `Graph.as_graph_def`, `Operation.node_def`
and their kin. Python values that an op holds (`attr.Object`) are left out.
"""

from __future__ import annotations

import os
from typing import Any

from graphjit import version
from graphjit.formats import protos
from graphjit.formats.attrs import kind_of, op_def, write_attr
from graphjit.formats.files import Path
from graphjit.formats.messages import write_message
from graphjit.formats.tensors import make_tensor_proto, shape_as_proto
from graphjit.graph import Graph, Operation, TensorShape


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


def graph_def_versions(graph: Graph) -> Any:
    return protos.VersionDef(producer=version.GRAPH_DEF_VERSION, min_consumer=version.GRAPH_DEF_VERSION_MIN_CONSUMER)


def write_graph_def(graph: Graph, message: Any, add_shapes: bool = False) -> Any:
    for op in graph.get_operations():
        write_node(op, message.node.add(), add_shapes)
    message.versions.CopyFrom(graph_def_versions(graph))
    return message


def as_graph_def(graph: Graph, from_version: int | None = None, add_shapes: bool = False) -> Any:
    """The whole graph, whatever `from_version` says. `add_shapes` records static shapes in `_output_shapes` attrs."""
    return write_graph_def(graph, protos.GraphDef(), add_shapes)


def write_graph(graph_or_graph_def: Any, logdir: Path, name: Path, as_text: bool = True) -> str:
    """Writes a Graph, or any message, to the file `name` in `logdir`. Gives the file's path."""
    message = as_graph_def(graph_or_graph_def) if isinstance(graph_or_graph_def, Graph) else graph_or_graph_def
    if not hasattr(message, "SerializeToString"):
        raise TypeError(f"write_graph takes a Graph or a GraphDef, not a {type(message).__name__}")
    path = os.path.join(os.fsdecode(logdir), os.fsdecode(name))
    write_message(message, path, as_text)
    return path


_ATTACHED: dict[type, dict[str, Any]] = {
    Graph: {"as_graph_def": as_graph_def, "graph_def_versions": property(graph_def_versions)},
    Operation: {
        "node_def": property(lambda op: write_node(op, protos.NodeDef())),
        "op_def": property(lambda op: op_def(op.definition)),
        "__str__": lambda op: str(op.node_def),
        "_array_as_proto": staticmethod(make_tensor_proto),
    },
    TensorShape: {"as_proto": shape_as_proto},
}
for _class, _members in _ATTACHED.items():
    for _name, _member in _members.items():
        setattr(_class, _name, _member)
