"""Linear systems, inverses and determinants."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import OpDef, Operation, Tensor, TensorShape, attr, build, float64, int32, name_scope, op
from graphjit.ops import array, math
from graphjit.ops.linalg.batches import matrices, on_host, require_real, square, static_matrices, static_square
from graphjit.ops.math.elementwise import FIELDS
from graphjit.ops.math.matrices import adjoint_of

_NOT_INVERTIBLE = "Input matrix is not invertible."
_BLOCK = 48  # a triangle of a higher order is split, so that most of the work is matrix products


def _static_solution(op: Operation, must_be_square: bool) -> TensorShape:
    batch, rows, columns = static_matrices(op.inputs[0])
    if must_be_square:
        rows = columns = static_square(op.inputs[0])[1]
    right_batch, right_rows, count = static_matrices(op.inputs[1])
    if not batch.concatenate([rows]).is_compatible_with(right_batch.concatenate([right_rows])) or (
        None not in (rows, right_rows) and rows != right_rows
    ):
        raise ValueError(f"Matrices of shape {op.inputs[0].shape} do not fit a right side of {op.inputs[1].shape}")
    unknowns = right_rows if must_be_square and columns is None else columns
    return batch.merge_with(right_batch).concatenate([unknowns, count])


def _right_side(ctx: Lowering, matrix: Node, rhs: Node) -> Node:
    cause = "matrices of shape {} do not fit a right side of shape {}"
    return prim.conform(rhs, (*matrix.shape[:-1], matrices(ctx, rhs)[2]), cause, matrix.shape, rhs.shape)


def _oriented(ctx: Lowering, matrix: Node) -> Node:
    """The square matrices, or their adjoints if the op asks for those."""
    matrix = square(ctx, matrix)
    return adjoint_of(matrix) if ctx.attr("adjoint") else matrix


def _solve(a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
    return [np.linalg.solve(a, b) if b.size else b]


def _matrix_gradient(op: Operation, grad_rhs: Tensor) -> Tensor:
    left, right = (op.outputs[0], grad_rhs) if op.attrs["adjoint"] else (grad_rhs, op.outputs[0])
    return -math.matmul(left, right, adjoint_b=True)


@op("MatrixSolve", "matrix: T, rhs: T", "output: T", adjoint=attr.Bool(False), T=attr.Type(FIELDS))
class MatrixSolve(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return _static_solution(op, must_be_square=True)

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        grad_rhs = matrix_solve(op.inputs[0], grad, not op.attrs["adjoint"])
        return [_matrix_gradient(op, grad_rhs), grad_rhs]

    def lower(self, ctx: Lowering, matrix: Node, rhs: Node) -> list[Node]:
        matrix = _oriented(ctx, matrix)
        rhs = _right_side(ctx, matrix, rhs)
        return on_host(ctx, _solve, [matrix, rhs], [rhs.shape], _NOT_INVERTIBLE)


def _substitute(a: np.ndarray, b: np.ndarray, lower: bool) -> np.ndarray:
    """Solves with one triangle of a. The general solver finds nothing to pivot in an upper one."""
    order = a.shape[-1]
    if order <= _BLOCK:
        step = -1 if lower else 1
        return _solve(np.triu(a[..., ::step, ::step]), b[..., ::step, :])[0][..., ::step, :]
    first, second = (slice(order // 2), slice(order // 2, order))[:: 1 if lower else -1]
    x = np.empty_like(b)
    x[..., first, :] = _substitute(a[..., first, first], b[..., first, :], lower)
    rest = b[..., second, :] - a[..., second, first] @ x[..., first, :]
    x[..., second, :] = _substitute(a[..., second, second], rest, lower)
    return x


@op("MatrixTriangularSolve", "matrix: T, rhs: T", "output: T",
    lower=attr.Bool(True), adjoint=attr.Bool(False), T=attr.Type(FIELDS))  # fmt: skip
class MatrixTriangularSolve(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return _static_solution(op, must_be_square=True)

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        lower = op.attrs["lower"]
        grad_rhs = matrix_triangular_solve(op.inputs[0], grad, lower, not op.attrs["adjoint"])
        return [array.matrix_band_part(_matrix_gradient(op, grad_rhs), *((-1, 0) if lower else (0, -1))), grad_rhs]

    def lower(self, ctx: Lowering, matrix: Node, rhs: Node) -> list[Node]:
        matrix, lower = _oriented(ctx, matrix), ctx.attr("lower") != ctx.attr("adjoint")
        rhs = _right_side(ctx, matrix, rhs)
        return on_host(ctx, lambda a, b: [_substitute(a, b, lower)], [matrix, rhs], [rhs.shape], _NOT_INVERTIBLE)


def _adjoint(a: np.ndarray) -> np.ndarray:
    return a.swapaxes(-1, -2).conj()


def _widened(a: np.ndarray) -> np.ndarray:
    return a.astype(np.promote_types(a.dtype, np.float64))


def _by_normal_equations(a: np.ndarray, b: np.ndarray, regularizer: np.ndarray) -> list[np.ndarray]:
    if regularizer < 0:
        raise np.linalg.LinAlgError
    a, tall = _widened(a), a.shape[-2] >= a.shape[-1]
    gram = _adjoint(a) @ a if tall else a @ _adjoint(a)
    factor = np.linalg.cholesky(gram + regularizer * np.eye(gram.shape[-1]))
    x = _substitute(_adjoint(factor), _substitute(factor, _adjoint(a) @ b if tall else _widened(b), True), False)
    return [x if tall else _adjoint(a) @ x]


def _by_pseudoinverse(a: np.ndarray, b: np.ndarray, regularizer: np.ndarray) -> list[np.ndarray]:
    if not np.isfinite(a).all():
        raise np.linalg.LinAlgError
    return [np.linalg.pinv(_widened(a), np.finfo(a.dtype).eps * min(a.shape[-2:])) @ b]


@op("MatrixSolveLs", "matrix: T, rhs: T, l2_regularizer: float64", "output: T",
    T=attr.Type(FIELDS), fast=attr.Bool(True))  # fmt: skip
class MatrixSolveLs(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        op.inputs[2].shape.assert_has_rank(0)
        return _static_solution(op, must_be_square=False)

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        """The derivative of a pseudoinverse holds for tall and wide matrices alike. A regularizer is more rows."""
        if not op.attrs["fast"]:
            raise ValueError("matrix_solve_ls has no gradient with fast=False")
        (matrix, rhs, regularizer), x = op.inputs, op.outputs[0]
        shape = array.shape(matrix)
        added = shape[-1] * math.cast(regularizer > 0, int32)
        ridge = array.eye(added, shape[-1], shape[:-2], x.dtype) * math.cast(math.sqrt(regularizer), x.dtype)
        a = array.concat([matrix, ridge], -2)
        residual = array.concat([rhs - math.matmul(matrix, x), -math.matmul(ridge, x)], -2)
        a_adjoint = math.adjoint(a)
        grad_b = matrix_solve_ls(a_adjoint, grad)
        grad_a = (
            math.matmul(residual, matrix_solve_ls(a, grad_b), adjoint_b=True)
            + math.matmul(matrix_solve_ls(a_adjoint, x), grad - math.matmul(a_adjoint, grad_b), adjoint_b=True)
            - math.matmul(grad_b, x, adjoint_b=True)
        )
        return [grad_a[..., : shape[-2], :], grad_b[..., : shape[-2], :], None]

    def lower(self, ctx: Lowering, matrix: Node, rhs: Node, regularizer: Node) -> list[Node]:
        ctx.require(regularizer.rank == 0, "l2_regularizer must be a scalar, but has shape {}", regularizer.shape)
        batch, _, columns = matrices(ctx, matrix)
        rhs = _right_side(ctx, matrix, rhs)
        function, failure = _by_pseudoinverse, "the matrix is not finite"
        if ctx.attr("fast"):
            function = _by_normal_equations
            failure = "l2_regularizer is negative, or the matrix lacks full rank; try a positive one, or fast=False"
        return on_host(ctx, function, [matrix, rhs, regularizer], [(*batch, columns, rhs.shape[-1])], failure)


@op("MatrixInverse", "input: T", "output: T", adjoint=attr.Bool(False), T=attr.Type(FIELDS))
class MatrixInverse(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        batch, order = static_square(op.inputs[0])
        return batch.concatenate([order, order])

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        inverse = op.outputs[0]
        result = -math.matmul(inverse, math.matmul(grad, inverse, adjoint_b=True), adjoint_a=True)
        return [math.adjoint(result) if op.attrs["adjoint"] else result]

    def lower(self, ctx: Lowering, x: Node) -> list[Node]:
        x = _oriented(ctx, x)
        return on_host(ctx, lambda a: [np.linalg.inv(a)], [x], [x.shape], "Input is not invertible.")


def _times_inverse_transpose(factor: Tensor, matrix: Tensor) -> list[Tensor]:
    return [factor[..., None, None] * matrix_inverse(matrix, adjoint=True)]


@op("MatrixDeterminant", "input: T", "output: T", T=attr.Type(FIELDS))
class MatrixDeterminant(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return static_square(op.inputs[0])[0]

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        return _times_inverse_transpose(grad * math.conj(op.outputs[0]), op.inputs[0])

    def lower(self, ctx: Lowering, x: Node) -> list[Node]:
        return on_host(ctx, lambda a: [np.linalg.det(a)], [square(ctx, x)], [x.shape[:-2]])


@op("LogMatrixDeterminant", "input: T", "sign: T, log_abs_determinant: T", T=attr.Type(FIELDS))
class LogMatrixDeterminant(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return static_square(op.inputs[0])[0]

    def gradient(self, op: Operation, grad_sign: Tensor, grad: Tensor) -> list[Tensor]:
        require_real(op)
        return _times_inverse_transpose(grad, op.inputs[0])

    def lower(self, ctx: Lowering, x: Node) -> list[Node]:
        return on_host(ctx, np.linalg.slogdet, [square(ctx, x)], [x.shape[:-2]] * 2)


def matrix_solve(matrix: Any, rhs: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The x for which matrix @ x is rhs."""
    return build("MatrixSolve", matrix, rhs, adjoint=adjoint, name=name)


def matrix_triangular_solve(
    matrix: Any, rhs: Any, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """Like `matrix_solve`, but reads only one triangle of the matrix."""
    return build("MatrixTriangularSolve", matrix, rhs, lower=lower, adjoint=adjoint, name=name)


def cholesky_solve(chol: Any, rhs: Any, name: str | None = None) -> Tensor:
    """Like `matrix_solve`, given the matrix's Cholesky factor."""
    with name_scope(name, "cholesky_solve", [chol, rhs]):
        return matrix_triangular_solve(chol, matrix_triangular_solve(chol, rhs), adjoint=True)


def matrix_solve_ls(
    matrix: Any, rhs: Any, l2_regularizer: Any = 0.0, fast: bool = True, name: str | None = None
) -> Tensor:
    """The shortest x that minimises |matrix @ x - rhs|² + l2_regularizer |x|².

    With fast=False the matrix may have any rank, and l2_regularizer does not count.
    """
    if isinstance(l2_regularizer, Tensor):
        l2_regularizer = math.cast(l2_regularizer, float64)
    return build("MatrixSolveLs", matrix, rhs, l2_regularizer, fast=fast, name=name or "matrix_solve_ls")


def matrix_inverse(input: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The inverse of each matrix, or of its transpose."""
    return build("MatrixInverse", input, adjoint=adjoint, name=name)


def matrix_determinant(input: Any, name: str | None = None) -> Tensor:
    """The determinant of each matrix."""
    return build("MatrixDeterminant", input, name=name)


def slogdet(input: Any, name: str | None = None) -> Any:
    """The sign of each determinant, and the logarithm of its magnitude."""
    return build("LogMatrixDeterminant", input, name=name)
