"""Powers of floats and integers. A small constant exponent becomes products and a square root."""

from __future__ import annotations

import math

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.graph import Tensor, build
from graphjit.ops.math.elementwise import RINGS, binary, keep_where

_LARGEST_UNROLLED = 8  # each step of the exponent can add half an ulp to the error


def _by_squaring(x: Node, exponent: int) -> Node:
    result = prim.full(x.program, x.shape, 1, x.dtype)
    for bit in f"{exponent:b}":
        result = result * result * x if bit == "1" else result * result
    return result


def float_power(x: Node, y: Node) -> Node:
    exponent = prim.uniform_value(y)
    if exponent is None or not abs(exponent) <= _LARGEST_UNROLLED or exponent % 0.5:
        return prim.power(x, y)
    x = prim.broadcast_to(x, prim.broadcast_shape(x.program, x.shape, y.shape))
    whole = int(abs(exponent))
    # For a negative exponent it divides twice, since the whole power may underflow where its reciprocal is a number.
    first = (whole + 1) // 2 if exponent < 0 else 0
    result = _by_squaring(x, whole - first)
    if abs(exponent) == 0.5:  # TF takes the root too, so -inf gives NaN
        result = prim.sqrt(x)
    elif exponent % 1:  # pow gives +0 for -0 and +inf for -inf, where sqrt does not
        result = result * prim.sqrt(prim.select(prim.equal(x, -math.inf), math.inf, x))
    if exponent < 0:
        result = 1 / _by_squaring(x, first) / result
    return prim.absolute(result) if whole and exponent % 1 else result


def _complex_power(x: Node, y: Node) -> Node:
    exponent = prim.uniform_value(y)
    if exponent not in range(_LARGEST_UNROLLED + 1):
        return prim.power(x, y)
    return _by_squaring(prim.broadcast_to(x, prim.broadcast_shape(x.program, x.shape, y.shape)), int(exponent.real))


def _integer_power(x: Node, y: Node) -> Node:
    shape = prim.broadcast_shape(x.program, x.shape, y.shape)
    prim.check(prim.broadcast_to(y, shape) < 0, "Integers to negative integer powers are not allowed")
    exponent = prim.uniform_value(y)
    if exponent is not None:
        return _by_squaring(prim.broadcast_to(x, shape), abs(exponent))
    result = prim.full(x.program, shape, 1, x.dtype)
    for bit in range(8 * x.dtype.itemsize - 1):
        result, x = prim.select(prim.equal(y & (1 << bit), 0), result, result * x), x * x
    return result


def _log_of_positive(x: Tensor) -> Tensor:
    """0 for bases that have no logarithm, so that neither this gradient nor the next is NaN."""
    positive = build("NotEqual", x, 0) if x.dtype.is_complex else x > 0
    return keep_where(positive, build("Log", build("Select", positive, x, build("OnesLike", x))))


pow = binary(
    "Pow",
    RINGS,
    lambda x, y: {"f": float_power, "c": _complex_power}.get(x.dtype.kind, _integer_power)(x, y),
    [lambda grad, x, y, z: grad * y * x ** (y - 1), lambda grad, x, y, z: grad * z * _log_of_positive(x)],
)
