"""log and the functions built on it. All write x = 2^k (1 + f) with sqrt(1/2) <= 1 + f < sqrt(2), and none branches."""

from __future__ import annotations

import math

from ..ir import Value, fma, intrinsic, select
from .coefficients import ATANH, LOG
from .floats import (
    fraction_bits,
    fuses,
    magnitude,
    nan_where,
    polynomial,
    short_ln2,
    sign_bit,
    smallest_normal,
    times_sign,
)

HUGE = 2.0**60  # from here on x + 1 == x, and x^2 still fits a float32


def _exponent(x: Value) -> tuple[Value, Value]:
    """k as a float, and as an integer in the position of the exponent field."""
    width = fraction_bits(x)
    distance = x.bitcast("i") - x.like(math.sqrt(0.5)).bitcast("i")
    field = distance & (-1 << width)
    if x.type.bits == 32:
        return (distance >> width).to(x.type), field
    # AVX2 neither converts 64-bit integers nor shifts them with their sign, so k + 2048 goes into the fraction of 2^52.
    offset = 2.0**52 + 2048
    return ((distance.bitcast("u") >> width) ^ x.like(offset).bitcast("u")).bitcast("f") - offset, field


def _scale_down(x: Value, field: Value) -> Value:
    return (x.bitcast("i") - field).bitcast("f")


def _combine(k: Value, f: Value, argument: Value) -> Value:
    """k ln 2 + log(1 + f), or the special value of log(argument)."""
    if f.type.bits == 32:
        near_one = fma(polynomial(f, LOG), f * f, f)
    else:
        # log(1 + f) = 2 atanh(s), which needs a third of the terms; 2s = f - sf keeps the leading term exact.
        s = f / (f + 2.0)
        square = s * s
        near_one = fma(s, fma(polynomial(square, ATANH), square, -f), f)
    is_zero, total = argument < smallest_normal(f), near_one
    for part in [math.log(2)] if fuses(f) else reversed(short_ln2(f)):
        total = fma(k, part, total)
    result = select(is_zero, -math.inf, total)
    return nan_where(argument < 0.0, select(argument < math.inf, result, argument))


def log(x: Value) -> Value:
    k, field = _exponent(x)
    return _combine(k, _scale_down(x, field) - 1.0, x)


def _log1p(x: Value) -> Value:
    """log1p but for the sign of zero."""
    whole = x + 1.0
    k, field = _exponent(whole)
    # f = x 2^-k + (2^-k - 1) keeps the bits that x + 1 drops. The factor 4 keeps 2^-k normal for the largest x.
    f = _scale_down(x, field) + fma(_scale_down(x.like(4.0), field), 0.25, -1.0)
    return _combine(k, f, whole)


def log1p(x: Value) -> Value:
    return (_log1p(x).bitcast("u") | sign_bit(x)).bitcast("f")


def _log1p_or_log_of_twice(usual: Value, x: Value) -> Value:
    """log1p(usual), or log(2x) where x is huge."""
    huge = x > HUGE
    return _log1p(select(huge, x, usual)) + select(huge, x.like(math.log(2)), 0.0)


def asinh(x: Value) -> Value:
    a = magnitude(x)
    usual = fma(a, a / (intrinsic("sqrt", fma(a, a, 1.0)) + 1.0), a)
    return times_sign(_log1p_or_log_of_twice(usual, a), x)


def acosh(x: Value) -> Value:
    excess = x - 1.0
    usual = excess + intrinsic("sqrt", fma(x, x, -1.0) if fuses(x) else excess * excess + (excess + excess))
    return nan_where(x < 1.0, _log1p_or_log_of_twice(usual, x))


def atanh(x: Value) -> Value:
    a = magnitude(x)
    return times_sign(_log1p((a + a) / (1.0 - a)) * 0.5, x)
