"""Factors of matrices: Cholesky, QR, LU, the square root and the logarithm."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import INDEX, OpDef, Operation, Tensor, TensorShape, attr, build, int32, name_scope, op
from graphjit.graph.dtypes import COMPLEX
from graphjit.kernels import symbolic
from graphjit.ops import array, math
from graphjit.ops.linalg.batches import (
    lower_half,
    matrices,
    on_host,
    plus_adjoint,
    require_real,
    square,
    static_matrices,
    static_minimum,
    static_square,
    where_finite,
)
from graphjit.ops.linalg.solving import matrix_solve, matrix_triangular_solve
from graphjit.ops.math.elementwise import FIELDS
from graphjit.util.optional import scipy_module


class _SquareToSquare(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        batch, order = static_square(op.inputs[0])
        return batch.concatenate([order, order])


def _cholesky(a: np.ndarray) -> list[np.ndarray]:
    return [np.tril(where_finite(lambda a: [np.linalg.cholesky(a)], np.tril(a))[0])]


@op("Cholesky", "input: T", "output: T", T=attr.Type(FIELDS))
class Cholesky(_SquareToSquare):
    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        """The symmetric part of L^-T lower_half(L^T grad) L^-1."""
        factor = op.outputs[0]
        left = matrix_triangular_solve(factor, lower_half(math.matmul(factor, grad, adjoint_a=True)), adjoint=True)
        return [0.5 * plus_adjoint(matrix_triangular_solve(factor, math.adjoint(left), adjoint=True))]

    def lower(self, ctx: Lowering, x: Node) -> list[Node]:
        x = square(ctx, x)
        failure = "Cholesky decomposition was not successful. The input might not be valid. Is it positive definite?"
        return on_host(ctx, _cholesky, [x], [x.shape], failure)


@op("Qr", "input: T", "q: T, r: T", full_matrices=attr.Bool(False), T=attr.Type(FIELDS))
class Qr(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        batch, rows, columns = static_matrices(op.inputs[0])
        inner = rows if op.attrs["full_matrices"] else static_minimum(rows, columns)
        return [batch.concatenate([rows, inner]), batch.concatenate([inner, columns])]

    def gradient(self, op: Operation, grad_q: Tensor, grad_r: Tensor) -> list[Tensor]:
        """(grad_q + q S) r^-T, where S is the symmetric matrix with the lower triangle of r grad_r^T - grad_q^T q."""
        require_real(op)
        q, r = op.outputs
        _, rows, columns = static_matrices(r)
        if None not in (rows, columns) and rows != columns:
            raise NotImplementedError(f"qr has a gradient only if r is square, but r has shape {r.shape}")
        mixed = math.matmul(r, grad_r, transpose_b=True) - math.matmul(grad_q, q, transpose_a=True)
        total = grad_q + math.matmul(q, plus_adjoint(lower_half(mixed)))
        return [array.matrix_transpose(matrix_triangular_solve(r, array.matrix_transpose(total), lower=False))]

    def lower(self, ctx: Lowering, x: Node) -> list[Node]:
        batch, rows, columns = matrices(ctx, x)
        full = ctx.attr("full_matrices")
        inner = rows if full else symbolic.minimum(rows, columns)
        shapes = [(*batch, rows, inner), (*batch, inner, columns)]
        return on_host(ctx, lambda a: np.linalg.qr(a, "complete" if full else "reduced"), [x], shapes)


def _lu(matrix: np.ndarray) -> list[np.ndarray]:
    """Gaussian elimination that takes the largest pivot of each column."""
    order, count = matrix.shape[-1], int(np.prod(matrix.shape[:-2]))
    a, each = matrix.reshape(count, order, order).copy(), np.arange(count)
    rows = np.tile(np.arange(order), (count, 1))
    for k in range(order):
        pivot = k + np.abs(a[:, k:, k]).argmax(1)
        for swapped in (a, rows):
            swapped[each, k], swapped[each, pivot] = swapped[each, pivot], swapped[each, k]
        if not a[:, k, k].all():
            raise np.linalg.LinAlgError
        a[:, k + 1 :, k] /= a[:, k, k, None]
        a[:, k + 1 :, k + 1 :] -= a[:, k + 1 :, k, None] * a[:, None, k, k + 1 :]
    return [a.reshape(matrix.shape), rows.reshape(matrix.shape[:-1])]


@op("Lu", "input: T", "lu: T, p: output_idx_type", T=attr.Type(FIELDS), output_idx_type=attr.Type(INDEX, default=int32))
class Lu(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        batch, order = static_square(op.inputs[0])
        return [batch.concatenate([order, order]), batch.concatenate([order])]

    def lower(self, ctx: Lowering, x: Node) -> list[Node]:
        x = square(ctx, x)
        return on_host(ctx, _lu, [x], [x.shape, x.shape[:-1]], "Input is not invertible.")


def _square_roots(a: np.ndarray) -> list[np.ndarray]:
    sqrtm, roots = scipy_module("linalg", "tf.linalg.sqrtm").sqrtm, np.empty_like(a)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about singular matrices
        for index in np.ndindex(a.shape[:-2]) if a.size else ():
            root = sqrtm(a[index].astype(np.promote_types(a.dtype, np.float64)))
            # Older SciPy works in complex numbers, and leaves rounding errors in the imaginary part of a real root.
            is_real = np.abs(root.imag).max() <= 1e-10 * np.abs(root).max()
            roots[index] = root if np.iscomplexobj(a) else root.real if is_real else np.nan
    return [roots]


@op("MatrixSquareRoot", "input: T", "output: T", T=attr.Type(FIELDS))
class MatrixSquareRoot(_SquareToSquare):
    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        """Solves root^T X + X root^T = grad, as one system in all the elements of X."""
        require_real(op)
        root, shape = op.outputs[0], array.shape(grad)
        unit, unknowns = array.eye(shape[-1], dtype=grad.dtype), shape[-1] * shape[-1]
        from_left = array.matrix_transpose(root)[..., :, None, :, None] * unit[None, :, None, :]
        from_right = unit[:, None, :, None] * root[..., None, :, None, :]
        system = array.reshape(from_left + from_right, array.concat([shape[:-2], [unknowns, unknowns]], 0))
        right_side = array.reshape(grad, array.concat([shape[:-2], [unknowns, 1]], 0))
        return [array.reshape(matrix_solve(system, right_side), shape)]

    def lower(self, ctx: Lowering, x: Node) -> list[Node]:
        x = square(ctx, x)
        return on_host(ctx, lambda a: where_finite(_square_roots, a), [x], [x.shape])


def _logarithms(a: np.ndarray) -> list[np.ndarray]:
    logm, results = scipy_module("linalg", "tf.linalg.logm").logm, np.empty_like(a)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about singular matrices
        for index in np.ndindex(a.shape[:-2]) if a.size else ():
            results[index] = logm(a[index].astype(np.complex128))
    return [results]


@op("MatrixLogarithm", "input: T", "output: T", T=attr.Type(COMPLEX))
class MatrixLogarithm(_SquareToSquare):
    def lower(self, ctx: Lowering, x: Node) -> list[Node]:
        x = square(ctx, x)
        return on_host(ctx, lambda a: where_finite(_logarithms, a), [x], [x.shape])


def matrix_logarithm(input: Any, name: str | None = None) -> Tensor:
    """The principal logarithm of each complex matrix."""
    return build("MatrixLogarithm", input, name=name)


def cholesky(input: Any, name: str | None = None) -> Tensor:
    """The lower triangular L for which L @ L^T is the matrix. Only the matrix's lower triangle is read."""
    return build("Cholesky", input, name=name)


def logdet(matrix: Any, name: str | None = None) -> Tensor:
    """The logarithm of the determinant of each positive definite matrix."""
    with name_scope(name, "logdet", [matrix]):
        return 2.0 * math.reduce_sum(math.log(math.real(array.matrix_diag_part(cholesky(matrix)))), [-1])


def qr(input: Any, full_matrices: bool = False, name: str | None = None) -> Any:
    """(q, r) for each matrix, where q has orthonormal columns, r is upper triangular and q @ r is the matrix."""
    return build("Qr", input, full_matrices=full_matrices, name=name)


def lu(input: Any, output_idx_type: Any = int32, name: str | None = None) -> Any:
    """(lu, p): the rows p of the matrix are L @ U. `lu` holds U, and below it L without its diagonal of ones."""
    return build("Lu", input, output_idx_type=output_idx_type, name=name)


def matrix_square_root(input: Any, name: str | None = None) -> Tensor:
    """The principal square root of each matrix, or NaN if it is not real."""
    return build("MatrixSquareRoot", input, name=name)
