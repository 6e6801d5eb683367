"""A view of some ops as one block, with ordered inputs and outputs."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

from graphjit.graph import Graph, Operation, Tensor
from graphjit.library.contrib.graph_editor import select
from graphjit.library.contrib.graph_editor.util import get_unique_graph, make_list_of_op, make_list_of_t, unique


def _picked(tensors: list[Tensor], choices: Iterable[Any]) -> list[Tensor]:
    positions = [choice if isinstance(choice, int) else tensors.index(choice) for choice in choices]
    if outside := [position for position in positions if not 0 <= position < len(tensors)]:
        raise ValueError(f"Out of [0, {len(tensors)}[ range: {outside[0]}")
    return [tensors[position] for position in positions]


class SubGraphView:
    """A passthrough is both an input and an output, and touches none of the ops. Each `remap…` gives a new view."""

    def __init__(self, inside_ops: Any = (), passthrough_ts: Any = ()) -> None:
        self.ops, passing = make_list_of_op(inside_ops), make_list_of_t(passthrough_ts)
        self.graph = get_unique_graph([*self.ops, *passing], none_if_empty=True)
        entering, leaving, inner = select.compute_boundary_ts(self.ops)
        own = {*entering, *leaving, *inner}
        self.passthroughs = [x for x in passing if x not in own]
        self.inputs, self.outputs = entering + self.passthroughs, leaving + self.passthroughs

    connected_inputs = property(lambda self: [x for x in self.inputs if not self.is_passthrough(x)])
    connected_outputs = property(lambda self: [x for x in self.outputs if not self.is_passthrough(x)])

    def _with(self, **lists: list[Any]) -> SubGraphView:
        view = copy.copy(self)
        vars(view).update({name: list(value) for name, value in vars(self).items() if name != "graph"}, **lists)
        return view

    def copy(self) -> SubGraphView:
        return self._with()

    def remap_default(self, remove_input_map: bool = True, remove_output_map: bool = True) -> SubGraphView:
        plain = SubGraphView(self.ops, self.passthroughs)
        inputs, outputs = (plain if remove_input_map else self).inputs, (plain if remove_output_map else self).outputs
        return self._with(inputs=list(inputs), outputs=list(outputs))

    def remap_inputs(self, new_input_indices: Iterable[Any]) -> SubGraphView:
        inputs = _picked(self.inputs, new_input_indices)
        if len(set(inputs)) < len(inputs):
            raise ValueError("An input cannot be chosen twice")
        return self._with(inputs=inputs)

    def remap_outputs(self, new_output_indices: Iterable[Any]) -> SubGraphView:
        return self._with(outputs=_picked(self.outputs, new_output_indices))

    def remap(self, new_input_indices: Any = None, new_output_indices: Any = None) -> SubGraphView:
        view = self.copy() if new_input_indices is None else self.remap_inputs(new_input_indices)
        return view if new_output_indices is None else view.remap_outputs(new_output_indices)

    def remap_outputs_make_unique(self) -> SubGraphView:
        return self._with(outputs=unique(self.outputs))

    def remap_outputs_to_consumers(self) -> SubGraphView:
        return self._with(outputs=[x for x in unique(self.outputs) for _ in x.consumers()])

    def remove_unused_ops(self, control_inputs: bool = True) -> SubGraphView:
        ends = self.connected_inputs, self.connected_outputs
        used = set(select.get_walks_union_ops(*ends, within_ops=self.ops, control_inputs=control_inputs))
        return self._with(ops=[op for op in self.ops if op in used])

    def find_op_by_name(self, op_name: str) -> Operation:
        return self.ops[[op.name for op in self.ops].index(op_name)]

    def op(self, op_id: int) -> Operation:
        return self.ops[op_id]

    def is_passthrough(self, t: Tensor) -> bool:
        return t in self.passthroughs

    def input_index(self, t: Tensor) -> int:
        return self.inputs.index(t)

    def output_index(self, t: Tensor) -> int:
        return self.outputs.index(t)

    def consumers(self) -> list[Operation]:
        members = set(self.ops)
        return unique(op for x in self.outputs for op in x.consumers() if op not in members)

    def __bool__(self) -> bool:
        return self.graph is not None

    def __enter__(self) -> SubGraphView:
        return self

    def __exit__(self, *exception: object) -> None:
        return None

    def __str__(self) -> str:
        parts = [f"{part}: {', '.join(x.name for x in getattr(self, part))}" for part in ("ops", "inputs", "outputs")]
        return "\n  ".join(["SubGraphView", *parts])


def make_view(*args: Any, **kwargs: Any) -> SubGraphView:
    """The view of what `select_ops_and_ts` picks. A view stays as it is."""
    is_view = len(args) == 1 and isinstance(args[0], SubGraphView)
    view = args[0] if is_view else SubGraphView(*select.select_ops_and_ts(*args, **kwargs))
    if view and kwargs.get("graph") not in (None, view.graph):
        raise ValueError("Graph mismatch.")
    return view


def make_view_from_scope(scope: str, graph: Graph) -> SubGraphView:
    return SubGraphView(select.get_name_scope_ops(graph, scope))
