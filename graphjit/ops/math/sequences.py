"""Evenly spaced numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant_value,
    convert_to_tensor,
    float32,
    float64,
    int32,
    int64,
    name_scope,
    op,
    static_value,
)
from graphjit.kernels import symbolic
from graphjit.ops.array.operands import INDEX_TYPE, MOST_FOLDED, Foldable, require_rank
from graphjit.ops.math.axes import lowered_count, static_count
from graphjit.ops.math.casts import cast

_WIDENING = (int32, int64, float32, float64)
_NEVER_ARRIVES = "steps of delta must lead from start to limit"


@op("Range", inputs="start: Tidx, limit: Tidx, delta: Tidx", outputs="output: Tidx", Tidx=attr.Type(_WIDENING, int32))
class Range(OpDef):
    differentiable = False

    def constant(self, op: Operation) -> np.ndarray | None:
        start, limit, delta = map(constant_value, op.inputs)
        if start is None or limit is None or delta is None or not delta:
            return None
        if op.graph.scopes.in_shape_rule and not (float(limit) - float(start)) / float(delta) <= MOST_FOLDED:
            return None
        return np.arange(start, limit, delta, dtype=op.attrs["Tidx"].numpy)

    def shape(self, op: Operation) -> TensorShape:
        for x in op.inputs:
            x.shape.assert_has_rank(0)
        start, limit, delta = map(static_value, op.inputs)
        if start is None or limit is None or delta is None:
            return TensorShape([None])
        with np.errstate(all="ignore"):
            steps = (limit - start) / delta
        if op.attrs["Tidx"].is_integer and delta:
            span, step = int(limit) - int(start), int(delta)
            steps = -(-span // step) if span * step >= 0 else -1
        if not 0 <= steps < 2**63:
            raise ValueError(f"The {_NEVER_ARRIVES}, but start is {start}, limit is {limit} and delta is {delta}")
        return TensorShape([steps if isinstance(steps, int) else int(np.ceil(steps))])

    def lower(self, ctx: Lowering, start: Node, limit: Node, delta: Node) -> Node:
        for x, what in ((start, "start"), (limit, "limit"), (delta, "delta")):
            require_rank(ctx, x, 0, what)
        if start.dtype.kind == "f":
            steps = (limit - start) / delta
            count = prim.select((steps >= 0) & (steps < 2.0**62), prim.cast(prim.ceil(steps), np.int64), -1)
            (length,) = prim.as_integers(count)
            ctx.require(length >= 0, _NEVER_ARRIVES)
            position = prim.iota(ctx.program, [symbolic.maximum(length, 0)], 0, np.int64)
            return prim.scan("add", prim.select(position > 0, delta, start), 0)  # TF's rounding errors add up too
        first, last, step = (prim.as_integers(x)[0] for x in (start, limit, delta))
        direction = 1 if prim.holds(ctx.program, step >= 1) else -1
        span, stride = (last - first) * direction, step * direction
        for condition in (stride >= 1, span >= 0):
            ctx.require(condition, _NEVER_ARRIVES + ", but start is {}, limit is {} and delta is {}", first, last, step)
        length = symbolic.maximum(symbolic.ceildiv(span, symbolic.maximum(stride, 1)), 0)
        return prim.from_index(ctx.program, [length], lambda i: first + i * step, start.dtype)


def range(start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None, name: str | None = "range") -> Tensor:
    """start, start + delta, ... short of limit. With one bound, it is the limit and the start is 0."""
    if limit is None:
        start, limit = 0, start
    with name_scope(name, "Range", [start, limit, delta]) as scope:
        bounds = [convert_to_tensor(x, dtype, n) for x, n in ((start, "start"), (limit, "limit"), (delta, "delta"))]
        found = {x.dtype.base_dtype for x in bounds}
        if dtype is None and found.issubset(_WIDENING):
            bounds = [cast(x, max(found, key=_WIDENING.index)) for x in bounds]
        return build("Range", *bounds, name=scope)


@op(
    "LinSpace",
    inputs="start: T, stop: T, num: Tidx",
    outputs="output: T",
    T=attr.Type([float32, float64]),
    Tidx=INDEX_TYPE,
)
class LinSpace(Foldable):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        for x in op.inputs:
            x.shape.assert_has_rank(0)
        count = static_count(op.inputs[2], "num")
        if count == 0:
            raise ValueError("num must be positive, but is 0")
        return TensorShape([count])

    def lower(self, ctx: Lowering, start: Node, stop: Node, num: Node) -> Node:
        require_rank(ctx, start, 0, "start")
        require_rank(ctx, stop, 0, "stop")
        count = lowered_count(ctx, num, "num")
        ctx.require(count >= 1, "num must be positive, but is {}", count)
        position = prim.iota(ctx.program, [count], 0, np.int64)
        inner = start + (stop - start) / (count - 1) * prim.cast(position, start.dtype)
        return prim.select(prim.equal(position, 0), start, prim.select(prim.equal(position, count - 1), stop, inner))


def lin_space(start: Any, stop: Any, num: Any, name: str | None = None) -> Tensor:
    """num evenly spaced values, of which the first is start and the last is stop."""
    return build("LinSpace", start, stop, num, name=name)


linspace = lin_space
