"""The values and the built-in functions of routines.

A routine computes with 64-bit integers, which wrap and whose `//` and `%` truncate, with float32 and float64, and with
C-contiguous arrays. It allocates nothing. An element of an array of `SPAN` is itself an array, of bytes. Every index
and slice is checked, and none may be negative. A variable keeps the type of its first value. Calls are inlined, so a
function serves any types, and an `if` whose condition follows from the types costs nothing.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from graphjit.kernels.cpu import ir, target
from graphjit.kernels.cpu.ir import BOOL, F32, F64, I64, POINTER, U64, Type, Value

SPAN = np.dtype([("address", np.int64), ("size", np.int64)])
SPAN_TYPE = Type("i", 128)


class Array(NamedTuple):
    pointer: Value
    element: Type
    shape: tuple[Value, ...]

    def place(self, index: Value) -> Value:
        """The address of an item along the first axis."""
        return self.pointer.offset(self.element, functools.reduce(operator.mul, self.shape[1:], index))


def element_type(dtype: np.dtype) -> Type:
    """An object is its address, and a flag is a byte."""
    if dtype == SPAN:
        return SPAN_TYPE
    if dtype.kind not in "biufO" or dtype == np.float16 or not dtype.isnative:
        raise TypeError(f"a routine cannot take an array of {dtype}")
    return Type({"b": "u", "O": "i"}.get(dtype.kind, dtype.kind), 8 * dtype.itemsize)


def as_value(function: ir.Function, x: Value | float) -> Value:
    if isinstance(x, Value):
        return x
    return function.constant(BOOL if isinstance(x, bool) else I64 if isinstance(x, int) else F64, x)


def common(function: ir.Function, *operands: Value | float) -> list[Value]:
    """The operands in the widest of their types. A literal takes the others' type if it can."""
    types = [x.type for x in operands if isinstance(x, Value)]
    has_float_literal = any(isinstance(x, float) for x in operands)
    if F32 in types and F64 not in types:
        type = F32
    elif F64 in types or has_float_literal:
        type = F64
    else:
        type = BOOL if all(as_value(function, x).type == BOOL for x in operands) else I64
    return [x.to(type) if isinstance(x, Value) else function.constant(type, x) for x in operands]


class Builtin:
    """`emit` takes the IR function and the arguments."""

    def __init__(self, emit: Callable[..., Any]) -> None:
        self.emit = emit

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError("only a routine can call this function")


def _unsigned(emit: Callable[..., Value]) -> Builtin:
    return Builtin(lambda function, *operands: emit(*[x.to(U64) for x in common(function, *operands)]).to(I64))


def _high_product(a: Value, b: Value) -> Value:
    return (a.to(Type("u", 128)) * b.to(Type("u", 128))) >> 64


shift_right = _unsigned(Value.__rshift__)
rotate_right = _unsigned(lambda x, bits: ir.intrinsic("fshr", x, x, bits))
unsigned_remainder = _unsigned(Value.__mod__)
high_product = _unsigned(_high_product)
leading_zeros = _unsigned(lambda x: x.function.call("llvm.ctlz.i64", U64, x, x.function.constant(BOOL, 0)))

float32 = Builtin(lambda function, x: as_value(function, x).to(F32))
exp = Builtin(lambda function, x: ir.intrinsic("exp", x))
log = Builtin(lambda function, x: ir.intrinsic("log", x))
bits_of = Builtin(lambda function, x: x.bitcast("i").to(I64))  # of a float, extended by its sign
float32_from_bits = Builtin(lambda function, x: x.to(ir.I32).bitcast("f"))
float64_from_bits = Builtin(lambda function, x: x.bitcast("f"))

# One step of CRC-32C over eight bytes, on a processor that has an instruction for it.
has_crc32c = Builtin(lambda function: "+crc32" in target.current().features.split(","))
crc32c_step = Builtin(lambda function, crc, bits: function.call("llvm.x86.sse42.crc32.64.64", I64, crc, bits))

# Asks for the memory of an item that will be used soon. Any index will do.
prefetch = Builtin(lambda function, x, index: ir.prefetch(x.place(as_value(function, index))))

# These are decided when the routine is compiled.
is_array = Builtin(lambda function, x: isinstance(x, Array))
is_text = Builtin(lambda function, x: isinstance(x, Array) and x.element == ir.U8 and len(x.shape) == 1)
is_float = Builtin(lambda function, x: (x.element if isinstance(x, Array) else x.type).kind == "f")
is_unsigned = Builtin(lambda function, array: array.element.kind == "u")
item_bits = Builtin(lambda function, array: array.element.bits)


def _as_floats(function: ir.Function, words: Array) -> Array:
    return Array(words.pointer, F32, (words.shape[0] * 2,))


as_floats = Builtin(_as_floats)  # the memory of a vector of 64-bit integers, as twice as many float32

# These three are not checked. `call_c` takes the address of a C function of integers and pointers.
address_of = Builtin(lambda function, array: array.pointer.to(I64))
bytes_at = Builtin(lambda function, address, size: Array(address.to(POINTER), ir.U8, (as_value(function, size),)))
call_c = Builtin(lambda function, address, *arguments: function.call(address.to(POINTER), I64, *arguments))

# The bytes of a slice, whose length is the second argument, as a little-endian number.
_packed = Builtin(lambda function, data, size: data.pointer.load(Type("u", 8 * size)).to(I64))


def word(data: np.ndarray, offset: int, size: int) -> int:
    """The little-endian number in 4 or 8 bytes."""
    return _packed(data[offset : offset + size], size)


PYTHON_BUILTINS: dict[Any, Builtin] = {
    len: Builtin(lambda function, array: array.shape[0]),
    min: Builtin(lambda function, a, b: ir.smaller(*common(function, a, b))),
    max: Builtin(lambda function, a, b: ir.larger(*common(function, a, b))),
    int: Builtin(lambda function, x: as_value(function, x).to(I64)),
    float: Builtin(lambda function, x: as_value(function, x).to(F64)),
}
