"""Emits the driver's keyed stores: the tensors and counters that TensorArrays and stacks keep during one run.

A hash table with linear probing points into memory that is handed out in order. An entry counts only if it bears the
store's stamp, so emptying the store costs nothing. When either part is full, the instruction notes what it wants and
stops; Python makes room and has it run again. An entry also keeps what it held before the present epoch, so that the
changes of a plan which fails can be undone.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from graphjit.kernels.cpu import ir
from graphjit.kernels.cpu.ir import Cell, Value
from graphjit.kernels.instructions import SPARE_STORE, STORE

if TYPE_CHECKING:
    from graphjit.kernels.cpu.driver import Emitter

# The words of a store's header.
TABLE, CAPACITY, ENTRIES, STAMP, MEMORY, MEMORY_BYTES, BYTES_USED = range(7)
EPOCH, CHANGED, WANTED_ENTRIES, WANTED_BYTES, HEADER_WORDS = range(7, 12)
# The words of an entry. A counter keeps its value in DATA. SHAPE points at a rank followed by sizes, or is null.
ENTRY_STAMP, KEY, DATA, SHAPE, ENTRY_EPOCH, OLD_DATA, OLD_SHAPE, ENTRY_WORDS = 0, 1, 4, 5, 6, 7, 8, 9
MIXERS = (0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9)


def _word(base: Value, index: Value | int) -> Value:
    return base.offset(ir.I64, index)


class Store:
    """Every instruction but RESET starts with the operands: result, list, instance, index."""

    def __init__(self, machine: Emitter) -> None:
        self.machine, self.function = machine, machine.function

    def _place(self, index: int, store: int = STORE) -> Value:
        return _word(self.machine.fixed(store).to(ir.POINTER), index)

    def _field(self, index: int, store: int = STORE) -> Value:
        return self._place(index, store).load(ir.I64)

    def reset(self) -> None:
        stamp = self._field(STAMP) + 1
        for index, value in ((STAMP, stamp), (ENTRIES, stamp.like(0)), (BYTES_USED, stamp.like(0))):
            self._place(index).store(value)

    def _stop_if(self, full: Value, index: int, wanted: Value, store: int = STORE) -> None:
        with self.function.when(full, rarely=True):
            self._place(index, store).store(wanted)
            self.function.jump_if(full, self.machine.stop)

    def _require_entries(self, count: Value | int) -> None:
        wanted = self._field(ENTRIES) + count
        self._stop_if(wanted * 2 >= self._field(CAPACITY), WANTED_ENTRIES, wanted)

    def _find(self, index: Value, writing: bool) -> tuple[Value, Value]:
        """The entry for a key, and whether it holds a tensor. For `writing` it is made if need be."""
        function, stamp, mask = self.function, self._field(STAMP), self._field(CAPACITY) - 1
        key = [self.machine.get(2), self.machine.get(3), index]
        mixed = key[0] * MIXERS[0] + key[1] * MIXERS[1] + key[2] * MIXERS[2]
        place = Cell(mixed ^ (mixed >> 32))
        with function.forever() as settled:
            entry = _word(self._field(TABLE).to(ir.POINTER), (place.get() & mask) * ENTRY_WORDS)
            present = _word(entry, ENTRY_STAMP).load(ir.I64).eq(stamp)
            same = [_word(entry, KEY + k).load(ir.I64).eq(part) for k, part in enumerate(key)]
            function.jump_if(~present | same[0] & same[1] & same[2], settled)
            place.set(place.get() + 1)
        if writing:
            with function.when(~present):
                self._place(ENTRIES).store(self._field(ENTRIES) + 1)
                for k, word in enumerate([stamp, *key, stamp.like(0), stamp.like(0), stamp.like(-1)]):
                    _word(entry, k).store(word)
            with function.when(_word(entry, ENTRY_EPOCH).load(ir.I64).ne(self._field(EPOCH))):
                _word(entry, ENTRY_EPOCH).store(self._field(EPOCH))
                _word(entry, OLD_DATA).store(_word(entry, DATA).load(ir.I64))
                _word(entry, OLD_SHAPE).store(_word(entry, SHAPE).load(ir.I64))
                self._place(CHANGED).store(stamp.like(1))
        return entry, present & _word(entry, SHAPE).load(ir.I64).ne(0)

    def _take(self, size: Value, store: int = STORE) -> Value:
        start, padded = self._field(BYTES_USED, store), size + 63 & -64
        left = self._field(MEMORY_BYTES, store) - start
        self._stop_if(padded.to(ir.U64) > left.to(ir.U64), WANTED_BYTES, padded, store)
        self._place(BYTES_USED, store).store(start + padded)
        return self._field(MEMORY, store).to(ir.POINTER).offset(ir.U8, start)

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
        self._require_entries(1)
        counter = _word(self._find(machine.get(4), writing=True)[0], DATA)
        before = counter.load(ir.I64)
        counter.store(ir.larger(before + machine.get(5), machine.get(6)))
        machine.set(1, before)

    def put(self) -> None:
        machine, function = self.machine, self.function
        count, rank, row_bytes = machine.get(6), machine.literal(9), self._row_bytes(9)
        self._require_entries(count)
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
            entry, present = self._find(self._position(row), writing=True)
            taken.set(taken.get() + present.to(ir.I64))
            _word(entry, DATA).store(data.offset(ir.U8, row * row_bytes))
            _word(entry, SHAPE).store(shape)
        machine.set(1, taken.get())

    def _shape_of(self, entry: Value, present: Value) -> tuple[Value, Value]:
        """An entry's sizes, and whether it is there with the rank that the instruction expects."""
        shape = _word(entry, SHAPE).load(ir.POINTER)
        return _word(shape, 1), present & shape.load(ir.I64, present).eq(self.machine.literal(10))

    def get(self) -> None:
        machine, function = self.machine, self.function
        count, rank = machine.get(6), machine.literal(10)
        first, present = self._find(self._position(0), writing=False)
        sizes, fits = self._shape_of(first, present & (count > 0))
        with function.loop(0, rank) as axis, function.when((machine.literal(9) >> axis & 1).ne(0)):
            machine.set(axis + 11, _word(sizes, axis).load(ir.I64, fits))
        row_bytes, found, target = self._row_bytes(10), Cell(count.like(0)), Cell(sizes)
        with function.when(count.ne(1) | ~present):
            target.set(self._take(row_bytes * count, SPARE_STORE))
        with function.loop(0, count) as row:
            entry, present = self._find(self._position(row), writing=False)
            sizes, same_rank = self._shape_of(entry, present)
            same = Cell(same_rank)
            with function.loop(0, rank) as axis:
                same.set(same.get() & _word(sizes, axis).load(ir.I64, same_rank).eq(machine.get(axis + 11)))
            found.set(ir.select(present & ~same.get() | (found.get() < 0), -1, found.get() + present.to(ir.I64)))
            with function.when(count.eq(1) & present):  # a single element is used where it lies
                target.set(_word(entry, DATA).load(ir.POINTER))
                with function.when(~same.get()):
                    target.set(self._take(row_bytes, SPARE_STORE))
            place = target.get().offset(ir.U8, row * row_bytes)
            with function.when(same.get() & count.ne(1)):
                function.call("memmove", ir.POINTER, place, _word(entry, DATA).load(ir.POINTER), row_bytes)
            with function.when(~same.get()):
                function.call("memset", ir.POINTER, place, function.constant(ir.I32, 0), row_bytes)
        machine.set(7, target.get().to(ir.I64))
        machine.set(1, found.get())
