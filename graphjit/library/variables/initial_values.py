"""Lets a variable's initial value depend on other variables.

That needs care, because one run executes all the initializers, in no fixed order.
"""

from __future__ import annotations

from graphjit.graph import Operation, Tensor
from graphjit.library.variables.store import get_store

# A test of a variable must see the variable itself, and a loop cannot be copied op by op.
_LEFT_ALONE = ("IsVariableInitialized", "VarIsInitializedOp", "Exit", "RefExit")


def without_uninitialized_reads(value: Tensor, suffix: str) -> Tensor:
    """`value`, computed from the `initialized_value()` of each variable that it reads.

    The ops between those variables and `value` are copied, and named after the originals and `suffix`.
    """
    store = get_store(value.graph)
    replaced: dict[Tensor, Tensor] = {}
    entered: set[Operation] = set()
    finished: set[Operation] = set()
    stack = [value.op]
    while stack:
        op = stack[-1]
        if op not in entered:
            entered.add(op)
            source = op.inputs[0].op if op.type == "ReadVariableOp" else op
            if source in store.by_op and op.type != "VarHandleOp":
                replaced[op.outputs[0]] = store.by_op[source].initialized_value()
            elif op.type not in _LEFT_ALONE:
                needed = [x.op for x in _read_inputs(op).values() if x not in store.self_contained]
                stack += [other for other in reversed(needed) if other not in entered]
            continue
        stack.pop()
        if op in finished or op.type in _LEFT_ALONE:
            continue
        finished.add(op)
        changes = {position: replaced[x] for position, x in _read_inputs(op).items() if x in replaced}
        if changes:
            replaced.update(zip(op.outputs, _copy(op, changes, suffix).outputs))
    result = replaced.get(value, value)
    if result is not value:
        store.self_contained.add(result)
    return result


def _read_inputs(op: Operation) -> dict[int, Tensor]:
    """The inputs that stand for values, and not for variables to be updated."""
    updated = op.definition.ref_inputs(op) if op.definition.writes_state else ()
    return {position: x for position, x in enumerate(op.inputs) if position not in updated}


def _copy(op: Operation, changes: dict[int, Tensor], suffix: str) -> Operation:
    inputs = [changes.get(position, x) for position, x in enumerate(op.inputs)]
    op_type = op.type.removeprefix("Ref") if op.type in ("RefSwitch", "RefIdentity") else op.type
    with op.graph.name_scope(None):
        copy = op.graph.create_op(op_type, inputs, name=f"{op.name}_{suffix}", attrs=op.attrs)
    for new, old in zip(copy.outputs, op.outputs):
        new.set_shape(old.shape)
    return copy
