"""`import_graph_def`: adds the nodes of a GraphDef to the default graph, all of them or none.

Nodes may come in any order. The only cycles allowed are those of loops, which lead from a NextIteration to a Merge.
"""

from __future__ import annotations

import contextlib
import dataclasses
import heapq
import re
from collections.abc import Iterator, Mapping
from typing import Any

from graphjit import errors
from graphjit.formats import limits, protos
from graphjit.formats.attrs import read_attr
from graphjit.formats.tensors import padding_size
from graphjit.graph import (
    UNKNOWN,
    Graph,
    OpDef,
    Operation,
    Tensor,
    TensorLike,
    convert_to_tensor,
    graph_of,
    registry,
    version,
)
from graphjit.graph.operation import user_frame
from graphjit.library.control_flow.contexts import Verbatim, loop_of
from graphjit.library.control_flow.recovery import recover_contexts
from graphjit.library.graph_files.graph_loops import check_control_flow
from graphjit.util import as_str

CONTROL = -1  # the output index of a control edge
Edge = tuple[str, int]

_EDGE = re.compile(r"\^([^:]+)|([^:^]+)(?::(\d{1,9}))?")
_NAME = re.compile(r"[A-Za-z0-9._][A-Za-z0-9_.\-/]*")
_KNOWN_KINDS = {"_output_shapes": "list(shape)", "_gradient_op_type": "string"}
# The inputs whose values shape rules read. One repeated number can stand for billions in a file.
_STRUCTURE = re.compile(r"shape|size|axis|axes|dim|perm|multiples|paddings|crops|begin|end|strides|reduction_indices")
_LOCATION = "loc:@"
_LAST_WITH_SCALAR_FOR_UNKNOWN = 21  # up to this producer, a placeholder's empty shape meant an unknown one


def parse_edge(text: str) -> Edge:
    """The node and output that "node", "node:1" or "^node" stands for."""
    match = _EDGE.fullmatch(text)
    if match is None:
        raise ValueError(f"Cannot convert {text!r} to a tensor name")
    return (match[1], CONTROL) if match[1] else (match[2], int(match[3] or 0))


def colocated_names(node: Any) -> list[str]:
    groups = read_attr(node.attr["_class"], "list(string)") if "_class" in node.attr else ()
    return [group.removeprefix(_LOCATION) for group in groups if group.startswith(_LOCATION)]


def _spell(edge: Edge) -> str:
    return f"^{edge[0]}" if edge[1] == CONTROL else f"{edge[0]}:{edge[1]}"


@dataclasses.dataclass(slots=True)
class _Node:
    message: Any
    inputs: list[Edge]
    back_edges: set[Edge] = dataclasses.field(default_factory=set)


def as_own_message(message_class: Any, message: Any) -> Any:
    """`message` as an instance of our class. TensorBoard's classes, for one, have the same fields."""
    if isinstance(message, message_class):
        return message
    name = message_class.DESCRIPTOR.name
    if isinstance(message, type) or getattr(getattr(message, "DESCRIPTOR", None), "name", None) != name:
        raise TypeError(f"Expected a {name} message, got a {type(message).__name__}")
    return message_class.FromString(message.SerializeToString())


def _check_supported(graph_def: Any) -> None:
    versions, ours = graph_def.versions, version.GRAPH_DEF_VERSION
    if versions.min_consumer > ours or ours in versions.bad_consumers:
        raise ValueError(f"The graph says that it cannot be read by GraphDef version {ours}, that of TensorFlow 1.14")
    missing: dict[str, str] = {}
    for node in graph_def.node:
        if registry.find(node.op) is None:
            missing.setdefault(node.op, node.name)
    if missing:
        listing = "".join(f"\n  {op_type!r}, as in node '{missing[op_type]}'" for op_type in sorted(missing))
        raise errors.NotFoundError(None, None, f"Op type not registered. The graph needs, and graphjit lacks:{listing}")


@contextlib.contextmanager
def _blaming(message: Any) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise ValueError(f"Cannot import node '{message.name}' of type {message.op}: {error}") from None


def _check_structure(definition: OpDef, inputs: list[Tensor], attrs: Mapping[str, Any]) -> None:
    if all((x.shape.num_elements() or 0) <= limits.MOST_STRUCTURE for x in inputs if x.dtype.is_integer):
        return
    names = [argument.name for argument in definition.input_args for _ in range(argument.count(attrs))]
    for name, x in zip(names, inputs):
        if _STRUCTURE.search(name) and (x.shape.num_elements() or 0) > limits.MOST_STRUCTURE:
            raise ValueError(f"its input '{name}' has more elements than the limit of {limits.MOST_STRUCTURE}")


def _read_nodes(graph_def: Any) -> dict[str, _Node]:
    nodes: dict[str, _Node] = {}
    for message in graph_def.node:
        if not _NAME.fullmatch(message.name):
            raise ValueError(f"{message.name!r} is not a valid node name")
        if message.name in nodes:
            raise ValueError(f"Node '{message.name}' is not unique")
        with _blaming(message):
            nodes[message.name] = _Node(message, [parse_edge(text) for text in message.input])
    return nodes


def _in_order(nodes: dict[str, _Node], mapped: Mapping[Edge, Any]) -> list[str]:
    """The names in the file's order, changed as little as it takes to put each node after its inputs."""
    names = list(nodes)
    consumers: dict[str, list[int]] = {name: [] for name in names}
    waiting = [0] * len(names)
    for position, (name, node) in enumerate(nodes.items()):
        for edge in node.inputs:
            if edge in mapped:
                continue
            if edge[0] not in nodes:
                raise ValueError(f"Node '{name}': Unknown input node '{_spell(edge)}'")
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


def _full_names(graph: Graph, nodes: Mapping[str, _Node], scope: str) -> dict[str, str]:
    """Each node's name in the graph: with a suffix if an op or a scope has that name already."""
    taken: set[str] = set()
    for op in graph.get_operations():
        name = op.name
        while name and name.startswith(scope) and name not in taken:
            taken.add(name)
            name = name.rpartition("/")[0]
    names = {}
    for name in nodes:
        free, count = name, 0
        while scope + free in taken or (count and free in nodes):
            count += 1
            free = f"{name}_{count}"
        names[name] = scope + free
    return names


class _Importer:
    def __init__(self, graph: Graph, graph_def: Any, mapped: dict[Edge, Any], producer_op_list: Any) -> None:
        self.graph, self.mapped = graph, mapped
        self.producer = graph_def.versions.producer
        self.nodes = _read_nodes(graph_def)
        self.ops: dict[str, Operation] = {}
        self.counted_outputs = self.padding = 0
        self.producer_defaults = {
            (op_def.name, declared.name): declared.default_value
            for op_def in (() if producer_op_list is None else producer_op_list.op)
            for declared in op_def.attr
            if declared.HasField("default_value")
        }

    def run(self, scope: str) -> None:
        self.names = _full_names(self.graph, self.nodes, scope)
        for name in _in_order(self.nodes, self.mapped):
            with _blaming(self.nodes[name].message):
                self.ops[name] = self._add(self.nodes[name])
        for name, node in self.nodes.items():
            with _blaming(node.message):
                self._close_loop(self.ops[name], node)
                self._colocate(self.ops[name], node)
        used = {edge for node in self.nodes.values() for edge in node.inputs} if self.mapped else set()
        if unknown := [_spell(edge) for edge in self.mapped if edge not in used and not self._has(edge)]:
            raise ValueError(f"Attempted to map inputs that were not found in graph_def: [{', '.join(unknown)}]")

    def _has(self, edge: Edge) -> bool:
        return edge[0] in self.ops and edge[1] < len(self.ops[edge[0]].outputs)

    def element(self, edge: Edge) -> Any:
        """The tensor of an edge, or the op of a control edge."""
        if edge in self.mapped:
            return self.mapped[edge]
        if not self._has(edge):
            raise ValueError(f"'{_spell(edge)}' is not found in graph def")
        return self.ops[edge[0]] if edge[1] == CONTROL else self.ops[edge[0]].outputs[edge[1]]

    def _attrs(self, definition: OpDef, message: Any) -> dict[str, Any]:
        attrs = {}
        for name in sorted(message.attr):
            value, declared = message.attr[name], definition.attr_kinds.get(name)
            if declared is None:
                # A newer producer's attr changes nothing as long as it has its default.
                if name == "_class" or self.producer_defaults.get((definition.name, name)) == value:
                    continue
                if not name.startswith("_"):
                    raise ValueError(f"TensorFlow 1.14's op has no attr named '{name}'")
            elif declared.kind == "object":  # such as a dataset's function, which cannot be read back
                continue
            try:
                self._count_padding(value)
                plain = read_attr(value, _KNOWN_KINDS.get(name) if declared is None else declared.kind)
                # Converting a tensor would copy it.
                attrs[name] = plain if declared is None or declared.kind == "tensor" else declared.convert(plain)
            except (TypeError, ValueError) as error:
                raise ValueError(f"Bad value for attr '{name}': {error}") from None
        for name, declared in definition.attr_kinds.items():
            if declared.kind == "object":
                attrs[name] = None
        is_old = self.producer <= _LAST_WITH_SCALAR_FOR_UNKNOWN
        if is_old and definition.name == "Placeholder" and attrs.get("shape", UNKNOWN).rank == 0:
            attrs["shape"] = UNKNOWN
        if definition.name == "Const" and "value" in attrs and attrs.get("dtype") != attrs["value"].dtype:
            raise ValueError("its value is not of its dtype")
        return attrs

    def _count_padding(self, value: Any) -> None:
        self.padding += sum(map(padding_size, [value.tensor] if value.HasField("tensor") else value.list.tensor))
        if self.padding > limits.MOST_PADDING:
            raise ValueError(f"the graph's constants leave out more than the limit of {limits.MOST_PADDING} bytes")

    def _count_outputs(self, definition: OpDef, attrs: Mapping[str, Any]) -> None:
        self.counted_outputs += sum(max(attrs.get(argument.length_attr, 0), 0) for argument in definition.output_args)
        if self.counted_outputs > limits.MOST_COUNTED_OUTPUTS:
            raise ValueError(f"the graph's attrs ask for more than the limit of {limits.MOST_COUNTED_OUTPUTS} outputs")

    def _add(self, node: _Node) -> Operation:
        graph, message = self.graph, node.message
        definition = registry.lookup(message.op)
        attrs = self._attrs(definition, message)
        shapes = attrs.pop("_output_shapes", ())
        edges = [edge for edge in node.inputs if edge[1] != CONTROL]
        forward = [edge for edge in edges if edge not in node.back_edges]
        if edges and not forward:
            raise ValueError("nothing enters its loop")
        # Until the loop is closed, the value that enters it stands in for the one that comes back.
        inputs = [self.element(forward[0] if edge in node.back_edges else edge) for edge in edges]
        definition.bind_flat(inputs, attrs)
        _check_structure(definition, inputs, attrs)
        self._count_outputs(definition, attrs)
        name = self.names[message.name]
        graph.reserve_name(name)
        if message.device and "_class" not in message.attr:
            with graph.device(message.device):
                op = graph.add_op(definition, name, inputs, attrs)
        else:
            op = graph.add_op(definition, name, inputs, attrs)
        op.control_inputs += dict.fromkeys(self.element(edge) for edge in node.inputs if edge[1] == CONTROL)
        if node.back_edges:
            op.outputs[0].shape = UNKNOWN
        for tensor, shape in zip(op.outputs, shapes):
            tensor.set_shape(shape)
        if any((tensor.shape.rank or 0) > limits.MOST_AXES for tensor in op.outputs):
            raise ValueError(f"its result has more axes than the limit of {limits.MOST_AXES}")
        return op

    def _close_loop(self, op: Operation, node: _Node) -> None:
        for position, edge in enumerate(edge for edge in node.inputs if node.back_edges and edge[1] != CONTROL):
            if edge in node.back_edges:
                tensor = self.element(edge)
                if tensor.dtype.base_dtype is not op.outputs[0].dtype.base_dtype:
                    raise ValueError(f"it gets {tensor.dtype.name} back from its loop")
                op._update_input(position, tensor)

    def _colocate(self, op: Operation, node: _Node) -> None:
        """Tools that prune a graph often leave the names of removed nodes behind; those are dropped."""
        if others := [self.ops[name] for name in colocated_names(node.message) if name in self.ops]:
            op.attrs["_class"] = tuple(sorted({*op.attrs.get("_class", ()), *(_LOCATION + x.name for x in others)}))
            op.device = next((other.device for other in others if other.device), op.device)


def _read_input_map(graph: Graph, input_map: Mapping[Any, Any], scope: str) -> dict[Edge, Any]:
    mapped: dict[Edge, Any] = {}
    for key, value in input_map.items():
        edge = parse_edge(as_str(key))
        if edge[1] == CONTROL:
            mapped[edge] = graph._as_operation(value)
        elif isinstance(value, Tensor):
            mapped[edge] = value
        elif not scope and not isinstance(value, TensorLike):
            raise ValueError("import_graph_def needs a non-empty `name` if `input_map` has values that are not tensors")
        else:
            with graph.name_scope("_inputs" if scope else None):
                mapped[edge] = convert_to_tensor(value)
    return mapped


def import_graph_def(
    graph_def: Any,
    input_map: Mapping[str, Any] | None = None,
    return_elements: Any = None,
    name: str | None = None,
    op_dict: Any = None,
    producer_op_list: Any = None,
) -> list[Any] | None:
    """Adds the nodes under the name scope `name` ("import" by default), and gives the ops and tensors asked for.

    `input_map` puts tensors of the graph in the place of the file's. `producer_op_list` holds the op signatures of the
    TensorFlow that wrote the file, so that attrs newer than 1.14 can be dropped where they have their defaults.
    """
    graph_def = as_own_message(protos.GraphDef, graph_def)
    input_map = {} if input_map is None else input_map
    if not isinstance(input_map, Mapping) or not all(isinstance(key, str | bytes) for key in input_map):
        raise TypeError("input_map must be a dictionary from tensor names to tensors")
    wanted = [] if return_elements is None else list(return_elements)
    if not all(isinstance(item, str | bytes) for item in wanted):
        raise TypeError("return_elements must be a list of strings")
    _check_supported(graph_def)
    graph = graph_of(input_map.values())
    with (
        graph.as_default(),
        graph.all_or_nothing(),
        graph.name_scope("import" if name is None else name) as scope,
        graph.scopes.setting(dependencies=(), frame=user_frame()),
    ):
        importer = _Importer(graph, graph_def, _read_input_map(graph, input_map, scope), producer_op_list)
        with graph.scopes.setting(control_flow_context=Verbatim(None)):
            importer.run(scope)
        recover_contexts(list(importer.ops.values()), graph.scopes.control_flow_context, scope)
        for node_name, op in importer.ops.items():
            with _blaming(importer.nodes[node_name].message):
                check_control_flow(op)
        for op in importer.ops.values():
            if loop_of(op.control_flow_context) is not None:
                graph.prevent_fetching(op)
        found = []
        for text in map(as_str, wanted):
            if ":" not in text and text not in importer.ops:
                raise ValueError(f"Requested return node '{text}' not found in graph def")
            found.append(importer.element(parse_edge(text)) if ":" in text else importer.ops[text])
    return None if return_elements is None else found
