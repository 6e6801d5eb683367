"""Emits the CPU's interpreter for those instructions of a plan that need neither Python nor threads."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from graphjit.kernels import instructions, system
from graphjit.kernels.cpu import ir
from graphjit.kernels.cpu.body import divide
from graphjit.kernels.cpu.ir import Cell, Function, Value
from graphjit.kernels.instructions import TRACE, TRACE_END, TRACE_WORDS, Op


class Machine:
    """Emits a loop that runs instructions, from the one that `next` points at up to one that stops or has no case."""

    def __init__(self, function: Function, registers: Value, next: Cell) -> None:
        self.function, self.registers, self.next = function, registers, next
        self.top, self.stop = function.label(), function.label()
        self.cases: list[str] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        """Inside, the cases are emitted."""
        function, dispatch = self.function, self.function.label()
        function.start(self.top)
        self.here = self.next.get()
        self.opcode = self.literal(0)
        function.jump(dispatch)
        yield
        function.start(dispatch)
        function.emit(f"switch {self.opcode}, label %{self.stop} [{' '.join(self.cases)}]\n{self.stop}:")

    def fixed(self, number: int) -> Value:
        return self.registers.offset(ir.I64, number).load(ir.I64)

    def literal(self, place: Value | int) -> Value:
        return self.here.offset(ir.I64, place).load(ir.I64)

    def get(self, place: Value | int) -> Value:
        return self.registers.offset(ir.I64, self.literal(place)).load(ir.I64)

    def set(self, place: Value | int, value: Value) -> None:
        self.registers.offset(ir.I64, self.literal(place)).store(value)

    @contextmanager
    def case(self, op: Op) -> Iterator[None]:
        label, (length, count_at) = self.function.label(), instructions.layout(op)
        self.cases.append(f"i64 {op.value}, label %{label}")
        self.function.start(label)
        self.next.set(self.here.offset(ir.I64, length if count_at is None else self.literal(count_at) + length))
        yield
        self.function.jump(self.top)

    def arithmetic(self) -> None:
        function = self.function
        for op, name in ((Op.ADD, "sadd"), (Op.MUL, "smul")):
            with self.case(op):
                callee = f"llvm.{name}.with.overflow.i64"
                function.module.declarations[callee] = f"declare {{i64, i1}} @{callee}(i64, i64)"
                pair = function.assign(ir.I64, f"call {{i64, i1}} @{callee}({self.get(2)}, {self.get(3)})").text
                function.jump_if(function.assign(ir.BOOL, f"extractvalue {{i64, i1}} {pair}, 1"), self.stop)
                self.set(1, function.assign(ir.I64, f"extractvalue {{i64, i1}} {pair}, 0"))
        with self.case(Op.FLOORDIV):
            sign = self.get(2) >> 63
            self.set(1, divide(self.get(2) ^ sign, ir.larger(self.get(3), 1)) ^ sign)
        for op, choose in ((Op.MIN, ir.smaller), (Op.MAX, ir.larger)):
            with self.case(op):
                self.set(1, choose(self.get(2), self.get(3)))
        for op, fails in ((Op.EQUAL, Value.ne), (Op.UNEQUAL, Value.eq), (Op.AT_LEAST, Value.__lt__)):
            with self.case(op):
                function.jump_if(fails(self.get(1), self.get(2)), self.stop)
        with self.case(Op.READ):
            self.set(1, self.get(2).to(ir.POINTER).load(ir.I64))

    def copy(self) -> None:
        self.function.call("memmove", ir.POINTER, self.get(1).to(ir.POINTER), self.get(2).to(ir.POINTER), self.get(3))

    @contextmanager
    def traced(self, registers: Value, wanted: Value | None = None) -> Iterator[None]:
        function, cursor = self.function, registers.offset(ir.I64, TRACE)
        record = cursor.load(ir.POINTER)
        tracing = record.to(ir.I64) < registers.offset(ir.I64, TRACE_END).load(ir.I64)
        tracing = tracing if wanted is None else tracing & wanted
        with function.when(tracing, rarely=True):
            cursor.store(record.offset(ir.I64, TRACE_WORDS))
            record.store(self.here)
            record.offset(ir.I64, 1).store(system.emit_clock(function))
        yield
        with function.when(tracing, rarely=True):
            record.offset(ir.I64, 2).store(system.emit_clock(function))
