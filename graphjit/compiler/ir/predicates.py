"""Predicates: Dims that are 1 where a branch is taken and 0 elsewhere. Each of their symbols is such a flag too."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Binary, Dim, Expr

_MOST_FLAGS_TRIED = 8


def all_of(predicates: Iterable[Dim]) -> Dim:
    """Their product. Each sum becomes one atom first, since multiplying out n factors like `1 - p` gives 2**n terms."""
    factors = [x for x in predicates if x != 1]
    if len(factors) == 1:
        return factors[0]
    return symbolic.product(Binary("max", 0, x).expr if _is_sum(x) else x for x in factors)


def _is_sum(x: Dim) -> bool:
    return isinstance(x, Expr) and len(x.terms) > 1


def _factors(x: Dim) -> set[Dim]:
    if not isinstance(x, Expr) or _is_sum(x):
        return {x}
    return {atom.b if isinstance(atom, Binary) else atom.expr for atom in next(iter(x.terms))}


def exclude_each_other(a: Dim, b: Dim) -> bool:
    """Whether it can be shown that the two never hold together."""
    if a == 1 or b == 1:
        return False
    if not _factors(a).isdisjoint(1 - x for x in _factors(b)):
        return True
    flags = list(symbolic.leaves(a) | symbolic.leaves(b))
    if len(flags) > _MOST_FLAGS_TRIED:
        return False
    cases = (dict(zip(flags, values)) for values in itertools.product((0, 1), repeat=len(flags)))
    return not any(symbolic.evaluate(a, case) and symbolic.evaluate(b, case) for case in cases)
