"""Products of matrices, and of batches of them."""

from __future__ import annotations

from typing import Any

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    broadcast_shape,
    build,
    convert_to_tensor,
    float32,
    name_scope,
    op,
)
from graphjit.graph.dtypes import bfloat16
from graphjit.ops import array
from graphjit.ops.math.broadcasting import unbroadcast
from graphjit.ops.math.casts import cast
from graphjit.ops.math.elementwise import RINGS, conjugated

_OFF = attr.Bool(False)
_BATCHED: dict[str, Any] = {
    "inputs": "x: T, y: T",
    "outputs": "output: T",
    "T": attr.Type(RINGS),
    "adj_x": _OFF,
    "adj_y": _OFF,
}


def adjoint_of(x: Node) -> Node:
    return prim.conj(prim.transposed(x))


def _rows_and_columns(shape: TensorShape, transposed: bool) -> tuple[int | None, ...]:
    return (shape.sizes or (None, None))[-2:][:: -1 if transposed else 1]


@op("MatMul", inputs="a: T, b: T", outputs="product: T", transpose_a=_OFF, transpose_b=_OFF, T=attr.Type(RINGS))
@op(
    "SparseMatMul",
    inputs="a: Ta, b: Tb",
    outputs="product: float32",
    transpose_a=_OFF,
    transpose_b=_OFF,
    a_is_sparse=_OFF,
    b_is_sparse=_OFF,
    Ta=attr.Type([float32, bfloat16], float32),
    Tb=attr.Type([float32, bfloat16], float32),
)
class MatMul(OpDef):
    flags = ("transpose_a", "transpose_b")
    takes_adjoints = False  # whether a flag also conjugates

    def batch_shape(self, a: TensorShape, b: TensorShape) -> TensorShape:
        return a.with_rank(2)[:-2].merge_with(b.with_rank(2)[:-2])

    def shape(self, op: Operation) -> TensorShape:
        a, b = (x.shape.with_rank_at_least(2) for x in op.inputs)
        (rows, inner), (depth, columns) = (_rows_and_columns(x, op.attrs[f]) for x, f in zip((a, b), self.flags))
        if None not in (inner, depth) and inner != depth:
            raise ValueError(f"Dimensions must be equal, but are {inner} and {depth}, in a product of {a} and {b}")
        return self.batch_shape(a, b).concatenate([rows, columns])

    def gradient(self, op: Operation, grad: Tensor) -> list[Any]:
        def product(x: Tensor, y: Tensor, *flipped: bool) -> Tensor:
            return build(self.name, x, y, **dict(zip(self.flags, flipped)))  # type: ignore[arg-type]

        (a, b), (flip_a, flip_b) = op.inputs, [op.attrs[flag] for flag in self.flags]
        if not self.takes_adjoints:
            a, b = conjugated(a), conjugated(b)
        grad_a = product(b, grad, flip_b, True) if flip_a else product(grad, b, False, not flip_b)
        grad_b = product(grad, a, True, flip_a) if flip_b else product(a, grad, not flip_a, False)
        return [cast(grad_a, a.dtype), cast(grad_b, b.dtype)]

    def check_batches(self, ctx: Lowering, a: Node, b: Node) -> None:
        ctx.require(a.rank == b.rank == 2, "needs two matrices, but got shapes {} and {}", a.shape, b.shape)

    def lower(self, ctx: Lowering, a: Node, b: Node) -> Node:
        ctx.require(min(a.rank, b.rank) >= 2, "needs matrices, but got shapes {} and {}", a.shape, b.shape)
        self.check_batches(ctx, a, b)
        flip = adjoint_of if self.takes_adjoints else prim.transposed
        operands = [flip(x) if ctx.attr(flag) else x for x, flag in zip((a, b), self.flags)]
        return prim.matmul(*[prim.cast(x, ctx.dtype()) for x in operands])


@op("BatchMatMul", **_BATCHED)
class BatchMatMul(MatMul):
    flags = ("adj_x", "adj_y")
    takes_adjoints = True

    def batch_shape(self, a: TensorShape, b: TensorShape) -> TensorShape:
        return a[:-2].merge_with(b[:-2])

    def check_batches(self, ctx: Lowering, a: Node, b: Node) -> None:
        prim.conform(b, (*a.shape[:-2], *b.shape[-2:]), "the batches of shapes {} and {} differ", a.shape, b.shape)


@op("BatchMatMulV2", **_BATCHED)
class BroadcastingMatMul(BatchMatMul):
    def batch_shape(self, a: TensorShape, b: TensorShape) -> TensorShape:
        return broadcast_shape(a[:-2], b[:-2])

    def gradient(self, op: Operation, grad: Tensor) -> list[Any]:
        grad_a, grad_b = super().gradient(op, grad)
        return unbroadcast(op.inputs[0], op.inputs[1], grad_a, grad_b, core=2)

    def check_batches(self, ctx: Lowering, a: Node, b: Node) -> None:
        """Any that broadcast will do, which `prim.matmul` sees to."""


def matmul(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The matrix product over the last two axes; the axes before them broadcast. The sparsity hints change nothing."""
    if (transpose_a and adjoint_a) or (transpose_b and adjoint_b):
        raise ValueError("An operand of matmul can be transposed or adjoint, but not both")
    flip_a, flip_b = bool(transpose_a or adjoint_a), bool(transpose_b or adjoint_b)
    with name_scope(name, "MatMul", [a, b]) as scope:
        a, b = convert_to_tensor(a, name="a"), convert_to_tensor(b, name="b")
        if any(x.shape.rank is None or x.shape.rank > 2 for x in (a, b)):
            a, b = conjugated(a) if transpose_a else a, conjugated(b) if transpose_b else b
            return build("BatchMatMulV2", a, b, adj_x=flip_a, adj_y=flip_b, name=scope)
        a, b = conjugated(a) if adjoint_a else a, conjugated(b) if adjoint_b else b
        if (a_is_sparse or b_is_sparse or a.dtype != b.dtype) and bfloat16 in (a.dtype, b.dtype):
            return sparse_matmul(a, b, flip_a, flip_b, a_is_sparse, b_is_sparse, scope)
        return build("MatMul", a, b, transpose_a=flip_a, transpose_b=flip_b, name=scope)


def adjoint(matrix: Any, name: str | None = None) -> Tensor:
    """The conjugate transpose of each matrix."""
    with name_scope(name, "adjoint", [matrix]):
        return conjugated(array.matrix_transpose(convert_to_tensor(matrix, name="matrix")))


def sparse_matmul(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The float32 product of two dense matrices, each of float32 or bfloat16."""
    hints = {"a_is_sparse": a_is_sparse, "b_is_sparse": b_is_sparse}
    return build("SparseMatMul", a, b, name=name, transpose_a=transpose_a, transpose_b=transpose_b, **hints)


def matvec(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The product of matrices and vectors."""
    with name_scope(name, "MatVec", [a, b]):
        return array.squeeze(matmul(a, array.expand_dims(b, -1), transpose_a, adjoint_a=adjoint_a), -1)
