"""The error function and the gamma family. Polygamma closes the family under differentiation."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.graph import FLOATS, Tensor, build, convert_to_tensor, name_scope
from graphjit.ops.math.elementwise import Unary, define, unary
from graphjit.ops.math.power import float_power
from graphjit.ops.math.reductions import reduce_sum
from graphjit.ops.math.unary import exp, square

_ERF_SLOPE = 2 / math.sqrt(math.pi)
_DIRECT_TERMS = 10
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)  # B2, B4, ...

erf = unary("Erf", FLOATS, prim.erf, [lambda grad, x, y: grad * _ERF_SLOPE * exp(-square(x))])
erfc = unary("Erfc", FLOATS, prim.erfc, [lambda grad, x, y: grad * -_ERF_SLOPE * exp(-square(x))])
lgamma = unary("Lgamma", FLOATS, prim.lgamma, [lambda grad, x, y: grad * digamma(x)])
digamma: Unary = unary("Digamma", FLOATS, prim.digamma, [lambda grad, x, y: grad * build("Polygamma", 1, x, T=x.dtype)])


def _zeta_of_positive(s: Node, q: Node) -> Node:
    """The sum of (q + k)^-s over k >= 0: some terms as they are, and the rest by the Euler-Maclaurin formula."""
    end = q + _DIRECT_TERMS
    tail, factor = end / (s - 1) + 0.5, s / end
    for k, bernoulli in enumerate(_BERNOULLI, 1):
        tail = tail + bernoulli / math.factorial(2 * k) * factor
        factor = factor * ((s + (2 * k - 1)) * (s + 2 * k)) / (end * end)
    total = tail * float_power(end, -s)
    for k in reversed(range(_DIRECT_TERMS)):
        total = total + float_power(q + k, -s)
    return total


def _is_whole(x: Node) -> Node:
    return prim.equal(x, prim.floor(x))


def _minus_one_to(n: Node) -> Node:
    return 1 - 2 * (n % 2)


def _zeta(s: Node, q: Node) -> Node:
    s, q = prim.cast(s, np.float64), prim.cast(q, np.float64)
    fraction = q - prim.floor(q)
    # For q < 0, the terms left of zero mirror the first terms of the series that starts at 1 - fraction.
    left = _minus_one_to(s) * (_zeta_of_positive(s, 1 - fraction) - _zeta_of_positive(s, 1 - q))
    value = _zeta_of_positive(s, prim.select(q < 0, fraction, q))
    value = prim.select(q < 0, prim.select(_is_whole(s), value + left, math.nan), value)
    value = prim.select((q <= 0) & _is_whole(q), math.inf, value)
    return prim.select(prim.equal(s, 1), math.inf, prim.select(s < 1, math.nan, value))


def _polygamma(order: Node, x: Node) -> Node:
    n, wide = prim.cast(order, np.float64), prim.cast(x, np.float64)
    value = _minus_one_to(n + 1) * prim.exp(prim.lgamma(n + 1)) * _zeta(n + 1, wide)
    return prim.select(prim.equal(n, 0), prim.digamma(wide), prim.select(_is_whole(n), value, math.nan))


define("Zeta", "x q", FLOATS, _zeta, [lambda grad, x, q, z: None, lambda grad, x, q, z: -x * zeta(x + 1, q) * grad])
define(
    "Polygamma",
    "a x",
    FLOATS,
    _polygamma,
    [lambda grad, a, x, z: None, lambda grad, a, x, z: polygamma(a + 1, x) * grad],
)


def zeta(x: Any, q: Any, name: str | None = None) -> Tensor:
    """The Hurwitz zeta function: the sum of (q + k)^-x over k >= 0."""
    return build("Zeta", x, q, name=name)


def polygamma(a: Any, x: Any, name: str | None = None) -> Tensor:
    """The a-th derivative of digamma at x."""
    return build("Polygamma", a, x, name=name)


def lbeta(x: Any, name: str | None = None) -> Tensor:
    """The logarithm of the multivariate beta function of the last axis."""
    with name_scope(name, "lbeta", [x]):
        x = convert_to_tensor(x, name="x")
        return reduce_sum(lgamma(x), [-1]) - lgamma(reduce_sum(x, [-1]))
