"""Reads a scalar input that gives a size of the output, in shape rules and in lowerings."""

from __future__ import annotations

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import Tensor
from graphjit.kernels.symbolic import Dim
from graphjit.ops.array.operands import read_scalar, static_list


def static_count(count: Tensor, what: str) -> int | None:
    value = static_list(count, rank=0)
    if value is not None and value < 0:
        raise ValueError(f"{what} must not be negative, but is {value}")
    return value


def lowered_count(ctx: Lowering, count: Node, what: str) -> Dim:
    return prim.as_size(ctx.program, read_scalar(ctx, count, what), what)
