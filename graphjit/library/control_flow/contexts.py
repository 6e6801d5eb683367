"""The control-flow contexts, Branch and Loop. Each op records the innermost one that it is in, or None.

The open context is told of every new op, and makes sure that the op runs exactly when the context does. Tensors from
outside come in through a Switch or an Enter. An op with no input from the context gets a control dependency on the
context's pivot.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NoReturn, Protocol

from graphjit.graph import Graph, Operation, Tensor, TensorShape, build, constant
from graphjit.ops import control

SWITCHES = ("Switch", "RefSwitch")
MERGES = ("Merge", "RefMerge")
ENTERS = ("Enter", "RefEnter")
EXITS = ("Exit", "RefExit")
NEXT_ITERATIONS = ("NextIteration", "RefNextIteration")


class Tape(Protocol):
    """Gives a backward loop, and all that is nested in it, the values of its forward loop."""

    def records(self, context: Context | None) -> bool: ...
    def recall(self, tensor: Tensor) -> Tensor: ...
    def takes_over(self, op: Operation) -> bool: ...


class Context:
    def __init__(self, graph: Graph, outer: Context | None) -> None:
        self.graph, self.outer = graph, outer
        self.depth: int = 1 if outer is None else outer.depth + 1
        self.loop: Loop | None = loop_of(outer)  # the innermost, which may be this one
        self.tape: Tape | None = None if outer is None else outer.tape
        self._captured: dict[Tensor, Tensor] = {}

    @property
    def pivot(self) -> Tensor:
        """A tensor that has a value exactly when the ops of the context are to run."""
        raise NotImplementedError

    def _bring_in(self, tensor: Tensor) -> Tensor:
        raise NotImplementedError

    # Libraries ask these of `op._get_control_flow_context()`, to learn where they are building.
    outer_context = property(lambda self: self.outer)

    def IsWhileContext(self) -> bool:
        return self.loop is self

    def IsCondContext(self) -> bool:
        return self.loop is not self

    def IsXLAContext(self) -> bool:
        return False

    def GetWhileContext(self) -> Loop | None:
        return self.loop

    def add_op(self, op: Operation) -> None:
        if self.tape is not None and self.tape.takes_over(op):
            return
        with self.graph.scopes.setting(name=op.name):
            for position, tensor in enumerate(op.inputs):
                if (inner := self.capture(tensor)) is not tensor:
                    op._update_input(position, inner)
            # A backward loop starts after its forward loop has ended, so it has nothing to wait for in there.
            waits = [x for x in op.control_inputs if not (self.tape and self.tape.records(x.control_flow_context))]
            op.control_inputs = waits if self.loop is None else [self.loop.reach(other) for other in waits]
            if all(is_constant_enter(tensor.op) for tensor in op.inputs):
                op._add_control_input(self.pivot.op)
        self.label(op)

    def label(self, op: Operation) -> None:
        self.own(op)
        self.graph.prevent_fetching(op)
        for tensor in op.outputs if self.loop else ():
            self.graph.prevent_feeding(tensor)

    def own(self, op: Operation) -> None:
        op.control_flow_context = self
        loop = self.loop if op.definition.writes_state else None
        while loop is not None:
            loop.writes_state, loop = True, loop_of(loop.outer)

    def AddValue(self, val: Tensor) -> Tensor:
        """TensorFlow's name for `capture`, which libraries call."""
        return self.capture(val)

    def capture(self, tensor: Tensor) -> Tensor:
        """`tensor` as the ops of this context can use it."""
        if self.tape is not None:
            tensor = self.tape.recall(tensor)
        home = context_of(tensor)
        if loop_of(home) is self.loop and encloses(self, home):
            return tensor
        if tensor not in self._captured:
            outside = capture(self.outer, tensor)
            with inside(self.graph, self.outer):
                self._captured[tensor] = inner = self._bring_in(outside)
            self.label(inner.op)
        return self._captured[tensor]

    def check_use_outside(self, tensor: Tensor) -> None:
        """Called for each input from here of an op that is in no context."""
        if self.loop is not None:
            _refuse_escape(tensor, self.loop)


def _refuse_escape(tensor: Tensor, loop: Loop) -> NoReturn:
    raise ValueError(
        f"Cannot use '{tensor.op.name}' here, because it is in a while loop ('{loop.frame_name}'), where it has a value"
        f" for each iteration. It was made at {':'.join(map(str, tensor.op.site))}; make it one of the loop variables"
    )


class Branch(Context):
    """The ops that run if `pred`, a tensor of the outer context, equals `side`."""

    opposite: Branch

    def __init__(self, outer: Context | None, pred: Tensor, side: int) -> None:
        super().__init__(pred.graph, outer)
        self.pred, self.side = pred, side
        self._pivot: Tensor | None = None

    @staticmethod
    def pair(outer: Context | None, pred: Tensor) -> tuple[Branch, Branch]:
        """The false branch and the true one."""
        if_false, if_true = Branch(outer, pred, 0), Branch(outer, pred, 1)
        if_false.opposite, if_true.opposite = if_true, if_false
        return if_false, if_true

    @property
    def pivot(self) -> Tensor:
        return self.make_pivot(self.capture(self.pred)) if self._pivot is None else self._pivot

    def make_pivot(self, switched: Tensor) -> Tensor:
        self._pivot = place(self, "Identity", switched, name="switch_t" if self.side else "switch_f")
        return self._pivot

    def _bring_in(self, tensor: Tensor) -> Tensor:
        return control.switch(tensor, self.pred, "Switch")[self.side]

    def join(self, mine: Tensor, theirs: Tensor) -> Tensor:
        """In the outer context: `mine` if this branch is taken, and `theirs` if the opposite one is."""
        sides = [self.capture(mine), self.opposite.capture(theirs)]
        return place(self.outer, "Merge", sides[::-1] if self.side else sides)[0]


class Loop(Context):
    """The ops of one frame: the condition and the body."""

    writes_state = False
    pops = False  # it reads the stacks of a forward loop
    predicate: Tensor | None = None  # the output of LoopCond
    current_pivot: Tensor | None = None  # a Merge while the condition is built, and then an input of the body

    def __init__(self, graph: Graph, outer: Context | None, frame_name: str, parallel_iterations: int) -> None:
        super().__init__(graph, outer)
        self.loop = self
        self.frame_name, self.parallel_iterations = frame_name, parallel_iterations
        self._reached: dict[Operation, Operation] = {}

    @property
    def pivot(self) -> Tensor:
        assert self.current_pivot is not None
        return self.current_pivot

    @property
    def back_prop(self) -> bool:
        return self.predicate is None or self.predicate.op.attrs.get("_back_prop", True)

    def own(self, op: Operation) -> None:
        super().own(op)
        self.pops |= op.type == "StackPopV2"

    def enter(self, tensor: Tensor, is_constant: bool) -> Tensor:
        op_type = "RefEnter" if is_constant and tensor.dtype.is_ref else "Enter"
        attrs: dict[str, Any] = {"frame_name": self.frame_name, "parallel_iterations": self.parallel_iterations}
        return build(op_type, tensor, is_constant=is_constant, **attrs)

    def _bring_in(self, tensor: Tensor) -> Tensor:
        return self.enter(tensor, is_constant=True)

    def reach(self, op: Operation) -> Operation:
        """An op of this loop that waits for `op`: a control edge cannot cross into a frame, but a tensor can."""
        if encloses(self, op.control_flow_context):
            return op
        if op not in self._reached:
            with inside(self.graph, self.outer), self.graph.control_dependencies([op]):
                done = constant(True, name="done")
            self._reached[op] = self.capture(done).op
        return self._reached[op]

    def set_condition(self, holds: Any, back_prop: bool = True) -> None:
        with inside(self.graph, self):
            # The attr is private, so TensorFlow ignores it, but it comes back with an imported graph.
            private: dict[str, Any] = {} if back_prop else {"_back_prop": False}
            self.predicate = build("LoopCond", holds, **private)


@dataclasses.dataclass
class LoopVariable:
    """One value that a loop carries, built in three steps: `start` before the condition, then `open`, then `close`."""

    loop: Loop
    merged: Tensor  # as the condition sees it
    sides: Sequence[Tensor] = ()  # the outputs of its Switch

    @staticmethod
    def start(loop: Loop, initial: Tensor, shape: TensorShape) -> LoopVariable:
        with loop.graph.scopes.setting(control_flow_context=loop.outer):
            entered = loop.enter(initial, is_constant=False)
        entered.shape = shape
        loop.label(entered.op)
        merged = place(loop, "Merge", [entered, entered])[0]
        if loop.current_pivot is None:
            loop.current_pivot = merged
        return LoopVariable(loop, merged)

    def open(self) -> Tensor:
        """The value as the body sees it."""
        self.sides = place(self.loop, "Switch", self.merged, self.loop.predicate)
        value = place(self.loop, "Identity", self.sides[1])
        if self.loop.current_pivot is self.merged:
            self.loop.current_pivot = value
        return value

    def close(self, result: Tensor) -> Tensor:
        """Carries `result` into the next iteration, and gives the value after the last."""
        with inside(self.loop.graph, self.loop):
            self.merged.op._update_input(1, build("NextIteration", result))
        return place(self.loop.outer, "Exit", self.sides[0])


class PassThroughContext:
    """Stands in for the open context while ops are made whose inputs must stay as they are."""

    def __init__(self, context: Context | None) -> None:
        self.context = context

    def add_op(self, op: Operation) -> None:
        if self.context is not None:
            self.context.label(op)


def place(context: Context | None, op_type: str, *inputs: Any, name: str | None = None) -> Any:
    """Builds an op on the border of `context`."""
    first = inputs[0][0] if isinstance(inputs[0], list) else inputs[0]
    with first.graph.scopes.setting(control_flow_context=PassThroughContext(context), dependencies=()):
        return build(op_type, *inputs, name=name)


def inside(graph: Graph, context: Context | None) -> AbstractContextManager[Any]:
    """Opens `context`, and leaves all `control_dependencies` blocks."""
    return graph.scopes.setting(control_flow_context=context, dependencies=())


def capture(context: Context | None, tensor: Tensor) -> Tensor:
    if context is not None:
        return context.capture(tensor)
    if (loop := loop_of(context_of(tensor))) is not None:
        _refuse_escape(tensor, loop)
    return tensor


def context_of(tensor: Tensor) -> Context | None:
    """The context of its op, except that the two outputs of a Switch lie in opposite branches."""
    context = tensor.op.control_flow_context
    if is_branch_switch(tensor.op) and tensor.value_index != context.side:
        return context.opposite
    return context


def loop_of(context: Context | None) -> Loop | None:
    return None if context is None else context.loop


def encloses(outer: Context | None, inner: Context | None) -> bool:
    """Whether `inner` is `outer` or is nested in it."""
    while inner is not None and inner is not outer:
        inner = inner.outer
    return inner is outer


def is_constant_enter(op: Operation) -> bool:
    return op.type in ENTERS and op.attrs["is_constant"]


def is_branch_switch(op: Operation) -> bool:
    """Whether `op` leads into the branch that it is labelled with. One that a program wires by hand does not."""
    context = op.control_flow_context
    return op.type in SWITCHES and isinstance(context, Branch) and op.inputs[1].op.control_flow_context is not context


def is_loop_merge(op: Operation) -> bool:
    return op.type in MERGES and any(x.op.type in ENTERS and not x.op.attrs["is_constant"] for x in op.inputs)


def is_loop_switch(op: Operation) -> bool:
    return op.type in SWITCHES and op.inputs[1].op.type == "LoopCond"
