"""Sums, products and extrema of a sparse tensor with a dense or a sparse one."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    INDEX,
    NUMBERS,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant_value_as_shape,
    convert_to_tensor,
    float32,
    float64,
    int64,
    name_scope,
    op,
)
from graphjit.graph.dtypes import ARITHMETIC
from graphjit.kernels import symbolic
from graphjit.ops import array, math
from graphjit.ops.array.operands import either, require_rank
from graphjit.ops.math.elementwise import widen
from graphjit.ops.math.segments import count_ids
from graphjit.ops.parsing.sparse import SparseTensor, SparseTensorValue
from graphjit.ops.sparse import merging
from graphjit.ops.sparse.entries import (
    Entries,
    as_sparse,
    column,
    flat_places,
    operand,
    parts,
    read_indices,
    sort_keys,
    sparse_shapes,
    static_rank,
)

_T, _REAL = attr.Type(ARITHMETIC), attr.Type(NUMBERS)
_BOTH = f"{operand('a_')}, {operand('b_')}"


@op("SparseTensorDenseMatMul", "a_indices: Tindices, a_values: T, a_shape: int64, b: T", "product: T",
    T=_T, Tindices=attr.Type(INDEX, default=int64), adjoint_a=attr.Bool(False), adjoint_b=attr.Bool(False))  # fmt: skip
class MatMul(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        static_rank(*op.inputs[:3])
        a, b = constant_value_as_shape(op.inputs[2]).with_rank(2), op.inputs[3].shape.with_rank(2)
        flip_a, flip_b = int(op.attrs["adjoint_a"]), int(op.attrs["adjoint_b"])
        a[1 - flip_a].assert_is_compatible_with(b[flip_b])
        return TensorShape([a[flip_a], b[1 - flip_b]])

    def gradient(self, op: Operation, grad: Any) -> list[Tensor | None]:
        indices, values, shape, b = op.inputs
        if b.dtype.is_complex:
            raise NotImplementedError("As in TensorFlow, a sparse product of complex numbers has no gradient")
        flip_a, flip_b, grad = op.attrs["adjoint_a"], op.attrs["adjoint_b"], convert_to_tensor(grad)
        rows, columns = indices[:, int(flip_a)], indices[:, 1 - flip_a]
        pairs = array.gather(grad, rows) * array.gather(array.transpose(b) if flip_b else b, columns)
        for_b = build(self.name, indices, values, shape, grad, adjoint_a=not flip_a)
        return [None, math.reduce_sum(pairs, 1), None, array.transpose(for_b) if flip_b else for_b]

    def lower(self, ctx: Lowering, indices: Node, values: Node, shape: Node, b: Node) -> Node:
        a, flip_a = Entries.read(ctx, indices, values, shape), int(ctx.attr("adjoint_a"))
        ctx.require(a.rank == 2, "the sparse operand must be a matrix, but has rank {}", a.rank)
        sizes, given = a.checked_sizes(ctx), require_rank(ctx, b, 2, "the dense operand")
        b = prim.conj(prim.permute(b, [1, 0])) if ctx.attr("adjoint_b") else b
        a = a._replace(values=prim.conj(a.values)) if flip_a else a
        inner = prim.common_size(ctx.program, b.shape[0], sizes[1 - flip_a])
        ctx.require(inner is not None, "cannot multiply matrices of shapes {} and {}", sizes, given.shape)
        terms = prim.expand_dims(widen(a.values), 1) * widen(prim.gather(b, column(a.indices, 1 - flip_a)))
        empty = prim.zeros(ctx.program, (sizes[flip_a], b.shape[1]), terms.dtype)
        return prim.cast(prim.scatter(empty, column(a.indices, flip_a), terms, "add"), b.dtype)


def sparse_tensor_dense_matmul(
    sp_a: Any, b: Any, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> Tensor:
    """The dense product of a sparse and a dense matrix. The entries may be in any order, and repeated ones add up."""
    a = parts(sp_a)
    with name_scope(name, "SparseTensorDenseMatMul", [*a, b]):
        b = convert_to_tensor(b, name="b")
        return build("SparseTensorDenseMatMul", *a, b, adjoint_a=adjoint_a, adjoint_b=adjoint_b)


def _sum_into(dense: Tensor, indices: Tensor, values: Tensor, shape: Tensor) -> Tensor:
    """Adds each value to the element of `dense` that broadcasts to its place."""
    if dense.shape.rank == 0:
        return math.reduce_sum(values)
    sizes = array.shape(dense, out_type=int64)
    padded = array.concat([array.ones([array.size(shape) - array.size(sizes)], int64), sizes], 0)
    return array.reshape(array.scatter_nd(indices % padded, values, padded), sizes)


@op("SparseDenseCwiseAdd", f"{operand('sp_')}, dense: T", "output: T", T=_T)
@op("SparseDenseCwiseMul", f"{operand('sp_')}, dense: T", "output: T", T=_T)
@op("SparseDenseCwiseDiv", f"{operand('sp_')}, dense: T", "output: T", T=_T)
class WithDense(OpDef):
    """Gives new values for the entries. Only the dense operand broadcasts."""

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape.with_rank(2)[:1]

    def gradient(self, op: Operation, grad: Any) -> list[Tensor | None]:
        indices, values, shape, dense = op.inputs
        for_values = for_dense = grad = convert_to_tensor(grad)
        if not self.name.endswith("Add"):
            for_values = build(self.name, indices, grad, shape, dense)
            for_dense = grad * values if self.name.endswith("Mul") else -for_values * op.outputs[0]
        return [None, for_values, None, _sum_into(dense, indices, for_dense, shape)]

    def lower(self, ctx: Lowering, indices: Node, values: Node, shape: Node, dense: Node) -> Node:
        x = Entries.read(ctx, indices, values, shape)
        if dense.rank:
            sizes = x.checked_sizes(ctx)
            cause = (
                "it broadcasts dense to sparse only; got incompatible shapes: {} for the sparse and {} for the dense"
            )
            ctx.require(dense.rank <= x.rank, cause, tuple(sizes), dense.shape)
            for own, other in zip(reversed(dense.shape), reversed(sizes)):
                if isinstance(own, int) and own != 1:
                    ctx.require(symbolic.equal(own, other), cause, tuple(sizes), dense.shape)
            stretched = prim.stretched_axes(ctx.program, dense.shape, tuple(sizes))
            axes = [axis for axis in range(x.rank) if axis not in stretched]
            places = flat_places(x.indices, axes, [*[1] * (x.rank - dense.rank), *dense.shape])
            dense = prim.gather(prim.reshape(dense, [dense.size]), places)
        if not self.name.endswith("Div"):
            return x.values * dense if self.name.endswith("Mul") else x.values + dense
        if dense.dtype.kind != "f":
            prim.check(prim.equal(dense, 0), "Integer division by zero")
        return x.values / dense


def apply_dense(kind: str, x: SparseTensor, dense: Any, name: str | None = None) -> SparseTensor:
    return SparseTensor(x.indices, build(f"SparseDenseCwise{kind}", *parts(x), dense, name=name), x.dense_shape)


def sparse_dense_cwise_add(sp_t: Any, dense_t: Any) -> SparseTensor:
    """Adds to the entries only."""
    return apply_dense("Add", as_sparse(sp_t), dense_t)


def true_divide(x: SparseTensor, dense: Any) -> SparseTensor:
    with name_scope(None, "truediv", [x, dense]) as scope:
        dense = convert_to_tensor(dense, x.dtype.base_dtype, "y")
        if x.dtype.is_integer:
            x, dense = (math.cast(side, float32 if x.dtype.size <= 2 else float64) for side in (x, dense))
        return apply_dense("Div", x, dense, scope)


def _keys_of_each(*lists: Node) -> list[Node]:
    """Sort keys for several matrices of indices, which can be compared across them."""
    keys, counts = sort_keys(prim.concat(lists, 0)), [indices.shape[0] for indices in lists]
    return [prim.narrow(keys, 0, start, count) for start, count in zip(itertools.accumulate([0, *counts]), counts)]


def _aligned(ctx: Lowering, *operands: Node) -> tuple[Entries, Node, Node]:
    """The first tensor with an entry wherever either has one, the second's values there, and where both have one."""
    a, b = Entries.read(ctx, *operands[:3]), Entries.read(ctx, *operands[3:])
    ctx.require(a.rank == b.rank, "Operands do not have the same ranks: they have {} and {}", a.rank, b.rank)
    differ = prim.not_equal(a.shape, b.shape)
    prim.check(differ, lambda x, y: f"Operands' shapes do not match: {x.tolist()} and {y.tolist()}", a.shape, b.shape)
    if a.indices is b.indices:  # as in attention over the edges of a graph
        return a, b.values, ctx.constant(True)
    indices = prim.concat([a.indices, b.indices], 0)
    results = [(np.int64, indices.shape[:1]), (np.int64, [None])]
    places, firsts = prim.host(ctx.program, merging.merged_places, _keys_of_each(a.indices, b.indices), results)
    union, split = prim.gather(indices, firsts), a.values.size
    empty = prim.zeros(ctx.program, union.shape[:1], a.values.dtype)
    first = prim.scatter(empty, prim.narrow(places, 0, 0, split), a.values, "add")
    second = prim.scatter(empty, prim.narrow(places, 0, split, b.values.size), b.values, "add")
    return Entries(union, first, a.shape), second, count_ids(places, empty.size, np.int32) > 1


@op("SparseAdd", f"{_BOTH}, thresh: Treal", "sum_indices: int64, sum_values: T, sum_shape: int64", T=_T, Treal=_REAL)
class Add(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        return sparse_shapes(static_rank(*op.inputs[:3]))

    def as_shape(self, op: Operation) -> TensorShape:
        return constant_value_as_shape(op.inputs[2])

    def gradient(self, op: Operation, _: Any, grad: Any, __: Any) -> list[Tensor | None]:
        for_a, for_b = build("SparseAddGrad", grad, op.inputs[0], op.inputs[3], op.outputs[0])
        return [None, for_a, None, None, for_b, None, None]

    def lower(self, ctx: Lowering, *operands: Node) -> Entries:
        a, others, shared = _aligned(ctx, *operands[:6])
        total, threshold = a._replace(values=a.values + others), require_rank(ctx, operands[6], 0, "the threshold")
        if prim.uniform_value(threshold) == 0:
            return total
        return total.where(~(shared & (prim.cast(prim.absolute(total.values), threshold.dtype) < threshold)))


@op("SparseAddGrad", "backprop_val_grad: T, a_indices: int64, b_indices: int64, sum_indices: int64",
    "a_val_grad: T, b_val_grad: T", T=_T)  # fmt: skip
class AddGrad(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        return [indices.shape.with_rank(2)[:1] for indices in op.inputs[1:3]]

    def gradient(self, op: Operation, *grads: Any) -> list[Tensor | None]:
        total = op.inputs[3]
        terms = [build(self.name, grad, total, total, indices)[0] for grad, indices in zip(grads, op.inputs[1:3])]
        return [terms[0] + terms[1], None, None, None]

    def lower(self, ctx: Lowering, grad: Node, a: Node, b: Node, total: Node) -> list[Node]:
        total = read_indices(ctx, total)
        a, b = (read_indices(ctx, indices, total.shape[1]) for indices in (a, b))
        grad = prim.conform(grad, total.shape[:1])
        if a is total and b is total:
            return [grad, grad]
        results = [(np.int64, indices.shape[:1]) for indices in (a, b)]
        padded = prim.concat([grad, prim.zeros(ctx.program, [1], grad.dtype)], 0)
        found = prim.host(ctx.program, merging.places_in_sum, _keys_of_each(a, b, total), results)
        return [prim.gather(padded, places) for places in found]


def sparse_add(a: Any, b: Any, threshold: Any = None, thresh: Any = None) -> Any:
    """Dense if either operand is. Otherwise sums of two entries that are smaller than `threshold` are left out."""
    threshold = either("threshold", threshold, "thresh", thresh)
    first, second = (isinstance(x, SparseTensor | SparseTensorValue) for x in (a, b))
    if not first and not second:
        raise TypeError("sparse_add needs at least one SparseTensor; add two dense tensors with tf.add")
    if not first or not second:
        return build("SparseTensorDenseAdd", *parts(a if first else b), b if first else a)
    a = as_sparse(a)
    limit = convert_to_tensor(0 if threshold is None else threshold, a.dtype.base_dtype.real_dtype, "threshold")
    return SparseTensor(*build("SparseAdd", *parts(a), *parts(b), limit))


@op("SparseSparseMaximum", _BOTH, "output_indices: int64, output_values: T", T=_REAL)
@op("SparseSparseMinimum", _BOTH, "output_indices: int64, output_values: T", T=_REAL)
class Extremum(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        return sparse_shapes(static_rank(*op.inputs[:3]))[:2]

    def lower(self, ctx: Lowering, *operands: Node) -> list[Node]:
        a, others, _ = _aligned(ctx, *operands)
        return [a.indices, (prim.maximum if self.name.endswith("Maximum") else prim.minimum)(a.values, others)]


def _extremum(op_type: str, a: list[Tensor], b: list[Tensor], name: str | None) -> SparseTensor:
    indices, values = build(op_type, *a, *b, name=name)
    return SparseTensor(indices, values, a[2])


def sparse_maximum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    """An entry that only one operand has is compared with zero."""
    return _extremum("SparseSparseMaximum", parts(sp_a), parts(sp_b), name)


def sparse_minimum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    """An entry that only one operand has is compared with zero."""
    return _extremum("SparseSparseMinimum", parts(sp_a), parts(sp_b), name)
