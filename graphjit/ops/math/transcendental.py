"""Bessel functions, from primitives, and the incomplete gamma and beta functions, which SciPy computes on the host."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.graph import FLOATS, Operation, Tensor, TensorShape, attr, build, float32, float64, name_scope, register
from graphjit.ops import array
from graphjit.ops.math.broadcasting import unbroadcast
from graphjit.ops.math.division import xlogy
from graphjit.ops.math.elementwise import Elementwise, Unary, define, unary
from graphjit.ops.math.special import lgamma
from graphjit.ops.math.unary import abs, exp, log, sign
from graphjit.util.optional import scipy_module

_WIDE = (float32, float64)
# Where the power series gives way to the asymptotic one, and the terms of each that reach the dtype's precision there.
_BESSEL_TERMS = {4: (10, 18, 9), 8: (20, 36, 24)}


def _series(x: Node, ratios: Sequence[float]) -> Node:
    """1 + r0 x + r0 r1 x² + ..."""
    *others, last = itertools.accumulate(ratios, operator.mul, initial=1.0)
    return functools.reduce(lambda total, c: total * x + c, reversed(others[:-1]), x * last + others[-1])


def _scaled_bessel(order: int, x: Node) -> Node:
    """exp(-|x|) I(x), for the order 0 or 1."""
    border, near_terms, far_terms = _BESSEL_TERMS[x.dtype.itemsize]
    size = prim.absolute(x)
    near = _series(x * x / 4, [1 / (k * (k + order)) for k in range(1, near_terms)]) * prim.exp(-size)
    far = _series(1 / size, [((2 * k - 1) ** 2 - 4 * order) / (8 * k) for k in range(1, far_terms)])
    far = far / (prim.sqrt(size) * math.sqrt(2 * math.pi))
    if order:
        near, far = near * x / 2, prim.select(x < 0, -far, far)
    return prim.select(size < border, near, far)


def _i1e_slope(grad: Tensor, x: Tensor, y: Tensor) -> Tensor:
    ordinary = abs(x) > np.finfo(x.dtype.numpy).eps  # nearer to zero, y / x is 0 / 0
    safe = array.where(ordinary, x, array.ones_like(x))
    return grad * array.where(ordinary, bessel_i0e(safe) - y * (sign(safe) + 1 / safe), 0.5 * array.ones_like(x))


bessel_i0e: Unary = unary(
    "BesselI0e", FLOATS, lambda x: _scaled_bessel(0, x), [lambda grad, x, y: grad * (bessel_i1e(x) - sign(x) * y)]
)
bessel_i1e: Unary = unary("BesselI1e", FLOATS, lambda x: _scaled_bessel(1, x), [_i1e_slope])


def bessel_i0(x: Any, name: str | None = None) -> Tensor:
    """The modified Bessel function of the first kind, of order 0."""
    with name_scope(name, "bessel_i0", [x]):
        return exp(abs(x)) * bessel_i0e(x)


def bessel_i1(x: Any, name: str | None = None) -> Tensor:
    """The modified Bessel function of the first kind, of order 1."""
    with name_scope(name, "bessel_i1", [x]):
        return exp(abs(x)) * bessel_i1e(x)


def _from_scipy(op_type: str, function: Callable[..., np.ndarray]) -> Callable[..., Node]:
    """A formula that calls `function(scipy.special, *inputs)` in float64."""

    def call(*arrays: np.ndarray) -> list[np.ndarray]:
        with np.errstate(all="ignore"):
            return [function(scipy_module("special", f"The {op_type} op"), *arrays)]

    def formula(*inputs: Node) -> Node:
        program = inputs[0].program
        shape = prim.broadcast_shape(program, *[x.shape for x in inputs])
        return prim.host(program, call, [prim.cast(x, np.float64) for x in inputs], [(np.float64, shape)])[0]

    return formula


def _lower_gamma(special: Any, a: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.where(x == 0, 0, np.where(a > 0, special.gammainc(a, x), np.nan))


def _upper_gamma(special: Any, a: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.where(a > 0, special.gammaincc(a, x), np.nan)


def _lower_gamma_by_shape(special: Any, a: np.ndarray, x: np.ndarray) -> np.ndarray:
    """dP/da, by a five-point difference of the logarithm of the smaller tail, which is nearly a parabola."""
    step, is_lower = 1e-3 * np.minimum(a, np.sqrt(a)), special.gammainc(a, x) < 0.5
    tails = [
        np.where(is_lower, special.gammainc(a + k * step, x), special.gammaincc(a + k * step, x)) for k in range(-2, 3)
    ]
    slope = tails[2] * (8 * np.log(tails[3] / tails[1]) - np.log(tails[4] / tails[0])) / (12 * step)
    return np.where((np.minimum(tails[0], tails[4]) == 0) | (x == 0), 0, np.where(is_lower, slope, -slope))


def _gamma_density(a: Tensor, x: Tensor) -> Tensor:
    return exp((a - 1) * log(x) - x - lgamma(a))


define("IgammaGradA", "a x", _WIDE, _from_scipy("IgammaGradA", _lower_gamma_by_shape), None)
for _type, _function, _sign in ("Igamma", _lower_gamma, 1), ("Igammac", _upper_gamma, -1):
    define(_type, "a x", _WIDE, _from_scipy(_type, _function), [
        lambda grad, a, x, z, sign=_sign: sign * grad * build("IgammaGradA", a, x),
        lambda grad, a, x, z, sign=_sign: sign * grad * _gamma_density(a, x),
    ])  # fmt: skip


class _Betainc(Elementwise):
    has_gradient = True

    def shape(self, op: Operation) -> TensorShape:
        shapes = [x.shape for x in op.inputs if x.shape.rank != 0]
        return functools.reduce(TensorShape.merge_with, shapes) if shapes else TensorShape([])

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        a, b, x = op.inputs
        density = exp(xlogy(a - 1, x) + xlogy(b - 1, 1 - x) + lgamma(a + b) - lgamma(a) - lgamma(b))
        return [None, None, unbroadcast(x, op.outputs[0], grad * density, None)[0]]


def _incomplete_beta(special: Any, a: np.ndarray, b: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.where((a > 0) & (b > 0), special.betainc(a, b, x), np.nan)


register(_Betainc(_from_scipy("Betainc", _incomplete_beta), None), "Betainc", "a: T, b: T, x: T", "z: T",
         T=attr.Type(_WIDE))  # fmt: skip


def igamma(a: Any, x: Any, name: str | None = None) -> Tensor:
    """The lower regularized incomplete gamma function: the probability that a gamma of shape a is below x."""
    return build("Igamma", a, x, name=name)


def igammac(a: Any, x: Any, name: str | None = None) -> Tensor:
    """1 - igamma(a, x), without the loss of precision."""
    return build("Igammac", a, x, name=name)


def betainc(a: Any, b: Any, x: Any, name: str | None = None) -> Tensor:
    """The regularized incomplete beta function. Only x has a gradient."""
    return build("Betainc", a, b, x, name=name)
