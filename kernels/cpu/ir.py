"""A small builder of LLVM IR text, with Python operators on typed scalar and vector values.

Python numbers take the type of the other operand, and a scalar beside a vector is repeated in every lane. No
instruction carries a fast-math flag. Text is several times quicker to make than `llvmlite.ir` objects.
"""

from __future__ import annotations

import functools
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

import numpy as np


class Type(NamedTuple):
    kind: str  # "f" float, "i" signed, "u" unsigned, "b" boolean, "p" pointer
    bits: int
    lanes: int = 1

    def __str__(self) -> str:
        return _spelling(self)

    def times(self, lanes: int) -> Type:
        return self if lanes == self.lanes else Type(self.kind, self.bits, lanes)

    @property
    def suffix(self) -> str:
        """The type as it is spelled in an intrinsic's name."""
        scalar = "p0" if self.kind == "p" else f"{'f' if self.kind == 'f' else 'i'}{self.bits}"
        return scalar if self.lanes == 1 else f"v{self.lanes}{scalar}"


@functools.cache
def _spelling(type: Type) -> str:
    scalar = {"f": "float" if type.bits == 32 else "double", "p": "ptr"}.get(type.kind) or f"i{type.bits}"
    return scalar if type.lanes == 1 else f"<{type.lanes} x {scalar}>"


F32, F64, BOOL, POINTER = Type("f", 32), Type("f", 64), Type("b", 1), Type("p", 64)
I32, I64, U8, U16, U32, U64 = Type("i", 32), Type("i", 64), Type("u", 8), Type("u", 16), Type("u", 32), Type("u", 64)

Operand: TypeAlias = "Value | int | float"


def _literal(type: Type, number: int | float) -> str:
    if type.kind == "f":
        with np.errstate(over="ignore"):
            exact = float(np.float32(number)) if type.bits == 32 else float(number)
        return "0x" + struct.pack(">d", exact).hex()
    if type.kind == "b":
        return "true" if number else "false"
    if number != int(number):
        raise TypeError(f"{number} is not a value of {type}")
    half = 1 << (type.bits - 1)
    return str((int(number) + half) % (2 * half) - half)


class Value:
    """One SSA value or constant. Integer `//` and `%` truncate, and `>>` follows the sign of the type."""

    __slots__ = ("function", "text", "type")

    def __init__(self, function: Function, type: Type, text: str) -> None:
        self.function, self.type, self.text = function, type, text

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    def __bool__(self) -> bool:
        raise TypeError("an IR value has no truth at build time; use select or Function.when")

    def like(self, number: int | float) -> Value:
        return self.function.constant(self.type, number)

    def _binary(self, other: Operand, names: tuple[str, str, str], swap: bool = False) -> Value:
        a, b = unify(other, self) if swap else unify(self, other)
        name = names[{"f": 0, "i": 1}.get(a.type.kind, 2)]
        return self.function.assign(a.type, f"{name} {a}, {b.text}")

    def _compare(self, other: Operand, floats: str, signed: str, unsigned: str) -> Value:
        result = self._binary(other, ("fcmp " + floats, "icmp " + signed, "icmp " + unsigned))
        return Value(self.function, BOOL.times(result.type.lanes), result.text)

    def __add__(self, other: Operand) -> Value:
        return self._binary(other, ("fadd", "add", "add"))

    def __sub__(self, other: Operand) -> Value:
        return self._binary(other, ("fsub", "sub", "sub"))

    def __rsub__(self, other: Operand) -> Value:
        return self._binary(other, ("fsub", "sub", "sub"), swap=True)

    def __mul__(self, other: Operand) -> Value:
        return self._binary(other, ("fmul", "mul", "mul"))

    def __truediv__(self, other: Operand) -> Value:
        return self._binary(other, ("fdiv", "", ""))

    def __rtruediv__(self, other: Operand) -> Value:
        return self._binary(other, ("fdiv", "", ""), swap=True)

    def __floordiv__(self, other: Operand) -> Value:
        return self._binary(other, ("", "sdiv", "udiv"))

    def __mod__(self, other: Operand) -> Value:
        return self._binary(other, ("frem", "srem", "urem"))

    def __and__(self, other: Operand) -> Value:
        return self._binary(other, ("", "and", "and"))

    def __or__(self, other: Operand) -> Value:
        return self._binary(other, ("", "or", "or"))

    def __xor__(self, other: Operand) -> Value:
        return self._binary(other, ("", "xor", "xor"))

    def __lshift__(self, other: Operand) -> Value:
        return self._binary(other, ("", "shl", "shl"))

    def __rshift__(self, other: Operand) -> Value:
        return self._binary(other, ("", "ashr", "lshr"))

    __radd__, __rmul__, __rand__, __ror__, __rxor__ = __add__, __mul__, __and__, __or__, __xor__

    def __neg__(self) -> Value:
        return self.function.assign(self.type, f"fneg {self}") if self.type.kind == "f" else 0 - self

    def __invert__(self) -> Value:
        return self ^ -1

    def __lt__(self, other: Operand) -> Value:
        return self._compare(other, "olt", "slt", "ult")

    def __le__(self, other: Operand) -> Value:
        return self._compare(other, "ole", "sle", "ule")

    def __gt__(self, other: Operand) -> Value:
        return self._compare(other, "ogt", "sgt", "ugt")

    def __ge__(self, other: Operand) -> Value:
        return self._compare(other, "oge", "sge", "uge")

    def eq(self, other: Operand) -> Value:
        return self._compare(other, "oeq", "eq", "eq")

    def ne(self, other: Operand) -> Value:
        """True where either side is NaN."""
        return self._compare(other, "une", "ne", "ne")

    def to(self, scalar: Type) -> Value:
        """Converts each lane. A float that does not fit the integer type gives an arbitrary, but fixed, value."""
        old, new = self.type, scalar.times(self.type.lanes)
        if new.kind == "b":
            return self if old.kind == "b" else self.ne(0)
        if "p" in (old.kind, new.kind):
            name = "inttoptr" if new.kind == "p" else "ptrtoint"
        elif old.kind == "f" and new.kind != "f":
            name = "fptosi" if new.kind == "i" else "fptoui"
            return self.function.assign(new, f"freeze {self.function.assign(new, f'{name} {self} to {new}')}")
        elif new.kind == "f" and old.kind != "f":
            name = "sitofp" if old.kind == "i" else "uitofp"
        elif old.bits == new.bits:
            return Value(self.function, new, self.text)
        elif old.kind == "f":
            name = "fpext" if new.bits > old.bits else "fptrunc"
        else:
            name = "trunc" if new.bits < old.bits else "sext" if old.kind == "i" else "zext"
        return self.function.assign(new, f"{name} {self} to {new}")

    def bitcast(self, kind: str) -> Value:
        """The same bits, read as another kind of the same width."""
        new = Type(kind, self.type.bits, self.type.lanes)
        return self.function.assign(new, f"bitcast {self} to {new}")

    def splat(self, lanes: int) -> Value:
        if self.type.lanes == lanes:
            return self
        assert self.type.lanes == 1, f"cannot widen {self.type} to {lanes} lanes"
        wide = self.type.times(lanes)
        if self.text[0] not in "%@":
            return Value(self.function, wide, f"splat ({self})")
        first = self.function.assign(wide, f"insertelement {wide} poison, {self}, i32 0")
        return self.function.assign(wide, f"shufflevector {first}, {wide} poison, <{lanes} x i32> zeroinitializer")

    def lane(self, index: int) -> Value:
        if self.type.lanes == 1:
            return self
        return self.function.assign(self.type.times(1), f"extractelement {self}, i32 {index}")

    def shuffle(self, picks: Sequence[int], other: Value | None = None) -> Value:
        """Picks lanes from this vector followed by `other`."""
        if len(picks) == 1 and other is None:
            return self.lane(picks[0])
        second = f"{self.type} poison" if other is None else other
        mask = self.function.vector(I32, picks)
        return self.function.assign(self.type.times(len(picks)), f"shufflevector {self}, {second}, {mask}")

    def offset(self, element: Type, index: Value | int) -> Value:
        """This pointer moved on by `index` elements; a vector of indices gives a vector of pointers."""
        index = self.function.constant(I64, index) if isinstance(index, int) else index
        return self.function.assign(
            POINTER.times(index.type.lanes), f"getelementptr {element.times(1)}, {self}, {index}"
        )

    def load(self, type: Type, mask: Value | None = None) -> Value:
        """Reads through a pointer or a vector of them. Lanes that `mask` turns off touch no memory and give zero."""
        function = self.function
        if mask is None and self.type.lanes == 1:
            return function.assign(type, f"load {type}, {self}, align 1")
        if mask is not None and mask.type.lanes == self.type.lanes == 1 < type.lanes:
            # Choosing the address is one instruction, where making a mask of the condition takes five.
            return select(mask, self, function.table(U64, [0] * -(-type.bits * type.lanes // 64))).load(type)
        mask = (function.constant(BOOL, 1) if mask is None else mask).splat(type.lanes)
        if type.lanes == 1:
            return select(mask, select(mask, self, function.spare()).load(type), 0)
        if halves := self._halves(type, mask):
            low, high = (address.load(type.times(type.lanes // 2), part) for address, part, _ in halves)
            return low.shuffle(range(type.lanes), high)
        mask = function.hidden(mask) if self.type.lanes == 1 else mask
        name = f"llvm.masked.{'load' if self.type.lanes == 1 else 'gather'}.{type.suffix}.{self.type.suffix}"
        return function.call(name, type, self, function.constant(I32, 1), mask, function.constant(type, 0))

    def store(self, value: Value, mask: Value | None = None) -> None:
        function, type = self.function, value.type
        if mask is None and self.type.lanes == 1:
            function.emit(f"store {value}, {self}, align 1")
            return
        if mask is not None and mask.type.lanes == self.type.lanes == 1:  # masked stores are slow on AMD's cores
            select(mask, self, function.allocate(type)).store(value)
            return
        mask = (function.constant(BOOL, 1) if mask is None else mask).splat(type.lanes)
        if halves := self._halves(type, mask):
            for address, part, lanes in halves:
                address.store(value.shuffle(lanes), part)
            return
        mask = function.hidden(mask) if self.type.lanes == 1 else mask
        name = f"llvm.masked.{'store' if self.type.lanes == 1 else 'scatter'}.{type.suffix}.{self.type.suffix}"
        function.call_void(name, value, self, function.constant(I32, 1), mask)

    def _halves(self, type: Type, mask: Value) -> list[tuple[Value, Value, range]]:
        """Cuts a masked access that is wider than a register. LLVM 22 can abort after doing that itself."""
        if self.type.lanes > 1 or type.bits * type.lanes <= self.function.module.register_bits:
            return []
        parts = range(type.lanes // 2), range(type.lanes // 2, type.lanes)
        return [(self.offset(type, lanes.start), mask.shuffle(lanes), lanes) for lanes in parts]


def unify(*operands: Operand) -> list[Value]:
    """The operands as values of one type."""
    values = [x for x in operands if isinstance(x, Value)]
    if len(values) == len(operands) == 2 and values[0].type == values[1].type:
        return values
    lanes = max(x.type.lanes for x in values)
    first = values[0]
    if any(x.type[:2] != first.type[:2] for x in values):
        raise TypeError("operands differ in type: " + ", ".join(repr(x.type) for x in values))
    wide = first.type.times(lanes)
    return [x.splat(lanes) if isinstance(x, Value) else first.function.constant(wide, x) for x in operands]


def select(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    a, b = unify(if_true, if_false)
    lanes = max(a.type.lanes, condition.type.lanes)
    a, b = a.splat(lanes), b.splat(lanes)
    return a.function.assign(a.type, f"select {condition}, {a}, {b}")


def intrinsic(name: str, *operands: Operand) -> Value:
    """Calls `llvm.NAME` on operands of one type, which is also the result's: fabs, sqrt, copysign..."""
    values = unify(*operands)
    return values[0].function.call(f"llvm.{name}.{values[0].type.suffix}", values[0].type, *values)


def fma(a: Operand, b: Operand, c: Operand) -> Value:
    """a * b + c, rounded once if the processor can do that, and otherwise twice."""
    a, b, c = unify(a, b, c)
    return intrinsic("fma", a, b, c) if a.function.module.fuses else a * b + c


def rounded(how: str, x: Value) -> Value:
    """floor, ceil or rint. LLVM would call the C library for each lane on a processor that lacks them."""
    if x.function.module.rounds:
        return intrinsic(how, x)
    size, whole = intrinsic("fabs", x), 2.0 ** (23 if x.type.bits == 32 else 52)  # from here on there is no fraction
    result = select(size < whole, intrinsic("copysign", size + whole - whole, x), x)
    if how == "floor":
        return result - select(result > x, x.like(1), 0)
    return intrinsic("copysign", result + select(result < x, x.like(1), 0), x) if how == "ceil" else result


def smaller(a: Operand, b: Operand) -> Value:
    """The minimum in one instruction: `b` when either is NaN."""
    a, b = unify(a, b)
    return select(a < b, a, b)


def larger(a: Operand, b: Operand) -> Value:
    """The maximum in one instruction: `b` when either is NaN."""
    a, b = unify(a, b)
    return select(a > b, a, b)


def prefetch(address: Value, to_write: bool = False) -> None:
    """Asks for a cache line that will be used soon. Any address will do."""
    function, settings = address.function, (int(to_write), 2, 1)
    function.call_void("llvm.prefetch.p0", address, *[function.constant(I32, setting) for setting in settings])


def any_lane(mask: Value) -> Value:
    if mask.type.lanes == 1:
        return mask
    return mask.function.call(f"llvm.vector.reduce.or.{mask.type.suffix}", BOOL, mask)


class Cell:
    """A mutable local; LLVM turns it into a register."""

    def __init__(self, initial: Value) -> None:
        self.type = initial.type
        self.address = initial.function.allocate(initial.type)
        self.set(initial)

    def get(self) -> Value:
        return self.address.function.assign(self.type, f"load {self.type}, {self.address}")

    def set(self, value: Operand) -> None:
        function = self.address.function
        value = value.splat(self.type.lanes) if isinstance(value, Value) else function.constant(self.type, value)
        function.emit(f"store {value}, {self.address}")


class Function:
    """One function's body, built in order."""

    def __init__(self, module: Module, name: str, parameters: Sequence[Type], result: Type | None) -> None:
        self.module, self.name, self.result = module, name, result
        self.arguments = [Value(self, type, f"%a{i}") for i, type in enumerate(parameters)]
        self.linkage, self.attributes = "", "nounwind"
        self._allocations: list[str] = []
        self._lines: list[str] = []
        self._count = 0
        self._spare: Value | None = None
        self._unknown_false: Value | None = None

    def __str__(self) -> str:
        parameters = ", ".join(map(str, self.arguments))
        head = f"define {self.linkage} {self.result or 'void'} @{self.name}({parameters}) {self.attributes} {{"
        last = "unreachable" if self.result else "ret void"
        return "\n".join([head, "entry:", *self._allocations, *self._lines, last, "}"])

    def emit(self, line: str) -> None:
        self._lines.append(line)

    def label(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def assign(self, type: Type, instruction: str) -> Value:
        name = "%" + self.label()
        self._lines.append(f"{name} = {instruction}")
        return Value(self, type, name)

    def constant(self, type: Type, number: int | float) -> Value:
        return Value(self, type.times(1), _literal(type, number)).splat(type.lanes)

    def vector(self, scalar: Type, numbers: Sequence[int | float]) -> Value:
        if len(numbers) == 1:
            return self.constant(scalar, numbers[0])
        items = ", ".join(f"{scalar} {_literal(scalar, number)}" for number in numbers)
        return Value(self, scalar.times(len(numbers)), f"<{items}>")

    def allocate(self, type: Type, count: int = 1) -> Value:
        """Stack space that lasts until the function returns."""
        name = "%" + self.label()
        self._allocations.append(f"{name} = alloca {type}" + (f", i32 {count}" if count != 1 else ""))
        return Value(self, POINTER, name)

    @contextmanager
    def at_entry(self) -> Iterator[None]:
        """What is emitted inside runs first, and so can be used anywhere. It may depend only on the arguments."""
        lines, self._lines = self._lines, self._allocations
        yield
        self._lines = lines

    def spare(self) -> Value:
        """A word of stack that stands in for the address of a scalar access that is turned off."""
        if self._spare is None:
            self._spare = self.allocate(I64)
            self._allocations.append(f"store i64 0, {self._spare}")
        return self._spare

    def hidden(self, mask: Value) -> Value:
        """The same mask, with no lane that LLVM can know. On AVX, LLVM 22 can mistake one that it finds out late to
        be all off for all on, and then reads past the end of a buffer."""
        if self.module.register_bits != 256:
            return mask
        if self._unknown_false is None:
            place, name = self.spare(), "%" + self.label()
            self._allocations.append(f"{name} = load volatile i64, {place}")
            self._unknown_false = Value(self, I64, name)
        return mask ^ self._unknown_false.ne(0)

    def table(self, scalar: Type, numbers: Sequence[int | float]) -> Value:
        """A pointer to a constant array."""
        items = ", ".join(f"{scalar} {_literal(scalar, number)}" for number in numbers)
        body = f"[{len(numbers)} x {scalar}] [{items}]"
        return Value(self, POINTER, self.module.tables.setdefault(body, f"@table{len(self.module.tables)}"))

    def _call_text(self, callee: str | Value, result: Type | None, arguments: Sequence[Value]) -> str:
        if isinstance(callee, str):
            types = ", ".join(str(x.type) for x in arguments)
            self.module.declarations.setdefault(callee, f"declare {result or 'void'} @{callee}({types})")
        target = "@" + callee if isinstance(callee, str) else callee.text
        return f"call {result or 'void'} {target}({', '.join(map(str, arguments))})"

    def call(self, callee: str | Value, result: Type, *arguments: Value) -> Value:
        """Calls a function of this module or of the process by name, or any function through a pointer."""
        return self.assign(result, self._call_text(callee, result, arguments))

    def call_void(self, callee: str | Value, *arguments: Value) -> None:
        self.emit(self._call_text(callee, None, arguments))

    def start(self, label: str) -> None:
        self.emit(f"br label %{label}\n{label}:")

    def jump(self, label: str) -> None:
        self.emit(f"br label %{label}\n{self.label()}:")

    def jump_if(self, condition: Value, label: str, rarely: bool = False) -> None:
        onward = self.label()
        weights = ', !prof !{!"branch_weights", i32 1, i32 2000}' if rarely else ""
        self.emit(f"br {condition}, label %{label}, label %{onward}{weights}\n{onward}:")

    def leave(self, value: Value | None = None) -> None:
        self.emit(f"ret {'void' if value is None else value}\n{self.label()}:")

    @contextmanager
    def when(self, condition: Value, rarely: bool = False) -> Iterator[None]:
        body, end = self.label(), self.label()
        self.jump_if(condition, body, rarely)
        self.emit(f"br label %{end}\n{body}:")
        yield
        self.start(end)

    @contextmanager
    def forever(self) -> Iterator[str]:
        """Repeats the body; yields the label to jump to in order to stop."""
        top, end = self.label(), self.label()
        self.start(top)
        yield end
        self.emit(f"br label %{top}\n{end}:")

    @contextmanager
    def loop(self, start: Value | int, stop: Value | int, step: Value | int = 1) -> Iterator[Value]:
        """`for i in range(start, stop, step)` over 64-bit integers, with a positive step."""
        counter = Cell(self.constant(I64, start) if isinstance(start, int) else start)
        top, end = self.label(), self.label()
        self.jump_if(counter.get() >= stop, end)
        self.start(top)
        index = counter.get()
        yield index
        following = index + step
        counter.set(following)
        self.jump_if(following < stop, top)
        self.start(end)


class Module:
    def __init__(self, register_bits: int = 128, fuses: bool = True, rounds: bool = True) -> None:
        self.register_bits, self.fuses, self.rounds = register_bits, fuses, rounds  # as in `Target`
        self.functions: dict[str, Function] = {}
        self.declarations: dict[str, str] = {}
        self.tables: dict[str, str] = {}

    def define(self, name: str, parameters: Sequence[Type], result: Type | None = None) -> Function:
        self.functions[name] = Function(self, name, parameters, result)
        return self.functions[name]

    def __str__(self) -> str:
        parts = [f"{name} = private constant {body}" for body, name in self.tables.items()]
        parts += [text for name, text in self.declarations.items() if name not in self.functions]
        return "\n".join(parts + [str(function) for function in self.functions.values()]) + "\n"
