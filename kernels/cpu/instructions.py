"""The instructions of a plan, and the part of running them that needs neither Python nor threads."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from contextlib import contextmanager

from graphjit.kernels import system
from graphjit.kernels.cpu import ir
from graphjit.kernels.cpu.body import divide
from graphjit.kernels.cpu.ir import Cell, Function, Value

# Registers with fixed roles. An operand is a register's number, unless it is marked as a literal.
NEXT, START, STOPPED_AT, POOL, SCRATCH, THREADS, NEW_ARRAY, STORE, TRACE, TRACE_END, LAST_WORK = range(11)
# A long kernel runs its tasks in waves, so that the run can pause between them, unless it has been told not to.
WAVE, WAVES, NO_PAUSES = range(11, 14)
SPARE_STORE, FIRST_FREE = 14, 15  # where GET puts a value that it has to gather
ARITHMETIC_WORDS = 4  # the length of each instruction from ADD to MAX
TRACE_WORDS = 3  # each launch of a traced run leaves its address, and when it started and ended


class Op(enum.IntEnum):
    END = 0
    ADD = enum.auto()  # result, a, b; stops on overflow
    MUL = enum.auto()
    FLOORDIV = enum.auto()
    MIN = enum.auto()
    MAX = enum.auto()
    INPUT = enum.auto()  # literal position, data, literal rank, one per dimension; stops on another rank
    EQUAL = enum.auto()  # a, b; stops unless they are
    UNEQUAL = enum.auto()
    AT_LEAST = enum.auto()
    READ = enum.auto()  # result, address of an int64
    RESULT = enum.auto()  # literal position, data, dtype object, literal rank, one per dimension
    COPY = enum.auto()  # target address, source address, bytes
    LAUNCH = enum.auto()  # kernel, work, literal count, that many arguments. A long run also stops here
    PYTHON = enum.auto()  # stops
    JUMP = enum.auto()  # a, literal distance in words from here; jumps if a is zero. A long loop also stops here
    # Literal count, then that many literals in pairs: an input, and the result that replaces it. It then goes back to
    # the first instruction, unless the call has lasted long enough for other threads to want their turn.
    AGAIN = enum.auto()
    # On the keyed store that the register STORE names. Each stops if that is full, and can then be run again.
    # Position j is index + indices[j], or index if indices is null.
    RESET = enum.auto()
    TAKE = enum.auto()  # address, bytes: room for a value that will be put
    TALLY = enum.auto()  # value before, list, instance, index, add, least
    PUT = enum.auto()  # taken, list, instance, index, indices, count, data, literal item size, literal rank, sizes
    GET = enum.auto()  # found, then as PUT with a literal bit mask of the sizes to set before the rank; it sets data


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
    def case(self, op: Op, length: int, count_at: int | None = None) -> Iterator[None]:
        label = self.function.label()
        self.cases.append(f"i64 {op.value}, label %{label}")
        self.function.start(label)
        self.next.set(self.here.offset(ir.I64, length if count_at is None else self.literal(count_at) + length))
        yield
        self.function.jump(self.top)

    def arithmetic(self) -> None:
        function = self.function
        for op, name in ((Op.ADD, "sadd"), (Op.MUL, "smul")):
            with self.case(op, ARITHMETIC_WORDS):
                callee = f"llvm.{name}.with.overflow.i64"
                function.module.declarations[callee] = f"declare {{i64, i1}} @{callee}(i64, i64)"
                pair = function.assign(ir.I64, f"call {{i64, i1}} @{callee}({self.get(2)}, {self.get(3)})").text
                function.jump_if(function.assign(ir.BOOL, f"extractvalue {{i64, i1}} {pair}, 1"), self.stop)
                self.set(1, function.assign(ir.I64, f"extractvalue {{i64, i1}} {pair}, 0"))
        with self.case(Op.FLOORDIV, ARITHMETIC_WORDS):
            sign = self.get(2) >> 63
            self.set(1, divide(self.get(2) ^ sign, ir.larger(self.get(3), 1)) ^ sign)
        for op, choose in ((Op.MIN, ir.smaller), (Op.MAX, ir.larger)):
            with self.case(op, ARITHMETIC_WORDS):
                self.set(1, choose(self.get(2), self.get(3)))
        for op, fails in ((Op.EQUAL, Value.ne), (Op.UNEQUAL, Value.eq), (Op.AT_LEAST, Value.__lt__)):
            with self.case(op, 3):
                function.jump_if(fails(self.get(1), self.get(2)), self.stop)
        with self.case(Op.READ, 3):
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
