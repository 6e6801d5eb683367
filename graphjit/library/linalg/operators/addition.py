"""`linear_operator_addition`: adds operators, and keeps the most structure that they share."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

from graphjit.graph import name_scope
from graphjit.library.linalg.operators import util
from graphjit.library.linalg.operators.base import LinearOperator
from graphjit.library.linalg.operators.dense import LinearOperatorFullMatrix, LinearOperatorLowerTriangular
from graphjit.library.linalg.operators.diagonal import (
    LinearOperatorDiag,
    LinearOperatorIdentity,
    LinearOperatorScaledIdentity,
)
from graphjit.ops import math
from graphjit.ops.control import assertions

_UNIFORM = LinearOperatorIdentity | LinearOperatorScaledIdentity
DIAGONAL_KINDS = _UNIFORM | LinearOperatorDiag


def _sum(parts: list[Any], name: str) -> LinearOperator:
    def all_are(kinds: Any) -> bool:
        return all(isinstance(part, kinds) for part in parts)

    def total(terms: Iterable[Any]) -> Any:
        return functools.reduce(math.add, terms)

    hints: dict[str, Any] = {
        key: all(getattr(part, key) for part in parts) or None for key in ("is_self_adjoint", "is_positive_definite")
    }
    if all_are(_UNIFORM):
        multiplier = total(part._diag[..., 0] for part in parts)
        return LinearOperatorScaledIdentity(parts[0].range_dimension_tensor(), multiplier, **hints, name=name)
    if all_are(DIAGONAL_KINDS):
        return LinearOperatorDiag(total(part.diag_part() for part in parts), **hints, name=name)
    is_lower = all_are(DIAGONAL_KINDS | LinearOperatorLowerTriangular)
    kind = LinearOperatorLowerTriangular if is_lower else LinearOperatorFullMatrix
    return kind(total(part.to_dense() for part in parts), **hints, name=name)


def add_operators(
    operators: Iterable[LinearOperator], operator_name: str | None = None, addition_tiers: Any = None,
    name: str | None = None,
) -> list[LinearOperator]:  # fmt: skip
    """A list that holds the sum, as one operator."""
    if addition_tiers is not None:
        raise NotImplementedError("add_operators always finds the whole sum, and takes no addition_tiers")
    assertions.assert_proper_iterable(operators)
    if not (parts := list(operators)):
        raise ValueError("operators must contain at least one operator")
    if not all(isinstance(part, LinearOperator) for part in parts):
        raise TypeError(f"operators must contain only LinearOperator instances, unlike {parts}")
    for axis, side in ((-1, "domain"), (-2, "range")):
        if len({part.shape[axis].value for part in parts} - {None}) > 1:
            raise ValueError(f"operators must have the same {side} dimension, unlike {[x.shape for x in parts]}")
    util.common_shape(part.batch_shape for part in parts)
    if len(parts) == 1:
        return parts
    with name_scope(name, "add_operators"):
        return [_sum(parts, operator_name or f"Add/{'__'.join(part.name for part in parts)}/")]
