"""Matrix decompositions. They are host calls, meant for initial values and not for a training step."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.nodes import Node
from graphjit.graph import UNKNOWN, OpDef, Operation, TensorShape, attr, build, float32, float64, op
from graphjit.kernels import symbolic


@op("Qr", inputs="input: T", outputs="q: T, r: T", full_matrices=attr.Bool(False), T=attr.Type((float32, float64)))
class Qr(OpDef):
    def shape(self, op: Operation) -> TensorShape | list[TensorShape]:
        sizes = op.inputs[0].shape.with_rank_at_least(2).sizes
        if sizes is None:
            return UNKNOWN
        *batch, rows, columns = sizes
        inner = rows if op.attrs["full_matrices"] else None if rows is None or columns is None else min(rows, columns)
        return [TensorShape([*batch, rows, inner]), TensorShape([*batch, inner, columns])]

    def lower(self, ctx: Lowering, x: Node) -> list[Node]:
        ctx.require(x.rank >= 2, "expected matrices, but got shape {}", x.shape)
        *batch, rows, columns = x.shape
        full = ctx.attr("full_matrices")
        inner = rows if full else symbolic.minimum(rows, columns)
        results = [(x.dtype, [*batch, rows, inner]), (x.dtype, [*batch, inner, columns])]
        return prim.host(ctx.program, lambda a: np.linalg.qr(a, "complete" if full else "reduced"), [x], results)


def qr(input: Any, full_matrices: bool = False, name: str | None = None) -> Any:
    """(q, r) for each matrix, where q has orthonormal columns, r is upper triangular and q @ r is the matrix."""
    return build("Qr", input, full_matrices=full_matrices, name=name)
