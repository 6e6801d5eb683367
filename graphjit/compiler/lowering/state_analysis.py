"""Finds out from the graph alone which of a step's ops and loops use state, and which must run outside any plan."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from graphjit.compiler.lowering.facts import variable_key
from graphjit.compiler.lowering.frames import ENTER, EXIT, MERGE, NEXT, SWITCH, Item, LoopFrame, ops_in
from graphjit.compiler.lowering.pruning import needs_of
from graphjit.compiler.lowering.segments import WholeStep
from graphjit.graph import Operation, Tensor

DECLARATIONS = ("Variable", "VariableV2", "VarHandleOp")
_FORWARDERS = (*ENTER, *EXIT, *MERGE, *NEXT, *SWITCH)
_CHOOSERS = (*MERGE, "RefSelect")
_TESTS = ("IsVariableInitialized", "VarIsInitializedOp")  # they count as writers only to keep their order among those
_PRODUCTS = ("MatMul", "BatchMatMul", "Conv")


def writes_variable(op: Operation) -> bool:
    return op.definition.writes_state and op.type not in _TESTS


def has_own_state(op: Operation) -> bool:
    draws = op.definition.stateful and "seed2" in op.attrs and bool(op.inputs)  # a shuffling queue has no inputs
    return draws or op.definition.has_own_state


def changes_state(item: Item) -> bool:
    return any(writes_variable(op) or has_own_state(op) for op in ops_in(item))


def _forwards(op: Operation) -> bool:
    return op.type in _FORWARDERS or op.definition.keeps_refs and op.type not in _TESTS


class StateAnalysis:
    def __init__(self, step: WholeStep) -> None:
        self._step = step
        self._drawn = {op for op, _ in step.signature.recipes}
        self._declarations: dict[Tensor, frozenset[Operation]] = {}
        for op in step.ops:
            found = frozenset([op] if op.type in DECLARATIONS else ())
            if self._declarations and (_forwards(op) or op.definition.writes_state):
                found = found.union(*map(self.declarations, op.inputs[: None if op.type in _CHOOSERS else 1]))
            if found:
                handed_on = op.outputs if not op.definition.writes_state else [x for x in op.outputs if x.dtype.is_ref]
                self._declarations |= {x: found for x in handed_on if x not in step.fed}

    def declarations(self, tensor: Tensor) -> frozenset[Operation]:
        """The variables that the tensor may stand for, without having read them."""
        return self._declarations.get(tensor, frozenset())

    def variables_used(self, item: Item) -> tuple[set[Hashable], set[Hashable]]:
        """Those that it reads or writes, and those that it writes."""
        used, written = set(), set()
        for op in ops_in(item) if self._declarations else ():
            if _forwards(op) and op.type not in (*ENTER, *NEXT):  # those two read a loop variable's value
                continue
            by_reference = op.definition.ref_inputs(op) if writes_variable(op) else None
            for position, x in enumerate(op.inputs):
                keys = set(map(variable_key, self.declarations(x)))
                used |= keys
                if by_reference is not None and (position in by_reference or x.dtype.name == "resource"):
                    written |= keys
        return used, written

    def calls_out(self, item: Item) -> bool:
        return isinstance(item, Operation) and item.definition.calls_out and item not in self._drawn

    def needs_dividing(self, items: Sequence[Item]) -> bool:
        """A call out may stay within a plan that holds no state, unless it might wait for another of that plan."""
        if any(isinstance(item, LoopFrame) and self.runs_stepwise(item) for item in items):
            return True
        calls = [op for op in self._step.ops if self.calls_out(op)]
        if calls and (self._declarations or any(map(has_own_state, self._step.ops))):
            return True
        stalls = not self._step.keeps_order and any(op.type == "PyFunc" for op in calls)
        return (stalls or any(op.definition.blocks for op in calls)) and not self._wait_for_each_other(calls)

    def _wait_for_each_other(self, calls: list[Operation]) -> bool:
        """Whether each needs the one before it."""
        latest: dict[Operation, int] = {}  # the last of them that each op is, or needs
        numbers = {op: number for number, op in enumerate(calls)}
        for op in self._step.ops:
            latest[op] = max((latest[x] for x in needs_of(op, self._step.fed)), default=-1)
            if op in numbers:
                if latest[op] != numbers[op] - 1:
                    return False
                latest[op] += 1
        return True

    def runs_stepwise(self, frame: LoopFrame) -> bool:
        """Whether each iteration is a run of its own: one that others can see, and that sees what they have done."""
        return any(self.calls_out(op) or writes_variable(op) for op in frame.all_ops()) or self.awaits_flag(frame)

    def awaits_flag(self, frame: LoopFrame) -> bool:
        """Whether a flag or a counter can end the loop. A decoder's end depends on weights, which are neither."""
        variables, has_products = self._deciding(frame)
        scalars = not has_products and any(op.attrs["shape"].num_elements() in (None, 1) for op in variables)
        return scalars or any(not op.attrs["dtype"].is_floating for op in variables)

    def end_depends_on_variables(self, frame: LoopFrame) -> bool:
        return bool(self._deciding(frame)[0])

    def _deciding(self, frame: LoopFrame) -> tuple[set[Operation], bool]:
        """The variables that the loop reads to decide when it or an inner one ends, and whether that takes products."""
        inside = set(frame.all_ops()) if self._declarations else set()
        enters = set(frame.ops(*ENTER))
        stack = [op for op in inside if op.type in ("LoopCond", "Assert")]
        seen, variables = set(stack), set[Operation]()
        while stack:
            op = stack.pop()
            if op not in enters:
                new = {x.op for x in op.inputs if x.op in inside and x.op not in seen}
                seen |= new
                stack += new
            elif op.attrs["is_constant"] or op.type == "RefEnter" or op.outputs[0].dtype.name == "resource":
                variables |= self.declarations(op.inputs[0])
        return variables, any(op.type.startswith(_PRODUCTS) for op in seen)
