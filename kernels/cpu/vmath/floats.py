"""What the functions share: the layout of a float, polynomials, signs, and calls of the C library lane by lane."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from ..ir import F64, Operand, Value, fma, intrinsic, larger, select, smaller, unify
from .coefficients import LN2

Number = TypeVar("Number", int, float)


def fraction_bits(x: Value) -> int:
    return by_width(x, 23, 52)


def exponent_bias(x: Value) -> int:
    return by_width(x, 127, 1023)


def smallest_normal(x: Value) -> float:
    return 2.0 ** (1 - exponent_bias(x))


def by_width(x: Value, single: Number, double: Number) -> Number:
    return single if x.type.bits == 32 else double


def rounder(x: Value) -> float:
    """Adding this to a small number rounds it to an integer, which is then also the low bits of the sum."""
    return 1.5 * 2.0 ** fraction_bits(x)


def magnitude(x: Value) -> Value:
    return intrinsic("fabs", x)


def sign_bit(x: Value) -> Value:
    return x.bitcast("u") & (1 << (x.type.bits - 1))


def times_sign(value: Value, source: Value) -> Value:
    """Negates `value` where the top bit of `source` is set. One instruction fewer than copysign on AVX2."""
    return (value.bitcast("u") ^ sign_bit(source)).bitcast("f")


def nan_where(condition: Value, value: Value) -> Value:
    """All ones is a NaN, so this is an `or` with the mask instead of a blend."""
    return select(condition, -1, value.bitcast("i")).bitcast("f")


def clamp(x: Value, low: float, high: float) -> Value:
    """NaN passes through."""
    return smaller(high, larger(low, x))


def flush(x: Value) -> Value:
    """Turns subnormals into zeros of the same sign."""
    return select(magnitude(x) < smallest_normal(x), sign_bit(x).bitcast("f"), x)


def fuses(x: Value) -> bool:
    return x.function.module.fuses


def leading_part(number: float, bits: int) -> float:
    """Its first bits alone, so that its product with a small integer is exact."""
    fraction, exponent = math.frexp(number)
    return math.ldexp(round(fraction * 2**bits), exponent - bits)


def short_ln2(x: Value) -> tuple[float, float]:
    """Two parts of ln 2, the first of which gives an exact product with any exponent of x's type."""
    high = leading_part(math.log(2), by_width(x, 15, 41))
    return high, LN2[64][0] - high + LN2[64][1]


def _halves(x: Value) -> tuple[Value, Value]:
    high = (x.bitcast("i") & (-1 << 27)).bitcast("f")
    return high, x - high


def exact_fma(a: Operand, b: Operand, c: Operand) -> Value:
    """a * b + c for finite terms, with a product that is not rounded even on a processor that does not fuse."""
    a, b, c = unify(a, b, c)
    if fuses(a):
        return fma(a, b, c)
    if a.type.bits == 32:
        return (a.to(F64) * b.to(F64) + c.to(F64)).to(a.type)
    # Dekker's product and Knuth's sum give the errors of the two roundings.
    (a_high, a_low), (b_high, b_low), product = _halves(a), _halves(b), a * b
    product_error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    total = product + c
    added = total - product
    return total + ((product - (total - added)) + (c - added) + product_error)


def polynomial(x: Value, table: Mapping[int, Sequence[float]]) -> Value:
    *lower, highest = table[x.type.bits]
    total = x.like(highest)
    for coefficient in reversed(lower):
        total = fma(total, x, coefficient)
    return total


def odd_polynomial(x: Value, square: Value, table: Mapping[int, Sequence[float]]) -> Value:
    """x + x^3 P(x^2)."""
    return fma(polynomial(square, table) * square, x, x)


def each_lane(compute: Callable[..., Value], *operands: Value) -> Value:
    """Applies scalar code to every lane of operands of one type, in a loop so that it is emitted once."""
    function, type = operands[0].function, operands[0].type
    if type.lanes == 1:
        return compute(*operands)
    slots = [function.allocate(type) for _ in operands]
    for slot, operand in zip(slots, operands):
        slot.store(operand)
    with function.loop(0, type.lanes) as lane:
        addresses = [slot.offset(type, lane) for slot in slots]
        addresses[0].store(compute(*(address.load(type.times(1)) for address in addresses)))
    return slots[0].load(type)
