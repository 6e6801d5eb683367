"""Rebuilds the Branch and Loop contexts of imported ops from their dataflow, and assigns each op to its context."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Iterator, Sequence

from graphjit.graph import Graph, Operation, Tensor, build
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
    inside,
    is_loop_merge,
    is_loop_switch,
    loop_of,
)


def _deepest(contexts: Iterable[Context | None]) -> Context | None:
    return max(filter(None, contexts), key=lambda context: context.depth, default=None)


def _common(first: Context | None, second: Context | None) -> Context | None:
    while first is not None and second is not None and first is not second:
        first, second = (first.outer, second) if first.depth > second.depth else (first, second.outer)
    return first if first is second else None


class Recovery:
    """For the ops that are imported under the name `scope` while `base` is open. It takes each after its inputs."""

    def __init__(self, base: Context | None, scope: str) -> None:
        self.base, self.scope = base, scope
        self.imported: set[Operation] = set()
        self.merges: dict[Loop | None, Tensor] = {}  # one of each loop
        self.loops: dict[str, Loop] = {}
        self.branches: dict[tuple[Context | None, Tensor], Branch] = {}

    def add(self, op: Operation) -> None:
        base, imported = self.base, self.imported
        if base is not None and imported.isdisjoint([*(x.op for x in op.inputs), *op.control_inputs]):
            base.add_op(op)
        for position, tensor in enumerate(op.inputs):
            if tensor.op not in imported and (inner := capture(base, tensor)) is not tensor:
                op._update_input(position, inner)
        imported.add(op)
        if (context := self._locate(op)) is not None:
            context.own(op)
            if is_loop_merge(op):
                self.merges.setdefault(context.loop, op.outputs[0])

    @contextlib.contextmanager
    def in_place_of(self, graph: Graph, inputs: Sequence[Tensor], controls: Sequence[Operation]) -> Iterator[None]:
        """Opens the context of a node with these inputs. The ops made in it run exactly when that node would."""
        homes = [context_of(x) for x in inputs if x.op in self.imported]
        context = _deepest([self.base, *homes, *(op.control_flow_context for op in controls)])
        loop = loop_of(context)
        with contextlib.ExitStack() as stack:
            stack.enter_context(inside(graph, context))
            if loop is not None and loop.current_pivot is None:
                if loop not in self.merges:
                    raise ValueError("it is in a loop that has no variable")
                loop.current_pivot = self.merges[loop]
                stack.callback(setattr, loop, "current_pivot", None)
            stack.enter_context(graph.control_dependencies(controls))
            if context is not self.base:
                # A recovered context does not tell a loop's body from its condition, but the node's inputs do.
                with graph.control_dependencies([build("Identity", x, name="awaited") for x in inputs]):
                    ready = build("NoOp", name="ready")
                stack.enter_context(graph.control_dependencies([ready]))
            yield

    def _locate(self, op: Operation) -> Context | None:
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
