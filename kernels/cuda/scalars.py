"""The loop level's scalar functions as Python expressions, with the CPU's results.

NumPy's rules of promotion vary and the translation has none, so each operator gets operands of one type and its result
is cast. Floats go through libdevice, whose functions have one type each and never raise. Its explicitly rounded product
is never fused with an addition, so a value is the same in every kernel that computes it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.kernels import loops
from graphjit.kernels.cuda.writer import Writer, memory_type, type_name

F64, I32, I64, U64 = (np.dtype(name) for name in ("f8", "i4", "i8", "u8"))

_COMPARISONS = {"lt": "<", "le": "<=", "eq": "==", "ne": "!="}
_BITWISE = {"and": "&", "or": "|", "xor": "^"}
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*"}
_LIBDEVICE_NAMES = {"abs": "fabs", "rem": "fmod"}
_DIGAMMA_SHIFT = 12
_DIGAMMA_SERIES = (1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760, 1 / 12)  # Bernoulli's B(2k) / 2k


def constant(number: Any, dtype: np.dtype) -> str:
    if dtype.kind == "b":
        return str(bool(number))
    if dtype == np.float16:
        number = int(np.float16(number).view(np.uint16))
    return f"{type_name(dtype)}({(float if memory_type(dtype).kind == 'f' else int)(number)!r})"


def select(condition: str, a: str, b: str, dtype: np.dtype) -> str:
    """Unlike a branch, `selp` lets the simulator see that both sides have one type. It takes no bytes."""
    return f"cuda.selp({condition}, {a}, {b})" if dtype.itemsize > 1 else f"({a} if {condition} else {b})"


def libdevice(name: str, dtype: np.dtype, *args: str) -> str:
    single = dtype.itemsize == 4
    name = f"{'f' if single else 'd'}{name}_rn" if name in ("mul", "div", "sqrt") else name + "f" * single
    return f"libdevice.{name}({', '.join(args)})"


def cast(x: str, old: np.dtype, new: np.dtype) -> str:
    if old == np.float16:
        return f"libdevice.half2float(i16({x}))"
    if new == np.float16:
        return f"u16(libdevice.float2half_rn({x}))"
    if new.kind == "b":
        return f"{x} != {constant(0, old)}"
    if old.kind != "f" or new.kind == "f":
        return f"{type_name(new)}({x})"
    # As on x86: what does not fit 32 or 64 bits becomes the lowest integer, and narrower types wrap.
    wide = I64 if new.itemsize == 8 or new == np.uint32 else I32
    limit = 2 ** (8 * wide.itemsize - 1)
    fits = f"{libdevice('fabs', old, x)} < {constant(limit, old)}"
    result = f"{type_name(new)}({type_name(wide)}({x}) if {fits} else {constant(-limit, wide)})"
    return (
        f"(u64({x}) if {constant(limit, old)} <= {x} < {constant(2 * limit, old)} else {result})"
        if new == U64
        else result
    )


def bitcast(x: str, old: np.dtype, new: np.dtype) -> str:
    old, new = memory_type(old), memory_type(new)
    if old.kind == new.kind:
        return x
    if old.kind == "f":
        x = f"libdevice.{'float_as_int' if old.itemsize == 4 else 'double_as_longlong'}({x})"
    if new.kind == "f":
        return f"libdevice.int_as_float(i32({x}))" if new.itemsize == 4 else f"libdevice.longlong_as_double(i64({x}))"
    return f"{type_name(new)}({x})"


def apply(out: Writer, op: str, args: Sequence[str], dtype: np.dtype) -> str:
    """`args` are names or constants. `dtype` is that of the last."""
    a, b = args[0], args[-1]
    if op == "select":
        return select(a, args[1], b, dtype)
    if op in _COMPARISONS:
        return f"{a} {_COMPARISONS[op]} {b}"
    if op in ("max", "min"):
        return select(f"{b} {'>' if op == 'max' else '<'} {a}", b, a, dtype)
    if dtype.kind == "b":
        return f"not {a}" if op == "not" else f"{a} {_BITWISE[op]} {b}"
    return _float(out, op, args, dtype) if dtype.kind == "f" else _integer(out, op, a, b, dtype)


def combine(out: Writer, combiner: str, total: str, x: str, dtype: np.dtype) -> str:
    """One step of a reduction, in which NaN wins."""
    if dtype == np.float16:
        wide = np.dtype(np.float32)
        result = combine(out, combiner, out.let(cast(total, dtype, wide)), out.let(cast(x, dtype, wide)), wide)
        return cast(result, wide, dtype)
    if combiner in ("max", "min") and dtype.kind == "f":
        return select(f"({x} {'>' if combiner == 'max' else '<'} {total}) | ({x} != {x})", x, total, dtype)
    return apply(out, combiner, [total, x], dtype)


def _signs_differ(remainder: str, b: str, dtype: np.dtype) -> str:
    zero = constant(0, dtype)
    return f"({remainder} != {zero}) & (({remainder} < {zero}) ^ ({b} < {zero}))"


def _float(out: Writer, op: str, args: Sequence[str], dtype: np.dtype) -> str:
    a, b = args[0], args[-1]
    match op:
        case "add" | "sub":
            return f"{a} {_ARITHMETIC[op]} {b}"
        case "neg":
            return f"-{a}"
        case "floordiv":
            return libdevice("floor", dtype, libdevice("div", dtype, a, b))
        case "floormod":
            remainder = out.let(libdevice("fmod", dtype, a, b))
            return select(_signs_differ(remainder, b, dtype), f"{remainder} + {b}", remainder, dtype)
        case "sigmoid":
            small, one = out.let(libdevice("exp", dtype, f"-{libdevice('fabs', dtype, a)}")), constant(1, dtype)
            return libdevice("div", dtype, select(f"{a} < {constant(0, dtype)}", small, one, dtype), f"{one} + {small}")
        case "digamma":
            return f"{type_name(dtype)}({_digamma(out, out.let(f'f64({a})'))})"
    return libdevice(_LIBDEVICE_NAMES.get(op, op), dtype, *args)


def _digamma(out: Writer, x: str) -> str:
    """Reflects a negative argument, steps it up by digamma(z) = digamma(z + 1) - 1 / z, and sums the far series."""
    z, total = out.let(select(f"{x} < 0.0", f"1.0 - {x}", x, F64)), out.let("f64(0.0)")
    with out.under(f"while {z} < {_DIGAMMA_SHIFT}.0"):
        out.line(f"{total}, {z} = {total} - 1.0 / {z}, {z} + 1.0")
    square, series = out.let(f"1.0 / ({z} * {z})"), "0.0"
    for coefficient in reversed(_DIGAMMA_SERIES):
        series = f"({series} + {coefficient!r}) * {square}"
    result = out.let(f"{total} + libdevice.log({z}) - 0.5 / {z} - {series}")
    whole = out.let(f"libdevice.rint({x})")
    reflected = f"{result} - {np.pi!r} / libdevice.tan(({x} - {whole}) * {np.pi!r})"
    return select(f"({x} <= 0.0) & ({x} == {whole})", "inf", select(f"{x} < 0.0", reflected, result, F64), F64)


def _integer(out: Writer, op: str, a: str, b: str, dtype: np.dtype) -> str:
    name, zero = type_name(dtype), constant(0, dtype)
    if op in _BITWISE:
        return f"{name}({a} {_BITWISE[op]} {b})"
    if op in _ARITHMETIC:  # the compiler takes it that int64 never overflows
        return f"i64(u64({a}) {_ARITHMETIC[op]} u64({b}))" if dtype == I64 else f"{name}({a} {_ARITHMETIC[op]} {b})"
    match op:
        case "not":
            return f"{name}(~{a})"
        case "neg":
            return f"{name}(u64(0) - u64({a}))"
        case "abs":
            return f"{name}({_magnitude(a, dtype)})"
        case "shl" | "shr":
            most = constant(8 * dtype.itemsize - 1, dtype)
            count = select(f"{b} < {zero}", zero, select(f"{b} > {most}", most, b, dtype), dtype)
            wide = "i64" if op == "shr" and dtype.kind == "i" else "u64"
            return f"{name}({wide}({a}) {'<<' if op == 'shl' else '>>'} {wide}({count}))"
    return _division(out, op, a, b, dtype)


def _magnitude(x: str, dtype: np.dtype) -> str:
    return select(f"{x} < {constant(0, dtype)}", f"u64(0) - u64({x})", f"u64({x})", U64)


def _division(out: Writer, op: str, a: str, b: str, dtype: np.dtype) -> str:
    """Divides the magnitudes, which truncates and cannot overflow. A divisor of zero gives zero."""
    name, zero = type_name(dtype), constant(0, dtype)
    dividend, divisor = (
        out.let(select(f"{b} == {zero}", f"u64({otherwise})", _magnitude(x, dtype), U64))
        for x, otherwise in ((a, 0), (b, 1))
    )

    def signed(magnitude: str, negative: str) -> str:
        magnitude = out.let(magnitude)
        return out.let(f"{name}({select(negative, f'u64(0) - {magnitude}', magnitude, U64)})")

    if op in ("div", "floordiv"):
        quotient = signed(f"{dividend} // {divisor}", f"({a} < {zero}) ^ ({b} < {zero})")
        if op == "div":
            return quotient
    remainder = signed(f"{dividend} % {divisor}", f"{a} < {zero}")
    if op == "rem":
        return remainder
    if op == "floordiv":
        return f"{name}({quotient} - {name}({_signs_differ(remainder, b, dtype)}))"
    assert op == "floormod", f"{op} is not defined for {dtype}"
    return select(_signs_differ(remainder, b, dtype), _integer(out, "add", remainder, b, dtype), remainder, dtype)


def philox_block(out: Writer, seed: str, seed2: str, block: str) -> list[str]:
    """The four words, each in the low half of a uint64, where a multiply gives both halves of its product."""
    high, low = ">> u64(32)", "& u64(0xFFFFFFFF)"
    x0, x1, x2, x3, k0, k1 = (out.let(text) for x in (block, seed2, seed) for text in (x, f"{x} {high}"))
    with out.under(f"for {out.name('round')} in range({loops.PHILOX_ROUNDS})"):
        a, b = (out.let(f"({x} {low}) * u64({factor:#x})") for x, factor in zip((x0, x2), loops.PHILOX_MULTIPLIERS))
        out.line(f"{x0}, {x1}, {x2}, {x3} = ({b} {high}) ^ {x1} ^ {k0}, {b}, ({a} {high}) ^ {x3} ^ {k1}, {a}")
        for key, step in zip((k0, k1), loops.PHILOX_KEY_STEPS):
            out.line(f"{key} += u64({step:#x})")
    return [x0, x1, x2, x3]


def philox_word(words: Sequence[str], position: str) -> str:
    odd, high = (f"({position} & u64({bit})) != u64(0)" for bit in (1, 2))
    return f"u32({select(high, select(odd, words[3], words[2], U64), select(odd, words[1], words[0], U64), U64)})"
