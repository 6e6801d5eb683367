"""A loop over the first axis of some sequences, for an op whose lowering is a recurrence."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import ListId
from graphjit.compiler.lowering import Lowering
from graphjit.kernels import symbolic

Step = Callable[[list[Node], list[Node], list[Node]], tuple[Sequence[Node], Sequence[Node]]]


def _new_list(ctx: Lowering) -> prim.Key:
    numbers = ctx.findings.list_numbers
    number = numbers.setdefault(ctx.program.fresh_key(":list"), len(numbers))
    return prim.Key(ListId(number, ctx.program.depth), 0)


def sweep(
    ctx: Lowering, step: Step, state: Sequence[Node], sequences: Sequence[Node], fixed: Sequence[Node] = (),
    reverse: bool = False,
) -> tuple[list[Node], list[Node]]:  # fmt: skip
    """Gives the last state, and each record stacked in the order of the sequences.

    `step(state, rows, fixed)` gives the next state and the records of one step. It may use no node but its arguments,
    and must keep the shapes of the state. The sequences have one length, which may be zero.
    """
    program, length = ctx.program, sequences[0].shape[0]
    body = program.new_body()
    carried = [prim.parameter(body, x, x.shape) for x in state]
    is_empty = not prim.holds(program, length > 0)
    done = prim.tally(body, _new_list(ctx), -1, add=1)
    time = length - 1 - done if reverse else done
    rows = [prim.view(prim.captured(body, x), x.shape[1:], lambda *index: [time, *index]) for x in sequences]
    following, records = step(carried, rows, [prim.captured(body, x) for x in fixed])
    if is_empty:
        return list(state), [prim.zeros(program, (length, *x.shape), x.dtype) for x in records]
    keys = [_new_list(ctx) for _ in records]
    for key, record in zip(keys, records):
        prim.put(key, time, record)
    body.outputs = [prim.conform(x, before.shape) for x, before in zip(following, carried, strict=True)]
    last = prim.loop(body, symbolic.minimum(symbolic.maximum(length - 1 - done, 0), 1), [])
    times = prim.iota(program, [length], 0, np.int64)
    return last, [prim.get(program, key, times, x.shape, x.dtype)[0] for key, x in zip(keys, records)]


def transposed(matrix: Node) -> Node:
    return prim.permute(matrix, [1, 0])


def sum_of_products(a: Node, b: Node) -> Node:
    """The sum over time of `a[t]ᵀ b[t]`, as one product."""
    rows = [prim.reshape(x, [x.shape[0] * x.shape[1], x.shape[2]]) for x in (a, b)]
    return prim.matmul(transposed(rows[0]), rows[1])


def is_used(ctx: Lowering, output: int) -> bool:
    """Whether this run needs an output of the op. A loop is never removed as dead code, so ask before making one."""
    if ctx.segment is None:
        return True
    tensor, step = ctx.op.outputs[output], ctx.segment.step
    return tensor in step.signature.fetches or any(user in step.needed for user in tensor.consumers())
