"""Emits a kernel's values and memory accesses at the current position of its loops.

One axis at a time may be spread over the lanes of a vector. A value that does not depend on it stays a scalar, and a
value is emitted outside every loop that it does not depend on.
"""

from __future__ import annotations

import functools
from collections import ChainMap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from graphjit.kernels import loops, symbolic
from graphjit.kernels.cpu import ir, scalars
from graphjit.kernels.cpu.ir import Cell, Function, Value
from graphjit.kernels.cpu.target import Target
from graphjit.kernels.loops import Buffer, Kernel, Lookup, Scalar
from graphjit.kernels.symbolic import Atom, Axis, Binary, Dim, Expr

# A kernel takes (the plan's registers, the numbers of those that hold its arguments, task, tasks, scratch memory).
PARAMETERS = [ir.POINTER, ir.POINTER, ir.I64, ir.I64, ir.POINTER]
_LEAST_OPEN = 7  # smaller numbers are mostly strides and windows, which are the same in every layer


class Spread(NamedTuple):
    """An axis whose positions `start + lane` are being handled at once; `mask` turns off those past its end."""

    axis: Axis
    start: Value
    lanes: int
    mask: Value | None
    fixed: int = 0  # how many lanes the mask leaves on, if that is known and a shorter access beats a masked one


def both(a: Value | None, b: Value | None) -> Value | None:
    return b if a is None else a if b is None else a & b


class OpenNumbers:
    """The integers of a kernel that its code takes as arguments, so that layers of other sizes can share that code."""

    def __init__(self, first_argument: int) -> None:
        self._first = first_argument
        self.values: list[int] = []

    def add(self, number: int) -> int:
        """Gives its position. Numbers that merely happen to be equal stay apart, since they differ in other layers."""
        self.values.append(number)
        return self._first + len(self.values) - 1


class Body:
    def __init__(
        self, function: Function, kernel: Kernel, target: Target, registers: Value, operands: Value, scratch: Value,
        numbers: OpenNumbers,
    ) -> None:  # fmt: skip
        self.function, self.target, self.numbers = function, target, numbers
        self._loaded: dict[tuple[Expr, int], Value] = {}
        self.registers, self.operands, self.scratch = registers, operands, scratch
        self._arguments = 0
        self.pointers = {buffer: self.next_argument().to(ir.POINTER) for buffer in kernel.arguments}
        # What has been emitted in the enclosing scopes, by Scalar or Atom.
        self.known: ChainMap[Any, Any] = ChainMap({size: self.next_argument() for size in kernel.sizes})
        self.parameters = {
            (dtype, number): self.next_argument().to(ir.Type("i", 8 * dtype.itemsize)).bitcast("f")
            for dtype, number in kernel.parameters
        }
        self.locals: dict[str, Cell] = {}
        self.spread: Spread | None = None
        self.across_rows = False  # whether the lanes are rows, so that each has its own row buffers

    def next_argument(self) -> Value:
        self._arguments += 1
        return self._argument(self._arguments - 1)

    def _argument(self, position: int) -> Value:
        return self.registers.offset(ir.I64, self.operands.offset(ir.I64, position).load(ir.I64)).load(ir.I64)

    def _number(self, within: Dim, number: int) -> Value | int:
        if abs(number) < _LEAST_OPEN:
            return number
        if isinstance(within, Expr) and (within, number) in self._loaded:
            return self._loaded[within, number]
        with self.function.at_entry():
            value = self._argument(self.numbers.add(number))
        return self._loaded.setdefault((within, number), value) if isinstance(within, Expr) else value

    @contextmanager
    def scope(self, bindings: Iterable[tuple[Axis, Value]] = (), spread: Spread | None = None) -> Iterator[None]:
        saved = self.known, self.spread
        self.known, self.spread = self.known.new_child(dict(bindings)), spread or self.spread
        yield
        self.known, self.spread = saved

    def hoist(self, values: Iterable[Scalar], inside_pass: bool) -> None:
        """Emits those of the values, and those parts of their indices, that need no further loop.

        Outside a pass that is known to run, memory may not exist, or may not have been written yet.
        """
        for value in values:
            if value in self.known:
                continue
            self.hoist_index(value.index)
            if value.op == "running" or not inside_pass and not _can_come_early(value):
                continue
            if all(map(self._is_bound, value.axes)) and all(x in self.known for x in value.operands()):
                self.known[value] = self._emit(value)

    def hoist_index(self, index: Dim) -> None:
        for monomial in index.terms if isinstance(index, Expr) else ():
            for atom in monomial:
                if isinstance(atom, Binary) and atom not in self.known:
                    if all(leaf in self.known for leaf in atom.leaves if isinstance(leaf, Axis)):
                        self._atom(atom)
                    else:
                        self.hoist_index(atom.a)

    def _is_bound(self, axis: Atom) -> bool:
        return axis in self.known or self.spread is not None and axis == self.spread.axis

    def _atom(self, atom: Atom) -> Value:
        if isinstance(atom, Lookup):
            return self.value(atom.value)
        if atom not in self.known:
            if isinstance(atom, Binary):
                b = self.function.constant(ir.I64, atom.b) if isinstance(atom.b, int) else self.integer(atom.b)
                self.known[atom] = _binary(atom, self.integer(atom.a), b)  # dividing by a known number is quicker
            else:
                assert self.spread is not None and atom == self.spread.axis, f"{atom} is not bound"
                return self.function.vector(ir.I64, range(self.spread.lanes)) + self.spread.start
        return self.known[atom]

    def integer(self, dim: Dim) -> Value:
        result = symbolic.fold(dim, self._atom, {}, functools.partial(self._number, dim))
        return result if isinstance(result, Value) else self.function.constant(ir.I64, result)

    def value(self, value: Scalar) -> Value:
        if value not in self.known:
            stack = [value]
            while stack:
                missing = [operand for operand in stack[-1].operands() if operand not in self.known]
                if missing:
                    stack += reversed(missing)
                elif (ready := stack.pop()) not in self.known:
                    self.known[ready] = self._emit(ready)
        return self.known[value]

    def _emit(self, value: Scalar) -> Value:
        args = [self.known[arg] for arg in value.args]
        match value.op:
            case "const" if (value.dtype, value.attr) in self.parameters:
                return self.parameters[value.dtype, value.attr]
            case "const":
                return scalars.constant(self.function, value.attr, value.dtype)
            case "index":
                return self.integer(value.index)
            case "local" | "running":
                return self.locals[value.attr].get()
            case "load":
                return self.load(value.attr[0], value.index, args[0] if args else None)
            case "cast":
                return scalars.cast(args[0], value.args[0].dtype, value.dtype)
            case "bitcast":
                return args[0].bitcast(scalars.value_type(value.dtype).kind)
            case "philox":
                block = value.args[:3]
                if block not in self.known:
                    self.known[block] = scalars.philox_block(*args[:3])
                return scalars.philox_word(self.known[block], args[3])
        return scalars.FUNCTIONS[value.op](*args)

    def _address(self, buffer: Buffer, index: Dim, mask: Value | None) -> tuple[Value, int, Value | None]:
        """A pointer, or one per lane; the number of lanes; and those to touch."""
        base, element, spread = self.pointers[buffer], scalars.memory_type(buffer.dtype), self.spread
        if spread is None:
            return base.offset(element, self.integer(index)), 1, mask
        if self.across_rows and buffer.scope == "row":  # the rows' buffers are interleaved
            position = self.integer(index) * spread.lanes
            if position.type.lanes > 1:
                position, mask = position + self.function.vector(ir.I64, range(spread.lanes)), both(mask, spread.mask)
            return base.offset(element, position), spread.lanes, mask
        step = lane_stride(index, spread.axis)
        if step == 0:
            if mask is not None and mask.type.lanes > 1:
                mask = ir.any_lane(mask if spread.mask is None else mask & spread.mask)
            return base.offset(element, self.integer(index)), 1, mask
        if step != 1:
            return base.offset(element, self.integer(index)), spread.lanes, both(mask, spread.mask)
        first = self.integer(index - spread.axis.expr) + spread.start
        padded = mask is None and (buffer.in_order or buffer.scope == "product")
        return base.offset(element, first), spread.lanes, None if padded else both(mask, spread.mask)

    def load(self, buffer: Buffer, index: Dim, mask: Value | None) -> Value:
        address, lanes, touched = self._address(buffer, index, mask)
        element, count = scalars.memory_type(buffer.dtype), self._fixed_count(address, touched)
        if count:
            short = address.load(element.times(count))
            value = short.splat(lanes) if count == 1 else short.shuffle([min(k, count - 1) for k in range(lanes)])
        else:
            value = address.load(element.times(lanes), touched)
        if mask is not None and mask.type.lanes > lanes:  # one element, which only some lanes want
            value = ir.select(mask, value, 0)
        return value.to(scalars.value_type(buffer.dtype))

    def store(self, buffer: Buffer, index: Dim, value: Value, mask: Value | None) -> None:
        address, lanes, mask = self._address(buffer, index, mask)
        value = value.to(scalars.memory_type(buffer.dtype)).splat(lanes)
        if count := self._fixed_count(address, mask):
            value, mask = value.shuffle(range(count)), None
        address.store(value, mask)

    def _fixed_count(self, address: Value, mask: Value | None) -> int:
        return self.spread.fixed if self.spread and mask is self.spread.mask and address.type.lanes == 1 else 0


def lane_stride(index: Dim, axis: Axis) -> Dim | None:
    """The distance between the elements that neighbouring lanes touch, or None if there is no such thing."""
    if any(axis in lookup.value.axes for lookup in loops.lookups_in(index)):
        return None
    return symbolic.stride(index, axis)


def _can_come_early(value: Scalar) -> bool:
    if value.op == "load":
        return (
            value.attr[0].size == 1
            and value.index == 0
            and not value.attr[0].written
            and value.attr[0].scope == "global"
        )
    return value.op != "local"


def _binary(atom: Binary, a: Value, b: Value) -> Value:
    if atom.kind != "floordiv":
        return ir.smaller(a, b) if atom.kind == "min" else ir.larger(a, b)
    if not isinstance(atom.b, int):
        b = ir.larger(b, 1)
    if atom.nonnegative:
        return divide(a, b)
    sign = a >> 63  # flipping the bits of a negative dividend, and then of the quotient, rounds down
    return divide(a ^ sign, b) ^ sign


def divide(a: Value, b: Value | int) -> Value:
    """The quotient of integers that are not negative."""
    return (a.to(ir.U64) // (b if isinstance(b, int) else b.to(ir.U64))).to(ir.I64)


def divide_up(a: Value, b: Value | int) -> Value:
    return divide(a + b - 1, b)
