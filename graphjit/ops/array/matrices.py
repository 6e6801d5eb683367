"""Diagonals and bands of matrices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    ALL,
    INDEX,
    UNKNOWN,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    convert_to_tensor,
    float32,
    int32,
    int64,
    is_tensor,
    name_scope,
    op,
)
from graphjit.graph.dtypes import ARITHMETIC
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim
from graphjit.ops.array.filling import ones, zeros, zeros_like
from graphjit.ops.array.joining import concat
from graphjit.ops.array.operands import Foldable, read_scalar, require_rank_at_least

_T = attr.Type(ALL)


def _equalities(first: Sequence[Dim], second: Sequence[Dim]) -> list[Dim]:
    """The conditions of a view that say that two indices are the same."""
    return [margin for i, j in zip(first, second) for margin in (i - j, j - i)]


@op("Diag", "diagonal: T", "output: T", T=attr.Type(ARITHMETIC))
class Diag(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape.with_rank_at_least(1).concatenate(op.inputs[0].shape)

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [diag_part(grad)]

    def lower(self, ctx: Lowering, x: Node) -> Node:
        require_rank_at_least(ctx, x, 1)
        return prim.view(x, x.shape * 2, lambda *i: i[x.rank :], lambda *i: _equalities(i, i[x.rank :]))


def diag(diagonal: Any, name: str | None = None) -> Tensor:
    """The tensor of twice the rank that is `diagonal[i...]` at `[i..., i...]` and zero elsewhere."""
    return build("Diag", diagonal, name=name)


@op("DiagPart", "input: T", "diagonal: T", T=attr.Type(ARITHMETIC))
class DiagPart(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        given = op.inputs[0].shape.with_rank_at_least(2)
        return UNKNOWN if given.rank is None else given[: given.rank // 2].merge_with(given[given.rank // 2 :])

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [diag(grad)]

    def lower(self, ctx: Lowering, x: Node) -> Node:
        require_rank_at_least(ctx, x, 2)
        half = x.shape[: x.rank // 2]
        x = prim.conform(x, half * 2, "the two halves of shape {} must be equal", x.shape)
        return prim.view(x, half, lambda *index: index * 2)


def diag_part(input: Any, name: str | None = None) -> Tensor:
    return build("DiagPart", input, name=name)


def _on_diagonal(diagonal: Node, sizes: Sequence[Dim]) -> Node:
    return prim.view(diagonal, sizes, lambda *i: [*i[:-2], i[-1]], lambda *i: _equalities(i[-2:], i[-1:]))


@op("MatrixDiag", "diagonal: T", "output: T", T=_T)
class MatrixDiag(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        given = op.inputs[0].shape.with_rank_at_least(1)
        return given.concatenate(given[-1:])

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [matrix_diag_part(grad)]

    def lower(self, ctx: Lowering, x: Node) -> Node:
        require_rank_at_least(ctx, x, 1)
        return _on_diagonal(x, (*x.shape, x.shape[-1]))


def matrix_diag(diagonal: Any, name: str | None = None) -> Tensor:
    """A diagonal matrix for each vector along the last axis."""
    return build("MatrixDiag", diagonal, name=name)


def _static_diagonal(matrices: TensorShape) -> TensorShape:
    sides = matrices.with_rank_at_least(2)[-2:]
    return matrices[:-2].concatenate([min(sides.as_list()) if sides.is_fully_defined() else None])


def _diagonal_shape(ctx: Lowering, x: Node) -> list[Dim]:
    require_rank_at_least(ctx, x, 2)
    return [*x.shape[:-2], symbolic.minimum(*x.shape[-2:])]


@op("MatrixDiagPart", "input: T", "diagonal: T", T=_T)
class MatrixDiagPart(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        return _static_diagonal(op.inputs[0].shape)

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [matrix_set_diag(zeros_like(op.inputs[0]), grad)]

    def lower(self, ctx: Lowering, x: Node) -> Node:
        return prim.view(x, _diagonal_shape(ctx, x), lambda *index: [*index, index[-1]])


def matrix_diag_part(input: Any, name: str | None = None) -> Tensor:
    """The main diagonal of each matrix in the last two axes."""
    return build("MatrixDiagPart", input, name=name)


@op("MatrixSetDiag", "input: T, diagonal: T", "output: T", T=_T)
class MatrixSetDiag(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        given, diagonal = op.inputs[0].shape, op.inputs[1].shape.with_rank_at_least(1)
        return given.merge_with(diagonal.merge_with(_static_diagonal(given))[:-1].concatenate([None, None]))

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        grad = convert_to_tensor(grad)
        diagonal = matrix_diag_part(grad)
        return [matrix_set_diag(grad, zeros_like(diagonal)), diagonal]

    def lower(self, ctx: Lowering, x: Node, diagonal: Node) -> Node:
        cause = "a diagonal of shape {} does not fit matrices of shape {}"
        diagonal = prim.conform(diagonal, _diagonal_shape(ctx, x), cause, diagonal.shape, x.shape)
        chosen = _on_diagonal(prim.full(ctx.program, diagonal.shape, True, bool), x.shape)
        return prim.select(chosen, _on_diagonal(diagonal, x.shape), x)


def matrix_set_diag(input: Any, diagonal: Any, name: str | None = None) -> Tensor:
    return build("MatrixSetDiag", input, diagonal, name=name)


@op(
    "MatrixBandPart", "input: T, num_lower: Tindex, num_upper: Tindex", "band: T",
    T=_T, Tindex=attr.Type(INDEX, default=int64),
)  # fmt: skip
class MatrixBandPart(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [matrix_band_part(grad, op.inputs[1], op.inputs[2]), None, None]

    def lower(self, ctx: Lowering, x: Node, num_lower: Node, num_upper: Node) -> Node:
        require_rank_at_least(ctx, x, 2)
        limits = []
        for what, node, size, sign in zip(("num_lower", "num_upper"), (num_lower, num_upper), x.shape[-2:], (1, -1)):
            width = read_scalar(ctx, node, what)
            if prim.holds(ctx.program, width >= 0):
                ctx.require(size >= width, "{} is {}, which is too many for shape {}", what, width, x.shape)
                limits.append((width, sign))
        return prim.view(
            x, x.shape, lambda *i: i, lambda *i: [width - sign * (i[-2] - i[-1]) for width, sign in limits]
        )


def matrix_band_part(input: Any, num_lower: Any, num_upper: Any, name: str | None = None) -> Tensor:
    """Keeps this many diagonals below and above the main one, or all for a negative number, and zeroes the rest."""
    return build("MatrixBandPart", input, num_lower, num_upper, name=name)


def eye(
    num_rows: Any, num_columns: Any = None, batch_shape: Any = None, dtype: Any = float32, name: str | None = None
) -> Tensor:
    """An identity matrix, which need not be square, or a batch of them."""
    with name_scope(name, "eye", [num_rows, num_columns, batch_shape]):
        sides = [num_rows, num_rows if num_columns is None else num_columns]
        if any(map(is_tensor, sides)):
            square = num_columns is None
            shorter = num_rows if square else build("Minimum", *sides)
        elif all(hasattr(side, "__index__") for side in sides):
            square, shorter = sides[0] == sides[1], min(sides)
        else:
            raise TypeError(f"num_rows and num_columns must be integers, not {sides}")

        def batched(*last: Any) -> Any:
            if is_tensor(batch_shape):
                return concat([convert_to_tensor(batch_shape, int32), list(last)], 0)
            return [*(() if batch_shape is None else batch_shape), *last]

        diagonal = ones(batched(shorter), dtype)
        return matrix_diag(diagonal) if square else matrix_set_diag(zeros(batched(*sides), dtype), diagonal)
