"""Copies ops, within a graph or into another."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from graphjit.compiler.lowering.pruning import in_order, needs_of
from graphjit.formats.attrs import read_attr
from graphjit.graph import UNKNOWN, Graph, GraphKeys, Operation, Tensor, convert_to_tensor, get_default_graph, registry
from graphjit.library.contrib.graph_editor import select, util
from graphjit.library.contrib.graph_editor.subgraph import SubGraphView, make_view
from graphjit.library.control_flow.contexts import EXITS, PassThroughContext, context_of, encloses, loop_of
from graphjit.library.control_flow.recovery import Recovery


@dataclasses.dataclass
class _Progress:
    """What the handlers get. A name that ends in an underscore is of the copy."""

    sgv: SubGraphView
    graph: Graph
    graph_: Graph
    scope: str
    scope_: str
    collections: dict[str, set[Operation | Tensor]]
    transformed_ops: dict[Operation, Operation] = dataclasses.field(default_factory=dict)
    transformed_ts: dict[Tensor, Tensor] = dataclasses.field(default_factory=dict)

    def new_name(self, name: str) -> str:
        if not name.startswith(self.scope):
            raise ValueError(f"{name} does not belong to source scope: {self.scope}.")
        return self.scope_ + name.removeprefix(self.scope)


def replace_t_with_placeholder_handler(info: _Progress, t: Tensor) -> Tensor:
    with info.graph_.as_default():
        return util.make_placeholder_from_tensor(t, info.scope_)


def keep_t_if_possible_handler(info: _Progress, t: Tensor) -> Tensor:
    return t if info.graph is info.graph_ else replace_t_with_placeholder_handler(info, t)


def assign_renamed_collections_handler(info: _Progress, elem: Any, elem_: Any) -> None:
    """Puts the copy in the original's collections. Those of the program's own are renamed like ops."""
    for key, members in info.collections.items():
        if elem in members:
            info.graph_.add_to_collection(key if key in vars(GraphKeys).values() else info.new_name(key), elem_)


def transform_op_if_inside_handler(info: _Progress, op: Operation, keep_if_possible: bool = True) -> Operation | None:
    return info.transformed_ops.get(op, op if keep_if_possible and info.graph is info.graph_ else None)


def copy_op_handler(
    info: _Progress, op: Operation, new_inputs: list[Tensor], copy_shape: bool = False, nodedef_fn: Any = None
) -> tuple[Operation, list[Tensor]]:
    """`nodedef_fn` may change the copy's NodeDef."""
    graph, definition, attrs, device = info.graph_, op.definition, dict(op.attrs), op.device
    name = graph.unique_name(info.new_name(op.name))
    if nodedef_fn is not None:
        node = op.node_def
        node.name = name
        node = nodedef_fn(node)
        name, device, definition = node.name, node.device, registry.lookup(node.op)
        attrs = definition.convert_attrs({key: read_attr(value) for key, value in node.attr.items()})
    definition.bind_flat(new_inputs, attrs)
    with graph.scopes.setting(control_flow_context=PassThroughContext(None), dependencies=(), devices=()):
        new = graph.add_op(definition, name, new_inputs, attrs)
    new.device, new.custom_gradient = device, op.custom_gradient
    for original, tensor in zip(op.outputs, new.outputs) if copy_shape else ():
        tensor.set_shape(original.shape)
    return new, new.outputs


class TransformerInfo:
    """Leads from the originals to their copies and back. Both take nests of ops, tensors or their names."""

    def __init__(self, info: _Progress) -> None:
        self._transformed_ops, self._transformed_ts = info.transformed_ops, info.transformed_ts

    def _look_up(self, items: Any, missing_fn: Any, backwards: bool) -> Any:
        pairs: list[Any] = [*self._transformed_ops.items(), *self._transformed_ts.items()]
        table = dict(pair[::-1] if backwards else pair for pair in pairs)
        table |= {key.name: value for key, value in table.items()}
        return util.transform_tree(items, lambda x: table[x] if x in table else missing_fn and missing_fn(x))

    def transformed(self, original: Any, missing_fn: Callable[[Any], Any] | None = None) -> Any:
        return self._look_up(original, missing_fn, backwards=False)

    def original(self, transformed: Any, missing_fn: Callable[[Any], Any] | None = None) -> Any:
        return self._look_up(transformed, missing_fn, backwards=True)

    def __str__(self) -> str:
        return "\n".join(f"{op.name} => {new.name}" for op, new in self._transformed_ops.items())


class Transformer:
    """Copies a view op by op. Its handlers, which may be replaced, decide each step."""

    def __init__(self) -> None:
        self.transform_op_handler: Any = copy_op_handler
        self.transform_control_input_handler: Any = transform_op_if_inside_handler
        self.assign_collections_handler: Any = assign_renamed_collections_handler
        self.transform_external_input_handler: Any = replace_t_with_placeholder_handler
        self.transform_external_hidden_input_handler: Any = keep_t_if_possible_handler

    def __call__(
        self, sgv: Any, dst_graph: Graph, dst_scope: str, src_scope: str = "", reuse_dst_scope: bool = False
    ) -> tuple[SubGraphView, TransformerInfo]:
        view, scope = make_view(sgv), util.scope_finalize(dst_scope)
        if not isinstance(dst_graph, Graph):
            raise TypeError(f"Expected a tf.Graph, got {dst_graph!r}")
        scope = dst_graph.unique_name(scope[:-1]) + "/" if scope and not reuse_dst_scope else scope
        graph = view.graph or dst_graph
        collections = {
            key: {x for x in graph.get_collection(key) if isinstance(x, Operation | Tensor)}
            for key in graph.get_all_collection_keys()
        }
        info = _Progress(view, graph, dst_graph, util.scope_finalize(src_scope), scope, collections)
        self._copy_ops(info)
        result, copies = SubGraphView(info.transformed_ops.values()), info.transformed_ts
        entering, leaving = set(result.inputs), set(result.outputs)
        result.inputs = util.unique(copies[x] for x in view.inputs if copies.get(x) in entering)
        result.outputs = [copies[x] for x in view.outputs if copies.get(x) in leaving]
        for x in view.inputs:  # they have been replaced, and not copied
            copies.pop(x, None)
        return result, TransformerInfo(info)

    def _copy_ops(self, info: _Progress) -> None:
        members, shown, copies = set(info.sgv.ops), set(info.sgv.inputs), info.transformed_ts
        order = in_order({op: members.intersection(needs_of(op, ())) for op in members}, lambda op: (False, op._id))
        if len(order) < len(members):
            raise ValueError("The ops to copy have a cycle that is not a loop")
        recovery, back_edges = Recovery(None, info.scope_), []
        handlers = self.transform_external_hidden_input_handler, self.transform_external_input_handler
        for op in order:
            for x in op.inputs:
                if x not in copies and x.op not in members:
                    copies[x] = handlers[x in shown](info, x)
            ready = [copies[x] for x in op.inputs if x in copies]
            # Until a loop is closed, the value that enters it stands in for the one that comes back.
            new, outputs = self.transform_op_handler(
                info, op, [copies[x] if x in copies else ready[0] for x in op.inputs]
            )
            if new is op:
                raise ValueError("In-place transformation not allowed.")
            if returning := [(new, position, x) for position, x in enumerate(op.inputs) if x not in copies]:
                back_edges += returning
                new.outputs[0].shape = UNKNOWN
            waits = [self.transform_control_input_handler(info, other) for other in op.control_inputs]
            new._add_control_inputs(filter(None, waits))
            recovery.imported.update(x.op for x in new.inputs)
            recovery.add(new)
            info.transformed_ops[op] = new
            copies.update(zip(op.outputs, outputs))
            for original, made in [(op, new), *zip(op.outputs, outputs)]:
                self.assign_collections_handler(info, original, made)
        for op, position, x in back_edges:
            op._update_input(position, copies[x])


def copy(
    sgv: Any, dst_graph: Graph | None = None, dst_scope: str = "", src_scope: str = "", reuse_dst_scope: bool = False
) -> tuple[SubGraphView, TransformerInfo]:
    """The copy takes new placeholders in place of the view's inputs."""
    view = make_view(sgv)
    return Transformer()(view, dst_graph or view.graph, dst_scope, src_scope, reuse_dst_scope)


def copy_with_input_replacements(
    sgv: Any, replacement_ts: Mapping[Tensor, Tensor], dst_graph: Graph | None = None, dst_scope: str = "",
    src_scope: str = "", reuse_dst_scope: bool = False,
) -> tuple[SubGraphView, TransformerInfo]:  # fmt: skip
    """The copy takes the view's own inputs, but for those that are replaced."""

    def replace(info: _Progress, t: Tensor) -> Tensor:
        return convert_to_tensor(replacement_ts[t]) if t in replacement_ts else keep_t_if_possible_handler(info, t)

    view, copier = make_view(sgv), Transformer()
    copier.transform_external_input_handler = replace
    return copier(view, dst_graph or view.graph or get_default_graph(), dst_scope, src_scope, reuse_dst_scope)


def _with_whole_loops(ops: list[Operation]) -> list[Operation]:
    loops = {loop_of(context_of(op.inputs[0])) for op in ops if op.type in EXITS}

    def is_in_one(op: Operation) -> bool:
        context = context_of(op.inputs[0]) if op.type in EXITS else op.control_flow_context
        return any(encloses(loop, context) for loop in loops if loop is not None)

    return util.unique([*ops, *filter(is_in_one, ops[0].graph.get_operations() if loops else ())])


def graph_replace(
    target_ts: Any, replacement_ts: Mapping[Tensor, Tensor], dst_scope: str = "", src_scope: str = "",
    reuse_dst_scope: bool = False,
) -> Any:  # fmt: skip
    """The nest of targets, computed again with the replacements in place of the tensors that they are for."""
    targets = util.flatten_tree(target_ts)
    waiting = util.ControlOutputs(util.get_unique_graph(targets, Tensor))
    ops = select.get_walks_intersection_ops(list(replacement_ts), targets, control_ios=waiting)
    if not ops:
        raise ValueError("Targets and replacements are not connected!")
    ops = _with_whole_loops(ops)
    _, info = copy_with_input_replacements(ops, replacement_ts, None, dst_scope, src_scope, reuse_dst_scope)
    return info.transformed(target_ts, lambda original: original)
