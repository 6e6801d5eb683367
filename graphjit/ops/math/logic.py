"""Comparisons, and logical and bitwise ops. No gradient flows through any of them."""

from __future__ import annotations

import operator
from typing import Any

from graphjit.compiler import prim
from graphjit.graph import ALL, INTS, NUMBERS, Tensor, dtypes, registry
from graphjit.ops.math.elementwise import FLAT, binary, unary

_ORDERED = (*NUMBERS, dtypes.bfloat16)

less = binary("Less", _ORDERED, operator.lt, FLAT, "bool")
less_equal = binary("LessEqual", _ORDERED, operator.le, FLAT, "bool")
greater = binary("Greater", _ORDERED, operator.gt, FLAT, "bool")
greater_equal = binary("GreaterEqual", _ORDERED, operator.ge, FLAT, "bool")
equal = binary("Equal", ALL, prim.equal, FLAT, "bool")
not_equal = binary("NotEqual", ALL, prim.not_equal, FLAT, "bool")

# `constant_value` sees through just these, which assertions rely on.
for _op_type in ("Equal", "NotEqual", "GreaterEqual"):
    registry.lookup(_op_type).folds_for_shapes_only = False

logical_and = binary("LogicalAnd", [dtypes.bool], operator.and_, FLAT)
logical_or = binary("LogicalOr", [dtypes.bool], operator.or_, FLAT)
logical_not = unary("LogicalNot", [dtypes.bool], operator.invert, FLAT)


def logical_xor(x: Any, y: Any, name: str | None = "LogicalXor") -> Tensor:
    return logical_and(logical_or(x, y), logical_not(logical_and(x, y)), name)


bitwise_and = binary("BitwiseAnd", INTS, operator.and_, FLAT)
bitwise_or = binary("BitwiseOr", INTS, operator.or_, FLAT)
bitwise_xor = binary("BitwiseXor", INTS, operator.xor, FLAT)
invert = unary("Invert", INTS, operator.invert, FLAT)
left_shift = binary("LeftShift", INTS, operator.lshift, FLAT)
right_shift = binary("RightShift", INTS, operator.rshift, FLAT)
