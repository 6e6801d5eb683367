"""The element of a given rank along the last axis."""

from __future__ import annotations

from typing import Any

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import NUMBERS, OpDef, Operation, Tensor, TensorShape, attr, build, op
from graphjit.ops import array, math
from graphjit.ops.array.operands import read_scalar, require_rank_at_least, static_list


@op("NthElement", "input: T, n: int32", "values: T", reverse=attr.Bool(False), T=attr.Type(NUMBERS))
class NthElement(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        shape, n = op.inputs[0].shape.with_rank_at_least(1), static_list(op.inputs[1], rank=0)
        if n is not None and n < 0:
            raise ValueError(f"n must be non-negative but is {n}")
        if n is not None and n >= (shape[-1].value or n + 1):
            raise ValueError(f"Input must have last dimension > n = {n}, but has shape {shape}")
        return shape if shape.rank is None else shape[:-1]

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        """Equal elements share it."""
        chosen = math.cast(math.equal(op.inputs[0], array.expand_dims(op.outputs[0], -1)), grad.dtype)
        return [chosen / math.reduce_sum(chosen, -1, keepdims=True) * array.expand_dims(grad, -1), None]

    def lower(self, ctx: Lowering, x: Node, n: Node) -> Node:
        require_rank_at_least(ctx, x, 1)
        place, size = prim.as_size(ctx.program, read_scalar(ctx, n, "n"), "n"), x.shape[-1]
        ctx.require(place < size, "Input must have at least n+1 columns, but n is {} and the shape {}", place, x.shape)
        count = prim.as_size(ctx.program, place + 1 if ctx.attr("reverse") else size - place)
        last = prim.reshape(prim.narrow(prim.top_k(x, count), x.rank - 1, count - 1, 1), x.shape[:-1])
        starts = prim.reshape(prim.iota(ctx.program, [last.size], 0, "int64"), last.shape) * size
        return prim.gather(prim.reshape(x, [x.size]), starts + prim.cast(last, "int64"))


def nth_element(input: Any, n: Any, reverse: bool = False, name: str | None = None) -> Tensor:
    """The element that would be at position `n` if the last axis were sorted, or with `reverse` sorted downwards."""
    return build("NthElement", input, n, reverse=reverse, name=name)
