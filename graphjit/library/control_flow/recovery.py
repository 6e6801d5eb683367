"""Rebuilds the Branch and Loop contexts of imported ops from their dataflow, and assigns each op to its context."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

from graphjit.graph import Operation, Tensor
from graphjit.library.control_flow.contexts import (
    ENTERS,
    EXITS,
    MERGES,
    NEXT_ITERATIONS,
    SWITCHES,
    Branch,
    Context,
    Loop,
    capture,
    context_of,
    is_loop_switch,
    loop_of,
)


def _deepest(contexts: Iterable[Context | None]) -> Context | None:
    return max(filter(None, contexts), key=lambda context: context.depth, default=None)


def _common(first: Context | None, second: Context | None) -> Context | None:
    while first is not None and second is not None and first is not second:
        first, second = (first.outer, second) if first.depth > second.depth else (first, second.outer)
    return first if first is second else None


class _Recovery:
    def __init__(self, scope: str) -> None:
        self.scope = scope
        self.loops: dict[str, Loop] = {}
        self.branches: dict[tuple[Context | None, Tensor], Branch] = {}

    def locate(self, op: Operation) -> Context | None:
        homes = [context_of(x) for x in op.inputs if x.op.type not in NEXT_ITERATIONS]
        if op.type in MERGES and homes:
            return functools.reduce(_common, homes)
        if op.type in SWITCHES and not is_loop_switch(op):
            return self._branch(op.inputs[1])
        context = _deepest([*homes, *(other.control_flow_context for other in op.control_inputs)])
        loop = loop_of(context)
        if op.type in ENTERS:
            return self._loop(op, context)
        if loop is not None and op.type == "LoopCond":
            loop.predicate = op.outputs[0]
        if loop is not None and op.type in EXITS:
            return loop.outer
        return loop if op.type == "ControlTrigger" else context

    def _branch(self, pred: Tensor) -> Branch:
        outer, source = context_of(pred), pred
        while source.op.type == "Identity":
            source = source.op.inputs[0]
        if (outer, source) not in self.branches:
            self.branches[outer, source] = Branch.pair(outer, pred)[1]
        return self.branches[outer, source]

    def _loop(self, enter: Operation, outer: Context | None) -> Loop:
        graph, name = enter.graph, enter.attrs["frame_name"]
        if name not in self.loops:
            # Loops are told apart by their frames' names, and the same file may be imported twice.
            with graph.name_scope(None):
                unique = graph.unique_name(self.scope + name)
            self.loops[name] = Loop(graph, outer, unique, enter.attrs["parallel_iterations"])
        enter.attrs["frame_name"] = self.loops[name].frame_name
        return self.loops[name]


def recover_contexts(ops: Sequence[Operation], base: Context | None, scope: str) -> None:
    """`ops`, each after its inputs, were imported under the name `scope` while `base` was open."""
    recovery, imported = _Recovery(scope), set(ops)
    for op in ops:
        if base is not None and imported.isdisjoint([*(x.op for x in op.inputs), *op.control_inputs]):
            base.add_op(op)
        for position, tensor in enumerate(op.inputs):
            if tensor.op not in imported and (inner := capture(base, tensor)) is not tensor:
                op._update_input(position, inner)
        if (context := recovery.locate(op)) is not None:
            context.own(op)
