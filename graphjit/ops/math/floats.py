"""Small functions of numbers that few programs use: neighbours, closeness, the raw clip and flat indices."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    INDEX,
    NUMBERS,
    UNKNOWN,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    float32,
    float64,
    int32,
    op,
    register,
)
from graphjit.ops.math.elementwise import Elementwise


def _next_after(x: Node, target: Node) -> Node:
    """Floats of one sign are in the order of their bits."""
    bits = prim.bitcast(x, f"i{x.dtype.itemsize}")
    moved = prim.bitcast(prim.select(prim.equal(x < target, x > 0), bits + 1, bits - 1), x.dtype)
    smallest = prim.constant(x.program, np.finfo(x.dtype).smallest_subnormal, x.dtype)
    moved = prim.select(prim.equal(x, 0), prim.select(target > 0, smallest, -smallest), moved)
    return prim.select((x < target) | (x > target), moved, prim.select(prim.equal(x, target), target, math.nan))


register(
    Elementwise(_next_after, [lambda grad, *_: grad, lambda grad, *_: 0 * grad]),
    "NextAfter", "x1: T, x2: T", "output: T", T=attr.Type((float32, float64), default=float32),
)  # fmt: skip


@op("ApproximateEqual", "x: T, y: T", "z: bool", T=attr.Type(NUMBERS), tolerance=attr.Float(1e-5))
class ApproximateEqual(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape.merge_with(op.inputs[1].shape)

    def lower(self, ctx: Lowering, x: Node, y: Node) -> Node:
        y = prim.conform(y, x.shape, "shapes {} and {} must be equal", x.shape, y.shape)
        return prim.absolute(x - y) < ctx.attr("tolerance")


@op("ClipByValue", "t: T, clip_value_min: T, clip_value_max: T", "output: T", T=attr.Type(NUMBERS))
class ClipByValue(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def lower(self, ctx: Lowering, t: Node, *bounds: Node) -> Node:
        cause = "a bound must be a scalar or have shape {}, but has shape {}"
        low, high = (prim.conform(x, t.shape, cause, t.shape, x.shape) if x.rank else x for x in bounds)
        return prim.maximum(prim.minimum(t, high), low)


@op("UnravelIndex", "indices: Tidx, dims: Tidx", "output: Tidx", Tidx=attr.Type(INDEX, default=int32))
class UnravelIndex(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        indices, dims = op.inputs[0].shape, op.inputs[1].shape.with_rank(1)
        return UNKNOWN if indices.rank is None else dims.concatenate(indices.with_rank_at_most(1))

    def lower(self, ctx: Lowering, indices: Node, dims: Node) -> Node:
        cause = "expected a scalar or vector of indices and a vector of sizes, but got shapes {} and {}"
        ctx.require(indices.rank <= 1 and dims.rank == 1, cause, indices.shape, dims.shape)
        count = prim.static_size(ctx.program, dims.shape[0])
        ctx.require(count > 0, "dims must not be empty")
        prim.check(dims <= 0, "dims must be positive, but are {}".format, dims)
        rest, places = indices, []
        for axis in reversed(range(count)):
            size = prim.reshape(prim.narrow(dims, 0, axis, 1), [])
            places.append(rest % size)
            rest = rest // size
        prim.check(prim.not_equal(rest, 0), "indices {} are not all inside shape {}".format, indices, dims)
        return prim.stack(places[::-1], 0)


def nextafter(x1: Any, x2: Any, name: str | None = None) -> Tensor:
    """The float next to x1, in the direction of x2."""
    return build("NextAfter", x1, x2, name=name)


def approximate_equal(x: Any, y: Any, tolerance: float = 1e-5, name: str | None = None) -> Tensor:
    """|x - y| < tolerance"""
    return build("ApproximateEqual", x, y, tolerance=tolerance, name=name)


def unravel_index(indices: Any, dims: Any, name: str | None = None) -> Tensor:
    """The coordinates, one row per axis, of positions in a flattened tensor of shape `dims`."""
    return build("UnravelIndex", indices, dims, name=name)
