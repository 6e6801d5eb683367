"""Works out what became of each op of a graph in one step, from the origins of the step's nodes."""

from __future__ import annotations

import enum
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from graphjit.compiler.ir.nodes import Node, ops_of
from graphjit.compiler.ir.primitives import STORE, Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.lowering.frames import ENTER, EXIT, MERGE, NEXT, SWITCH
from graphjit.compiler.lowering.pruning import Signature
from graphjit.compiler.schedule.materialization import LEAVES, on_host
from graphjit.compiler.schedule.plan import Plan
from graphjit.graph import Operation

_VARIABLES = ("Variable", "VariableV2", "VarHandleOp", "TemporaryVariable")
_CONTROL_FLOW = (*ENTER, *EXIT, *MERGE, *NEXT, *SWITCH, "LoopCond", "ControlTrigger")
_SHAPES = ("Shape", "ShapeN", "Size", "Rank", "VariableShape")
_ALIASES = ("Identity", "IdentityN", "RefIdentity", "ReadVariableOp", "StopGradient", "PreventGradient", "Snapshot")
_RESHAPES = ("Reshape", "ExpandDims", "Squeeze")


class Role(enum.Enum):
    KERNEL = "in a kernel"
    HOST = "host call"
    INTERPRETED = "interpreted"
    FEED = "feed"
    VARIABLE = "variable"
    FOLDED = "folded"
    PRUNED = "pruned"


class Reason(enum.Enum):
    """Why an op has no work of its own: a heading, and a sentence."""

    CONSTANT = "constant", "Its value is known before the step runs."
    SHAPE = "shape arithmetic", "Its value follows from the sizes of tensors."
    ALIAS = "alias or reshape", "It gives the elements of its input as they are."
    BROADCAST = "broadcast", "It repeats one number, which kernels read directly."
    MERGED = "merged with an equal op", "Another op already computes its value."
    CONTROL = "control flow", "It became part of a branch or a loop of the plan."
    STORE = "kept by the plan", "The plan moves its value in or out of a list, with no kernel."
    HANDLE = "handle", "It names something that the Session keeps, such as an iterator, a table or a queue."
    WRITE = "plain write", "Its input goes straight into the variable."
    ORDER = "ordering or check", "It only orders other ops, or checks what needs no kernel."
    UNUSED = "value not used", "After simplification nothing reads its elements."
    REWRITTEN = "rewritten", "It became part of a larger product or sum."
    BRANCH = "branch not taken, or simplified", "This plan does not take its branch, or it simplifies to nothing."
    SIMPLIFIED = "simplified", "It simplifies to an input or a constant."

    @property
    def passes_on(self) -> bool:
        """Whether the op's value is that of its first input."""
        return self in (Reason.ALIAS, Reason.CONTROL)


class Outcome(NamedTuple):
    role: Role
    reason: Reason | None = None  # an op in a kernel has one too, if it adds nothing to that kernel
    merged_with: Operation | None = None  # the op that it was merged with


def computes(node: Node) -> bool:
    """Whether making it takes work, rather than a new name for something that is there."""
    if node.prim is Prim.VIEW:
        return bool(node.inputs[0].shape)
    return node.prim not in (*LEAVES, *STORE, Prim.RESHAPE, Prim.SIZES, Prim.SIZE_OF, Prim.LET, Prim.GUARD, Prim.LOOP)


def _nodes_ever_made(program: Program) -> Iterator[Node]:
    programs = [program]
    while programs:
        for node in programs.pop().nodes:
            yield node
            if node.prim is Prim.LOOP:
                programs.append(node.loop.body)


class _Reasons:
    """Ops must be judged in the step's order, as a reason may follow from those of the inputs."""

    def __init__(self, program: Program, signature: Signature) -> None:
        self.fed, self.live = set(signature.feeds), set(program.all_nodes())
        self.writers = {op for op, _ in program.writes}
        self.nodes: dict[Operation, list[Node]] = defaultdict(list)
        for node in _nodes_ever_made(program):
            for op in node.origins if node.prim not in LEAVES else ():
                self.nodes[op].append(node)
        self.found: dict[Operation, Reason] = {}
        self.in_branch: set[Operation] = set()

    def borrowed(self, op: Operation) -> tuple[Reason | None, Operation | None]:
        """Lowering adds an op to a node's origins, after the first, when that node turns out to be the op's value."""
        if op.type in _RESHAPES and not any(computes(x) and x.origins[0] is op for x in self.nodes[op]):
            return Reason.ALIAS, None
        node = next((node for node in self.nodes[op] if node.origins[0] is not op), None)
        if node is None or len(op.outputs) != 1 or any(computes(x) and x.origins[0] is op for x in self.nodes[op]):
            return None, None
        if op.type in _ALIASES or any(x.op in node.origins or x.op.type in _CONTROL_FLOW for x in op.inputs):
            return Reason.ALIAS, None
        return Reason.MERGED, node.origins[0]

    def visit(self, op: Operation) -> None:
        sources = [*[x.op for x in op.inputs], *op.control_inputs]
        if op.type in SWITCH or op.type not in (*MERGE, *EXIT) and not self.in_branch.isdisjoint(sources):
            self.in_branch.add(op)

    def folded(self, op: Operation) -> Outcome:
        reason, merged_with = self._reason(op), None
        if reason is Reason.SIMPLIFIED and (borrowed := self.borrowed(op))[0]:
            reason, merged_with = borrowed[0], borrowed[1]
        self.found[op] = reason
        return Outcome(Role.FOLDED, reason, merged_with)

    def _reason(self, op: Operation) -> Reason:
        nodes = self.nodes[op]
        prims, work = {node.prim for node in nodes}, [node for node in nodes if computes(node)]
        inputs = {None if x in self.fed else self.found.get(x.op) for x in op.inputs}
        if op.type == "Const":
            return Reason.CONSTANT
        if op.type in _CONTROL_FLOW:
            return Reason.CONTROL
        if not prims.isdisjoint(STORE) or op.type.startswith(("TensorArray", "Stack")):
            return Reason.STORE
        if op in self.writers or op.type in ("Assign", "AssignVariableOp") and op not in self.in_branch:
            return Reason.WRITE
        if not op.outputs:
            return Reason.ORDER
        if op.outputs[0].dtype.name == "resource":
            return Reason.HANDLE
        if op.type in _SHAPES or prims == {Prim.SIZES}:
            return Reason.SHAPE
        if not work and inputs and inputs <= {Reason.CONSTANT, Reason.SHAPE}:
            return Reason.SHAPE if Reason.SHAPE in inputs else Reason.CONSTANT
        if op.type in (*_ALIASES, *_RESHAPES):
            return Reason.ALIAS
        if work and self.live.isdisjoint(work):
            return Reason.UNUSED
        if any(node.origins[0] is op for node in work):
            return Reason.REWRITTEN
        if not work and any(node.prim is Prim.VIEW and node.origins[0] is op for node in nodes):
            return Reason.BROADCAST
        if Prim.RESHAPE in prims:
            return Reason.ALIAS
        return Reason.BRANCH if op in self.in_branch and not nodes else Reason.SIMPLIFIED


def outcomes_of(
    everything: Sequence[Operation],
    needed: Sequence[Operation],
    signature: Signature,
    program: Program,
    plan: Plan | None,
) -> dict[Operation, Outcome]:
    """One for each op of `everything`, in that order. `needed` is in the step's order."""
    reasons = _Reasons(program, signature)
    if plan is None:
        roles = {node.origins[0]: Role.INTERPRETED for node in reasons.live if node.origins and computes(node)}
    else:
        roles = {op: Role.KERNEL for launch, _ in plan.launches() for op in launch.ops}
    roles |= dict.fromkeys(ops_of(filter(on_host, reasons.live)), Role.HOST)
    drawn = {op for op, _ in signature.recipes}

    used = {*signature.fetches, *[x for op in needed for x in op.inputs]}
    waited_for = {*signature.targets, *[x for op in needed for x in op.control_inputs]}
    placeholders = [x for x in signature.feeds if x.op.type.startswith("Placeholder")]
    outcomes = {x.op: Outcome(Role.FEED) for x in placeholders if x in used or x.op in waited_for}
    for op in needed:
        reasons.visit(op)
        if op in roles:
            outcomes[op] = Outcome(roles[op], *reasons.borrowed(op))
        elif op in drawn or op in outcomes:
            outcomes[op] = Outcome(Role.FEED)
        else:
            outcomes[op] = Outcome(Role.VARIABLE) if op.type in _VARIABLES else reasons.folded(op)
    return {op: outcomes.get(op, Outcome(Role.PRUNED)) for op in everything}
