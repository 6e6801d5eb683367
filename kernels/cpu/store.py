"""Emits the driver's keyed store: the tensors and counters that TensorArrays and stacks keep during one run.

A hash table with linear probing points into memory that is handed out in order. An entry counts only if it bears the
present run's stamp, so emptying the store costs nothing. When either part is full, the instruction stops; Python makes
it larger and starts the run again.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from graphjit.kernels.cpu import ir
from graphjit.kernels.cpu.ir import Cell, Value

if TYPE_CHECKING:
    from graphjit.kernels.cpu.driver import Emitter

# The words of the store's header, which a fixed register points at.
TABLE, CAPACITY, ENTRIES, STAMP, MEMORY, MEMORY_BYTES, BYTES_USED, HEADER_WORDS = range(8)
# The words of an entry. A counter keeps its value in _DATA; _SHAPE points at a rank followed by sizes.
_STAMP, _KEY, _DATA, _SHAPE, ENTRY_WORDS = 0, 1, 4, 5, 6
_MIXERS = (0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9)


def _word(base: Value, index: Value | int) -> Value:
    return base.offset(ir.I64, index)


class Store:
    """Every instruction but RESET starts with the operands: result, list, instance, index."""

    def __init__(self, machine: Emitter, header: Value) -> None:
        self.machine, self.function, self.header = machine, machine.function, header

    def _field(self, index: int) -> Value:
        return _word(self.header, index).load(ir.I64)

    def reset(self) -> None:
        stamp = self._field(STAMP) + 1
        for index, value in ((STAMP, stamp), (ENTRIES, stamp.like(0)), (BYTES_USED, stamp.like(0))):
            _word(self.header, index).store(value)

    def _find(self, index: Value, create: bool) -> tuple[Value, Value]:
        """The entry for a key, and whether it was there."""
        function, stamp, mask = self.function, self._field(STAMP), self._field(CAPACITY) - 1
        key = [self.machine.get(2), self.machine.get(3), index]
        mixed = key[0] * _MIXERS[0] + key[1] * _MIXERS[1] + key[2] * _MIXERS[2]
        place = Cell(mixed ^ (mixed >> 32))
        with function.forever() as settled:
            entry = _word(self._field(TABLE).to(ir.POINTER), (place.get() & mask) * ENTRY_WORDS)
            present = _word(entry, _STAMP).load(ir.I64).eq(stamp)
            same = [_word(entry, _KEY + k).load(ir.I64).eq(part) for k, part in enumerate(key)]
            function.jump_if(~present | same[0] & same[1] & same[2], settled)
            place.set(place.get() + 1)
        if create:
            with function.when(~present):
                count = self._field(ENTRIES) + 1
                _word(self.header, ENTRIES).store(count)
                function.jump_if(count * 2 > mask, self.machine.stop)
                for k, word in enumerate([stamp, *key, stamp.like(0)]):
                    _word(entry, k).store(word)
        return entry, present

    def _take(self, size: Value) -> Value:
        start = self._field(BYTES_USED)
        end = start + (size + 63 & -64)
        _word(self.header, BYTES_USED).store(end)
        self.function.jump_if(end.to(ir.U64) > self._field(MEMORY_BYTES).to(ir.U64), self.machine.stop)
        return self._field(MEMORY).to(ir.POINTER).offset(ir.U8, start)

    def _position(self, row: Value | int) -> Value:
        """Operand 4, or if operand 5 points at any, one of those."""
        indices = self.machine.get(5)
        return _word(indices.to(ir.POINTER), row).load(
            ir.I64, indices.ne(0) & (self.machine.get(6) > 0)
        ) + self.machine.get(4)

    def _row_bytes(self, rank_at: int) -> Value:
        size = Cell(self.machine.literal(8))
        with self.function.loop(0, self.machine.literal(rank_at)) as axis:
            size.set(size.get() * self.machine.get(axis + rank_at + 1))
        return size.get()

    def take(self) -> None:
        self.machine.set(1, self._take(self.machine.get(2)).to(ir.I64))

    def tally(self) -> None:
        machine = self.machine
        counter = _word(self._find(machine.get(4), create=True)[0], _DATA)
        before = counter.load(ir.I64)
        counter.store(ir.larger(before + machine.get(5), machine.get(6)))
        machine.set(1, before)

    def put(self) -> None:
        machine, function = self.machine, self.function
        count, rank, row_bytes = machine.get(6), machine.literal(9), self._row_bytes(9)
        shape, source = self._take((rank + 1) * 8), machine.get(7)
        shape.store(rank)
        with function.loop(0, rank) as axis:
            _word(shape, axis + 1).store(machine.get(axis + 10))
        kept = Cell(source.to(ir.POINTER))
        with function.when((source - self._field(MEMORY)).to(ir.U64) >= self._field(BYTES_USED).to(ir.U64)):
            kept.set(self._take(row_bytes * count))  # what is in the store already never changes, and needs no copy
            function.call("memmove", ir.POINTER, kept.get(), source.to(ir.POINTER), row_bytes * count)
        data = kept.get()
        taken = Cell(count.like(0))
        with function.loop(0, count) as row:
            entry, present = self._find(self._position(row), create=True)
            taken.set(taken.get() + present.to(ir.I64))
            _word(entry, _DATA).store(data.offset(ir.U8, row * row_bytes))
            _word(entry, _SHAPE).store(shape)
        machine.set(1, taken.get())

    def _shape_of(self, entry: Value, present: Value) -> tuple[Value, Value]:
        """An entry's sizes, and whether it is there with the rank that the instruction expects."""
        shape = _word(entry, _SHAPE).load(ir.POINTER)
        return _word(shape, 1), present & shape.load(ir.I64, present).eq(self.machine.literal(10))

    def get(self) -> None:
        machine, function = self.machine, self.function
        count, rank = machine.get(6), machine.literal(10)
        first, present = self._find(self._position(0), create=False)
        sizes, fits = self._shape_of(first, present & (count > 0))
        with function.loop(0, rank) as axis, function.when((machine.literal(9) >> axis & 1).ne(0)):
            machine.set(axis + 11, _word(sizes, axis).load(ir.I64, fits))
        row_bytes, found, target = self._row_bytes(10), Cell(count.like(0)), Cell(sizes)
        with function.when(count.ne(1) | ~present):
            target.set(self._take(row_bytes * count))
        with function.loop(0, count) as row:
            entry, present = self._find(self._position(row), create=False)
            sizes, same_rank = self._shape_of(entry, present)
            same = Cell(same_rank)
            with function.loop(0, rank) as axis:
                same.set(same.get() & _word(sizes, axis).load(ir.I64, same_rank).eq(machine.get(axis + 11)))
            found.set(ir.select(present & ~same.get() | (found.get() < 0), -1, found.get() + present.to(ir.I64)))
            with function.when(count.eq(1) & present):  # a single element is used where it lies
                target.set(_word(entry, _DATA).load(ir.POINTER))
                with function.when(~same.get()):
                    target.set(self._take(row_bytes))
            place = target.get().offset(ir.U8, row * row_bytes)
            with function.when(same.get() & count.ne(1)):
                function.call("memmove", ir.POINTER, place, _word(entry, _DATA).load(ir.POINTER), row_bytes)
            with function.when(~same.get()):
                function.call("memset", ir.POINTER, place, function.constant(ir.I32, 0), row_bytes)
        machine.set(7, target.get().to(ir.I64))
        machine.set(1, found.get())
