"""The operators that are made from one other: its adjoint, its inverse, and its sum with a matrix of low rank."""

from __future__ import annotations

import functools
from typing import Any

from graphjit.graph import Operation, Tensor, TensorShape, convert_to_tensor, name_scope
from graphjit.library.linalg.operators import util
from graphjit.library.linalg.operators.base import Hint, LinearOperator, adjoint_if, hints_of, implied
from graphjit.library.linalg.operators.dense import LinearOperatorFullMatrix
from graphjit.library.linalg.operators.diagonal import LinearOperatorDiag, LinearOperatorIdentity
from graphjit.ops import array, math


class _Counterpart(LinearOperator):
    """It has each of the hinted properties just if `operator` has."""

    _SUFFIX: str

    def __init__(
        self, operator: LinearOperator, is_non_singular: Hint = None, is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None, is_square: Hint = None, name: str | None = None,
    ) -> None:  # fmt: skip
        self._operator, hints = operator, hints_of(operator)
        for key, hint in zip(hints, (is_non_singular, is_self_adjoint, is_positive_definite, is_square)):
            if hints[key] is not None:
                word = key.removeprefix("is_").replace("_", "-")
                implied(hint, hints[key], f"{type(self).__name__} is {word} just if {operator.name} is")
            hints[key] = hints[key] or hint or None
        super().__init__(operator.dtype, operator.graph_parents, **hints, name=name or operator.name + self._SUFFIX)

    operator = property(lambda self: self._operator)

    def _shape(self) -> TensorShape:
        return self.operator.batch_shape.concatenate([self.operator.domain_dimension, self.operator.range_dimension])

    def _shape_tensor(self) -> Tensor:
        shape = self.operator.shape_tensor()
        return array.concat([shape[:-2], [shape[-1], shape[-2]]], 0)

    def _assert_non_singular(self) -> Operation:
        return self.operator.assert_non_singular()

    def _assert_positive_definite(self) -> Operation:
        return self.operator.assert_positive_definite()

    def _assert_self_adjoint(self) -> Operation:
        return self.operator.assert_self_adjoint()


class LinearOperatorAdjoint(_Counterpart):
    _SUFFIX = "_adjoint"

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self.operator.matmul(x, adjoint=not adjoint, adjoint_arg=adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self.operator.solve(rhs, adjoint=not adjoint, adjoint_arg=adjoint_arg)

    def _to_dense(self) -> Tensor:
        return math.adjoint(self.operator.to_dense())

    def _diag_part(self) -> Tensor:
        return math.conj(self.operator.diag_part())

    def _determinant(self) -> Tensor:
        return math.conj(self.operator.determinant())

    def _log_abs_determinant(self) -> Tensor:
        return self.operator.log_abs_determinant()


class LinearOperatorInversion(_Counterpart):
    _SUFFIX = "_inv"

    def __init__(
        self, operator: LinearOperator, is_non_singular: Hint = None, is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None, is_square: Hint = None, name: str | None = None,
    ) -> None:  # fmt: skip
        if False in (operator.is_non_singular, is_non_singular, operator.is_square, is_square):
            raise ValueError(f"{operator.name} has no inverse if is_non_singular or is_square is False")
        super().__init__(operator, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self.operator.solve(x, adjoint=adjoint, adjoint_arg=adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self.operator.matmul(rhs, adjoint=adjoint, adjoint_arg=adjoint_arg)

    def _determinant(self) -> Tensor:
        return 1.0 / self.operator.determinant()

    def _log_abs_determinant(self) -> Tensor:
        return -self.operator.log_abs_determinant()


class LinearOperatorLowRankUpdate(LinearOperator):
    """L + U D Vᴴ, for a base operator L and a diagonal D. By default D is the identity, and V is U."""

    def __init__(
        self, base_operator: LinearOperator, u: Any, diag_update: Any = None, v: Any = None,
        is_diag_update_positive: Hint = None, is_non_singular: Hint = None, is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None, is_square: Hint = None, name: str | None = "LinearOperatorLowRankUpdate",
    ) -> None:  # fmt: skip
        base = self.base_operator = base_operator
        if diag_update is None:
            is_diag_update_positive = implied(is_diag_update_positive, True, "The default diagonal is positive")
        self.is_diag_update_positive = is_diag_update_positive
        self._use_cholesky = bool(base._can_use_cholesky() and is_diag_update_positive and v is None)
        if base.is_self_adjoint and v is None and (self._use_cholesky or not base.dtype.is_complex):
            is_self_adjoint = implied(is_self_adjoint, True, "This update of a self-adjoint operator is self-adjoint")
        if self._use_cholesky:
            is_positive_definite = implied(is_positive_definite, True, "This update keeps it positive-definite")
        with name_scope(name, type(self).__name__, [u, diag_update, v]):
            self.u = convert_to_tensor(u, name="u")
            self.v = self.u if v is None else convert_to_tensor(v, name="v")
            self.diag_update = None if diag_update is None else convert_to_tensor(diag_update, name="diag_update")
            self.diag_operator = self._diagonal()
        parents = base.graph_parents + [x for x in (self.u, self.diag_update, self.v) if x is not None]
        super().__init__(base.dtype, parents, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name)
        factors = util.common_shape([self.u.shape, self.v.shape])
        base.domain_dimension.assert_is_compatible_with(factors[-2])
        factors[-1].assert_is_compatible_with(self.diag_operator.domain_dimension)
        self._shape()  # this raises unless the batch shapes broadcast

    def _diagonal(self) -> LinearOperator:
        if self.diag_update is not None:
            return LinearOperatorDiag(self.diag_update, is_positive_definite=self.is_diag_update_positive)
        return LinearOperatorIdentity(self.u.shape[-1].value or array.shape(self.u)[-1], dtype=self.u.dtype)

    def _shape(self) -> TensorShape:
        batches = self.base_operator.batch_shape, self.diag_operator.batch_shape, self.u.shape[:-2], self.v.shape[:-2]
        return util.common_shape(batches).concatenate(self.base_operator.shape[-2:])

    def _shape_tensor(self) -> Tensor:
        shapes = self.base_operator.shape_tensor(), self.diag_operator.shape_tensor(), *array.shape_n([self.u, self.v])
        return array.concat([util.common_shape_tensor(shape[:-2] for shape in shapes), shapes[0][-2:]], 0)

    def _factors(self, adjoint: bool) -> tuple[Tensor, Tensor]:
        return (self.v, self.u) if adjoint else (self.u, self.v)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        x, (u, v) = adjoint_if(adjoint_arg, x), self._factors(adjoint)
        narrow = self.diag_operator.matmul(math.matmul(v, x, adjoint_a=True), adjoint)
        return self.base_operator.matmul(x, adjoint) + math.matmul(u, narrow)

    def _capacitance(self) -> LinearOperator:
        """D⁻¹ + Vᴴ L⁻¹ U, the small matrix of Woodbury's identity and of the determinant lemma."""
        inner = math.matmul(self.v, self.base_operator.solve(self.u), adjoint_a=True)
        definite = self._use_cholesky or None
        matrix = self.diag_operator.inverse().add_to_tensor(inner)
        return LinearOperatorFullMatrix(matrix, is_self_adjoint=definite, is_positive_definite=definite)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        u, v = self._factors(adjoint)
        plain = self.base_operator.solve(rhs, adjoint, adjoint_arg)
        narrow = self._capacitance().solve(math.matmul(v, plain, adjoint_a=True), adjoint)
        return plain - self.base_operator.solve(math.matmul(u, narrow), adjoint)

    def _determinant(self) -> Tensor:
        parts = self._capacitance(), self.diag_operator, self.base_operator
        return functools.reduce(math.multiply, [part.determinant() for part in parts])

    def _log_abs_determinant(self) -> Tensor:
        small = self._capacitance()
        # The dense default has no gradient.
        own = small.log_abs_determinant() if self._use_cholesky else math.log(math.abs(small.determinant()))
        terms = own, self.diag_operator.log_abs_determinant(), self.base_operator.log_abs_determinant()
        return functools.reduce(math.add, [math.cast(term, self.dtype) for term in terms])
