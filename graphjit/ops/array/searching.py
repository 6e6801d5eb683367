"""Ops that look values up among others: distinct values, set differences and positions in sorted rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.dtypes import arithmetic
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Routine
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    ALL,
    INDEX,
    NUMBERS,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    int32,
    int64,
    op,
    unknown_shape,
)
from graphjit.kernels import symbolic
from graphjit.kernels.cpu import routines
from graphjit.ops.array.operands import INDEX_TYPE, Foldable, checked_axis, require_rank
from graphjit.ops.array.selecting import true_positions
from graphjit.ops.array.shaping import reshape, shape

_T = attr.Type(ALL)
_VECTOR = TensorShape([None])


def _first_equal_items(items: np.ndarray) -> list[np.ndarray]:
    return [routines.key_index.first_equal(items)]


def _first_equal_in_rows(inputs: Sequence[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    (keys,), result = inputs, np.zeros(shape, np.int32)
    for place in np.ndindex(shape[:-1]):
        result[place][: keys.shape[-1]] = routines.key_index.first_equal(keys[place])
    return result


_FIRST_EQUAL = Routine("first_equal", _first_equal_in_rows)


def _first_equal(x: Node) -> Node:
    """For each item along the first axis, the int32 position of the first that equals it. A NaN equals only itself."""
    if x.rank > 1 or x.dtype.kind in "Oc":
        return prim.host(x.program, _first_equal_items, [x], [(np.int32, x.shape[:1])])[0]
    keys = prim.cast(x, np.int32 if x.dtype == bool else arithmetic(x.dtype))
    return prim.narrow(prim.native(_FIRST_EQUAL, [keys], [3 * x.size], np.dtype(np.int32), 0), 0, 0, x.size)


def _distinct(ctx: Lowering, x: Node, first: Node, axis: int) -> list[Node]:
    """The outputs of the op being lowered, given the position of the first slice that equals each."""
    dtype, is_new = ctx.dtype(1), prim.equal(first, prim.iota(ctx.program, first.shape, 0, np.int32))
    places = prim.cast(prim.gather(prim.scan("add", prim.cast(is_new, np.int64), 0), first) - 1, dtype)
    kept = true_positions(is_new)
    results = [prim.gather(x, kept, axis), places]
    if len(ctx.op.outputs) == 3:
        ones = prim.full(ctx.program, first.shape, 1, dtype)
        results.append(prim.scatter(prim.zeros(ctx.program, kept.shape, dtype), places, ones, "add"))
    return results


@op("Unique", "x: T", "y: T, idx: out_idx", T=_T, out_idx=INDEX_TYPE)
@op("UniqueWithCounts", "x: T", "y: T, idx: out_idx, count: out_idx", T=_T, out_idx=INDEX_TYPE)
class Unique(Foldable):
    def shape(self, op: Operation) -> list[TensorShape]:
        op.inputs[0].shape.assert_has_rank(1)
        return [_VECTOR, op.inputs[0].shape, _VECTOR][: len(op.outputs)]

    def lower(self, ctx: Lowering, x: Node) -> list[Node]:
        return _distinct(ctx, x, _first_equal(require_rank(ctx, x, 1, "the input")), 0)


_ALONG_AXIS = {"T": _T, "Taxis": attr.Type(INDEX, default=int64), "out_idx": INDEX_TYPE}


@op("UniqueV2", "x: T, axis: Taxis", "y: T, idx: out_idx", **_ALONG_AXIS)
@op("UniqueWithCountsV2", "x: T, axis: Taxis", "y: T, idx: out_idx, count: out_idx", **_ALONG_AXIS)
class UniqueSlices(Foldable):
    """The distinct slices along an axis. With no axis, the input must be a vector."""

    def shape(self, op: Operation) -> list[TensorShape]:
        return [unknown_shape(op.inputs[0].shape.rank), _VECTOR, _VECTOR][: len(op.outputs)]

    def lower(self, ctx: Lowering, x: Node, axes: Node) -> list[Node]:
        given = prim.static_values(require_rank(ctx, axes, 1, "axis"))
        ctx.require(len(given) == 1 or (not given and x.rank == 1), "axis must name one axis of shape {}", x.shape)
        axis = checked_axis(ctx, given[0] if given else 0, x.rank)
        rows = prim.permute(x, [axis, *(k for k in range(x.rank) if k != axis)])
        return _distinct(ctx, x, _first_equal(rows), axis)


def unique(x: Any, out_idx: Any = int32, name: str | None = None) -> Any:
    """`y`, the distinct values of a vector in order of appearance, and `idx`, for which `y[idx]` is `x`."""
    return build("Unique", x, name=name, out_idx=out_idx)


def unique_with_counts(x: Any, out_idx: Any = int32, name: str | None = None) -> Any:
    """`unique`, and the `count` of each value."""
    return build("UniqueWithCounts", x, name=name, out_idx=out_idx)


@op("ListDiff", "x: T, y: T", "out: T, idx: out_idx", T=_T, out_idx=INDEX_TYPE)
class ListDiff(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        for tensor in op.inputs:
            tensor.shape.assert_has_rank(1)
        return _VECTOR

    def lower(self, ctx: Lowering, x: Node, y: Node) -> list[Node]:
        first = _first_equal(prim.concat([require_rank(ctx, y, 1, "y"), require_rank(ctx, x, 1, "x")], 0))
        kept = true_positions(prim.narrow(first, 0, y.size, x.size) >= y.size)
        return [prim.gather(x, kept), prim.cast(kept, ctx.dtype(1))]


def setdiff1d(x: Any, y: Any, index_dtype: Any = int32, name: str | None = None) -> Any:
    """`out`, the elements of the vector `x` that are not in `y`, and `idx`, their positions."""
    return build("ListDiff", x, y, name=name, out_idx=index_dtype)


def _search_steps(ctx: Lowering, length: symbolic.Dim) -> int:
    """Enough halvings for a row of this length. Lengths known only at run time share a plan per eight halvings."""
    if isinstance(length, int):
        return length.bit_length()
    return next((steps for steps in range(8, 64, 8) if prim.holds(ctx.program, length < 1 << steps)), 64)


@op("LowerBound", "sorted_inputs: T, values: T", "output: out_type", T=attr.Type(NUMBERS), out_type=INDEX_TYPE)
@op("UpperBound", "sorted_inputs: T, values: T", "output: out_type", T=attr.Type(NUMBERS), out_type=INDEX_TYPE)
class Bound(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        op.inputs[0].shape.assert_has_rank(2)
        return op.inputs[1].shape.with_rank(2)

    def lower(self, ctx: Lowering, table: Node, values: Node) -> Node:
        rows, length = require_rank(ctx, table, 2, "sorted_inputs").shape
        cause = "sorted_inputs of shape {} and values of shape {} must be matrices with the same number of rows"
        values = prim.conform(values, (rows, *values.shape[-1:]), cause, table.shape, values.shape)
        row_starts = prim.iota(ctx.program, values.shape, 0, np.int64) * length
        low = prim.zeros(ctx.program, values.shape, np.int64)
        high = low + length
        for _ in range(_search_steps(ctx, length)):
            middle = (low + high) >> 1
            probe = prim.gather(prim.reshape(table, [table.size]), row_starts + middle)
            beyond = (low < high) & (probe < values if self.name == "LowerBound" else ~(values < probe))
            low, high = prim.select(beyond, middle + 1, low), prim.select(beyond, high, middle)
        return prim.cast(low, ctx.dtype())


def searchsorted(
    sorted_sequence: Any, values: Any, side: str = "left", out_type: Any = int32, name: str | None = None
) -> Tensor:
    """Where each value would go in its sorted row (the last axis): before its equals, or with "right" after them."""
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}")
    matrices = [reshape(x, [build("Prod", shape(x)[:-1], 0), shape(x)[-1]]) for x in (sorted_sequence, values)]
    found = build("LowerBound" if side == "left" else "UpperBound", *matrices, name=name, out_type=out_type)
    return reshape(found, shape(values))
