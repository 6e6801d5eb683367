"""Writes graphs, ops and functions as GraphDef, NodeDef and FunctionDef messages.

Of the Python values that an op holds (`attr.Object`), the functions of datasets are written, and the rest left out.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from graphjit.formats import protos
from graphjit.formats.attrs import kind_of, write_attr
from graphjit.formats.files import Path
from graphjit.formats.functions import Call, Library, StoredFunction, library_of, write_library
from graphjit.formats.messages import write_message
from graphjit.graph import Graph, Operation, Tensor, version


@runtime_checkable
class TracedFunction(Protocol):
    """A function that is a graph of its own, as those of datasets are."""

    name: str
    parameters: Sequence[Tensor]
    outputs: Sequence[Tensor] | Tensor
    ops: Sequence[Operation]
    has_effects: bool


def _plain_name(tensor: Tensor) -> str:
    return tensor.name if tensor.value_index else tensor.op.name


def _is_self_contained(inner: set[Operation], call_op: Operation, waiting: Mapping[Operation, list[Operation]]) -> bool:
    users = [user for op in inner for user in (*waiting.get(op, ()), *(y for x in op.outputs for y in x._consumers))]
    return all(user in inner or user is call_op for user in users)


def _whole_calls(ops: Sequence[Operation]) -> tuple[dict[Operation, Call], set[Operation]]:
    """The inlined calls that can be written as calls, and the ops that they replace."""
    recorded = library_of(ops[0].graph).calls if ops else {}
    calls: dict[Operation, Call] = {}
    replaced: set[Operation] = set()
    if not recorded:
        return calls, replaced
    every, waiting = ops[0].graph.get_operations(), dict[Operation, list[Operation]]()
    for op in every:
        for other in op.control_inputs:
            waiting.setdefault(other, []).append(op)
    for op in reversed(ops):  # an outer call comes before those in its body
        if op in recorded and op not in replaced:
            call = recorded[op]
            inner = {x for x in every[call.start._id - 1 : op._id - 1] if x.name.startswith(f"{op.name}/")}
            inner.update(x.op for x in call.arguments)
            if _is_self_contained(inner, op, waiting):
                calls[op] = call
                replaced |= inner
    return calls, replaced


class _Writer:
    """Writes the nodes of one graph or function, and gathers the functions that they name."""

    def __init__(self, ops: Sequence[Operation], library: Library, add_shapes: bool = False) -> None:
        self.library, self.add_shapes = library, add_shapes
        self.calls, replaced = _whole_calls(ops)
        self.ops = [op for op in ops if op not in replaced]
        self.spell: Callable[[Tensor], str] = _plain_name
        self.renamed: dict[Operation, str] = {}

    def node(self, op: Operation, node: Any) -> Any:
        node.name, node.op, node.device = op.name, op.type, op.device
        inputs, controls = list(op.inputs), op.control_inputs
        if (call := self.calls.get(op)) is None:
            self._attrs(op, node)
            inputs = inputs[: len(op.outputs)] if op.type == "IdentityN" else inputs  # see `calls.publish`
        else:
            copies = [x.op for x in call.arguments]
            node.op, inputs = call.function.name, [copy.inputs[0] for copy in copies]
            waits = (other for inner in (*copies, call.start) for other in inner.control_inputs)
            controls = [other for other in dict.fromkeys(waits) if other not in copies]
        node.input.extend(map(self.spell, inputs))
        node.input.extend([f"^{self.renamed.get(other, other.name)}" for other in controls])
        if self.add_shapes and op.outputs:
            write_attr("list(shape)", [tensor.shape for tensor in op.outputs], node.attr["_output_shapes"])
        return node

    def _attrs(self, op: Operation, node: Any) -> None:
        for name, value in op.attrs.items():
            declared = op.definition.attr_kinds.get(name)
            kind = kind_of(value) if declared is None else declared.kind
            if kind != "object" and value is not None:
                write_attr(kind, value, node.attr[name])
            elif isinstance(value, TracedFunction):
                node.attr[name].func.name = self._traced(value)
        if op.custom_gradient is not None:
            # The function stays behind. Under a name that nothing has registered, its absence is an error.
            node.attr["_gradient_op_type"].s = b"CustomGradient"

    def _traced(self, function: TracedFunction) -> str:
        results = [function.outputs] if isinstance(function.outputs, Tensor) else list(function.outputs)
        ops = _needed([*function.ops, *(x.op for x in results)])
        parameters = {x: f"arg{number}" for number, x in enumerate(function.parameters)}
        named = {f"result{number}": x for number, x in enumerate(results)}
        message = function_def(ops, parameters, named, self.library, in_order=function.has_effects)
        _share(message.node_def, {node.name for node in message.node_def})
        name = message.signature.name = f"{function.name.rpartition('/')[2]}_{digest(message)}"
        self.library.functions.setdefault(name, StoredFunction(message, self.library.functions))
        return name


def _needed(last: list[Operation]) -> list[Operation]:
    found = set(last)
    for op in last:
        new = {*(x.op for x in op.inputs), *op.control_inputs} - found
        found |= new
        last += new
    return sorted(found, key=lambda op: op._id)


def _share(nodes: Any, names: set[str]) -> None:
    """A dataset's function has its own copy of the op of a table or a queue, and TensorFlow joins them by name."""
    for node in nodes:
        is_private = node.name in names and "shared_name" in node.attr and not node.attr["shared_name"].s
        if is_private and not node.input and not node.op.startswith("Variable"):
            node.attr["shared_name"].s = node.name.encode()


def digest(message: Any) -> str:
    """A short text that follows from a message's contents, for use in names."""
    return hashlib.sha256(message.SerializeToString(deterministic=True)).hexdigest()[:10]


def function_def(
    ops: Sequence[Operation],
    parameters: Mapping[Tensor, str],
    results: Mapping[str, Tensor],
    library: Library,
    in_order: bool = False,
) -> Any:
    """A FunctionDef that has no name yet. The functions that it names are added to `library`.

    With `in_order`, each op that has state waits for the one before it.
    """
    message, writer = protos.FunctionDef(), _Writer(ops, library)
    if ops and not library.add(library_of(ops[0].graph).functions):
        writer.calls, writer.ops = {}, list(ops)

    def spell(tensor: Tensor) -> str:
        op, index = tensor.op, tensor.value_index
        if tensor in parameters:
            return parameters[tensor]
        if op in writer.calls:
            return f"{op.name}:{writer.calls[op].function.definition.signature.output_arg[index].name}:0"
        places = [f"{x.name}:{k}" for x in op.definition.output_args for k in range(x.count(op.attrs))]
        return f"{op.name}:{places[index]}"

    writer.spell, writer.renamed = spell, {tensor.op: name for tensor, name in parameters.items()}
    for tensor, name in parameters.items():
        message.signature.input_arg.add(name=name, type=tensor.dtype.base_dtype.as_datatype_enum)
    for name, tensor in results.items():
        message.signature.output_arg.add(name=name, type=tensor.dtype.base_dtype.as_datatype_enum)
        message.ret[name] = spell(tensor)
    message.signature.is_stateful = any(op.definition.stateful or op.definition.writes_state for op in ops)
    before = ""
    for op in writer.ops:
        if op not in writer.renamed:
            node = writer.node(op, message.node_def.add())
            has_state = op.definition.stateful or op.definition.writes_state
            if in_order and has_state and op.inputs and op.control_flow_context is None:
                node.input.extend([before] if before and before not in node.input else [])
                before = f"^{op.name}"
    if before:
        message.signature.control_output.append("effects")
        message.control_ret["effects"] = before[1:]
    return message


def as_node_def(op: Operation) -> Any:
    return _Writer([], Library()).node(op, protos.NodeDef())


def graph_def_versions() -> Any:
    return protos.VersionDef(producer=version.GRAPH_DEF_VERSION, min_consumer=version.GRAPH_DEF_VERSION_MIN_CONSUMER)


def write_graph_def(graph: Graph, message: Any, add_shapes: bool = False) -> Any:
    library = Library()
    library.add(library_of(graph).functions)
    writer = _Writer(graph.get_operations(), library, add_shapes)
    for op in writer.ops:
        writer.node(op, message.node.add())
    if library.functions:
        inner = [node for function in library.functions.values() for node in function.definition.node_def]
        _share(
            message.node,
            {x.name for x in inner if "shared_name" in x.attr and x.attr["shared_name"].s == x.name.encode()},
        )
    write_library(library.functions.values(), message.library)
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
