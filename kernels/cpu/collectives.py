"""The native routine that takes a collective through MPI's calls, and the sum of float16 values that MPI lacks.

Every collective starts by gathering a header from each rank: a digest of what the rank means to do, and its number of
rows. MPI hangs or corrupts memory if ranks disagree, so the data moves only if all digests are equal. No call blocks:
a rank that waits can yield its core, and return to Python.
"""

from __future__ import annotations

import enum
from collections.abc import Iterable

from graphjit.kernels import system
from graphjit.kernels.cpu import ir, jit, target, vmath
from graphjit.kernels.cpu.body import PARAMETERS
from graphjit.kernels.cpu.ir import I32, I64, POINTER, Cell, Function, Value

TABLE_BYTES_PER_RANK = 24  # a header, a count and a displacement
_MULTIPLIER = 0x100000001B3
_SECONDS_OF_PATIENCE = 0.05
_SPINS = 16  # before a rank starts to offer its core to others


class Kind(enum.IntEnum):
    ALLREDUCE = 0
    BROADCAST = 1
    ALLGATHER = 2


class Phase(enum.IntEnum):
    IDLE = 0
    BEGUN = 1
    ASKED = 2  # the headers are on their way
    AGREED = 3
    SENT = 4
    DONE = 5
    DISAGREED = 6


class Field(enum.IntEnum):
    """The routine's arguments. It writes the first six except ROWS, which is sent along with its neighbour DIGEST."""

    PHASE = 0
    REQUEST = enum.auto()
    DIGEST = enum.auto()
    ROWS = enum.auto()
    ALL_ROWS = enum.auto()
    UNFINISHED = enum.auto()  # whether it came back short of its goal
    GOAL = enum.auto()  # a phase
    PATIENT = enum.auto()  # whether to wait for a while, or only to let MPI make progress
    KIND = enum.auto()
    SEED = enum.auto()  # of the digest, which goes on over the sizes
    SIZES = enum.auto()
    SIZE_COUNT = enum.auto()
    TABLE = enum.auto()
    SOURCE = enum.auto()
    RESULT = enum.auto()
    COUNT = enum.auto()  # of elements; for a gather, those of one row
    RANKS = enum.auto()
    # MPI's handles, and then its functions.
    COMMUNICATOR = enum.auto()
    HEADER_TYPE = enum.auto()
    TYPE = enum.auto()
    DETAIL = enum.auto()  # the reduction's handle, or the root's rank
    TEST = enum.auto()
    GATHER_HEADERS = enum.auto()
    MOVE_DATA = enum.auto()


def digest(seed: int, sizes: Iterable[int]) -> int:
    for size in sizes:
        seed = (seed * _MULTIPLIER + size + 2**63) % 2**64 - 2**63
    return seed


class _Emitter:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.registers, self.operands, self.task, *_ = function.arguments

    def place(self, field: Field) -> Value:
        return self.registers.offset(I64, self.operands.offset(I64, int(field)).load(I64))

    def __getitem__(self, field: Field) -> Value:
        return self.place(field).load(I64)

    def __setitem__(self, field: Field, value: Value | int) -> None:
        self.place(field).store(value if isinstance(value, Value) else self.function.constant(I64, int(value)))

    def start(self, function: Field, *arguments: Value) -> None:
        """A handle is an int or a pointer, and either travels as a word. The communicator's errors are fatal."""
        self.function.call(
            self[function].to(POINTER), I32, *arguments, self[Field.COMMUNICATOR], self.place(Field.REQUEST)
        )

    def counts(self) -> tuple[Value, Value]:
        first = self[Field.TABLE].to(POINTER).offset(I64, self[Field.RANKS] * 2)
        return first, first.offset(I32, self[Field.RANKS])

    def ask(self) -> None:
        self[Field.DIGEST] = self[Field.SEED]
        with self.function.loop(0, self[Field.SIZE_COUNT]) as k:
            size = self[Field.SIZES].to(POINTER).offset(I64, k).load(I64)
            self[Field.DIGEST] = self[Field.DIGEST] * _MULTIPLIER + size
        header = self.function.constant(I64, 2), self[Field.HEADER_TYPE]
        self.start(Field.GATHER_HEADERS, self.place(Field.DIGEST), *header, self[Field.TABLE], *header)
        self[Field.PHASE] = Phase.ASKED

    def compare(self) -> None:
        self[Field.PHASE], self[Field.ALL_ROWS] = Phase.AGREED, 0
        with self.function.loop(0, self[Field.RANKS]) as rank:
            theirs, rows = (self[Field.TABLE].to(POINTER).offset(I64, rank * 2 + k).load(I64) for k in range(2))
            for table, count in zip(self.counts(), (rows, self[Field.ALL_ROWS])):
                table.offset(I32, rank).store((count * self[Field.COUNT]).to(I32))
            self[Field.ALL_ROWS] += rows
            with self.function.when(theirs.ne(self[Field.DIGEST])):
                self[Field.PHASE] = Phase.DISAGREED

    def send(self) -> None:
        source, result, count, type = (self[x] for x in (Field.SOURCE, Field.RESULT, Field.COUNT, Field.TYPE))
        calls = {
            Kind.ALLREDUCE: (source, result, count, type, self[Field.DETAIL]),
            Kind.BROADCAST: (result, count, type, self[Field.DETAIL]),
            Kind.ALLGATHER: (source, count * self[Field.ROWS], type, result, *self.counts(), type),
        }
        for kind, arguments in calls.items():
            with self.function.when(self[Field.KIND].eq(int(kind))):
                self.start(Field.MOVE_DATA, *arguments)
        self[Field.PHASE] = Phase.SENT

    def emit(self) -> None:
        function = self.function
        finished, status, spins = function.allocate(I32), function.allocate(I64, 16), Cell(self.task.like(0))
        limit = system.emit_clock(function) + system.clock_ticks(_SECONDS_OF_PATIENCE)
        with function.forever() as enough:
            phase = self[Field.PHASE]
            reached = phase.eq(int(Phase.IDLE)) | (phase >= self[Field.GOAL])
            self[Field.UNFINISHED] = (~reached | phase.eq(int(Phase.DISAGREED))).to(I64)
            function.jump_if(reached, enough)
            with function.when(phase.eq(int(Phase.BEGUN))):
                self.ask()
            with function.when(phase.eq(int(Phase.AGREED))):
                self.send()
            function.call(self[Field.TEST].to(POINTER), I32, self.place(Field.REQUEST), finished, status)
            with function.when(finished.load(I32).eq(0)):
                function.jump_if(self[Field.PATIENT].eq(0) | (system.emit_clock(function) > limit), enough)
                spins.set(spins.get() + 1)
                with function.when(spins.get() > _SPINS):
                    function.call(system.YIELD_FUNCTION, I32)
            with function.when(finished.load(I32).ne(0)):
                with function.when(self[Field.PHASE].eq(int(Phase.SENT))):
                    self[Field.PHASE] = Phase.DONE
                with function.when(self[Field.PHASE].eq(int(Phase.ASKED))):
                    self.compare()


def _render(symbol: str) -> str:
    module = ir.Module()
    _Emitter(module.define(symbol, PARAMETERS)).emit()
    return str(module)


def load() -> int:
    return jit.function("a collective", target.current(), _render).address


def _render_half_sum(symbol: str) -> str:
    module, lanes = ir.Module(target.current().register_bits), target.current().lanes(4)
    function = module.define(symbol, [POINTER] * 4)
    source, total, length, _ = function.arguments
    count, half = length.load(I32).to(I64), ir.Type("u", 16)
    whole = count & -lanes
    for start, stop, width in ((count.like(0), whole, lanes), (whole, count, 1)):
        with function.loop(start, stop, width) as k:
            a, b = (vmath.half_to_float(x.offset(half, k).load(half.times(width))) for x in (source, total))
            total.offset(half, k).store(vmath.float_to_half(a + b))
    return str(module)


def load_half_sum() -> int:
    """An MPI_User_function."""
    return jit.function("sum of halves", target.current(), _render_half_sum).address
