"""Elementwise nodes. They broadcast, and simplify only by identities that hold for NaN and infinity too.

Integer division truncates in `div` and `rem` and floors in `//` and `%`; dividing by zero gives 0, so ops check for it.
`maximum` and `minimum` give their first operand when either is NaN. Shifts clamp their count to the width.
Arithmetic on complex numbers is written out in their parts, so a complex node only ever holds or moves values.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.compiler.ir.dtypes import (
    BOOL,
    FLOAT32,
    INT64,
    UINT16,
    UINT32,
    arithmetic,
    complex_of,
    is_bfloat16,
    is_complex,
    stored,
)
from graphjit.compiler.ir.nodes import Node, Operand
from graphjit.compiler.ir.primitives import Map, Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.prim.core import constant, from_sizes, make, repeated, splat, uniform_value
from graphjit.compiler.prim.movement import broadcast_shape, broadcast_to, full, stack, view
from graphjit.kernels.symbolic import Expr

_COMPARISONS = ("lt", "le", "eq", "ne")
_RIGHT_IDENTITY = {"add": 0, "sub": 0, "mul": 1, "div": 1, "pow": 1, "or": 0, "xor": 0, "shl": 0, "shr": 0}
_LEFT_IDENTITY = {"add": 0, "mul": 1, "or": 0, "xor": 0}


def _as_node(program: Program, x: Operand, dtype: np.dtype) -> Node:
    if isinstance(x, Expr):
        return cast(from_sizes(program, x, INT64), dtype)
    if not isinstance(x, Node):
        return constant(program, x, dtype)
    assert x.dtype == dtype, f"operands are {x.dtype} and {dtype}"
    return x


def _map(name: str, operands: list[Node], dtype: np.dtype) -> Node:
    shape = operands[0].shape
    if any(x.shape != shape for x in operands):
        shape = broadcast_shape(operands[0].program, *[x.shape for x in operands])
        operands = [broadcast_to(x, shape) for x in operands]
    if shape:
        scalars = [scalar for x in operands if (scalar := repeated(x)) is not None]
        if len(scalars) == len(operands):
            return splat(_map(name, scalars, dtype), shape)
    simpler = _simplify(name, operands)
    return make(Map(name), operands, shape, dtype) if simpler is None else simpler


def _simplify(name: str, operands: list[Node]) -> Node | None:
    first, last = operands[0], operands[-1]
    if name == "select":
        chosen = uniform_value(first)
        return last if operands[1] is last else None if chosen is None else operands[1] if chosen else last
    if name in ("neg", "not") and first.prim is Prim.MAP and first.function == name:
        return first.inputs[0]
    if name in _RIGHT_IDENTITY and uniform_value(last) == _RIGHT_IDENTITY[name]:
        return first
    if name in _LEFT_IDENTITY and uniform_value(first) == _LEFT_IDENTITY[name]:
        return last
    if name == "pow" and (exponent := uniform_value(last)) in (-1, 0, 2, 3, 4):
        if exponent <= 0:
            return 1 / first if exponent else full(first.program, first.shape, 1, first.dtype)
        square = first * first
        return square if exponent == 2 else square * (first if exponent == 3 else square)
    return None


def apply(name: str, *operands: Operand) -> Node:
    """The scalar function `name` of reference.FUNCTIONS, on operands of one dtype."""
    typed = next(x for x in operands if isinstance(x, Node))
    nodes = [_as_node(typed.program, x, typed.dtype) for x in operands]
    if is_complex(typed.dtype):
        from graphjit.compiler.prim.complex_functions import FUNCTIONS  # its formulas are built on this module

        return FUNCTIONS[name](*nodes)
    dtype = BOOL if name in _COMPARISONS else typed.dtype
    if (wide := arithmetic(typed.dtype)) != typed.dtype:
        return cast(apply(name, *[cast(x, wide) for x in nodes]), dtype)
    return _map(name, nodes, dtype)


def as_complex(real: Node, imaginary: Node) -> Node:
    """The parts are both float32 or both float64."""
    return _map("complex", [real, imaginary], complex_of(real.dtype))


def parts(z: Node) -> tuple[Node, Node]:
    """The real and the imaginary part of a complex node."""
    if z.prim is Prim.MAP and z.function == "complex":
        return z.inputs[0], z.inputs[1]
    return _map("real", [z], stored(z.dtype)[0]), _map("imag", [z], stored(z.dtype)[0])


def conj(x: Node) -> Node:
    """A real x is its own conjugate."""
    if not is_complex(x.dtype):
        return x
    real, imaginary = parts(x)
    return as_complex(real, -imaginary)


def split_pairs(x: Node) -> tuple[Node, Node]:
    """The two elements of a last axis of size 2."""
    return view(x, x.shape[:-1], lambda *index: [*index, 0]), view(x, x.shape[:-1], lambda *index: [*index, 1])


def as_stored(x: Node) -> Node:
    """The same bytes in a type that kernels know; see `dtypes.stored`."""
    return stack(parts(x), x.rank) if is_complex(x.dtype) else bitcast(x, stored(x.dtype)[0])


def from_stored(x: Node, dtype: np.dtype) -> Node:
    return as_complex(*split_pairs(x)) if is_complex(dtype) else bitcast(x, dtype)


def _rounded_to_bfloat16(x: Node, dtype: np.dtype) -> Node:
    """Keeps the upper half of a float32, with ties going to the even one."""
    bits = bitcast(x, UINT32)
    upper = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return bitcast(cast(select(equal(x, x), upper, 0x7FC0), UINT16), dtype)


def cast(x: Node, dtype: Any) -> Node:
    """A complex number becomes a real one by losing its imaginary part."""
    dtype = np.dtype(dtype)
    if x.dtype == dtype:
        return x
    if is_complex(dtype):
        both = parts(x) if is_complex(x.dtype) else (x, full(x.program, x.shape, 0, stored(dtype)[0]))
        return as_complex(*[cast(part, stored(dtype)[0]) for part in both])
    if is_complex(x.dtype):
        return cast(parts(x)[0], dtype)
    for narrow in (x.dtype, dtype):  # a type that is only stored converts to and from its arithmetic type alone
        if arithmetic(narrow) not in (x.dtype, dtype):
            return cast(cast(x, arithmetic(narrow)), dtype)
    if is_bfloat16(x.dtype):
        return bitcast(cast(bitcast(x, UINT16), UINT32) << 16, FLOAT32)
    return _rounded_to_bfloat16(x, dtype) if is_bfloat16(dtype) else _map("cast", [x], dtype)


def bitcast(x: Node, dtype: Any) -> Node:
    """The same bits, as another real dtype of the same width."""
    dtype = np.dtype(dtype)
    if x.dtype == dtype:
        return x
    if (is_bfloat16(x.dtype) or is_bfloat16(dtype)) and UINT16 not in (x.dtype, dtype):
        return bitcast(bitcast(x, UINT16), dtype)
    return _map("bitcast", [x], dtype)


def select(condition: Node, if_true: Operand, if_false: Operand) -> Node:
    """At least one of the choices must be a node."""
    dtype = next(x for x in (if_true, if_false) if isinstance(x, Node)).dtype
    choices = [_as_node(condition.program, x, dtype) for x in (if_true, if_false)]
    if is_complex(dtype):
        return as_complex(*[select(condition, *pair) for pair in zip(*map(parts, choices))])
    return _map("select", [condition, *choices], dtype)


def philox(seed: Node, seed2: Node, block: Node, position: Node) -> Node:
    """One uint32 word of a block of the random stream; the operands are uint64."""
    return _map("philox", [seed, seed2, block, position], np.dtype(np.uint32))


def _unary(name: str) -> Callable[[Node], Node]:
    return lambda x: apply(name, x)


def _binary(name: str) -> Callable[[Operand, Operand], Node]:
    return lambda a, b: apply(name, a, b)


# For floats. `complex_functions` lists those that take complex numbers too.
exp, expm1, log, log1p = _unary("exp"), _unary("expm1"), _unary("log"), _unary("log1p")
tanh, sigmoid, erf, erfc = _unary("tanh"), _unary("sigmoid"), _unary("erf"), _unary("erfc")
sin, cos, tan = _unary("sin"), _unary("cos"), _unary("tan")
asin, acos, atan = _unary("asin"), _unary("acos"), _unary("atan")
sinh, cosh, lgamma, digamma = _unary("sinh"), _unary("cosh"), _unary("lgamma"), _unary("digamma")
asinh, acosh, atanh = _unary("asinh"), _unary("acosh"), _unary("atanh")
sqrt, floor, ceil, rint = _unary("sqrt"), _unary("floor"), _unary("ceil"), _unary("rint")
power, atan2 = _binary("pow"), _binary("atan2")
# For any number; `equal` and `not_equal` for any dtype.
absolute, rem, maximum, minimum = _unary("abs"), _binary("rem"), _binary("max"), _binary("min")
equal, not_equal = _binary("eq"), _binary("ne")
