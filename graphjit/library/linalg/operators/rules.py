"""Which operator an adjoint, an inverse, a Cholesky factor or a product is. A result keeps what structure it can."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import Tensor
from graphjit.library.linalg.operators import algebra
from graphjit.library.linalg.operators.base import Hint, LinearOperator, hints_of
from graphjit.library.linalg.operators.circulant import LinearOperatorCirculant as Circulant
from graphjit.library.linalg.operators.combined import LinearOperatorBlockDiag as BlockDiag
from graphjit.library.linalg.operators.combined import LinearOperatorComposition as Composition
from graphjit.library.linalg.operators.combined import LinearOperatorKronecker as Kronecker
from graphjit.library.linalg.operators.dense import LinearOperatorHouseholder as Householder
from graphjit.library.linalg.operators.dense import LinearOperatorLowerTriangular as Triangular
from graphjit.library.linalg.operators.derived import LinearOperatorAdjoint as Adjoint
from graphjit.library.linalg.operators.derived import LinearOperatorInversion as Inversion
from graphjit.library.linalg.operators.diagonal import LinearOperatorDiag as Diag
from graphjit.library.linalg.operators.diagonal import LinearOperatorIdentity as Identity
from graphjit.library.linalg.operators.diagonal import LinearOperatorScaledIdentity as ScaledIdentity
from graphjit.library.linalg.operators.diagonal import LinearOperatorZeros as Zeros
from graphjit.ops import linalg, math

# One operand


def _with_eigenvalues(change: Callable[[Tensor], Tensor]) -> Callable[[Any], LinearOperator]:
    """A rule for the operators that are given by their eigenvalues."""

    def rule(a: Any) -> LinearOperator:
        if isinstance(a, Circulant):
            return Circulant(change(a.spectrum), a.dtype, **hints_of(a))
        if isinstance(a, ScaledIdentity):
            return ScaledIdentity(a._num_rows, change(a.multiplier), **hints_of(a))
        return Diag(change(a.diag), **hints_of(a))

    return rule


def _of_parts(kind: type, method: str, hints: Callable[[Any], dict[str, Any]]) -> Callable[[Any], LinearOperator]:
    return lambda a: kind([getattr(part, method)() for part in a.operators], **hints(a))


def _factor_hints(a: LinearOperator) -> dict[str, Any]:
    return {"is_non_singular": True, "is_square": True}


algebra.adjoint.register(LinearOperator)(Adjoint)
algebra.adjoint.register(Adjoint)(lambda a: a.operator)
algebra.inverse.register(LinearOperator)(Inversion)
algebra.inverse.register(Inversion)(lambda a: a.operator)
algebra.cholesky.register(LinearOperator)(lambda a: Triangular(linalg.cholesky(a.to_dense()), True, False))
algebra.cholesky.register(Identity)(lambda a: a)
_kind: type
for _kind in (Identity, Householder):
    algebra.inverse.register(_kind)(lambda a: a)
for _kind in (Diag, ScaledIdentity, Circulant):
    algebra.adjoint.register(_kind)(_with_eigenvalues(math.conj))
    algebra.inverse.register(_kind)(_with_eigenvalues(math.reciprocal))
for _kind in (Diag, ScaledIdentity):
    algebra.cholesky.register(_kind)(_with_eigenvalues(math.sqrt))
for _kind in (BlockDiag, Kronecker):
    algebra.adjoint.register(_kind)(_of_parts(_kind, "adjoint", hints_of))
    algebra.inverse.register(_kind)(_of_parts(_kind, "inverse", hints_of))
    algebra.cholesky.register(_kind)(_of_parts(_kind, "cholesky", _factor_hints))

# Two operands


def _non_singular(a: LinearOperator, b: LinearOperator) -> Hint:
    return False if False in (a.is_non_singular, b.is_non_singular) else a.is_non_singular and b.is_non_singular


def _commuting_hints(a: LinearOperator, b: LinearOperator) -> dict[str, Any]:
    known = {a.is_self_adjoint, b.is_self_adjoint}
    return {
        "is_non_singular": _non_singular(a, b),
        "is_self_adjoint": True if known == {True} else False if known == {True, False} else None,
        "is_positive_definite": (a._can_use_cholesky() and b._can_use_cholesky()) or None,
    }


@algebra.matmul.register(LinearOperator, LinearOperator)
def _composed(a: LinearOperator, b: LinearOperator) -> LinearOperator:
    if a.is_square and b.is_square:
        return Composition([a, b], _non_singular(a, b), is_square=True)
    is_square = a.range_dimension == b.domain_dimension
    return Composition([a, b], False, False, False, False) if is_square is False else Composition([a, b])


@algebra.solve.register(LinearOperator, LinearOperator)
def _solved(a: LinearOperator, b: LinearOperator) -> LinearOperator:
    return a.inverse().matmul(b)


def _unchanged(kept: LinearOperator, a: LinearOperator, b: LinearOperator) -> LinearOperator:
    """The operand that a product equals, unless the other one stretches its shape."""
    product = _composed(a, b)
    return kept if product.shape.is_compatible_with(kept.shape) else product


for _other in (LinearOperator, Identity, Zeros):
    algebra.matmul.register(Identity, _other)(lambda a, b: _unchanged(b, a, b))
    algebra.matmul.register(Zeros, _other)(lambda a, b: _unchanged(a, a, b))
algebra.matmul.register(LinearOperator, Identity)(lambda a, b: _unchanged(a, a, b))
algebra.matmul.register(LinearOperator, Zeros)(lambda a, b: _unchanged(b, a, b))


@algebra.matmul.register(Diag, Diag)
@algebra.matmul.register(Diag, ScaledIdentity)
@algebra.matmul.register(ScaledIdentity, Diag)
def _diagonal_product(a: LinearOperator, b: LinearOperator) -> LinearOperator:
    return Diag(a.diag_part() * b.diag_part(), **_commuting_hints(a, b))


@algebra.matmul.register(Diag, Triangular)
def _scaled_rows(a: Diag, b: Triangular) -> LinearOperator:
    return Triangular(a.diag[..., :, None] * b.to_dense(), _non_singular(a, b))


@algebra.matmul.register(Triangular, Diag)
def _scaled_columns(a: Triangular, b: Diag) -> LinearOperator:
    return Triangular(a.to_dense() * b.diag[..., None, :], _non_singular(a, b))


@algebra.matmul.register(Circulant, Circulant)
def _convolved(a: Circulant, b: Circulant) -> LinearOperator:
    return Circulant(a.spectrum * b.spectrum, a.dtype, **_commuting_hints(a, b))
