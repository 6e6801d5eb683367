"""`tf.linalg.LinearOperator` and its plain kinds. Each computes with its batch of matrices in full."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from graphjit.graph import DType, Tensor, TensorShape, as_dtype, convert_to_tensor, name_scope
from graphjit.ops import array, linalg, math


class LinearOperator:
    """A subclass defines `_to_dense`, or else `_shape`, `_shape_tensor` and `_matmul`."""

    def __init__(
        self,
        dtype: Any,
        graph_parents: Sequence[Tensor] | None = None,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str | None = None,
    ) -> None:
        if is_positive_definite and is_non_singular is False:
            raise ValueError("A positive definite operator cannot be singular")
        is_non_singular = is_positive_definite or is_non_singular
        if is_non_singular or is_self_adjoint:
            if is_square is False:
                raise ValueError("A non-singular or self-adjoint operator has to be square")
            is_square = True
        self.dtype: DType = as_dtype(dtype).base_dtype
        self.graph_parents = list(graph_parents or ())
        self.is_non_singular, self.is_self_adjoint = is_non_singular, is_self_adjoint
        self.is_positive_definite, self._is_square = is_positive_definite, is_square
        self.name = name or type(self).__name__

    def _scope(self, name: str | None) -> AbstractContextManager[str]:
        return name_scope(f"{self.name}/{name}" if name else self.name)

    def _to_dense(self) -> Tensor:
        if type(self)._matmul is LinearOperator._matmul:
            raise NotImplementedError(f"{type(self).__name__} defines neither _to_dense nor _matmul")
        shape = self._shape_tensor()
        return self._matmul(array.eye(shape[-1], batch_shape=shape[:-2], dtype=self.dtype))

    def _shape(self) -> TensorShape:
        return self._to_dense().shape

    def _shape_tensor(self) -> Tensor:
        return array.shape(self._to_dense())

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return math.matmul(*_same_batch(self._to_dense(), x), adjoint_a=adjoint, adjoint_b=adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        rhs = math.adjoint(rhs) if adjoint_arg else rhs
        return linalg.matrix_solve(*_same_batch(self._to_dense(), rhs), adjoint=adjoint)

    def _determinant(self) -> Tensor:
        return linalg.matrix_determinant(self._to_dense())

    def _log_abs_determinant(self) -> Tensor:
        return linalg.slogdet(self._to_dense())[1]

    @property
    def shape(self) -> TensorShape:
        return self._shape()

    @property
    def batch_shape(self) -> TensorShape:
        return self.shape[:-2]

    @property
    def tensor_rank(self) -> int | None:
        return self.shape.ndims

    @property
    def domain_dimension(self) -> Any:
        return self.shape[-1]

    @property
    def range_dimension(self) -> Any:
        return self.shape[-2]

    @property
    def is_square(self) -> bool | None:
        return self.domain_dimension == self.range_dimension if self._is_square is None else self._is_square

    def shape_tensor(self, name: str = "shape_tensor") -> Tensor:
        with self._scope(name):
            return self._shape_tensor()

    def batch_shape_tensor(self, name: str = "batch_shape_tensor") -> Tensor:
        return self.shape_tensor(name)[:-2]

    def tensor_rank_tensor(self, name: str = "tensor_rank_tensor") -> Tensor:
        return array.size(self.shape_tensor(name))

    def domain_dimension_tensor(self, name: str = "domain_dimension_tensor") -> Tensor:
        return self.shape_tensor(name)[-1]

    def range_dimension_tensor(self, name: str = "range_dimension_tensor") -> Tensor:
        return self.shape_tensor(name)[-2]

    def to_dense(self, name: str = "to_dense") -> Tensor:
        with self._scope(name):
            return self._to_dense()

    def diag_part(self, name: str = "diag_part") -> Tensor:
        return array.matrix_diag_part(self.to_dense(name))

    def trace(self, name: str = "trace") -> Tensor:
        return math.trace(self.to_dense(name))

    def add_to_tensor(self, x: Any, name: str = "add_to_tensor") -> Tensor:
        return self.to_dense(name) + x

    def matmul(self, x: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "matmul") -> Any:
        if isinstance(x, LinearOperator):
            return LinearOperatorFullMatrix(self.matmul(x.to_dense(), adjoint, adjoint_arg, name))
        with self._scope(name):
            return self._matmul(convert_to_tensor(x), adjoint=adjoint, adjoint_arg=adjoint_arg)

    def matvec(self, x: Any, adjoint: bool = False, name: str = "matvec") -> Tensor:
        return array.squeeze(self.matmul(array.expand_dims(x, -1), adjoint, name=name), -1)

    def solve(self, rhs: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "solve") -> Any:
        if self.is_non_singular is False or self.is_square is False:
            raise NotImplementedError(f"{self.name} is singular or not square, so it has no exact solutions")
        if isinstance(rhs, LinearOperator):
            return LinearOperatorFullMatrix(self.solve(rhs.to_dense(), adjoint, adjoint_arg, name))
        with self._scope(name):
            return self._solve(convert_to_tensor(rhs), adjoint=adjoint, adjoint_arg=adjoint_arg)

    def solvevec(self, rhs: Any, adjoint: bool = False, name: str = "solve") -> Tensor:
        return array.squeeze(self.solve(array.expand_dims(rhs, -1), adjoint, name=name), -1)

    def determinant(self, name: str = "det") -> Tensor:
        with self._scope(name):
            return self._determinant()

    def log_abs_determinant(self, name: str = "log_abs_det") -> Tensor:
        with self._scope(name):
            return self._log_abs_determinant()

    def adjoint(self, name: str = "adjoint") -> LinearOperator:
        return self if self.is_self_adjoint else self._alike(math.adjoint(self.to_dense(name)))

    H = property(adjoint)

    def inverse(self, name: str = "inverse") -> LinearOperator:
        if self.is_non_singular is False or self.is_square is False:
            raise ValueError(f"{self.name} is singular or not square, so it has no inverse")
        return self._alike(linalg.matrix_inverse(self.to_dense(name)))

    def cholesky(self, name: str = "cholesky") -> LinearOperator:
        if not (self.is_self_adjoint and self.is_positive_definite):
            raise ValueError(f"cholesky needs {self.name} to be declared self-adjoint and positive definite")
        return LinearOperatorLowerTriangular(linalg.cholesky(self.to_dense(name)), is_non_singular=True)

    def _alike(self, matrix: Tensor) -> LinearOperator:
        hints = self.is_non_singular, self.is_self_adjoint, self.is_positive_definite, self._is_square
        return LinearOperatorFullMatrix(matrix, *hints)


def _same_batch(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    if a.shape[:-2].is_fully_defined() and a.shape[:-2] == b.shape[:-2]:
        return a, b

    def zero_per_matrix(x: Tensor) -> Tensor:
        return math.reduce_sum(array.zeros_like(x), [-2, -1], keepdims=True)

    return a + zero_per_matrix(b), b + zero_per_matrix(a)


class LinearOperatorFullMatrix(LinearOperator):
    def __init__(
        self,
        matrix: Any,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str | None = None,
    ) -> None:
        with name_scope(name or type(self).__name__):
            given = convert_to_tensor(matrix)
            self._matrix = self._expand(given)
        self._matrix.shape.with_rank_at_least(2)
        super().__init__(given.dtype, [given], is_non_singular, is_self_adjoint, is_positive_definite, is_square, name)

    def _expand(self, given: Tensor) -> Tensor:
        return given

    def _to_dense(self) -> Tensor:
        return self._matrix


class LinearOperatorLowerTriangular(LinearOperatorFullMatrix):
    """Ignores whatever `tril` has above its diagonal."""

    def __init__(
        self,
        tril: Any,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str | None = None,
    ) -> None:
        if is_square is False:
            raise ValueError(f"A {type(self).__name__} has to be square")
        super().__init__(tril, is_non_singular, is_self_adjoint, is_positive_definite, True, name)

    def _expand(self, given: Tensor) -> Tensor:
        return array.matrix_band_part(given, -1, 0)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        rhs = math.adjoint(rhs) if adjoint_arg else rhs
        return linalg.matrix_triangular_solve(*_same_batch(self._matrix, rhs), adjoint=adjoint)

    def _determinant(self) -> Tensor:
        return math.reduce_prod(self.diag_part(), -1)

    def _log_abs_determinant(self) -> Tensor:
        return math.reduce_sum(math.log(math.abs(self.diag_part())), -1)


class LinearOperatorDiag(LinearOperatorLowerTriangular):
    def __init__(
        self,
        diag: Any,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str | None = None,
    ) -> None:
        if is_self_adjoint is False:
            raise ValueError("A real diagonal operator is self-adjoint")
        super().__init__(diag, is_non_singular, True, is_positive_definite, is_square, name)

    def _expand(self, given: Tensor) -> Tensor:
        self.diag = given
        return array.matrix_diag(given)
