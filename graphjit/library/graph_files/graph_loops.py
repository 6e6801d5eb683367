"""Checks the loops and conds of an imported graph, which the compiler expects to be wired in the usual way."""

from __future__ import annotations

from graphjit.formats.limits import MOST_CONTEXT_DEPTH, MOST_LOOP_DEPTH
from graphjit.graph import Operation
from graphjit.library.control_flow.contexts import ENTERS, EXITS, MERGES, NEXT_ITERATIONS, context_of, encloses, loop_of


def check_control_flow(op: Operation) -> None:
    """Raises ValueError. The op's context has been recovered, and its loop is closed."""
    context = op.control_flow_context
    if op.type in EXITS and loop_of(context_of(op.inputs[0])) is None:
        raise ValueError("its input is not in a loop")
    if op.type in ENTERS and encloses(context, context_of(op.inputs[0])):
        raise ValueError("its input is inside the loop that it enters")
    returning = [x.op for x in op.inputs if x.op.type in NEXT_ITERATIONS]
    if returning and op.type not in MERGES:
        raise ValueError(f"only a Merge can take the value of '{returning[0].name}'")
    if any(loop_of(other.control_flow_context) for other in returning):
        if not any(x.op.type in ENTERS for x in op.inputs):
            raise ValueError("its first value does not come through an Enter")
        if op.outputs[1].consumers():
            raise ValueError("graphjit cannot give the value_index of a loop's Merge")
    if context is None:
        return
    loop, loops = context.loop, 0
    while loop is not None:
        loop, loops = loop_of(loop.outer), loops + 1
    # Lowering and gradients recurse into each level.
    if loops > MOST_LOOP_DEPTH or context.depth > MOST_CONTEXT_DEPTH:
        raise ValueError(
            f"it is deeper than the limit of {MOST_LOOP_DEPTH} loops, or {MOST_CONTEXT_DEPTH} loops and conds"
        )
