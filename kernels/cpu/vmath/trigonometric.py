"""The circular functions and their inverses. sin, cos and tan branch to the C library for huge arguments only."""

from __future__ import annotations

import math

from ..ir import F64, I32, Cell, Value, any_lane, fma, intrinsic, select, unify
from .coefficients import ASIN, ATAN, COS, HALF_PI, SIN
from .floats import (
    by_width,
    each_lane,
    exact_fma,
    fuses,
    leading_part,
    magnitude,
    odd_polynomial,
    polynomial,
    rounder,
    times_sign,
)


def _reduce(size: Value) -> tuple[Value, Value]:
    """Writes size = n pi/2 + r. Returns an integer whose low bits are n, and r."""
    widens = size.type.bits == 32 and not fuses(size)
    r = size.to(F64) if widens else size
    shifted = fma(r, 2 / math.pi, rounder(r))
    n, (high, middle, low) = shifted - rounder(r), HALF_PI[r.type.bits]
    if widens:
        short = leading_part(high, 33)
        return shifted.bitcast("i").to(I32), (r - n * short - n * (high - short + middle)).to(size.type)
    r = fma(n, -low, exact_fma(n, -middle, exact_fma(n, -high, r)))
    return shifted.bitcast("i"), r


def _quadrant(x: Value) -> tuple[Value, Value, Value]:
    """Writes |x| = n pi/2 + r. Returns an integer whose low bits are n, sin(r) and cos(r)."""
    n, r = _reduce(magnitude(x))
    square = r * r
    return n, odd_polynomial(r, square, SIN), fma(polynomial(square, COS), square, 1.0)


def _is_odd(n: Value) -> Value:
    return (n << (n.type.bits - 1)) < 0


def _mend_huge(name: str, x: Value, usual: Value) -> Value:
    """Replaces the lanes in which n is too large for `_quadrant`."""
    function = x.function
    huge = magnitude(x) > by_width(x, 2.0**18, 2.0**40)
    result = Cell(usual)
    with function.when(any_lane(huge), rarely=True):
        exact = each_lane(lambda lane: function.call(name, F64, lane.to(F64)).to(lane.type), x)
        result.set(select(huge, exact, usual))
    return result.get()


def sin(x: Value) -> Value:
    n, sine, cosine = _quadrant(x)
    sign = (n << (x.type.bits - 2)) ^ x.bitcast("i")
    return _mend_huge("sin", x, times_sign(select(_is_odd(n), cosine, sine), sign))


def cos(x: Value) -> Value:
    n, sine, cosine = _quadrant(x)
    return _mend_huge("cos", x, times_sign(select(_is_odd(n), sine, cosine), (n + 1) << (x.type.bits - 2)))


def bounded_tan(x: Value) -> Value:
    """tan for arguments that are known not to be huge."""
    n, sine, cosine = _quadrant(x)
    odd = _is_odd(n)
    return times_sign(select(odd, -cosine, sine) / select(odd, sine, cosine), x)


def tan(x: Value) -> Value:
    return _mend_huge("tan", x, bounded_tan(x))


def _quarter_turns_minus(turns: int, angle: Value) -> Value:
    high, low, _ = HALF_PI[angle.type.bits]
    return turns * high - (angle - turns * low)


def _arcsine(x: Value) -> tuple[Value, Value]:
    """Where |x| <= 1/2, and the angle: asin|x| there, and acos|x| = 2 asin(sqrt((1 - |x|) / 2)) elsewhere."""
    a = magnitude(x)
    small = a <= 0.5
    square = select(small, a * a, fma(a, -0.5, 0.5))
    return small, odd_polynomial(select(small, a, intrinsic("sqrt", square) * 2.0), square, ASIN)


def asin(x: Value) -> Value:
    small, angle = _arcsine(x)
    return times_sign(select(small, angle, _quarter_turns_minus(1, angle)), x)


def acos(x: Value) -> Value:
    small, angle = _arcsine(x)
    near_end = select(x < 0.0, _quarter_turns_minus(2, angle), angle)
    return select(small, _quarter_turns_minus(1, times_sign(angle, x)), near_end)


def _first_quadrant_angle(rise: Value, run: Value) -> Value:
    steep = rise > run
    ratio = select(steep, run, rise) / select(steep, rise, run)
    angle = odd_polynomial(ratio, ratio * ratio, ATAN)
    return select(steep, _quarter_turns_minus(1, angle), angle)


def atan(x: Value) -> Value:
    return times_sign(_first_quadrant_angle(magnitude(x), x.like(1.0)), x)


def atan2(y: Value, x: Value) -> Value:
    y, x = unify(y, x)
    rise, run = magnitude(y), magnitude(x)
    # Equal sides include 0/0 and inf/inf.
    angle = select(rise.eq(run), select(rise.eq(0.0), 0.0, x.like(math.pi / 4)), _first_quadrant_angle(rise, run))
    return times_sign(select(x.bitcast("i") < 0, _quarter_turns_minus(2, angle), angle), y)
