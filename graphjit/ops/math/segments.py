"""Reductions over groups of rows, where an id for each row names its group.

Sorted ids must not be negative. Rows with a negative unsorted id are left out.
"""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.reference import functions
from graphjit.graph import (
    FLOATS,
    INDEX,
    NUMBERS,
    UNKNOWN,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    convert_to_tensor,
    int32,
    name_scope,
    register,
)
from graphjit.graph.dtypes import ARITHMETIC, DType, bfloat16
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim
from graphjit.ops import array
from graphjit.ops.array.operands import INDEX_TYPE, require_rank, require_rank_at_least
from graphjit.ops.math.arithmetic import maximum
from graphjit.ops.math.axes import lowered_count, static_count
from graphjit.ops.math.casts import cast
from graphjit.ops.math.elementwise import conjugated, keep_where, named, widen
from graphjit.ops.math.logic import equal
from graphjit.ops.math.unary import sqrt

_COMBINERS = {"Sum": "add", "Mean": "add", "SqrtN": "add", "Prod": "mul", "Max": "max", "Min": "min"}


def count_ids(ids: Node, count: Dim, dtype: Any) -> Node:
    """How often each of 0 .. count - 1 occurs. Other ids are ignored."""
    return prim.scatter(
        prim.zeros(ids.program, [count], dtype), ids, prim.full(ids.program, ids.shape, 1, dtype), "add"
    )


def _members(ids: Node, like: Node) -> Node:
    """The number of rows in each segment, in a shape that broadcasts against the segments."""
    return prim.expand_dims(count_ids(ids, like.shape[0], np.int64), range(1, like.rank))


def _averaged(kind: str, totals: Node, ids: Node) -> Node:
    if kind not in ("Mean", "SqrtN"):
        return totals
    members = prim.cast(prim.maximum(_members(ids, totals), 1), totals.dtype)
    return totals / (members if kind == "Mean" else prim.sqrt(members))


def _combine(kind: str, data: Node, ids: Node, count: Dim, start: Any) -> Node:
    base = prim.full(data.program, (count, *data.shape[ids.rank :]), start, data.dtype)
    return prim.scatter(base, ids, data, _COMBINERS[kind])


def _describe_disorder(ids: np.ndarray) -> str:
    place = int(np.argmax(ids < np.append(0, ids[:-1])))
    cause = "segment ids must be >= 0" if ids[place] < 0 else "segment ids are not increasing"
    return f"{cause}: segment_ids[{place}] is {ids[place]}"


def _describe_excess(ids: np.ndarray, count: np.ndarray) -> str:
    place = np.unravel_index(np.argmax(ids >= count), ids.shape)
    return f"segment_ids[{','.join(map(str, place))}] = {ids[place]} is out of range [0, {count})"


def _combine_sorted(ctx: Lowering, kind: str, data: Node, ids: Node, count: Dim | None) -> Node:
    require_rank_at_least(ctx, data, 1, "data")
    cause = "segment_ids should be the same size as the {} rows of data, but has shape {}"
    ids = prim.cast(prim.conform(ids, data.shape[:1], cause, data.shape[0], ids.shape), np.int64)
    previous = prim.narrow(prim.pad(ids, [(1, 0)]), 0, 0, ids.shape[0])
    prim.check(ids < previous, _describe_disorder, ids)
    if count is None:
        count = symbolic.maximum(prim.as_integers(prim.maximum(prim.reduce("max", ids), -1))[0] + 1, 0)
    else:
        limit = prim.from_sizes(ctx.program, count, np.int64)
        prim.check(ids >= limit, lambda ids, n: f"segment ids must be < num_segments, {n}, not {ids.max()}", ids, limit)
    wide = widen(data)
    result = _averaged(kind, _combine(kind, wide, ids, count, functions.identity(_COMBINERS[kind], wide.dtype)), ids)
    return prim.cast(
        prim.select(_members(ids, result) > 0, result, 0) if kind in ("Max", "Min") else result, data.dtype
    )


def _rows_of(segments: Tensor, op: Operation) -> Tensor:
    """For each row of the op's data, that of its segment, or zeros."""
    data, ids = op.inputs[:2]
    if not op.type.startswith("Unsorted"):
        return array.gather(segments, ids)
    flat = array.reshape(ids, [-1])
    return array.reshape(keep_where(flat >= 0, array.gather(segments, maximum(flat, 0))), array.shape(data))


def _again(kind: str, data: Tensor, op: Operation) -> Tensor:
    """Combines other data by the op's segments."""
    return build(op.type[: op.type.index("Segment")] + f"Segment{kind}", data, *op.inputs[1:])


def _product_of_others(op: Operation) -> Tensor:
    data = op.inputs[0]
    is_zero = equal(data, 0)
    nonzero = build("Select", is_zero, array.ones_like(data), data)
    zeros = cast(is_zero, int32)
    no_other_zero = equal(_rows_of(_again("Sum", zeros, op), op), zeros)
    at_zero = keep_where(no_other_zero, _rows_of(_again("Prod", nonzero, op), op))
    return build("Select", is_zero, at_zero, _rows_of(op.outputs[0], op) / nonzero)


class _Segments(OpDef):
    def __init__(self, kind: str) -> None:
        self.kind = kind

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        data = op.inputs[0]
        if self.kind == "Sum":
            result = _rows_of(grad, op)
        elif self.kind == "Mean":
            members = maximum(_again("Sum", array.ones_like(data, data.dtype.real_dtype), op), 1)
            result = _rows_of(grad / cast(members, grad.dtype), op)
        elif self.kind == "Prod":
            result = _rows_of(grad, op) * conjugated(_product_of_others(op))
        else:  # ties share the gradient
            winners = equal(data, _rows_of(op.outputs[0], op))
            ties = maximum(_again("Sum", cast(winners, grad.dtype), op), 1)
            result = keep_where(winners, _rows_of(grad / ties, op))
        return [result] + [None] * (len(op.inputs) - 1)


class Sorted(_Segments):
    def shape(self, op: Operation) -> TensorShape:
        op.inputs[1].shape.assert_has_rank(1)
        return TensorShape([None]).concatenate(op.inputs[0].shape.with_rank_at_least(1)[1:])

    def lower(self, ctx: Lowering, data: Node, ids: Node) -> Node:
        return _combine_sorted(ctx, self.kind, data, ids, None)


class Unsorted(_Segments):
    def shape(self, op: Operation) -> TensorShape:
        data, ids = op.inputs[0].shape, op.inputs[1].shape
        count = static_count(op.inputs[2], "num_segments")
        if data.rank is None or ids.rank is None:
            return UNKNOWN
        data[: ids.rank].assert_is_compatible_with(ids)
        return TensorShape([count]).concatenate(data[ids.rank :])

    def lower(self, ctx: Lowering, data: Node, ids: Node, num_segments: Node) -> Node:
        count = lowered_count(ctx, num_segments, "num_segments")
        cause = "the shape of data, {}, must start with that of segment_ids, {}"
        ids = prim.conform(ids, data.shape[: ids.rank], cause, data.shape, ids.shape)
        wide = prim.cast(ids, np.int64)
        prim.check(wide >= count, _describe_excess, wide, prim.from_sizes(ctx.program, count, np.int64))
        limits: Any = np.iinfo(data.dtype) if data.dtype.kind in "iu" else ctx.attr("T").real_dtype
        start = {"Sum": 0, "Prod": 1, "Max": limits.min, "Min": limits.max}[self.kind]
        return _combine(self.kind, data, ids, count, start)


class _Sparse(_Segments):
    """Its inputs are rows, indices, segment ids and perhaps the number of rows in the output."""

    def shape(self, op: Operation) -> TensorShape:
        rows, indices, ids, *count = op.inputs
        indices.shape.with_rank(1).assert_is_compatible_with(ids.shape)
        first = static_count(count[0], "the number of rows") if count else None
        return TensorShape([first]).concatenate(rows.shape.with_rank_at_least(1)[1:])


class Sparse(_Sparse):
    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        data, indices, ids = op.inputs[:3]
        count = array.shape(data)[0]
        if self.kind == "Sum":
            result = unsorted_segment_sum(array.gather(grad, ids), indices, count)
        else:
            result = build(f"SparseSegment{self.kind}Grad", grad, indices, ids, count)
        return [result] + [None] * (len(op.inputs) - 1)

    def lower(self, ctx: Lowering, data: Node, indices: Node, ids: Node, num_segments: Node | None = None) -> Node:
        require_rank_at_least(ctx, data, 1, "data")
        prim.check_range(require_rank(ctx, indices, 1, "indices"), data.shape[0])
        count = None if num_segments is None else lowered_count(ctx, num_segments, "num_segments")
        return _combine_sorted(ctx, self.kind, prim.gather(data, indices), ids, count)


class SparseGrad(_Sparse):
    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        segments, indices, ids, _ = op.inputs
        return [_sparse(self.kind, grad, indices, ids, None, array.shape(segments)[0]), None, None, None]

    def lower(self, ctx: Lowering, grad: Node, indices: Node, ids: Node, output_dim0: Node) -> Node:
        require_rank_at_least(ctx, grad, 1, "grad")
        count = lowered_count(ctx, output_dim0, "output_dim0")
        prim.check_range(require_rank(ctx, indices, 1, "indices"), count)
        prim.check_range(require_rank(ctx, ids, 1, "segment_ids"), grad.shape[0], "segment_ids")
        return _combine("Sum", prim.gather(_averaged(self.kind, grad, ids), ids), indices, count, 0)


def _register() -> None:
    def define(definition: OpDef, op_type: str, inputs: str, allowed: tuple[DType, ...], **attrs: attr.Attr) -> None:
        register(definition, op_type, inputs, "output: T", T=attr.Type(allowed), **attrs)

    def dtypes_of(kind: str) -> tuple[DType, ...]:
        return (*NUMBERS, bfloat16) if kind in ("Max", "Min") else ARITHMETIC

    dense, counted = "data: T, segment_ids: Tindices", ", num_segments: Tnumsegments"
    for kind in ("Sum", "Mean", "Prod", "Max", "Min"):
        define(Sorted(kind), f"Segment{kind}", dense, dtypes_of(kind), Tindices=attr.Type(INDEX))
    for kind in ("Sum", "Prod", "Max", "Min"):
        define(
            Unsorted(kind),
            f"UnsortedSegment{kind}",
            dense + counted,
            dtypes_of(kind),
            Tindices=attr.Type(INDEX),
            Tnumsegments=INDEX_TYPE,
        )
    picks = "indices: Tidx, segment_ids: int32"
    for kind, allowed in (("Sum", NUMBERS), ("Mean", FLOATS), ("SqrtN", FLOATS)):
        stem, inputs = f"SparseSegment{kind}", f"data: T, {picks}"
        define(Sparse(kind), stem, inputs, allowed, Tidx=INDEX_TYPE)
        define(
            Sparse(kind), stem + "WithNumSegments", inputs + counted, allowed, Tidx=INDEX_TYPE, Tnumsegments=INDEX_TYPE
        )
        if kind != "Sum":
            define(SparseGrad(kind), stem + "Grad", f"grad: T, {picks}, output_dim0: int32", allowed, Tidx=INDEX_TYPE)


_register()


class _SortedWrapper(Protocol):
    def __call__(self, data: Any, segment_ids: Any, name: str | None = None) -> Tensor: ...


class _UnsortedWrapper(Protocol):
    def __call__(self, data: Any, segment_ids: Any, num_segments: Any, name: str | None = None) -> Tensor: ...


def _sorted_wrapper(kind: str) -> _SortedWrapper:
    def wrapper(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
        return build(f"Segment{kind}", data, segment_ids, name=name)

    return named(wrapper, f"Segment{kind}")


def _unsorted_wrapper(kind: str) -> _UnsortedWrapper:
    def wrapper(data: Any, segment_ids: Any, num_segments: Any, name: str | None = None) -> Tensor:
        return build(f"UnsortedSegment{kind}", data, segment_ids, num_segments, name=name)

    return named(wrapper, f"UnsortedSegment{kind}")


segment_sum, segment_mean, segment_prod = _sorted_wrapper("Sum"), _sorted_wrapper("Mean"), _sorted_wrapper("Prod")
segment_max, segment_min = _sorted_wrapper("Max"), _sorted_wrapper("Min")
unsorted_segment_sum, unsorted_segment_prod = _unsorted_wrapper("Sum"), _unsorted_wrapper("Prod")
unsorted_segment_max, unsorted_segment_min = _unsorted_wrapper("Max"), _unsorted_wrapper("Min")


def _unsorted_average(kind: str, data: Any, segment_ids: Any, num_segments: Any, name: str | None) -> Tensor:
    with name_scope(name, f"UnsortedSegment{kind}", [data, segment_ids, num_segments]):
        data, ids = convert_to_tensor(data), convert_to_tensor(segment_ids)
        totals = unsorted_segment_sum(data, ids, num_segments)
        members = maximum(unsorted_segment_sum(array.ones_like(ids, data.dtype.real_dtype), ids, num_segments), 1)
        members = cast(members, data.dtype)
        column = array.concat([array.shape(members), array.ones_like(array.shape(totals)[1:])], 0)
        result = totals / array.reshape(members if kind == "Mean" else sqrt(members), column)
        result.set_shape(totals.shape)
        return result


def unsorted_segment_mean(data: Any, segment_ids: Any, num_segments: Any, name: str | None = None) -> Tensor:
    """Each segment's mean, or 0 if it is empty."""
    return _unsorted_average("Mean", data, segment_ids, num_segments, name)


def unsorted_segment_sqrt_n(data: Any, segment_ids: Any, num_segments: Any, name: str | None = None) -> Tensor:
    """Each segment's sum over the root of its number of rows, or 0 if it is empty."""
    return _unsorted_average("SqrtN", data, segment_ids, num_segments, name)


def _sparse(kind: str, data: Any, indices: Any, segment_ids: Any, name: str | None, num_segments: Any) -> Tensor:
    if num_segments is None:
        return build(f"SparseSegment{kind}", data, indices, segment_ids, name=name)
    return build(f"SparseSegment{kind}WithNumSegments", data, indices, segment_ids, num_segments, name=name)


def sparse_segment_sum(
    data: Any, indices: Any, segment_ids: Any, name: str | None = None, num_segments: Any = None
) -> Tensor:
    """`segment_sum` of the rows `data[indices]`."""
    return _sparse("Sum", data, indices, segment_ids, name, num_segments)


def sparse_segment_mean(
    data: Any, indices: Any, segment_ids: Any, name: str | None = None, num_segments: Any = None
) -> Tensor:
    """`segment_mean` of the rows `data[indices]`."""
    return _sparse("Mean", data, indices, segment_ids, name, num_segments)


def sparse_segment_sqrt_n(
    data: Any, indices: Any, segment_ids: Any, name: str | None = None, num_segments: Any = None
) -> Tensor:
    """`sparse_segment_sum`, with each segment divided by the root of its number of rows."""
    return _sparse("SqrtN", data, indices, segment_ids, name, num_segments)
