"""pow, the error functions and the gamma functions. Only lgamma and float64 pow call the C library."""

from __future__ import annotations

import math
import sys

from ..ir import F64, I32, Value, fma, rounded, select, smaller, unify
from .coefficients import DIGAMMA, DIGAMMA_ROOT, ERF, ERFC, LOG_ERFC
from .exponential import exp, one_minus_exp, times_gaussian
from .floats import by_width, each_lane, flush, fuses, magnitude, nan_where, polynomial, times_sign
from .logarithm import log, log1p
from .trigonometric import bounded_tan


def _is_integer(x: Value) -> Value:
    """True for the infinities too."""
    return rounded("rint", x).eq(x)


def pow(x: Value, y: Value) -> Value:
    x, y = unify(x, y)
    if x.type.bits == 64:
        # The C library normalises a subnormal by multiplying, which gives nonsense under denormals-are-zero.
        return each_lane(lambda base, power: x.function.call("pow", F64, base, power), flush(x), flush(y))
    a = magnitude(x)
    # float64 leaves over 20 spare bits, so a result that float32 can hold comes out exact.
    result = exp(log(a.to(F64)) * y.to(F64)).to(x.type)
    result = select(y.eq(0.0) | x.eq(1.0) | (x.eq(-1.0) & _is_integer(y)), 1.0, result)
    result = select(_is_integer(y) & ~_is_integer(y * 0.5), times_sign(result, x), result)
    return nan_where((x < 0.0) & (x > -math.inf) & ~_is_integer(y), result)


def _erfc_of_magnitude(x: Value) -> Value:
    a = smaller(by_width(x, 10.5, 27.5), magnitude(x))
    u = a / (a + 2.0)
    return times_gaussian(fma(polynomial(u - 0.5, ERFC), u, 1.0) / fma(a, 2.0, 1.0), a)


def erf(x: Value) -> Value:
    a = magnitude(x)
    if x.type.bits == 32:
        a = smaller(4.0, a)
        result = one_minus_exp(-fma(polynomial(a, LOG_ERFC), a, a))
    else:
        result = select(a < 1.0, fma(polynomial(a * a, ERF), a, a), 1.0 - _erfc_of_magnitude(x))
    if not fuses(x):  # the product of a tiny argument and the polynomial would be flushed to zero
        result = select(a < 2.0**-60, a * (2 / math.sqrt(math.pi)), result)
    return times_sign(result, x)


def erfc(x: Value) -> Value:
    tail = _erfc_of_magnitude(x)
    return select(x < 0.0, 2.0 - tail, tail)


def lgamma(x: Value) -> Value:
    # Plain lgamma writes the sign to a global, which threads would fight over. Windows has neither that nor lgamma_r.
    name, sign = ("lgamma", []) if sys.platform == "win32" else ("lgamma_r", [x.function.allocate(I32)])
    return each_lane(lambda lane: x.function.call(name, F64, lane.to(F64), *sign).to(lane.type), flush(x))


def digamma(x: Value) -> Value:
    wide = flush(x).to(F64)
    negative = wide < 0.0
    z = select(negative, 1.0 - wide, wide)
    # Both terms have the sign of z - root, so nothing cancels beside the root.
    root, root_rest = DIGAMMA_ROOT[64]
    distance = z - root - root_rest
    bounded = polynomial(1.0 - 8.0 / (z + 4.0), DIGAMMA)
    result = select(z < math.inf, fma(bounded, distance / z, log1p(distance / (root + 1))), z)
    # digamma(x) = digamma(1 - x) - pi / tan(pi x)
    reflected = result - math.pi / bounded_tan((wide - rounded("rint", wide)) * math.pi)
    pole = (wide <= 0.0) & _is_integer(wide)  # where TensorFlow gives +inf
    return select(pole, math.inf, select(negative, reflected, result)).to(x.type)
