"""Converts between float32 and the bits of a float16. No step depends on a subnormal float32, so flushing is safe."""

from __future__ import annotations

from ..ir import F32, I32, U16, Value, select

REBIAS = (127 - 15) << 23
DROPPED_BITS = 13
SIGN, INFINITY, QUIET_NAN, SMALLEST_NORMAL = 0x8000, 0x7C00, 0x7E00, 0x0400


def half_to_float(half: Value) -> Value:
    bits = half.to(I32)
    size = bits & (SIGN - 1)
    normal = (size << DROPPED_BITS) + select(size >= INFINITY, 2 * REBIAS, size.like(REBIAS))
    subnormal = (size.to(F32) * 2.0**-24).bitcast("i")
    return (select(size < SMALLEST_NORMAL, subnormal, normal) | ((bits & SIGN) << 16)).bitcast("f")


def float_to_half(x: Value) -> Value:
    """Rounds to nearest, ties to even."""
    bits = x.bitcast("i")
    size = bits & 0x7FFFFFFF
    a = size.bitcast("f")
    # Just under half a unit, plus one if the kept part is odd. A carry moves into the exponent, up to infinity.
    normal = (size + ((1 << (DROPPED_BITS - 1)) - 1 - REBIAS) + ((size >> DROPPED_BITS) & 1)) >> DROPPED_BITS
    # The last place of 0.5 is 2^-24, the spacing of subnormal halves, so the addition does the rounding.
    subnormal = (a + 0.5).bitcast("i") - x.like(0.5).bitcast("i")
    beyond = select(a.ne(a), QUIET_NAN, size.like(INFINITY))
    result = select(a < 2.0**-14, subnormal, select(a < 2.0**16, normal, beyond))
    return (result | ((bits >> 16) & SIGN)).to(U16)
