"""The loop level's scalar functions, on IR values of any lane count. None can trap, whatever a lane holds."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit.kernels import loops
from graphjit.kernels.cpu import ir, vmath
from graphjit.kernels.cpu.ir import Function, Type, Value, select


def value_type(dtype: np.dtype) -> Type:
    """float16 travels as its bits."""
    return ir.BOOL if dtype.kind == "b" else ir.U16 if dtype == np.float16 else Type(dtype.kind, 8 * dtype.itemsize)


def memory_type(dtype: np.dtype) -> Type:
    return ir.U8 if dtype.kind == "b" else value_type(dtype)


def constant(function: Function, number: Any, dtype: np.dtype) -> Value:
    return function.constant(value_type(dtype), int(np.float16(number).view(np.uint16)) if dtype == "f2" else number)


def cast(x: Value, old: np.dtype, new: np.dtype) -> Value:
    if old == np.float16:
        return vmath.half_to_float(x)
    if new == np.float16:
        return vmath.float_to_half(x)
    if old.kind == "f" and new.kind in "iu" and new.itemsize < 8 and new != np.int32:
        x = x.to(ir.I64 if new == np.uint32 else ir.I32)  # narrow integers wrap, as in C
    return x.to(value_type(new))


def _truncating(a: Value, b: Value, remainder: bool) -> Value:
    """The processor traps on a divisor of 0, and of -1 with the lowest dividend; neither reaches it."""
    a, b = ir.unify(a, b)
    zero = b.eq(0)
    minus_one = b.eq(-1) if b.type.kind == "i" else zero
    divisor = select(zero | minus_one, 1, b)
    return a % divisor if remainder else select(zero, 0, select(minus_one, -a, a // divisor))


def _divide(a: Value, b: Value) -> Value:
    return a / b if a.type.kind == "f" else _truncating(a, b, remainder=False)


def _remainder(a: Value, b: Value) -> Value:
    return a % b if a.type.kind == "f" else _truncating(a, b, remainder=True)


def _signs_differ(remainder: Value, b: Value) -> Value:
    return remainder.ne(0) & ((remainder < 0) ^ (b < 0))


def _floor_mod(a: Value, b: Value) -> Value:
    remainder = _remainder(a, b)
    return select(_signs_differ(remainder, b), remainder + b, remainder)


def _floor_divide(a: Value, b: Value) -> Value:
    quotient = _divide(a, b)
    if a.type.kind == "f":
        return ir.rounded("floor", quotient)
    return quotient - (_signs_differ(a - quotient * b, b) & b.ne(0)).to(a.type)


def _absolute(x: Value) -> Value:
    return ir.intrinsic("fabs", x) if x.type.kind == "f" else select(x < 0, -x, x)


def _shift_count(count: Value) -> Value:
    return ir.smaller(ir.larger(count, 0), count.type.bits - 1)


def philox_block(seed: Value, seed2: Value, block: Value) -> list[Value]:
    """The four words, each in the low half of a 64-bit lane, where a multiply gives both halves of its product."""
    low = 0xFFFFFFFF
    x0, x1, x2, x3, k0, k1 = block, block >> 32, seed2, seed2 >> 32, seed, seed >> 32
    for _ in range(loops.PHILOX_ROUNDS):
        a, b = (x0 & low) * loops.PHILOX_MULTIPLIERS[0], (x2 & low) * loops.PHILOX_MULTIPLIERS[1]
        x0, x1, x2, x3 = (b >> 32) ^ x1 ^ k0, b, (a >> 32) ^ x3 ^ k1, a
        k0, k1 = k0 + loops.PHILOX_KEY_STEPS[0], k1 + loops.PHILOX_KEY_STEPS[1]
    return [x0, x1, x2, x3]


def philox_word(words: Sequence[Value], position: Value) -> Value:
    odd, high = (position & 1).ne(0), (position & 2).ne(0)
    return select(high, select(odd, words[3], words[2]), select(odd, words[1], words[0])).to(ir.U32)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    **vmath.FUNCTIONS,
    **{name: functools.partial(ir.rounded, name) for name in ("floor", "ceil", "rint")},
    "sqrt": functools.partial(ir.intrinsic, "sqrt"),
    "neg": operator.neg, "abs": _absolute, "not": operator.invert,
    "add": operator.add, "sub": operator.sub, "mul": operator.mul,
    "div": _divide, "rem": _remainder, "floordiv": _floor_divide, "floormod": _floor_mod,
    "max": lambda a, b: ir.larger(b, a), "min": lambda a, b: ir.smaller(b, a),
    "and": operator.and_, "or": operator.or_, "xor": operator.xor,
    "shl": lambda a, b: a << _shift_count(b), "shr": lambda a, b: a >> _shift_count(b),
    "lt": operator.lt, "le": operator.le, "eq": Value.eq, "ne": Value.ne, "select": select,
}  # fmt: skip


def combine(combiner: str, total: Value, x: Value) -> Value:
    """One step of a reduction, in which NaN wins."""
    result = FUNCTIONS[combiner](total, x)
    if combiner in ("max", "min") and x.type.kind == "f":  # the result already keeps a NaN total; all ones is a NaN
        bits = result.bitcast("i")
        return (bits | select(x.ne(x), bits.like(-1), 0)).bitcast("f")
    return result


def combine_stored(combiner: str, old: Value, x: Value, dtype: np.dtype) -> Value:
    if dtype != np.float16:
        return combine(combiner, old, x)
    return vmath.float_to_half(combine(combiner, vmath.half_to_float(old), vmath.half_to_float(x)))


def combine_lanes(combiner: str, x: Value) -> Value:
    while x.type.lanes > 1:
        half = x.type.lanes // 2
        x = combine(combiner, x.shuffle(range(half)), x.shuffle(range(half, 2 * half)))
    return x
