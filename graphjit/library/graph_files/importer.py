"""Adds the nodes of a file, or of a function's body, to a graph.

Most nodes become one op. A call becomes the ops of its function, and a node of a type that only files have becomes
those that its rewrite builds. An op with the node's own name then hands on the results.
"""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from graphjit.formats import limits
from graphjit.formats.attrs import read_attr
from graphjit.formats.functions import StoredFunction
from graphjit.formats.tensors import padding_size
from graphjit.graph import (
    UNKNOWN,
    Graph,
    OpDef,
    Operation,
    Tensor,
    as_dtype,
    build,
    get_default_graph,
    registry,
    resource,
    variant,
    version,
)
from graphjit.library.control_flow.contexts import PassThroughContext, loop_of
from graphjit.library.control_flow.recovery import Recovery
from graphjit.library.graph_files import calls, versions
from graphjit.library.graph_files.dataset_functions import attach_functions
from graphjit.library.graph_files.graph_loops import check_control_flow
from graphjit.library.graph_files.newer_attrs import check_newer_attr
from graphjit.library.graph_files.nodes import (
    CONTROL,
    LOCATION,
    Edge,
    Node,
    blaming,
    colocated_names,
    in_order,
    parse_function_edge,
    read_nodes,
    spell,
)
from graphjit.library.graph_files.rewrites import Built, Inlined

_SHAPES = "_output_shapes"
_KNOWN_KINDS = {"_gradient_op_type": "string"}
_UNTOUCHED = PassThroughContext(None)
# The inputs whose values shape rules read. One repeated number can stand for billions in a file.
_STRUCTURE = re.compile(r"shape|size|axis|axes|dim|perm|multiples|paddings|crops|begin|end|strides|reduction_indices")
_LAST_WITH_SCALAR_FOR_UNKNOWN = 21  # up to this producer, a placeholder's empty shape meant an unknown one


@dataclasses.dataclass
class Origin:
    """What a file's nodes share with those of the functions that they call."""

    producer: int = version.GRAPH_DEF_VERSION
    producer_defaults: Mapping[tuple[str, str], Any] = dataclasses.field(default_factory=dict)
    ops: Mapping[str, Operation] = dataclasses.field(default_factory=dict)  # of the file's own nodes
    padding: int = 0
    counted_outputs: int = 0
    inlined: int = 0


def _check_structure(definition: OpDef, inputs: list[Tensor], attrs: Mapping[str, Any]) -> None:
    if all((x.shape.num_elements() or 0) <= limits.MOST_STRUCTURE for x in inputs if x.dtype.is_integer):
        return
    names = [argument.name for argument in definition.input_args for _ in range(argument.count(attrs))]
    for name, x in zip(names, inputs):
        if _STRUCTURE.search(name) and (x.shape.num_elements() or 0) > limits.MOST_STRUCTURE:
            raise ValueError(f"its input '{name}' has more elements than the limit of {limits.MOST_STRUCTURE}")


def has_effect(op: Operation) -> bool:
    rules = op.definition
    return rules.writes_state or rules.calls_out or (rules.stateful and (not op.outputs or op.type == "Print"))


class Importer:
    """`mapped` puts tensors and ops of the graph in the place of edges. `within` is the call whose body this is."""

    def __init__(
        self,
        graph: Graph,
        nodes: dict[str, Node],
        mapped: dict[Edge, Any],
        origin: Origin,
        functions: Mapping[str, StoredFunction],
        within: Callee | None = None,
    ) -> None:
        self.graph, self.nodes, self.mapped = graph, nodes, mapped
        self.origin, self.functions, self.within = origin, functions, within
        self.ops: dict[str, Operation] = {}
        self.effects: list[Operation] = []
        self._built: dict[str, Built] = {}
        self._recovery = Recovery(graph.scopes.control_flow_context, graph.get_name_scope() and graph.scopes.name + "/")

    def run(self, names: Mapping[str, str], start: Operation | None = None) -> None:
        """Adds each node under its full name. Those that could run before `start` are made to wait for it."""
        for name in names.values():
            self.graph.reserve_name(name)
        for name in in_order(self.nodes, self.mapped):
            with blaming(self.nodes[name].message):
                self._add(self.nodes[name], names[name], start)
        for name, node in self.nodes.items():
            with blaming(node.message):
                self._close_loop(self.ops[name], node)
                self._colocate(self.ops[name], node)
        for name, op in self.ops.items():
            with blaming(self.nodes[name].message):
                check_control_flow(op)
            if loop_of(op.control_flow_context) is not None:
                self.graph.prevent_fetching(op)

    def _output(self, edge: Edge) -> Tensor | None:
        name, place = edge
        op, built = self.ops[name], self._built.get(name)
        outputs = op.outputs if built is None else built.tensors
        if isinstance(place, tuple):
            groups = built.groups if built else {x.name: x.count(op.attrs) for x in op.definition.output_args}
            if len(groups) > 1 and place[0] not in groups:
                return None
            place = place[1] + sum(list(groups.values())[: list(groups).index(place[0])] if len(groups) > 1 else ())
        return outputs[place] if place < len(outputs) else None

    def has(self, edge: Edge) -> bool:
        return edge[0] in self.ops and (edge[1] == CONTROL or self._output(edge) is not None)

    def element(self, edge: Edge) -> Any:
        """The tensor of an edge, or the op of a control edge."""
        if edge in self.mapped:
            return self.mapped[edge]
        if not self.has(edge):
            raise ValueError(f"Connecting to invalid output: '{spell(edge)}' is not found in graph def")
        return self.ops[edge[0]] if edge[1] == CONTROL else self._output(edge)

    def _read(self, name: str, value: Any, kind: str | None) -> Any:
        self.origin.padding += sum(map(padding_size, [value.tensor] if value.HasField("tensor") else value.list.tensor))
        if self.origin.padding > limits.MOST_PADDING:
            raise ValueError(f"the graph's constants leave out more than the limit of {limits.MOST_PADDING} bytes")
        if kind is None and not name.startswith("_") and (value.HasField("func") or value.list.func):
            callees = [self._callee(x.name, self._given(x)) for x in value.list.func or [value.func]]
            return callees if value.list.func else callees[0]
        try:
            return read_attr(value, kind)
        except (TypeError, ValueError) as error:
            raise ValueError(f"Bad value for attr '{name}': {error}") from None

    def _callee(self, name: str, attrs: Mapping[str, Any]) -> Callee:
        if name not in self.functions:
            raise ValueError(f"the graph's library has no function named '{name}'")
        return Callee(self.functions[name], attrs, self.origin, self.within)

    def _given(self, message: Any) -> dict[str, Any]:
        """The attrs of a message. In a function, one may stand for an attr of the call."""
        given = {name: message.attr[name] for name in sorted(message.attr) if name != "_class"}
        for name, value in given.items() if self.within else ():
            if self.within and value.HasField("placeholder"):
                given[name] = self.within.attrs.get(value.placeholder, value)
        return given

    def _attrs(self, definition: OpDef, given: Mapping[str, Any]) -> dict[str, Any]:
        attrs: dict[str, Any] = {name: None for name, kind in definition.attr_kinds.items() if kind.kind == "object"}
        for name, value in given.items():
            declared = definition.attr_kinds.get(name)
            if declared is None:
                if name.startswith("_"):
                    attrs[name] = self._read(name, value, _KNOWN_KINDS.get(name))
                # A newer producer's attr changes nothing as long as it has its default.
                elif self.origin.producer_defaults.get((definition.name, name)) != value:
                    check_newer_attr(name, self._read(name, value, None))
            elif declared.kind == "object":
                attrs[name] = self._read(name, value, None) if value.HasField("func") else None
            else:
                plain = self._read(name, value, declared.kind)
                try:
                    attrs[name] = plain if declared.kind == "tensor" else declared.convert(plain)  # it would copy
                except (TypeError, ValueError) as error:
                    raise ValueError(f"Bad value for attr '{name}': {error}") from None
        is_old = self.origin.producer <= _LAST_WITH_SCALAR_FOR_UNKNOWN
        if is_old and definition.name == "Placeholder" and attrs.get("shape", UNKNOWN).rank == 0:
            attrs["shape"] = UNKNOWN
        if definition.name == "Const" and "value" in attrs and attrs.get("dtype") != attrs["value"].dtype:
            raise ValueError("its value is not of its dtype")
        return attrs

    def _add(self, node: Node, name: str, start: Operation | None) -> None:
        graph, message = self.graph, node.message
        edges = [edge for edge in node.inputs if edge[1] != CONTROL]
        forward = [edge for edge in edges if edge not in node.back_edges]
        if edges and not forward:
            raise ValueError("nothing enters its loop")
        # Until the loop is closed, the value that enters it stands in for the one that comes back.
        inputs = [self.element(forward[0] if edge in node.back_edges else edge) for edge in edges]
        controls = list(dict.fromkeys(self.element(edge) for edge in node.inputs if edge[1] == CONTROL))
        given = self._given(message)
        shapes = self._read(_SHAPES, given.pop(_SHAPES), "list(shape)") if _SHAPES in given else ()
        op_type = versions.upgrade(message.op, inputs, given)
        rewrite = versions.rewrite_for(op_type, given)
        definition = None if rewrite else registry.find(op_type)
        is_first = start is not None and all(edge in self.mapped for edge in node.inputs)
        if start and is_first and (not inputs or definition is None or definition.stateful or definition.writes_state):
            controls.append(start)
        with graph.device(message.device) if message.device and "_class" not in message.attr else nullcontext():
            if definition is not None:
                op = self._add_op(definition, name, inputs, controls, given)
            else:
                op = self._expand(message.name, name, rewrite or self._callee(op_type, given), inputs, controls, given)
        self.ops[message.name] = op
        if node.back_edges:
            op.outputs[0].shape = UNKNOWN
        for tensor, shape in zip(op.outputs, shapes):
            is_handle = tensor.dtype in (resource, variant) or (tensor.dtype.is_ref and op.type == "Barrier")
            if not is_handle:  # a handle's shape has changed from one release to the next
                tensor.set_shape(shape)
        if any((tensor.shape.rank or 0) > limits.MOST_AXES for tensor in op.outputs):
            raise ValueError(f"its result has more axes than the limit of {limits.MOST_AXES}")

    def _add_op(
        self, definition: OpDef, name: str, inputs: list[Tensor], controls: list[Operation], given: Mapping[str, Any]
    ) -> Operation:
        attrs = self._attrs(definition, given)
        if any(isinstance(value, Callee) for value in attrs.values()):
            inputs = attach_functions(definition, inputs, attrs)
        definition.bind_flat(inputs, attrs)
        _check_structure(definition, inputs, attrs)
        self.origin.counted_outputs += sum(max(attrs.get(x.length_attr, 0), 0) for x in definition.output_args)
        if self.origin.counted_outputs > limits.MOST_COUNTED_OUTPUTS:
            raise ValueError(f"the graph's attrs ask for more than the limit of {limits.MOST_COUNTED_OUTPUTS} outputs")
        with self.graph.scopes.setting(control_flow_context=_UNTOUCHED):
            op = self.graph.add_op(definition, name, inputs, attrs)
        op.control_inputs += controls
        self._recovery.add(op)
        if self.within and has_effect(op):
            self.effects.append(op)
        return op

    def _expand(
        self, key: str, name: str, how: Any, inputs: list[Tensor], controls: list[Operation], given: Mapping[str, Any]
    ) -> Operation:
        with self.graph.name_scope(f"{name}/"), self._recovery.in_place_of(self.graph, inputs, controls):
            if isinstance(how, Callee):
                op, built = calls.call(how, inputs)
            else:
                attrs = {attr: self._read(attr, value, None) for attr, value in given.items() if attr[:1] != "_"}
                op, built = calls.publish(how.apply(inputs, attrs))
        self._built[key] = built
        self._recovery.imported.update([op, *(tensor.op for tensor in built.tensors)])
        if built.effects:
            self.effects.append(op)
        return op

    def _close_loop(self, op: Operation, node: Node) -> None:
        for position, edge in enumerate(edge for edge in node.inputs if node.back_edges and edge[1] != CONTROL):
            if edge in node.back_edges:
                tensor = self.element(edge)
                if tensor.dtype.base_dtype is not op.outputs[0].dtype.base_dtype:
                    raise ValueError(f"it gets {tensor.dtype.name} back from its loop")
                op._update_input(position, tensor)

    def _colocate(self, op: Operation, node: Node) -> None:
        """Tools that prune a graph often leave the names of removed nodes behind; those are dropped."""
        if others := [self.ops[name] for name in colocated_names(node.message) if name in self.ops]:
            op.attrs["_class"] = tuple(sorted({*op.attrs.get("_class", ()), *(LOCATION + x.name for x in others)}))
            op.device = next((other.device for other in others if other.device), op.device)


class Callee:
    """A function as one node names it. `attrs` are the AttrValues for its placeholders."""

    def __init__(
        self,
        function: StoredFunction,
        attrs: Mapping[str, Any] | None = None,
        origin: Origin | None = None,
        caller: Callee | None = None,
    ) -> None:
        self.function, self.attrs, self.origin = function, attrs or {}, origin or Origin(function.producer)
        self._caller = caller
        self._path: tuple[str, ...] = (*(caller._path if caller else ()), function.name)
        if function.name in self._path[:-1]:
            raise ValueError(f"function '{function.name}' calls itself, and graphjit inlines every call")
        if len(self._path) > limits.MOST_CALL_DEPTH:
            raise ValueError(f"its calls are nested deeper than the limit of {limits.MOST_CALL_DEPTH}")

    def anew(self) -> Callee:
        """For a later call, which does not count towards the limits of the first."""
        return Callee(self.function, self.attrs)

    def gradient(self) -> Callee | None:
        name, library = self.function.gradient, self.function.library
        if name and name not in library:
            raise ValueError(f"the graph's library lacks '{name}', the gradient of '{self.function.name}'")
        return Callee(library[name], self.attrs, self.origin, self._caller) if name else None

    def parameter_dtypes(self) -> list[Any]:
        arguments = self.function.definition.signature.input_arg
        if any(x.number_attr or x.type_list_attr or (x.type_attr and x.type_attr not in self.attrs) for x in arguments):
            raise ValueError(f"function '{self.function.name}' has a list, or a value of unknown type, as an argument")
        return [as_dtype(self.attrs[x.type_attr].type if x.type_attr else x.type).base_dtype for x in arguments]

    def unchanged(self) -> set[int]:
        """The positions at which the function returns the argument that it got there."""
        definition = self.function.definition
        nodes, signature = {node.name: node for node in definition.node_def}, definition.signature
        through: dict[str, set[int]] = {}

        def source(text: str) -> str:
            for _ in nodes:  # no chain is longer, unless it is a cycle
                name, place = parse_function_edge(text)
                node, position = nodes.get(name), place[1] if isinstance(place, tuple) else 0
                if node is not None and node.op.endswith("While") and name not in through:
                    body = self.function.library.get(node.attr["body"].func.name) if "body" in node.attr else None
                    through[name] = Callee(body, {}, self.origin, self).unchanged() if body else set()
                passes = node is not None and (node.op == "Identity" or position in through.get(name, ()))
                if not passes or position >= len(nodes[name].input):
                    break
                text = nodes[name].input[position]
            return text

        self._count(len(nodes))
        pairs = enumerate(zip(signature.input_arg, signature.output_arg))
        return {k for k, (x, y) in pairs if y.name in definition.ret and source(definition.ret[y.name]) == x.name}

    def _count(self, nodes: int) -> None:
        self.origin.inlined += nodes
        if self.origin.inlined > limits.MOST_INLINED:
            raise ValueError(f"its calls come to more than the limit of {limits.MOST_INLINED} nodes")

    def inline(self, inputs: Sequence[Tensor], shares_state: bool = False) -> Inlined:
        """Adds the function's ops in the open scopes.

        With `shares_state`, a node that declares a variable or a table under the name of one in the file is that one.
        """
        graph, definition, wanted = get_default_graph(), self.function.definition, self.parameter_dtypes()
        if (given := [x.dtype.base_dtype for x in inputs]) != wanted:
            spelt = [", ".join(dtype.name for dtype in dtypes) for dtypes in (wanted, given)]
            raise TypeError(f"function '{self.function.name}' takes ({spelt[0]}), but is given ({spelt[1]})")
        self._count(len(definition.node_def) + len(inputs) + 1)
        arguments = [build("Identity", x, name="input") for x in inputs]
        with graph.control_dependencies(arguments):
            start = build("NoOp", name="start")
        bound = {argument.name: x for argument, x in zip(definition.signature.input_arg, arguments)}
        mapped: dict[Edge, Any] = {(name, 0): x for name, x in bound.items()}
        mapped |= {(name, CONTROL): x.op for name, x in bound.items()}
        nodes = read_nodes(definition.node_def, parse_function_edge)
        for name in list(nodes) if shares_state else ():
            op = self.origin.ops.get(name)
            if op and op.type == nodes[name].message.op and op.definition.stateful and not op.inputs and op.outputs:
                mapped[name, (op.definition.output_args[0].name, 0)] = graph.capture(op.outputs[0])  # type: ignore[attr-defined]
                del nodes[name]
        importer = Importer(graph, nodes, mapped, self.origin, self.function.library, self)
        with graph.scopes.setting(dependencies=()):
            importer.run({name: graph.unique_name(name) for name in nodes}, start)
        if missing := [x.name for x in definition.signature.output_arg if x.name not in definition.ret]:
            raise ValueError(f"function '{self.function.name}' has no value for its result '{missing[0]}'")
        results = [
            importer.element(parse_function_edge(definition.ret[x.name])) for x in definition.signature.output_arg
        ]
        if not all(isinstance(result, Tensor) for result in results):
            raise ValueError(f"a result of function '{self.function.name}' is not a tensor")
        effects = [op for op in importer.effects if op.control_flow_context is start.control_flow_context]
        effects += [importer.element((name, CONTROL)) for _, name in sorted(definition.control_ret.items())]
        return Inlined(results, list(dict.fromkeys(effects)), arguments, start)
