"""Lowers TensorFlow's dataflow control flow: branches by predication, and each loop to a nested program.

A Switch reads its predicate into a symbol p that is 0 or 1. Its outputs, and all that follows from them, then exist
under the condition p or 1 - p, until a Merge. An op that cannot be lowered under a condition is no error yet: a guard
says that the condition is not met, and only a run that meets it lowers the op again and raises.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.predicates import all_of
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.ir.program import DataSymbol, Program
from graphjit.compiler.ir.signals import NeedsValue
from graphjit.compiler.ir.sources import Feed, Ref, Slot
from graphjit.compiler.lowering.frames import ENTER, EXIT, MERGE, NEXT, SWITCH, LoopFrame, start_of
from graphjit.graph import Operation, Tensor
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim

if TYPE_CHECKING:
    from graphjit.compiler.lowering.context import Lowering

Conditions = frozenset[Dim]
_ALWAYS: Conditions = frozenset()
NEVER: Conditions = frozenset([0])


def _sources(op: Operation) -> list[Tensor | Operation]:
    return [*op.inputs, *op.control_inputs]


@dataclass
class LoopFacts:
    """What earlier tries at lowering a loop have shown. A try that adds to it is made again."""

    invariant: set[Operation] = field(default_factory=set)  # the Merge ops of variables that never change
    varying: set[tuple[Operation | Slot, int]] = field(default_factory=set)  # axes whose size may change
    slots: dict[Slot, None] = field(default_factory=dict)  # the state that the body writes

    def count(self) -> int:
        return len(self.invariant) + len(self.varying) + len(self.slots)


class Flow:
    def __init__(self, ctx: Lowering) -> None:
        self.ctx = ctx
        self.conditions: dict[Tensor | Operation, Conditions] = {}
        self._loop: _Loop | None = None
        self._products: dict[Conditions, Dim] = {}
        self._flags: dict[Node, Dim] = {}  # of the predicates that exist outside any branch
        self._start = ctx.program, ctx.program.when  # a function may be inlined under a predicate

    def run(self, items: Sequence[Operation | LoopFrame]) -> None:
        for item in items:
            if isinstance(item, LoopFrame):
                enters = item.ops(*ENTER)
                conditions = self._of([x for op in enters for x in _sources(op)])
                self._attempt(enters[0], conditions, item.ops(*EXIT), lambda frame=item: self._lower_loop(frame))  # type: ignore[misc]
            elif item.type in MERGE:
                self._merge(item)
            elif item.type in ENTER and self._loop is not None:
                self.ctx.values[item.outputs[0]] = self.ctx.values[item.inputs[0]]
            elif item.type not in EXIT or self._loop is None:
                sources = [] if item.type == "ControlTrigger" else _sources(item)
                self._attempt(item, self._of(sources), [item], lambda op=item: self._lower(op))  # type: ignore[misc]

    def _when(self, conditions: Conditions) -> Dim:
        program, around = self._start
        if conditions not in self._products:
            self._products[conditions] = all_of(conditions)
        return all_of([self._products[conditions], around if self.ctx.program is program else 1])

    def _of(self, sources: Iterable[Tensor | Operation]) -> Conditions:
        if not self.conditions:
            return _ALWAYS
        each = {self.conditions.get(source, _ALWAYS) for source in sources}
        longest = max(each, key=len, default=_ALWAYS)
        if NEVER in each or not (more := _ALWAYS.union(*each) - longest):
            return NEVER if NEVER in each else longest
        return NEVER if any(1 - condition in more or 1 - condition in longest for condition in more) else longest | more

    def _mark(self, ops: Sequence[Operation], conditions: Conditions) -> None:
        if conditions or self.conditions:
            for op in ops:
                self.conditions[op] = conditions
                self.conditions.update({x: conditions for x in op.outputs if x not in self.ctx.fed})

    def _attempt(self, op: Operation, conditions: Conditions, made: list[Operation], lower: Callable[[], None]) -> None:
        ctx, program = self.ctx, self.ctx.program
        self._mark(made, conditions)
        if conditions == NEVER:
            return
        ctx.op = program.origin = op
        outside = program.when
        when = program.when = self._when(conditions)
        try:
            lower()
        except (errors.OpError, NeedsValue):
            program.when = outside
            if not conditions or not prim.assume(program, symbolic.equal(when, 0)):
                raise
            self._mark(made, NEVER)
        finally:
            program.when = outside

    def _lower(self, op: Operation) -> None:
        if op.type in SWITCH:
            self._switch(op)
        elif op.type in NEXT and self._loop is not None:
            self._loop.advance(op)
        elif op.type == "LoopCond" and self._loop is not None:
            self.ctx.values[op.outputs[0]] = self.ctx.values[op.inputs[0]]
            self._loop.again = self._flag(op.inputs[0])
        elif op.type in (*ENTER, *EXIT) or op.type in (*NEXT, "LoopCond") and self.ctx.in_loop:
            self._lower_stepwise(op)
        elif op.type != "ControlTrigger":
            self.ctx.lower_op(op)

    def _lower_stepwise(self, op: Operation) -> None:
        """An op of a loop whose iterations are separate runs of plans."""
        ctx, (x,), (y,) = self.ctx, op.inputs, op.outputs
        if op.type == "LoopCond":  # the last iteration gets a plan of its own, so the body needs no predicate
            ctx.values[y] = ctx.constant(prim.holds(ctx.program, symbolic.equal(self._flag(x), 1)))
        else:
            carried = isinstance(ctx.values[x], Ref) and not op.attrs.get("is_constant") and not _is_handle(y)
            ctx.values[y] = ctx.value_of(x) if carried else ctx.values[x]

    def _flag(self, predicate: Tensor) -> Dim:
        """1 where the predicate is true, and 0 elsewhere. It is read where it exists, so that it has one symbol."""
        ctx, program = self.ctx, self.ctx.program
        value = ctx.values[predicate]
        everywhere = isinstance(value, Node) and value.program is program and value.when == 1 and not value.shape
        with prim.predicated(program, 1 if everywhere else self._when(self.conditions.get(predicate, _ALWAYS))):
            x = ctx.value_of(predicate)
            ctx.require(x.rank == 0, "the predicate must be a scalar, but has shape {}", x.shape)
            if x in self._flags:
                return self._flags[x]
            (flag,) = prim.as_integers(prim.cast(x, np.int64))
            source = x.source if x.prim is Prim.INPUT else None
            if isinstance(source, Feed) and program.when == 1 and (fed := ctx.fed_flag(source)) is not None:
                # A fed flag, such as "training", gets a plan for each value, which then fuses across its branches.
                program.hints.sizes.update(dict.fromkeys(symbolic.leaves(flag), fed))
                flag = prim.static_size(program, flag)
            if program.when == 1:
                self._flags[x] = flag
        return flag

    def _switch(self, op: Operation) -> None:
        flag, conditions = self._flag(op.inputs[1]), self.conditions.get(op, _ALWAYS)
        for output, side in zip(op.outputs, (1 - flag, flag)):
            if output not in self.ctx.fed:
                self.ctx.values[output] = self.ctx.values[op.inputs[0]]
                self.conditions[output] = NEVER if side == 0 or 1 - side in conditions else conditions | {side} - {1}

    def _merge(self, op: Operation) -> None:
        if any(tensor.op.type in NEXT for tensor in op.inputs):  # a loop variable, which its loop has bound
            return
        ctx = self.ctx
        live = [(k, x, own) for k, x in enumerate(op.inputs) if (own := self.conditions.get(x, _ALWAYS)) != NEVER]
        live = [side for side in live if not side[2]][:1] or live
        shared = frozenset.intersection(*[own for _, _, own in live]) if live else NEVER

        def lower() -> None:
            chosen = [symbolic.product(own - shared) for _, _, own in live]
            ctx.require(symbolic.equal(sum(chosen), 1), "exactly one of its inputs must have a value")
            value = ctx.values[live[0][1]]
            if any(ctx.values[x] != value for _, x, _ in live):
                nodes = []
                for _, x, own in live:
                    with prim.predicated(ctx.program, self._when(own)):
                        nodes.append(ctx.value_of(x))
                value = prim.merge(list(zip(chosen, nodes)))
            position = prim.from_sizes(ctx.program, sum(k * flag for (k, _, _), flag in zip(live, chosen)), np.int32)
            ctx.bind_outputs(op, [value, position])

        self._attempt(op, shared, [op], lower)

    def _lower_loop(self, frame: LoopFrame) -> None:
        ctx, program, around = self.ctx, self.ctx.program, self._loop
        facts = ctx.findings.loops.setdefault(frame.ops(*ENTER)[0], LoopFacts())
        keys = dict(program.keys)
        try:
            while True:
                known = facts.count()
                loop = self._loop = _Loop(ctx, program, frame, facts)
                self._mark(frame.ops(*ENTER, *MERGE), _ALWAYS)
                self.run(frame.items)
                loop.close_body()
                if facts.count() == known:
                    break
                program.keys.clear()  # so that the last try names its symbols as a first would
                program.keys.update(keys)
        finally:
            ctx.program, self._loop = program, around
        loop.finish(frame)


class _Loop:
    """One try at a loop. Making it enters the body."""

    def __init__(self, ctx: Lowering, outer: Program, frame: LoopFrame, facts: LoopFacts) -> None:
        self.ctx, self.facts, self.outer = ctx, facts, outer
        self.again: Dim = 0
        self.symbols: list[DataSymbol] = []
        self.parameters: dict[Operation | Slot, Node] = {}
        self.following: dict[Operation | Slot, Node] = {}
        self.merges = frame.merges()
        ctx.program = outer
        starts: dict[Operation | Slot, Node] = {}
        self.starts = starts
        for merge in self.merges.values():
            start = start_of(merge).inputs[0]
            value = ctx.values[start]
            if isinstance(value, Node) or isinstance(value, Ref) and not _is_handle(merge.outputs[0]):
                value = ctx.value_of(start)
            if isinstance(value, Node) and merge not in facts.invariant:
                starts[merge] = value
            ctx.values[merge.outputs[0]] = value
        starts |= {slot: ctx.current(slot) for slot in facts.slots}
        numeric = {key: prim.as_numbers(x) for key, x in starts.items()}
        body = self.body = ctx.program = outer.new_body()
        for key, start_node in numeric.items():
            shape = list(start_node.shape)
            for axis in range(len(shape)):
                if (key, axis) in facts.varying:
                    self.symbols.append(DataSymbol(f"{key.name}.{axis}", True, body.around))
                    shape[axis] = self.symbols[-1].expr
            self.parameters[key] = prim.parameter(body, start_node, tuple(shape))
        body.bound.update(self.symbols)
        self.values = {key: prim.from_numbers(x, starts[key].dtype) for key, x in self.parameters.items()}
        for key, x in self.values.items():
            if isinstance(key, Slot):
                body.updates[key] = x
            else:
                ctx.values[key.outputs[0]] = x

    def _fitted(self, key: Operation | Slot, x: Node) -> Node:
        """`x` with the parameter's names for its sizes; a size that may differ is noted as varying."""
        parameter, body = self.parameters[key], self.body
        if x.rank != parameter.rank:
            cause = "{} changes from shape {} to {}, so its loop runs one iteration at a time"
            raise self.ctx.fail(cause, key.name, parameter.shape, x.shape, error=errors.UnimplementedError)
        shape = list(x.shape)
        for axis, (size, before) in enumerate(zip(x.shape, parameter.shape)):
            if size != before and (key, axis) not in self.facts.varying:
                if symbolic.leaves(size).isdisjoint(body.bound) and prim.assume(body, symbolic.equal(size, before)):
                    shape[axis] = before
                else:
                    self.facts.varying.add((key, axis))
        return prim.as_numbers(prim.conform(x, shape))

    def advance(self, op: Operation) -> None:
        merge, ctx, body = self.merges.get(op), self.ctx, self.body
        if merge not in self.parameters:
            return
        assert merge is not None
        x = ctx.value_of(op.inputs[0])
        start = self.starts[merge]
        if x is self.values[merge] or start.prim is Prim.CONST and x is prim.captured(body, start):
            self.facts.invariant.add(merge)
        x, when = self._fitted(merge, x), body.when
        with prim.predicated(body, 1):  # the last round only tests, and leaves the values as they are
            self.following[merge] = prim.merge([(when, x), (1 - when, self.parameters[merge])])

    def close_body(self) -> None:
        body = self.body
        for slot, x in body.updates.items():
            self.facts.slots.setdefault(slot)
            if slot in self.parameters:
                self.following[slot] = self._fitted(slot, x)
        body.updates = {}
        body.outputs = [self.following.get(key, x) for key, x in self.parameters.items()]

    def finish(self, frame: LoopFrame) -> None:
        ctx = self.ctx
        results = prim.loop(self.body, self.again, self.symbols)
        finals = {key: prim.from_numbers(x, self.values[key].dtype) for key, x in zip(self.parameters, results)}
        for key, x in finals.items():
            if isinstance(key, Slot):
                ctx.update(key, x)
        for op in frame.ops(*EXIT):
            merge = frame.source_of(op)
            ctx.bind_outputs(op, [finals[merge] if merge in finals else ctx.values[merge.outputs[0]]])


def _is_handle(tensor: Tensor) -> bool:
    return tensor.dtype.is_ref or tensor.dtype.name == "resource"
