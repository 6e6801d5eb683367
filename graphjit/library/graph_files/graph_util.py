"""`tf.graph_util`: functions that prune or freeze a GraphDef. Each returns a new message and leaves its argument alone.
"""

from __future__ import annotations

import collections
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from graphjit.formats import protos
from graphjit.formats.attrs import write_attr
from graphjit.formats.functions import library_of
from graphjit.graph import Graph, Tensor, TensorShape, as_dtype, build, int32, resource
from graphjit.library.graph_files.graph_import import as_own_message, import_graph_def
from graphjit.library.graph_files.nodes import CONTROL, colocated_names, parse_edge

__all__ = [
    "convert_variables_to_constants",
    "extract_sub_graph",
    "import_graph_def",
    "must_run_on_cpu",
    "remove_training_nodes",
    "tensor_shape_from_node_def_name",
]

_VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
_STATE = ("Variable", "VariableV2", "Assign", "AssignAdd", "AssignSub", "ScatterAdd", "ScatterSub", "ScatterUpdate")
# The ops that hand a variable on without reading it, and what each becomes when the variable is a constant.
_CARRIERS = {ref + name: name for name in ("Identity", "Switch", "Enter") for ref in ("", "Ref")}
_CARRIERS |= {name: name for name in ("Merge", "NextIteration", "Exit")}
# The ops that read through a handle: what each becomes, and that op's attr for the variable's dtype.
_READERS = {
    "ReadVariableOp": ("Identity", "T"),
    "ResourceGather": ("GatherV2", "Tparams"),
    "ResourceGatherNd": ("GatherNd", "Tparams"),
    "VariableShape": ("Shape", "T"),
}


# Graph tools that were copied from TensorFlow import these four by name.
def _node_name(text: str) -> str:
    return parse_edge(text)[0]


def _extract_graph_summary(graph_def: Any) -> tuple[dict[str, list[str]], dict[str, Any], dict[str, int]]:
    """By name: the nodes that each node needs or is colocated with, the node itself, and its position."""
    nodes = {node.name: node for node in graph_def.node}
    inputs = {name: [*map(_node_name, node.input), *colocated_names(node)] for name, node in nodes.items()}
    return inputs, nodes, {name: position for position, name in enumerate(nodes)}


def _assert_nodes_are_present(name_to_node: Collection[str], nodes: Iterable[str]) -> None:
    for name in nodes:
        if name not in name_to_node:
            raise AssertionError(f"{name} is not in graph")


def _bfs_for_reachable_nodes(target_nodes: Iterable[str], name_to_input_name: Mapping[str, list[str]]) -> set[str]:
    found, pending = set(), list(target_nodes)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += name_to_input_name.get(name, ())
    return found


def extract_sub_graph(graph_def: Any, dest_nodes: Iterable[str]) -> Any:
    """The nodes named, and all that they need or are colocated with, in their old order."""
    graph_def = as_own_message(protos.GraphDef, graph_def)
    if isinstance(dest_nodes, str | bytes):
        raise TypeError("dest_nodes must be a list.")
    (inputs, nodes, _), dest_nodes = _extract_graph_summary(graph_def), list(dest_nodes)
    _assert_nodes_are_present(nodes, dest_nodes)
    needed = _bfs_for_reachable_nodes(dest_nodes, inputs)
    kept = [node for name, node in nodes.items() if name in needed]
    return protos.GraphDef(node=kept, versions=graph_def.versions, library=graph_def.library)


def _value_of(graph: Graph, name: str) -> Tensor:
    """A tensor whose fetch gives the variable's value and does nothing else."""
    op = graph.get_operation_by_name(name)
    if op.type != "VarHandleOp":
        return op.outputs[0]
    for reader in op.outputs[0].consumers():
        if reader.type == "ReadVariableOp" and not reader.control_inputs:
            return reader.outputs[0]
    with graph.control_dependencies(None):
        return build("ReadVariableOp", op.outputs[0], dtype=op.attrs["dtype"])


def make_constant(node: Any, name: str, value: np.ndarray) -> None:
    node.Clear()
    node.name, node.op = name, "Const"
    write_attr("type", as_dtype(value.dtype), node.attr["dtype"])
    write_attr("tensor", value, node.attr["value"])


def _read_constant(graph_def: Any, node: Any, dtype: int) -> None:
    """Turns an op that reads through a handle into one that takes the value."""
    node.op, type_attr = _READERS[node.op]
    for name in "dtype", "validate_indices":
        node.attr.pop(name, None)
    node.attr[type_attr].type = dtype
    if node.op == "GatherV2":
        name = f"{node.name}/axis"
        make_constant(graph_def.node.add(), name, np.array(node.attr["batch_dims"].i, np.int32))
        node.input.insert(2, name)
        node.attr["batch_dims"].i, node.attr["Taxis"].type = node.attr["batch_dims"].i, int32.as_datatype_enum


def _with_calls_inlined(graph_def: Any) -> Any:
    """A function cannot take a constant in place of a variable's handle, but the ops of its body can be changed to."""
    with Graph().as_default() as graph:
        import_graph_def(graph_def, name="")
    library_of(graph).calls.clear()
    return graph.as_graph_def()


def convert_variables_to_constants(
    sess: Any,
    input_graph_def: Any,
    output_node_names: Iterable[str],
    variable_names_whitelist: Collection[str] | None = None,
    variable_names_blacklist: Collection[str] | None = None,
) -> Any:
    """Freezes a graph: what the outputs need, with each variable replaced by its value in `sess`.

    With a whitelist only those variables are replaced; those on the blacklist never are.
    """
    frozen = extract_sub_graph(input_graph_def, output_node_names)
    if any(x.type == resource.as_datatype_enum for f in frozen.library.function for x in f.signature.input_arg):
        frozen = extract_sub_graph(_with_calls_inlined(frozen), output_node_names)
    frozen.ClearField("versions")  # as in TensorFlow; an import then lets a scalar placeholder take any shape
    chosen = [
        node
        for node in frozen.node
        if node.op in _VARIABLES
        and (variable_names_whitelist is None or node.name in variable_names_whitelist)
        and (variable_names_blacklist is None or node.name not in variable_names_blacklist)
    ]
    values = sess.run([_value_of(sess.graph, node.name) for node in chosen])
    consumers = collections.defaultdict(list)
    for node in frozen.node:
        for position, text in enumerate(node.input):
            consumers[parse_edge(text)].append((node, position))
    for variable, value in zip(chosen, values):
        dtype, is_handle = as_dtype(variable.attr["dtype"].type), variable.op == "VarHandleOp"
        make_constant(variable, variable.name, np.asarray(value, dtype.numpy))
        pending = consumers.pop((variable.name, 0), [])
        while pending:
            node, position = pending.pop()
            if node.op in _READERS and not position:
                _read_constant(frozen, node, dtype.as_datatype_enum)
            elif node.op == "IdentityN" and is_handle:
                node.attr["T"].list.type[position] = dtype.as_datatype_enum
                node.attr.pop("_output_shapes", None)
                pending += consumers.pop((node.name, position), [])
            elif node.op in _CARRIERS and not position and (is_handle or node.op.startswith("Ref")):
                node.op, node.attr["T"].type = _CARRIERS[node.op], dtype.as_datatype_enum
                node.attr.pop("_output_shapes", None)
                for output in range(1 + (node.op == "Switch")):
                    pending += consumers.pop((node.name, output), [])
    return frozen


def remove_training_nodes(input_graph: Any, protected_nodes: Collection[str] | None = None) -> Any:
    """Splices out the CheckNumerics nodes, and the Identity nodes that have no part in a control edge."""
    graph_def, protected = as_own_message(protos.GraphDef, input_graph), set(protected_nodes or ())
    checks = {node.name for node in graph_def.node if node.op == "CheckNumerics"} - protected
    inputs = {
        node.name: [text for text in node.input if text[:1] != "^" or text[1:] not in checks] for node in graph_def.node
    }
    for name, texts in inputs.items():
        for source, index in map(parse_edge, texts):
            if index == CONTROL:
                protected |= {name, source}
    spliced = {
        node.name: node.input[0]
        for node in graph_def.node
        if node.input and (node.name in checks or (node.op == "Identity" and node.name not in protected))
    }

    def resolve(text: str) -> str:
        passed: dict[str, None] = {}
        while (name := text.removesuffix(":0")) in spliced and name not in passed:
            passed[name], text = None, spliced[name]
        spliced.update(dict.fromkeys(passed, text))
        return text

    library = graph_def.library if graph_def.library.function else None
    result = protos.GraphDef(node=[node for node in graph_def.node if node.name not in spliced], library=library)
    for node in result.node:
        node.input[:] = [resolve(text) for text in inputs[node.name]]
        if others := colocated_names(node):
            node.attr["_class"].list.s[:] = [f"loc:@{other}".encode() for other in others if other not in spliced]
    return result


def tensor_shape_from_node_def_name(graph: Graph, input_name: str) -> TensorShape:
    """The static shape of what an entry of `NodeDef.input` names."""
    return graph.get_tensor_by_name(input_name if ":" in input_name else f"{input_name}:0").shape


def must_run_on_cpu(node: Any, pin_variables_on_cpu: bool = False) -> bool:
    """Whether TensorFlow's GPU kernels leave this op or NodeDef to the CPU."""
    node = getattr(node, "node_def", node)
    if node.op == "Const":
        return as_dtype(node.attr["dtype"].type).name in ("string", "int32")
    if node.op in ("DynamicStitch", "ParallelDynamicStitch", "Cast"):
        return node.attr["SrcT" if node.op == "Cast" else "T"].type == int32.as_datatype_enum
    return pin_variables_on_cpu and node.op in _STATE
