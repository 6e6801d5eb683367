"""The operators whose matrices have no zeros to skip, or only those above the diagonal."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Operation, Tensor, TensorShape, name_scope
from graphjit.library.linalg.operators import util
from graphjit.library.linalg.operators.base import Hint, LinearOperator, adjoint_if, entries, implied
from graphjit.library.linalg.operators.diagonal import always_fails, square_of
from graphjit.ops import array, control, math


class LinearOperatorFullMatrix(LinearOperator):
    def __init__(
        self, matrix: Any, is_non_singular: Hint = None, is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None, is_square: Hint = None, name: str | None = "LinearOperatorFullMatrix",
    ) -> None:  # fmt: skip
        with name_scope(name, type(self).__name__, [matrix]):
            self._matrix = entries(matrix, "matrix", 2)
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        super().__init__(self._matrix.dtype.base_dtype, [self._matrix], *hints, name)

    def _to_dense(self) -> Tensor:
        return self._matrix


class LinearOperatorLowerTriangular(LinearOperator):
    """Ignores whatever `tril` has above its diagonal."""

    def __init__(
        self, tril: Any, is_non_singular: Hint = None, is_self_adjoint: Hint = None, is_positive_definite: Hint = None,
        is_square: Hint = None, name: str | None = "LinearOperatorLowerTriangular",
    ) -> None:  # fmt: skip
        is_square = implied(is_square, True, "A lower triangular operator is always square")
        with name_scope(name, type(self).__name__, [tril]):
            self._tril = array.matrix_band_part(entries(tril, "tril", 2), -1, 0)
            self._diag = array.matrix_diag_part(self._tril)
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        super().__init__(self._tril.dtype, [self._tril], *hints, name)

    def _to_dense(self) -> Tensor:
        return self._tril

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return util.matrix_triangular_solve_with_broadcast(self._tril, adjoint_if(adjoint_arg, rhs), adjoint=adjoint)

    def _determinant(self) -> Tensor:
        return math.reduce_prod(self._diag, -1)

    def _log_abs_determinant(self) -> Tensor:
        return math.reduce_sum(math.log(math.abs(self._diag)), -1)

    def _assert_non_singular(self) -> Operation:
        return util.assert_no_entries_with_modulus_zero(self._diag, "Singular operator: its diagonal has a zero")


class LinearOperatorHouseholder(LinearOperator):
    """The reflection in the hyperplane that is orthogonal to `reflection_axis`."""

    def __init__(
        self, reflection_axis: Any, is_non_singular: Hint = None, is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None, is_square: Hint = None, name: str | None = "LinearOperatorHouseholder",
    ) -> None:  # fmt: skip
        with name_scope(name, type(self).__name__, [reflection_axis]):
            self.reflection_axis = axis = entries(reflection_axis, "reflection_axis", 1)
            self._normal = array.expand_dims(axis / math.norm(axis, axis=-1, keepdims=True), -1)
        is_self_adjoint = implied(is_self_adjoint, True, "A reflection is always self adjoint")
        is_positive_definite = implied(is_positive_definite, False, "A reflection is never positive definite")
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        super().__init__(axis.dtype.base_dtype, [axis], *hints, name)

    def _shape(self) -> TensorShape:
        return square_of(self.reflection_axis.shape)

    def _shape_tensor(self) -> Tensor:
        return square_of(array.shape(self.reflection_axis))

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        x = adjoint_if(adjoint_arg, x)
        return x - 2 * self._normal * math.matmul(self._normal, x, adjoint_a=True)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._matmul(rhs, adjoint, adjoint_arg)

    def _diag_part(self) -> Tensor:
        return 1 - 2 * (self._normal * math.conj(self._normal))[..., 0]

    def _determinant(self) -> Tensor:
        return -array.ones(self.batch_shape_tensor(), self.dtype)

    def _log_abs_determinant(self) -> Tensor:
        return array.zeros(self.batch_shape_tensor(), self.dtype)

    def _assert_non_singular(self) -> Operation:
        return control.no_op()

    _assert_self_adjoint = _assert_non_singular
    _assert_positive_definite = always_fails("A reflection is always non-positive definite")
