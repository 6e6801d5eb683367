"""`tf.linalg.LinearOperator`. Its public methods check their arguments and call private ones, which subclasses replace.

A hint such as `is_self_adjoint` is the caller's promise: True, False, or None for no promise. It is never verified.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from graphjit.graph import Dimension, Operation, Tensor, TensorShape, convert_to_tensor, is_tensor, name_scope
from graphjit.library.linalg.operators import algebra, util
from graphjit.ops import array, linalg, math
from graphjit.ops.control import assertions

Hint = bool | None


def implied(hint: Hint, fact: bool, reason: str) -> bool:
    """`fact`, unless the caller has promised the opposite."""
    if hint is not None and bool(hint) != fact:
        raise ValueError(f"{reason}, but its hint says otherwise")
    return fact


def hints_of(operator: LinearOperator) -> dict[str, Any]:
    """The keyword arguments for an operator that shares this one's properties."""
    names = "is_non_singular", "is_self_adjoint", "is_positive_definite", "is_square"
    return {name: getattr(operator, name) for name in names}


def entries(value: Any, name: str, rank: int) -> Tensor:
    """The tensor that defines an operator."""
    tensor = convert_to_tensor(value, name=name)
    if not (tensor.dtype.is_floating or tensor.dtype.is_complex):
        raise TypeError(f"Argument {name} must have dtype float or complex, not {tensor.dtype.name}")
    if tensor.shape.rank is not None and tensor.shape.rank < rank:
        raise ValueError(f"Argument {name} must have at least {rank} dimension{'s' * (rank > 1)}, unlike {tensor}")
    return tensor


def adjoint_if(wanted: bool, x: Tensor) -> Tensor:
    return math.adjoint(x) if wanted else x


class LinearOperator:
    """A subclass defines `_shape`, `_shape_tensor` and `_matmul`, or else `_to_dense`. The rest has dense defaults."""

    def __init__(
        self, dtype: Any, graph_parents: Sequence[Tensor] | None = None, is_non_singular: Hint = None,
        is_self_adjoint: Hint = None, is_positive_definite: Hint = None, is_square: Hint = None,
        name: str | None = None,
    ) -> None:  # fmt: skip
        if is_positive_definite:
            is_non_singular = implied(is_non_singular, True, "A positive definite operator is always non-singular")
        if is_non_singular or is_self_adjoint:
            is_square = implied(is_square, True, "A non-singular or self-adjoint operator is always square")
        self._dtype, self._graph_parents, self._name = dtype, list(graph_parents or ()), name or type(self).__name__
        for parent in self._graph_parents:
            if not is_tensor(parent):
                raise ValueError(f"The graph parent {parent!r} is not a Tensor")
        self._is_non_singular, self._is_self_adjoint = is_non_singular, is_self_adjoint
        self._is_positive_definite, self._is_square = is_positive_definite, is_square

    dtype = property(lambda self: self._dtype)
    name = property(lambda self: self._name)
    graph_parents = property(lambda self: self._graph_parents)
    is_non_singular = property(lambda self: self._is_non_singular)
    is_self_adjoint = property(lambda self: self._is_self_adjoint)
    is_positive_definite = property(lambda self: self._is_positive_definite)

    @property
    def is_square(self) -> Hint:
        by_shape = self.domain_dimension == self.range_dimension
        if by_shape and self._is_square is False:
            raise ValueError(f"The hint is_square is False, but {self.name} was square")
        return by_shape if self._is_square is None else self._is_square

    def _name_scope(self, name: str | None = None, values: Any = None) -> AbstractContextManager[str]:
        return name_scope(f"{self.name}/{name}" if name else self.name, values=values)

    def _can_use_cholesky(self) -> bool:
        return bool(self.is_self_adjoint and self.is_positive_definite)

    # Shapes

    def _shape(self) -> TensorShape:
        return self._own_dense().shape

    def _shape_tensor(self) -> Tensor:
        return array.shape(self._own_dense())

    def _own_dense(self) -> Tensor:
        if type(self)._to_dense is LinearOperator._to_dense:
            raise NotImplementedError(f"{type(self).__name__} must define _shape, _shape_tensor and _matmul")
        return self._to_dense()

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
    def domain_dimension(self) -> Dimension:
        return self.shape[-1]

    @property
    def range_dimension(self) -> Dimension:
        return self.shape[-2]

    def shape_tensor(self, name: str = "shape_tensor") -> Tensor:
        with self._name_scope(name):
            return util.shape_tensor(self.shape.as_list()) if self.shape.is_fully_defined() else self._shape_tensor()

    def batch_shape_tensor(self, name: str = "batch_shape_tensor") -> Tensor:
        with self._name_scope(name):
            known = self.batch_shape
            return util.shape_tensor(known.as_list()) if known.is_fully_defined() else self.shape_tensor()[:-2]

    def tensor_rank_tensor(self, name: str = "tensor_rank_tensor") -> Tensor:
        with self._name_scope(name):
            known = self.tensor_rank
            return array.size(self.shape_tensor()) if known is None else convert_to_tensor(known)

    def _size_tensor(self, axis: int, name: str) -> Tensor:
        with self._name_scope(name):
            known = self.shape[axis].value
            return self.shape_tensor()[axis] if known is None else convert_to_tensor(known)

    def domain_dimension_tensor(self, name: str = "domain_dimension_tensor") -> Tensor:
        return self._size_tensor(-1, name)

    def range_dimension_tensor(self, name: str = "range_dimension_tensor") -> Tensor:
        return self._size_tensor(-2, name)

    # Products and solutions

    def _check_input_dtype(self, arg: Tensor) -> None:
        if arg.dtype.base_dtype != self.dtype:
            raise TypeError(f"Expected argument to have dtype {self.dtype!r}, as {self.name} has, but got {arg}")

    def _operand(self, x: Any, own_axis: int, axis: int) -> Tensor:
        x = convert_to_tensor(x, name="x")
        self._check_input_dtype(x)
        self.shape[own_axis].assert_is_compatible_with(x.shape[axis])
        return x

    def _combined(self, rules: algebra.Rules, other: LinearOperator, adjoint: bool, adjoint_arg: bool) -> Any:
        left, right = self.adjoint() if adjoint else self, other.adjoint() if adjoint_arg else other
        if not left.domain_dimension.is_compatible_with(right.range_dimension):
            raise ValueError(f"Operators are incompatible: their shapes are {left.shape} and {right.shape}")
        return rules(left, right)

    def _require(self, what: str, error: type[Exception], invertible: bool) -> None:
        if invertible and self.is_non_singular is False:
            raise error(f"{self.name} is expected to be singular, so it has no {what}")
        if self.is_square is False:
            raise error(f"{self.name} is expected to not be square, so it has no {what}")

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return math.matmul(self._own_dense(), x, adjoint_a=adjoint, adjoint_b=adjoint_arg)

    def matmul(self, x: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "matmul") -> Any:
        """The product with a batch of matrices, or with another operator, which gives an operator."""
        with self._name_scope(name):
            if isinstance(x, LinearOperator):
                return self._combined(algebra.matmul, x, adjoint, adjoint_arg)
            x = self._operand(x, -2 if adjoint else -1, -1 if adjoint_arg else -2)
            return self._matmul(x, adjoint=adjoint, adjoint_arg=adjoint_arg)

    def _matvec(self, x: Tensor, adjoint: bool = False) -> Tensor:
        return array.squeeze(self.matmul(array.expand_dims(x, -1), adjoint=adjoint), -1)

    def matvec(self, x: Any, adjoint: bool = False, name: str = "matvec") -> Tensor:
        with self._name_scope(name):
            return self._matvec(self._operand(x, -2 if adjoint else -1, -1), adjoint=adjoint)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        rhs = adjoint_if(adjoint_arg, rhs)
        if self._can_use_cholesky():
            return util.cholesky_solve_with_broadcast(linalg.cholesky(self.to_dense()), rhs)
        return util.matrix_solve_with_broadcast(self.to_dense(), rhs, adjoint)

    def solve(self, rhs: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "solve") -> Any:
        """The inverse's product with a batch of matrices, or with another operator, which gives an operator."""
        self._require("exact solutions", NotImplementedError, invertible=True)
        with self._name_scope(name):
            if isinstance(rhs, LinearOperator):
                return self._combined(algebra.solve, rhs, adjoint, adjoint_arg)
            rhs = self._operand(rhs, -1 if adjoint else -2, -1 if adjoint_arg else -2)
            return self._solve(rhs, adjoint=adjoint, adjoint_arg=adjoint_arg)

    def _solvevec(self, rhs: Tensor, adjoint: bool = False) -> Tensor:
        return array.squeeze(self.solve(array.expand_dims(rhs, -1), adjoint=adjoint), -1)

    def solvevec(self, rhs: Any, adjoint: bool = False, name: str = "solve") -> Tensor:
        with self._name_scope(name):
            return self._solvevec(self._operand(rhs, -1 if adjoint else -2, -1), adjoint=adjoint)

    # Entries and determinants

    def _to_dense(self) -> Tensor:
        identity = array.eye(self.domain_dimension_tensor(), batch_shape=self.batch_shape_tensor(), dtype=self.dtype)
        dense = self.matmul(identity)
        dense.set_shape(self.shape)
        return dense

    def to_dense(self, name: str = "to_dense") -> Tensor:
        with self._name_scope(name):
            return self._to_dense()

    def _diag_part(self) -> Tensor:
        return array.matrix_diag_part(self.to_dense())

    def diag_part(self, name: str = "diag_part") -> Tensor:
        with self._name_scope(name):
            return self._diag_part()

    def _trace(self) -> Tensor:
        return math.reduce_sum(self.diag_part(), -1)

    def trace(self, name: str = "trace") -> Tensor:
        with self._name_scope(name):
            return self._trace()

    def _add_to_tensor(self, x: Tensor) -> Tensor:
        return self.to_dense() + x

    def add_to_tensor(self, x: Any, name: str = "add_to_tensor") -> Tensor:
        with self._name_scope(name):
            x = convert_to_tensor(x, name="x")
            self._check_input_dtype(x)
            return self._add_to_tensor(x)

    def _determinant(self) -> Tensor:
        if self._can_use_cholesky():
            return math.exp(self.log_abs_determinant())
        return linalg.matrix_determinant(self.to_dense())

    def determinant(self, name: str = "det") -> Tensor:
        self._require("determinant", NotImplementedError, invertible=False)
        with self._name_scope(name):
            return self._determinant()

    def _log_abs_determinant(self) -> Tensor:
        if self._can_use_cholesky():
            return 2 * math.reduce_sum(math.log(array.matrix_diag_part(linalg.cholesky(self.to_dense()))), -1)
        return linalg.slogdet(self.to_dense())[1]

    def log_abs_determinant(self, name: str = "log_abs_det") -> Tensor:
        self._require("determinant", NotImplementedError, invertible=False)
        with self._name_scope(name):
            return self._log_abs_determinant()

    # Other operators

    def adjoint(self, name: str = "adjoint") -> LinearOperator:
        with self._name_scope(name):
            return self if self.is_self_adjoint else algebra.adjoint(self)

    H = property(adjoint)

    def inverse(self, name: str = "inverse") -> LinearOperator:
        self._require("inverse", ValueError, invertible=True)
        with self._name_scope(name):
            return algebra.inverse(self)

    def cholesky(self, name: str = "cholesky") -> LinearOperator:
        if not self._can_use_cholesky():
            raise ValueError(f"cholesky needs {self.name} to be declared positive definite and self adjoint")
        with self._name_scope(name):
            return algebra.cholesky(self)

    # Checks on values

    def _assert_non_singular(self) -> Operation:
        if self._can_use_cholesky():
            return self.assert_positive_definite()
        values = linalg.svd(self.to_dense(), compute_uv=False)
        size = math.maximum(100, math.reduce_max(self.shape_tensor()[-2:]))
        noise = math.cast(size, values.dtype) * np.finfo(values.dtype.as_numpy_dtype).eps * math.reduce_max(values, -1)
        message = f"Singular matrix: {self.name} has a singular value that is lost in rounding"
        return assertions.assert_less(noise, math.reduce_min(values, -1), message=message)

    def assert_non_singular(self, name: str = "assert_non_singular") -> Operation:
        with self._name_scope(name):
            return self._assert_non_singular()

    def _assert_positive_definite(self) -> Operation:
        if not self.is_self_adjoint:
            raise NotImplementedError(f"assert_positive_definite needs {self.name} to be declared self-adjoint")
        pivots = math.real(array.matrix_diag_part(linalg.cholesky(self.to_dense())))
        return assertions.assert_positive(pivots, message=f"{self.name} was not positive definite")

    def assert_positive_definite(self, name: str = "assert_positive_definite") -> Operation:
        with self._name_scope(name):
            return self._assert_positive_definite()

    def _assert_self_adjoint(self) -> Operation:
        dense = self.to_dense()
        return assertions.assert_equal(dense, math.adjoint(dense), message=f"{self.name} was not equal to its adjoint")

    def assert_self_adjoint(self, name: str = "assert_self_adjoint") -> Operation:
        with self._name_scope(name):
            return self._assert_self_adjoint()
