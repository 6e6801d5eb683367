"""Makes a linear operator from the `scale_…` arguments of multivariate distributions and affine bijectors."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, convert_to_tensor
from graphjit.library.distributions.helpers import dimension_size
from graphjit.library.linalg import operators
from graphjit.library.linalg.operators.addition import add_operators
from graphjit.ops import control


def scale_operator(
    loc: Tensor | None, multiplier: Any = None, diag: Any = None, tril: Any = None, perturb_factor: Any = None,
    perturb_diag: Any = None,
) -> operators.LinearOperator:  # fmt: skip
    """multiplier · I + diag + tril + V D Vᵀ, of the terms that are given. Without the first three, I stands in.

    `loc` tells the size if nothing else does.
    """
    given = [x if x is None else convert_to_tensor(x) for x in (loc, multiplier, diag, tril, perturb_factor)]
    dtype = control.assert_same_float_dtype([x for x in given if x is not None])
    loc, multiplier, diag, tril, factor = given
    if perturb_diag is not None and factor is None:
        raise ValueError("scale_perturb_diag needs a scale_perturb_factor")
    sized = [(x, axis) for x, axis in ((diag, -1), (tril, -1), (factor, -2), (loc, -1)) if x is not None]
    if not sized:
        raise ValueError("Without a scale, loc is needed to tell the size of an event")
    size, terms = dimension_size(*sized[0]), list[operators.LinearOperator]()
    if multiplier is not None:
        terms.append(operators.LinearOperatorScaledIdentity(size, multiplier, is_non_singular=True))
    if diag is not None:
        terms.append(operators.LinearOperatorDiag(diag, is_non_singular=True))
    if tril is not None:
        terms.append(operators.LinearOperatorLowerTriangular(tril, is_non_singular=True))
    (base,) = add_operators(terms or [operators.LinearOperatorIdentity(size, dtype=dtype)])
    if factor is None:
        return base
    return operators.LinearOperatorLowRankUpdate(base, factor, perturb_diag, is_non_singular=True)
