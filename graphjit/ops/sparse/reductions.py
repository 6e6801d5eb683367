"""Sums, maxima and the softmax of a sparse tensor's entries. Places without an entry take no part."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.reference import functions
from graphjit.graph import (
    FLOATS,
    NUMBERS,
    UNKNOWN,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant_value_as_shape,
    convert_to_tensor,
    name_scope,
    op,
    static_value,
)
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim
from graphjit.ops import array, math
from graphjit.ops.array.operands import either, static_axis
from graphjit.ops.math.elementwise import widen
from graphjit.ops.math.segments import count_ids
from graphjit.ops.parsing.sparse import SparseTensor
from graphjit.ops.sparse.entries import (
    OUTPUT,
    Entries,
    Groups,
    column,
    flat_places,
    operand,
    parts,
    sort_keys,
    sparse_shapes,
)

_INPUTS = f"{operand('input_')}, reduction_axes: int32"
_ATTRS: dict[str, attr.Attr] = {"keep_dims": attr.Bool(False), "T": attr.Type(NUMBERS)}


def _combine(combiner: str, values: Node, groups: Node, count: Dim) -> Node:
    start = prim.full(values.program, [count], functions.identity(combiner, values.dtype), values.dtype)
    return prim.scatter(start, groups, values, combiner)


class _Reduction(OpDef):
    @property
    def combiner(self) -> str:
        return "add" if "Sum" in self.name else "max"

    def axes(self, ctx: Lowering, x: Entries, given: Node) -> tuple[list[int], list[int]]:
        """The axes that are not reduced, and those that the result has."""
        listed = prim.static_values(given)
        for axis in listed:
            ctx.require(-x.rank <= axis < x.rank, "Invalid reduction dimension {} for a rank of {}", axis, x.rank)
        reduced = {axis % x.rank for axis in listed}
        kept = [axis for axis in range(x.rank) if axis not in reduced]
        return kept, list(range(x.rank)) if ctx.attr("keep_dims") else kept


@op("SparseReduceMax", _INPUTS, "output: T", **_ATTRS)
class ToDense(_Reduction):
    def shape(self, op: Operation) -> TensorShape:
        sizes, axes = constant_value_as_shape(op.inputs[2]).sizes, static_value(op.inputs[3])
        if sizes is None or axes is None or not all(-len(sizes) <= axis < len(sizes) for axis in axes.flat):
            return UNKNOWN
        reduced, keep = {static_axis(axis, len(sizes)) for axis in axes.flat}, op.attrs["keep_dims"]
        return TensorShape([1 if k in reduced else size for k, size in enumerate(sizes) if keep or k not in reduced])

    def lower(self, ctx: Lowering, indices: Node, values: Node, shape: Node, axes: Node) -> Node:
        x = Entries.read(ctx, indices, values, shape)
        (kept, shown), sizes = self.axes(ctx, x, axes), x.checked_sizes(ctx)
        places, count = flat_places(x.indices, kept, sizes), symbolic.product([sizes[k] for k in kept])
        result = _combine(self.combiner, x.values, places, count)
        if self.combiner == "max":
            result = prim.select(count_ids(places, count, np.int32) > 0, result, 0)
        return prim.reshape(result, [sizes[k] if k in kept else 1 for k in shown])


@op("SparseReduceSum", _INPUTS, "output: T", **_ATTRS)
class SumToDense(ToDense):
    def gradient(self, op: Operation, grad: Any) -> list[Tensor | None]:
        indices, _, shape, axes = op.inputs
        rank = array.size(shape)
        reduced = math.reduce_any(math.equal(array.reshape(axes % rank, [-1, 1]), math.range(rank)), 0)
        sizes = array.where(reduced, array.ones_like(shape), shape)
        return [None, array.gather_nd(array.reshape(grad, sizes), indices % sizes), None, None]


@op("SparseReduceSumSparse", _INPUTS, OUTPUT, **_ATTRS)
@op("SparseReduceMaxSparse", _INPUTS, OUTPUT, **_ATTRS)
class ToSparse(_Reduction):
    def shape(self, op: Operation) -> list[TensorShape]:
        return sparse_shapes(None)

    def lower(self, ctx: Lowering, indices: Node, values: Node, shape: Node, axes: Node) -> list[Node]:
        x = Entries.read(ctx, indices, values, shape)
        kept, shown = self.axes(ctx, x, axes)
        groups = Groups(sort_keys(x.indices, kept))
        members = prim.gather(x.indices, groups.first_members())
        picks, stays = ctx.constant(shown, np.int64), ctx.constant([k in kept for k in shown], bool)
        return [
            prim.select(stays, prim.gather(members, picks, 1), 0),
            _combine(self.combiner, x.values, groups.numbers, members.shape[0]),
            prim.select(stays, prim.gather(x.shape, picks), 1),
        ]


def _reduction(op_type: str, name: str) -> Any:
    def reduce(
        sp_input: Any,
        axis: Any = None,
        keepdims: bool | None = None,
        reduction_axes: Any = None,
        keep_dims: bool | None = None,
    ) -> Any:
        x, axis = parts(sp_input), either("axis", axis, "reduction_axes", reduction_axes)
        keep = bool(either("keepdims", keepdims, "keep_dims", keep_dims))
        result = build(op_type, *x, math.range(array.size(x[2])) if axis is None else axis, keep_dims=keep)
        return result if isinstance(result, Tensor) else SparseTensor(*result)

    reduce.__name__ = reduce.__qualname__ = name
    return reduce


sparse_reduce_sum = _reduction("SparseReduceSum", "sparse_reduce_sum")
sparse_reduce_max = _reduction("SparseReduceMax", "sparse_reduce_max")
sparse_reduce_sum_sparse = _reduction("SparseReduceSumSparse", "sparse_reduce_sum_sparse")
sparse_reduce_max_sparse = _reduction("SparseReduceMaxSparse", "sparse_reduce_max_sparse")


@op("SparseSoftmax", operand("sp_"), "output: T", T=attr.Type(FLOATS))
class Softmax(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[1].shape.with_rank(1)

    def gradient(self, op: Operation, grad: Any) -> list[Tensor | None]:
        (indices, _, shape), result, grad = op.inputs, op.outputs[0], convert_to_tensor(grad)
        means = build("SparseReduceSum", indices, grad * result, shape, [-1], keep_dims=True)
        return [None, result * build("SparseDenseCwiseAdd", indices, grad, shape, -means), None]

    def lower(self, ctx: Lowering, indices: Node, values: Node, shape: Node) -> Node:
        x = Entries.read(ctx, indices, values, shape)
        ctx.require(x.rank >= 2, "the sparse tensor must have rank 2 or more, but has rank {}", x.rank)
        if x.rank == 2:
            rows, count = column(x.indices, 0), x.checked_sizes(ctx)[0]
        else:
            rows, count = Groups(sort_keys(x.indices, range(x.rank - 1))).numbers, x.values.size
        logits = widen(x.values)
        weights = prim.exp(logits - prim.gather(_combine("max", logits, rows, count), rows))
        return prim.cast(weights / prim.gather(_combine("add", weights, rows, count), rows), values.dtype)


def sparse_softmax(sp_input: Any, name: str | None = None) -> SparseTensor:
    """The softmax of the entries of each innermost row."""
    indices, values, shape = parts(sp_input)
    with name_scope(name, "SparseSoftmax", [indices, values]):
        return SparseTensor(indices, build("SparseSoftmax", indices, values, shape), shape)
