"""exp and the functions built on it. All write x = n ln 2 + r with |r| <= ln 2 / 2, and none branches."""

from __future__ import annotations

import math

from ..ir import Value, fma, select, smaller
from .coefficients import COTH, EXP, LN2, SINH
from .floats import (
    by_width,
    clamp,
    exact_fma,
    exponent_bias,
    fraction_bits,
    fuses,
    magnitude,
    odd_polynomial,
    polynomial,
    rounder,
    short_ln2,
    times_sign,
)


def _reduce(x: Value, offset: int, *, parts: int = 2, unit: float = 1.0) -> tuple[Value, Value]:
    """Writes x = n unit ln 2 + r. Returns an integer whose low bits are n + offset, and r.

    One part of ln 2 is enough for a function that flattens out as n grows.
    """
    shift = rounder(x) + offset
    shifted = fma(x, 1 / (unit * math.log(2)), shift)
    n = shifted - shift
    for part in LN2[x.type.bits][:parts] if fuses(x) else short_ln2(x):
        x = fma(n, -unit * part, x)
    return shifted.bitcast("u"), x


def _power_of_two(biased: Value) -> Value:
    """The lowest biased exponent gives 0 and the highest infinity."""
    return (biased << fraction_bits(biased)).bitcast("f")


def _exp_near_zero(r: Value) -> Value:
    return fma(fma(polynomial(r, EXP), r, 1.0), r, 1.0)


def _expm1_near_zero(r: Value) -> Value:
    return fma(polynomial(r, EXP), r * r, r)


def _scale(value: Value, twice_biased: Value) -> Value:
    """Multiplies by 2^n in two halves, since 2^n itself is out of range for the largest and smallest results."""
    half = twice_biased >> 1
    return value * _power_of_two(half) * _power_of_two(twice_biased - half)


def _exp_times_power_of_two(x: Value, power: int) -> Value:
    limit = by_width(x, 110.0, 750.0)
    exponent, r = _reduce(clamp(x, -limit, limit), 2 * exponent_bias(x) + power)
    return _scale(_exp_near_zero(r), exponent)


def exp(x: Value) -> Value:
    return _exp_times_power_of_two(x, 0)


def times_gaussian(factor: Value, x: Value) -> Value:
    """factor exp(-x^2), free of the error of rounding x^2. The caller bounds |x| near where the result underflows."""
    square = x * x
    exponent, r = _reduce(-square, 2 * exponent_bias(x))
    r = r + exact_fma(-x, x, square)
    return _scale(fma(_expm1_near_zero(r), factor, factor), exponent)


def one_minus_exp(x: Value) -> Value:
    """1 - exp(x) for -80 < x <= 0."""
    exponent, r = _reduce(x, exponent_bias(x), parts=1)
    scale = _power_of_two(exponent)
    return fma(-scale, _expm1_near_zero(r), 1.0 - scale)


def expm1(x: Value) -> Value:
    # Half of the result comes first, because 2^n overflows before the result does.
    exponent, r = _reduce(clamp(x, -40.0, by_width(x, 89.0, 710.0)), exponent_bias(x) - 1)
    scale = _power_of_two(exponent)
    half = fma(scale, _expm1_near_zero(r), scale - 0.5)
    return select(magnitude(x) < 2.0**-60, x, half + half)


def sigmoid(x: Value) -> Value:
    # At the limits 2^n is exactly infinity and 0, and the result 0 and 1.
    low, high = by_width(x, -89.0, -710.0), by_width(x, 88.0, 709.0)
    exponent, r = _reduce(clamp(x, low, high), exponent_bias(x), unit=-1.0)
    return 1.0 / fma(_exp_near_zero(-r), _power_of_two(exponent), 1.0)


def tanh(x: Value) -> Value:
    # exp(2|x|) = 2^n (1 + r/b), where b = (r coth r - r) / 2 has a short series. With m = b expm1(2|x|), the result
    # is m / (m + 2b): one division, no cancellation near zero, and never above 1.
    exponent, r = _reduce(smaller(20.0, magnitude(x)), exponent_bias(x), parts=1, unit=0.5)
    scale = _power_of_two(exponent)
    b = fma(fma(polynomial(r * r, COTH), r, -0.5), r, 0.5)
    m = fma(scale - 1.0, b, scale * r)
    return times_sign(m / fma(b, 2.0, m), x)


def sinh(x: Value) -> Value:
    a = magnitude(x)
    half = _exp_times_power_of_two(a, -1)
    return times_sign(select(a < 1.0, odd_polynomial(a, a * a, SINH), half - 0.25 / half), x)


def cosh(x: Value) -> Value:
    half = _exp_times_power_of_two(magnitude(x), -1)
    return half + 0.25 / half
