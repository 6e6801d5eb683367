"""Products with tridiagonal matrices, and solutions of their systems.

The three diagonals have the order's length each, the upper one first. Its last element and the lower one's first are
ignored.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import OpDef, Operation, Tensor, TensorShape, attr, build, convert_to_tensor, name_scope, op
from graphjit.ops import array, math
from graphjit.ops.linalg.batches import matrices, on_host
from graphjit.ops.math.elementwise import FIELDS


def _shifted(x: Tensor, step: int) -> Tensor:
    """Row i of the result is row i + step of each matrix, or zeros."""
    zeros = array.zeros_like(x[..., :1, :])
    return array.concat([x[..., 1:, :], zeros] if step > 0 else [zeros, x[..., :-1, :]], -2)


def _adjoint_diagonals(upper: Tensor, main: Tensor, lower: Tensor) -> list[Tensor]:
    """Each is a matrix of one row."""
    upper, lower = (
        array.matrix_transpose(_shifted(array.matrix_transpose(x), step)) for x, step in ((lower, 1), (upper, -1))
    )
    return [math.conj(x) for x in (upper, main, lower)]


def _diagonals_of_product(left: Tensor, right: Tensor) -> list[Tensor]:
    """Those of `left` times the adjoint of `right`."""
    right = math.conj(right)
    return [math.reduce_sum(left * x, -1)[..., None, :] for x in (_shifted(right, 1), right, _shifted(right, -1))]


@op("TridiagonalMatMul", "superdiag: T, maindiag: T, subdiag: T, rhs: T", "output: T", T=attr.Type(FIELDS))
class TridiagonalMatMul(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[3].shape.with_rank_at_least(2)

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        *diagonals, rhs = op.inputs
        return [*_diagonals_of_product(grad, rhs), build(self.name, *_adjoint_diagonals(*diagonals), grad)]

    def lower(self, ctx: Lowering, upper: Node, main: Node, lower: Node, rhs: Node) -> Node:
        (batch, order, _), cause = matrices(ctx, rhs), "a diagonal of shape {} does not fit a right side of shape {}"
        axis, terms = rhs.rank - 2, []
        for step, diagonal in (1, upper), (0, main), (-1, lower):
            fitted = prim.conform(diagonal, (*batch, 1, order), cause, diagonal.shape, rhs.shape)
            neighbours = prim.narrow(prim.pad(rhs, [(0, 0)] * axis + [(1, 1), (0, 0)]), axis, 1 + step, order)
            term = prim.reshape(fitted, (*batch, order, 1)) * neighbours
            row = prim.iota(ctx.program, rhs.shape, axis, np.int64) + step
            terms.append(prim.select((row >= 0) & (row < order), term, 0))
        return terms[0] + terms[1] + terms[2]


def _eliminate(diagonals: np.ndarray, rhs: np.ndarray, pivots: bool) -> list[np.ndarray]:
    """Gaussian elimination on all the systems at once. A row holds its entries from the diagonal on, and then rhs."""
    order = rhs.shape[-2]
    if not rhs.size:
        return [rhs]
    rows = np.concatenate([diagonals[..., ::-1, :].swapaxes(-1, -2), rhs], -1)
    rows[..., -1, 2] = 0

    def advanced(row: np.ndarray) -> np.ndarray:
        return np.concatenate([row[..., 1:3], np.zeros_like(row[..., :1]), row[..., 3:]], -1)

    rows[..., 0, :] = advanced(rows[..., 0, :])
    for k in range(order - 1):
        top, bottom = rows[..., k, :], rows[..., k + 1, :]
        swaps = pivots & (abs(bottom[..., :1]) > abs(top[..., :1]))
        top, bottom = np.where(swaps, bottom, top), np.where(swaps, top, bottom)
        rows[..., k, :], rows[..., k + 1, :] = top, advanced(bottom - bottom[..., :1] / top[..., :1] * top)
    if not rows[..., 0].all():
        raise np.linalg.LinAlgError
    x = np.zeros((*rhs.shape[:-2], order + 2, rhs.shape[-1]), rhs.dtype)
    for k in reversed(range(order)):
        row = rows[..., k, :]
        known = row[..., 1:2] * x[..., k + 1, :] + row[..., 2:3] * x[..., k + 2, :]
        x[..., k, :] = (row[..., 3:] - known) / row[..., :1]
    return [x[..., :order, :]]


@op("TridiagonalSolve", "diagonals: T, rhs: T", "output: T", partial_pivoting=attr.Bool(True), T=attr.Type(FIELDS))
class TridiagonalSolve(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        diagonals, rhs = (x.shape.with_rank_at_least(2) for x in op.inputs)
        diagonals.assert_is_compatible_with(rhs[:-2].concatenate([3, rhs[-2]]))
        return rhs

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        adjoint = array.concat(_adjoint_diagonals(*array.split(op.inputs[0], 3, -2)), -2)
        grad_rhs = build(self.name, adjoint, grad, partial_pivoting=op.attrs["partial_pivoting"])
        return [-array.concat(_diagonals_of_product(grad_rhs, op.outputs[0]), -2), grad_rhs]

    def lower(self, ctx: Lowering, diagonals: Node, rhs: Node) -> list[Node]:
        (batch, order, _), cause = matrices(ctx, rhs), "diagonals of shape {} do not fit a right side of shape {}"
        diagonals = prim.conform(diagonals, (*batch, 3, order), cause, diagonals.shape, rhs.shape)
        pivots = ctx.attr("partial_pivoting")
        failure = "The matrix is not invertible" if pivots else "The matrix is either not invertible, or needs pivoting"
        return on_host(ctx, lambda a, b: _eliminate(a, b, pivots), [diagonals, rhs], [rhs.shape], failure)


def _compact(diagonals: Any, diagonals_format: str) -> Tensor:
    """[..., 3, order], from any of the formats."""
    if diagonals_format == "compact":
        return convert_to_tensor(diagonals)
    if diagonals_format == "matrix":
        matrix = convert_to_tensor(diagonals)
        matrix.shape.with_rank_at_least(2)[-1].assert_is_compatible_with(matrix.shape[-2])
        diagonals = [array.matrix_diag_part(x) for x in (matrix[..., :-1, 1:], matrix, matrix[..., 1:, :-1])]
    elif diagonals_format != "sequence":
        raise ValueError(f"diagonals_format must be 'compact', 'sequence' or 'matrix', not {diagonals_format!r}")
    if not isinstance(diagonals, list | tuple) or len(diagonals) != 3:
        raise ValueError("In the format 'sequence', diagonals must be a list of three tensors")
    upper, main, lower = map(convert_to_tensor, diagonals)
    order, zero = array.shape(main)[-1], array.zeros_like(main[..., :1])
    for x in upper, lower:
        if not any(main.shape[-1].is_compatible_with(x.shape[-1] + missing) for missing in (0, 1)):
            raise ValueError(f"A diagonal of shape {x.shape} cannot lie beside one of shape {main.shape}")
    upper, lower = array.concat([upper, zero], -1)[..., :order], array.concat([zero, lower], -1)[..., -order:]
    return array.stack([upper, main, lower], -2)


def tridiagonal_matmul(diagonals: Any, rhs: Any, diagonals_format: str = "compact", name: str | None = None) -> Tensor:
    with name_scope(name, "TridiagonalMatMul", [diagonals, rhs]) as scope:
        return build("TridiagonalMatMul", *array.split(_compact(diagonals, diagonals_format), 3, -2), rhs, name=scope)


def tridiagonal_solve(
    diagonals: Any, rhs: Any, diagonals_format: str = "compact", transpose_rhs: bool = False,
    conjugate_rhs: bool = False, name: str | None = None, partial_pivoting: bool = True,
) -> Tensor:  # fmt: skip
    """`rhs` is a matrix or a vector. With `transpose_rhs` it and the result have a vector in each row."""
    with name_scope(name, "TridiagonalSolve", [diagonals, rhs]) as scope:
        compact = _compact(diagonals, diagonals_format)
        rhs = convert_to_tensor(rhs, compact.dtype)
        rhs = math.conj(rhs) if conjugate_rhs else rhs
        is_vector = None not in (compact.shape.rank, rhs.shape.rank) and len(rhs.shape) == len(compact.shape) - 1
        columns = rhs[..., None] if is_vector else array.matrix_transpose(rhs) if transpose_rhs else rhs
        solution = build("TridiagonalSolve", compact, columns, partial_pivoting=partial_pivoting, name=scope)
        return solution[..., 0] if is_vector else array.matrix_transpose(solution) if transpose_rhs else solution
