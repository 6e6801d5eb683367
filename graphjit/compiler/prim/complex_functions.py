"""The scalar functions of complex numbers, as formulas in their real and imaginary parts.

Each takes complex nodes. Branch cuts are those of C99, and the sign of a zero picks the side.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from graphjit.compiler.ir.dtypes import COMPLEX128
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.prim import elementwise as real
from graphjit.compiler.prim.elementwise import as_complex, parts, select

_TANH_IS_ONE = 20  # from this real part on, even in float64; the squares of sinh would soon overflow


def _with_sign_of(size: Node, x: Node) -> Node:
    return select(real.bitcast(x, f"i{x.dtype.itemsize}") < 0, -size, size)


def _scaled(factor: Node, x: Node) -> Node:
    """A zero x stays zero when the factor has overflowed."""
    return select(real.equal(x, 0), x, factor * x)


def _multiply(z: Node, w: Node) -> Node:
    (a, b), (c, d) = parts(z), parts(w)
    return as_complex(a * c - b * d, a * d + b * c)


def _divide(z: Node, w: Node) -> Node:
    """Smith's method: it divides by the larger part first, so that no square overflows."""
    (a, b), (c, d) = parts(z), parts(w)
    is_flat = real.absolute(c) >= real.absolute(d)
    large, small = select(is_flat, c, d), select(is_flat, d, c)
    ratio = select(real.equal(small, 0), 0, small / large)
    first, second, norm = select(is_flat, a, b), select(is_flat, b, a), large + small * ratio
    across = (second - first * ratio) / norm
    return as_complex((first + second * ratio) / norm, select(is_flat, across, -across))


def _magnitude(z: Node) -> Node:
    a, b = map(real.absolute, parts(z))
    large, small = select(a < b, b, a), select(a < b, a, b)
    ratio = select(real.equal(small, 0), 0, small / large)
    return select(real.equal(a, math.inf) | real.equal(b, math.inf), math.inf, large * real.sqrt(1 + ratio * ratio))


def _exp(z: Node) -> Node:
    a, b = parts(z)
    return as_complex(real.exp(a) * real.cos(b), _scaled(real.exp(a), real.sin(b)))


def _expm1(z: Node) -> Node:
    a, b = parts(z)
    half = real.sin(b * 0.5)
    return as_complex(real.expm1(a) * real.cos(b) - 2 * half * half, _scaled(real.exp(a), real.sin(b)))


def _log(z: Node) -> Node:
    a, b = parts(z)
    return as_complex(real.log(_magnitude(z)), real.atan2(b, a))


def _log1p(z: Node) -> Node:
    a, b = parts(z)
    far, angle = parts(_log(as_complex(1 + a, b)))
    return as_complex(select(_magnitude(z) < 0.5, 0.5 * real.log1p(a * (2 + a) + b * b), far), angle)


def _sqrt(z: Node) -> Node:
    a, b = parts(z)
    large = real.sqrt(0.5 * _magnitude(z) + 0.5 * real.absolute(a))
    small = select(real.equal(large, 0), 0, real.absolute(b) / (2 * large))
    return as_complex(select(a < 0, small, large), _with_sign_of(select(a < 0, large, small), b))


def _power(z: Node, w: Node) -> Node:
    """In double precision, because the exponential magnifies the logarithm's rounding."""
    power = real.cast(_exp(real.cast(w, COMPLEX128) * _log(real.cast(z, COMPLEX128))), z.dtype)
    return select(real.equal(w, 0), 1, select(real.equal(z, 0) & (parts(w)[0] > 0), 0, power))


def _sinh(z: Node) -> Node:
    a, b = parts(z)
    return as_complex(real.sinh(a) * real.cos(b), _scaled(real.cosh(a), real.sin(b)))


def _cosh(z: Node) -> Node:
    a, b = parts(z)
    return as_complex(real.cosh(a) * real.cos(b), _scaled(real.sinh(a), real.sin(b)))


def _tanh(z: Node) -> Node:
    a, b = parts(z)
    norm = real.sinh(a) * real.sinh(a) + real.cos(b) * real.cos(b)
    along = select(real.absolute(a) > _TANH_IS_ONE, real.tanh(a), real.sinh(a) * real.cosh(a) / norm)
    return as_complex(along, real.sin(b) * real.cos(b) / norm)


def _times_i(z: Node) -> Node:
    a, b = parts(z)
    return as_complex(-b, a)


def _over_i(z: Node) -> Node:
    a, b = parts(z)
    return as_complex(b, -a)


def _asin(z: Node) -> Node:
    """Kahan's formulas, here and in `_acosh`, which do not cancel near zero or near the branch points."""
    a, b = parts(z)
    (p, q), (r, s) = parts(_sqrt(as_complex(1 - a, -b))), parts(_sqrt(as_complex(1 + a, b)))
    return as_complex(real.atan2(a, p * r - q * s), real.asinh(p * s - q * r))


def _acosh(z: Node) -> Node:
    a, b = parts(z)
    (p, q), (r, s) = parts(_sqrt(as_complex(a - 1, b))), parts(_sqrt(as_complex(a + 1, b)))
    return as_complex(real.asinh(p * r + q * s), 2 * real.atan2(q, r))


def _atanh(z: Node) -> Node:
    return as_complex(*[0.5 * (x - y) for x, y in zip(parts(_log1p(z)), parts(_log1p(-z)))])


def _sigmoid(z: Node) -> Node:
    is_left = parts(z)[0] < 0
    small = _exp(select(is_left, z, -z))
    return select(is_left, small, 1) / (1 + small)


def _equal(z: Node, w: Node) -> Node:
    (a, b), (c, d) = parts(z), parts(w)
    return real.equal(a, c) & real.equal(b, d)


def _by_parts(name: str) -> Callable[..., Node]:
    return lambda *operands: as_complex(*[real.apply(name, *each) for each in zip(*map(parts, operands))])


FUNCTIONS: dict[str, Callable[..., Node]] = {
    "add": _by_parts("add"), "sub": _by_parts("sub"), "neg": _by_parts("neg"), "mul": _multiply, "div": _divide,
    "abs": _magnitude, "eq": _equal, "ne": lambda z, w: ~_equal(z, w),
    "exp": _exp, "expm1": _expm1, "log": _log, "log1p": _log1p, "sqrt": _sqrt, "pow": _power, "sigmoid": _sigmoid,
    "sinh": _sinh, "cosh": _cosh, "tanh": _tanh, "acosh": _acosh, "atanh": _atanh,
    "sin": lambda z: _over_i(_sinh(_times_i(z))), "cos": lambda z: _cosh(_times_i(z)),
    "tan": lambda z: _over_i(_tanh(_times_i(z))), "asinh": lambda z: _over_i(_asin(_times_i(z))),
}  # fmt: skip
