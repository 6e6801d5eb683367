"""Places the gradient ops of branches and loops in the right context, and gives them the forward values they need.

Each forward context has a backward one, called its mirror. The mirror of a loop is a new loop with the same trip count.
It gets the forward values in reverse order, from one stack for each tensor that it needs. A loop invariant needs no
stack: it is used directly or computed again. The mirror of a branch has the same predicate, and where possible is the
forward branch itself.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Hashable, Iterator
from typing import Any

from graphjit.graph import SCALAR, Graph, Operation, Tensor, build, constant
from graphjit.library.control_flow.contexts import (
    Branch,
    Context,
    Loop,
    LoopVariable,
    context_of,
    encloses,
    inside,
    is_branch_switch,
    is_constant_enter,
    loop_of,
)
from graphjit.ops import array

_MEASURES = ("Shape", "Size", "Rank")
_NEVER_COPIED = ("Merge", "RefMerge", "Switch", "RefSwitch", "Enter", "RefEnter", "Exit", "RefExit", "PyFuncStateless")
_MOST_COPIED = 24  # the longest chain of ops that is computed again


@dataclasses.dataclass
class _Counter:
    """A loop variable that also keeps the loop's pushes, or its pops, in the order of the iterations."""

    value: Tensor
    barrier: Operation  # the next value waits for it
    final: Tensor


def _add_counter(loop: Loop, first: Tensor, step: int) -> _Counter:
    variable = LoopVariable.start(loop, first, SCALAR)
    with inside(loop.graph, loop):
        if loop.predicate is None:
            loop.set_condition(variable.merged > 0)
        value = variable.open()
        barrier = build("ControlTrigger")
        with loop.graph.control_dependencies([barrier]):
            following = value + step
    return _Counter(value, barrier, variable.close(following))


class Tape:
    """The mirrors of one differentiation, which adds its ops to the context that is open."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.base: Context | None = graph.scopes.control_flow_context
        self._mirrors: dict[Context, Context] = {}
        self._counters: dict[Loop, _Counter] = {}  # of the forward loops and of the backward ones
        self._recalled: dict[Hashable, Tensor] = {}
        self._heights: dict[Operation, int] = {}

    def is_open(self, context: Context | None) -> bool:
        """Whether the gradients are asked for inside `context`, so that they concern one pass through it."""
        return encloses(context, self.base)

    def records(self, context: Context | None) -> bool:
        return loop_of(context) in self._mirrors

    def mirror(self, context: Context | None) -> Context | None:
        if context is None or self.is_open(context):
            return self.base
        if context not in self._mirrors:
            if not isinstance(context, Branch):  # a loop that no gradient goes through
                return self.mirror(context.outer)
            outer = self.mirror(context.outer)
            if outer is context.outer:
                return context
            sides = Branch.pair(outer, context.pred)
            for side in sides:
                side.tape = side.tape or self
            self._mirrors[context], self._mirrors[context.opposite] = sides[context.side], sides[1 - context.side]
        return self._mirrors[context]

    def in_mirror(self, context: Context | None) -> contextlib.AbstractContextManager[Any]:
        mirror = self.mirror(context)
        if mirror is self.graph.scopes.control_flow_context:
            return contextlib.nullcontext()
        return inside(self.graph, mirror)

    def reverse(self, forward: Loop) -> Loop:
        """Starts the backward loop, which so far only counts down."""
        outer = self.mirror(forward.outer)
        if loop_of(outer) is not loop_of(forward.outer) and not self.records(forward.outer):
            raise ValueError(f"Cannot differentiate the loop '{forward.frame_name}' from inside another loop")
        with self.graph.name_scope("forward_count"), self._in_turn(forward.outer) as turn:
            self._counters[forward] = counter = _add_counter(forward, constant(0), 1)
            turn.append(counter.final.op)
        backward = Loop(self.graph, outer, self.graph.unique_name("while_context"), forward.parallel_iterations)
        self._mirrors[forward], backward.tape, backward.pops = backward, self, True
        with self.graph.name_scope("backward_count"), self._in_turn(outer) as turn:
            self._counters[backward] = _add_counter(backward, counter.final, -1)
            turn.append(self._counters[backward].final.op)
        return backward

    @contextlib.contextmanager
    def _in_turn(self, context: Context | None) -> Iterator[list[Operation]]:
        """Opens `context`. The ops put in the list run after those of one iteration and before those of the next."""
        counter = self._counters.get(loop_of(context))  # type: ignore[arg-type]
        ops: list[Operation] = []
        with inside(self.graph, context), self.graph.control_dependencies([counter.value] if counter else []):
            yield ops
        if counter:
            counter.barrier.control_inputs += ops

    def takes_over(self, op: Operation) -> bool:
        """Moves a new op that only measures a forward tensor into the forward loop, so that less is stacked."""
        if op.type not in _MEASURES:
            return False
        source = self._source(op.inputs[0])
        home = context_of(source)
        if home is None or not self.records(home) or self._is_invariant(source):
            return False
        op._update_input(0, source)
        op.control_inputs = []
        home.label(op)
        return True

    def recall(self, tensor: Tensor) -> Tensor:
        """What stands for a forward tensor in a mirror. Any other tensor stands for itself."""
        tensor = self._source(tensor)
        home, op = context_of(tensor), tensor.op
        if home is None or not self.records(home):
            return self._alive(tensor)
        key = (op.type, op.inputs[0], tensor.dtype) if op.type in _MEASURES else tensor
        if key not in self._recalled:
            if not self._is_invariant(tensor):
                self._recalled[key] = self._stacked(tensor, home)
            elif op.type == "ReadVariableOp":
                self._recalled[key] = self._read_once(op, home)
            else:
                self._recalled[key] = self._copy(op, home).outputs[tensor.value_index]
            self._recalled[key].set_shape(tensor.shape)
        return self._recalled[key]

    def _alive(self, tensor: Tensor) -> Tensor:
        """All that enters a loop must have a value. So in a loop, a tensor of a branch outside it needs a filler."""
        branch = context_of(tensor)
        if not isinstance(branch, Branch) or branch not in self._mirrors or branch.loop is self._mirrors[branch].loop:
            return tensor
        if is_branch_switch(tensor.op):
            return self._alive(tensor.op.inputs[0])
        if tensor not in self._recalled:
            with inside(self.graph, branch.opposite):
                filler = array.zeros([size or 0 for size in tensor.shape.sizes or ()], tensor.dtype.base_dtype)
            self._recalled[tensor] = self._alive(branch.join(tensor, filler))
        return self._recalled[tensor]

    def _outermost(self, context: Context) -> Loop:
        loop = context.loop
        assert loop is not None
        return self._outermost(loop.outer) if loop.outer and self.records(loop.outer) else loop

    def _source(self, tensor: Tensor) -> Tensor:
        """The first tensor with the same value, before it was passed into branches and loops."""
        while (home := context_of(tensor)) is not None and self.records(home):
            op = tensor.op
            if not (op.type == "Identity" or is_constant_enter(op) or is_branch_switch(op)):
                break
            if op.inputs[0].dtype.is_ref and self._outermost(home).writes_state:
                break
            tensor = op.inputs[0]
        return tensor

    def _is_invariant(self, tensor: Tensor) -> bool:
        return self._height(tensor, _MOST_COPIED) < _MOST_COPIED

    def _height(self, tensor: Tensor, allowance: int) -> int:
        """The longest chain of ops that it takes to compute `tensor` again, or _MOST_COPIED if that will not do."""
        op = tensor.op
        if op not in self._heights:
            home = op.control_flow_context
            sources = [source for source in map(self._source, op.inputs) if self.records(context_of(source))]
            if op.type == "ReadVariableOp":
                height = _MOST_COPIED if sources or self._outermost(home).writes_state else 0
            elif op.definition.stateful or op.definition.writes_state or op.type in _NEVER_COPIED or not allowance:
                height = _MOST_COPIED
            else:
                # What a loop takes in from an enclosing loop is the same in all its iterations.
                own = [source for source in sources if loop_of(context_of(source)) is home.loop]
                height = 1 + max((self._height(source, allowance - 1) for source in own), default=0)
            self._heights[op] = height
        return self._heights[op]

    def _copy(self, op: Operation, home: Context) -> Operation:
        inputs = [self.recall(tensor) for tensor in op.inputs]
        attrs = {name: value for name, value in op.attrs.items() if name != "_class"}
        with inside(self.graph, self.mirror(home)):
            return self.graph.add_op(op.definition, self.graph.unique_name(op.type), inputs, attrs)

    def _read_once(self, op: Operation, home: Context) -> Tensor:
        """Reads a variable, which the loop does not change, as the loop ends."""
        loop = self._outermost(home)
        with inside(self.graph, loop.outer), self.graph.control_dependencies([self._counters[loop].final]):
            return build("ReadVariableOp", self._source(op.inputs[0]), dtype=op.attrs["dtype"])

    def _stacked(self, tensor: Tensor, home: Context) -> Tensor:
        with inside(self.graph, loop_of(self._outermost(home).outer)):
            stack = build("StackV2", -1, elem_type=tensor.dtype)
        with self._in_turn(home) as turn:
            turn.append(build("StackPushV2", stack, tensor).op)
        with self._in_turn(self.mirror(home)) as turn:
            popped = build("StackPopV2", stack, elem_type=tensor.dtype)
            turn.append(popped.op)
        return popped
