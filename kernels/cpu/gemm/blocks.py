"""The routine that runs one task's share of a product, block by block, and calls its kernel back on each strip.

Tasks form a grid over the rows (of the whole batch) and the columns. A block of B is packed once, and stays in the
second-level cache while strips of A pass. A finished strip is still in the first when the kernel's passes read it.
"""

from __future__ import annotations

import enum

from graphjit.kernels import system
from graphjit.kernels.cpu import ir
from graphjit.kernels.cpu.body import divide, divide_up
from graphjit.kernels.cpu.ir import I64, POINTER, Cell, Function, Value
from graphjit.kernels.cpu.rows import share

_CACHE_SCALE = 2 if system.IS_ARM else 1  # Neoverse's and Apple's caches are from 64 KB and 1 MB up, twice x86's least
B_BYTES = _CACHE_SCALE * 192 << 10  # for a block of B, unless whole rows are wider
_STRIP_BYTES = _CACHE_SCALE * 16 << 10
_MOST_STRIP_TILES = 16
_MOST_COLUMNS, _MOST_STREAMED_COLUMNS = 1024, 4096
_PACKING_ROWS = 12  # packing a panel of B costs about as much as multiplying it by this many rows
_CONTESTED_COLUMNS = 16  # the cost, for each row and updated matrix, of sharing that row with another task
_MOST_STREAMED_ROWS = 32
_STREAMED_DEPTH = 16  # rows of B that the processor can prefetch at once

# What callbacks take first, then the task, the number of tasks, the description and the routine's own scratch memory.
PARAMETERS = [POINTER] * 3 + [I64, I64, POINTER, POINTER]

# Where things are in the task's scratch memory.
_ROW_TABLE, _DEPTH_TABLE, _PACKED_A = 0, 2 << 10, 16 << 10
_PACKED_B = _PACKED_A + (272 << 10)
_RESULT = _PACKED_B + (1280 << 10)
_RESULT_BYTES = 1 << 20
SCRATCH_BYTES = _RESULT + _RESULT_BYTES + (384 << 10)  # the last tile of rows, and a pass's last vector, reach further


class Field(enum.IntEnum):
    """The words that describe a product. Strides count elements. A routine or callback that is not needed is null."""

    MEMBERS = 0  # of the batch
    M = enum.auto()
    N = enum.auto()
    K = enum.auto()
    SPLIT = enum.auto()  # whether the members share the depth out, instead of having operands of their own
    A = enum.auto()
    A_ROW = enum.auto()
    A_COLUMN = enum.auto()
    B = enum.auto()
    B_ROW = enum.auto()
    B_COLUMN = enum.auto()
    ITEMSIZE = enum.auto()
    WHOLE_ROWS = enum.auto()
    UNIT = enum.auto()  # columns are cut at multiples of this
    TILE_ROWS = enum.auto()
    TILE_COLUMNS = enum.auto()
    MOST_DEPTH = enum.auto()
    PACKED_B_ROW = enum.auto()
    MULTIPLY = enum.auto()
    PACK_B = enum.auto()
    PACK_A = enum.auto()
    UPDATED = enum.auto()  # the addresses of M × N matrices that the kernel overwrites
    UPDATED_COUNT = enum.auto()
    IMAGES = enum.auto()  # the address of more words, for `winograd.blocks`
    # Callbacks take the kernel's first two arguments and its scratch memory, and then these.
    LOCATE = enum.auto()  # (member, this description): sets A and B
    ROW_OFFSETS = enum.auto()  # (first, end, table): for an A that has no strides
    DEPTH_OFFSETS = enum.auto()
    FINISH = enum.auto()  # (member, top, bottom, left, right, the strip, its width)


def round_up(size: Value, multiple: Value | int) -> Value:
    return divide_up(size, multiple) * multiple


def even_step(size: Value, most: Value, unit: Value | int) -> Value:
    """Cuts a size into steps of whole units, as few as `most` allows: a short last one would waste its packing."""
    units = ir.larger(divide_up(size, unit), 1)
    return divide_up(units, divide_up(units, ir.larger(divide(most, unit), 1))) * unit


class Task:
    """Reads the description, and finds this task's share of the work."""

    def __init__(self, function: Function) -> None:
        self.function = function
        *self.context, self.task, self.tasks, self.description, self.scratch = function.arguments

    def __getitem__(self, field: Field) -> Value:
        return self.description.offset(I64, int(field)).load(I64)

    def at(self, pointer: Value, elements: Value) -> Value:
        return pointer.offset(ir.U8, elements * self[Field.ITEMSIZE])

    def own(self, start: int) -> Value:
        return self.scratch.offset(ir.U8, start)

    def call_back(self, field: Field, *arguments: Value) -> None:
        with self.function.when(self[field].ne(0)):
            self.function.call_void(self[field].to(POINTER), *self.context, *arguments)

    def _column_tasks(self, rows: Value, units: Value) -> Value:
        """The divisor of the number of tasks that leaves the busiest of them the least to do."""
        function, tasks = self.function, self.tasks
        best, least = Cell(tasks.like(1)), Cell(tasks.like(2**62))
        packing = ir.select(self[Field.PACK_B].ne(0), tasks.like(_PACKING_ROWS), 2)
        with function.loop(1, ir.select(self[Field.WHOLE_ROWS].ne(0), 0, tasks) + 1) as across:
            down = divide(tasks, across)
            height = divide_up(rows, down)
            repacked = packing * divide_up(height, self[Field.M]) * 2
            # Reading a row of A costs about as much as four more columns, and more if another core has written it.
            work = (height * 2 + repacked) * (divide_up(units, across) * self[Field.UNIT]) + height * 16
            # The processor prefetches past the end of a part of a row, and so takes lines that a neighbour is updating.
            work = work + ir.select(across > 1, height * self[Field.UPDATED_COUNT] * _CONTESTED_COLUMNS, 0)
            with function.when((down * across).eq(tasks) & (work < least.get())):
                best.set(across)
                least.set(work)
        return best.get()

    def grid(self, rows: Value) -> tuple[tuple[Value, Value], tuple[Value, Value]]:
        """Its rows and its columns. A task that has none returns."""
        n, unit = self[Field.N], self[Field.UNIT]
        with self.function.when(rows.eq(0) | n.eq(0)):
            self.function.leave()
        units = divide_up(n, unit)
        across = self._column_tasks(rows, units)
        down = divide(self.task, across)
        left, right = (ir.smaller(x * unit, n) for x in share(units, self.task - down * across, across))
        with self.function.when(left >= right):
            self.function.leave()
        return share(rows, down, divide(self.tasks, across)), (left, right)


class _Emitter(Task):
    def emit(self) -> None:
        function, m = self.function, self[Field.M]
        (first, end), (left, right) = self.grid(self[Field.MEMBERS] * m)
        with function.loop(divide(first, m), divide_up(end, m)) as member:
            self.call_back(Field.LOCATE, member, self.description)
            self._member(member, ir.larger(first - member * m, 0), ir.smaller(end - member * m, m), left, right)

    def _member(self, member: Value, top: Value, bottom: Value, left: Value, right: Value) -> None:
        function, itemsize, tile_rows = self.function, self[Field.ITEMSIZE], self[Field.TILE_ROWS]
        split = self[Field.SPLIT].ne(0)
        start, end = share(self[Field.K], ir.select(split, member, 0), ir.select(split, self[Field.MEMBERS], 1))
        # With few rows B is read where it is, and then a long row at a time if its rows are far apart.
        readable = self[Field.B_COLUMN].eq(1) & (self[Field.PACKED_B_ROW] > 1) & self[Field.PACK_B].ne(0)
        far = self[Field.B_ROW] * itemsize >= 1024
        few = ir.smaller(divide(self[Field.TILE_COLUMNS] * 3, 4), _MOST_STREAMED_ROWS)  # wide tiles make packing dearer
        streamed = readable & far & (self[Field.M] <= few) & (self[Field.K] * self[Field.N] * itemsize > B_BYTES)
        near = self[Field.B_ROW] <= 2 * self[Field.TILE_COLUMNS]
        self.in_place = readable & (streamed | near | (bottom - top <= _PACKING_ROWS))
        streams = ir.select(self[Field.M] <= 4, end.like(_STREAMED_DEPTH), 2 * _STREAMED_DEPTH)
        depth = even_step(end - start, ir.select(streamed, streams, self[Field.MOST_DEPTH]), 16)
        widest = ir.smaller(divide(depth.like(B_BYTES), depth * itemsize), _MOST_COLUMNS)
        widest = ir.select(streamed | self[Field.WHOLE_ROWS].ne(0), _MOST_STREAMED_COLUMNS, widest)
        self.width = even_step(right - left, widest, self[Field.UNIT])
        row_bytes = self.width * itemsize
        tiles = divide(depth.like(_STRIP_BYTES), row_bytes * tile_rows)
        fewest = ir.select(self[Field.PACK_A].ne(0), tiles.like(8), 2)  # so that packing reads several whole lines
        tallest = divide(depth.like(_RESULT_BYTES), row_bytes)
        self.strip = ir.smaller(ir.smaller(ir.larger(tiles, fewest), _MOST_STRIP_TILES), divide(tallest, tile_rows))
        self.strip = self.strip * tile_rows
        # Over several steps of depth, the sums of all of a block's rows wait in scratch memory.
        self.waiting = end - start > depth
        most_rows = ir.select(self.waiting, ir.smaller(ir.larger(self.width * 6, 512), tallest), bottom - top + 16)
        height = even_step(bottom - top, most_rows, tile_rows)
        with (
            function.loop(top, bottom, height) as upper,
            function.loop(left, right, self.width) as column,
            function.loop(start, ir.larger(end, start + 1), depth) as step,  # a depth of 0 still zeroes the block
        ):
            rows, columns = (
                (upper, ir.smaller(upper + height, bottom)),
                (column, ir.smaller(column + self.width, right)),
            )
            last = step + depth >= end
            onward = (start - step) * self[Field.B_ROW] + self.width * self[Field.B_COLUMN]
            self.ahead = ir.select(last, onward, depth * self[Field.B_ROW]) * itemsize
            self._block(member, rows, columns, (step, ir.smaller(step + depth, end)), step - start, last)

    def _block(
        self, member: Value, rows: tuple[Value, Value], columns: tuple[Value, Value], deep: tuple[Value, Value],
        accumulate: Value, last: Value,
    ) -> None:  # fmt: skip
        function, k, n = self.function, deep[1] - deep[0], columns[1] - columns[0]
        b_row, b_column, tile_columns = self[Field.B_ROW], self[Field.B_COLUMN], self[Field.TILE_COLUMNS]
        b = self.at(self[Field.B].to(POINTER), deep[0] * b_row + columns[0] * b_column)
        direct = ir.select(
            self[Field.PACK_B].eq(0), n, ir.select(self.in_place, divide(n, tile_columns), 0) * tile_columns
        )
        packed_column = Cell(k)
        with function.when(direct < n):
            source = k, n - direct, self.at(b, direct * b_column), b_row, b_column
            packed_column.set(function.call(self[Field.PACK_B].to(POINTER), I64, *source, self.own(_PACKED_B)))
        self.call_back(Field.DEPTH_OFFSETS, *deep, self.own(_DEPTH_TABLE))
        # Each row of tiles asks for its share of the next block, a little with each step: bursts stall the processor.
        pace = divide_up(tile_columns * self[Field.ITEMSIZE], divide_up(rows[1] - rows[0], self[Field.TILE_ROWS]))
        with function.loop(*rows, self.strip) as top:
            ahead = self.ahead + divide(top - rows[0], self[Field.TILE_ROWS]) * k * pace, pace
            bottom = ir.smaller(top + self.strip, rows[1])
            sums = self.at(self.own(_RESULT), ir.select(self.waiting, top - rows[0], 0) * self.width)
            a, multiply = self._strip_of_a(top, bottom, deep[0], k), self[Field.MULTIPLY].to(POINTER)
            updated = self[Field.UPDATED].to(POINTER), ir.select(last, self[Field.UPDATED_COUNT], 0)
            corner = top * self[Field.N] + columns[0]
            with function.when(direct > 0):
                result = sums, self.width, accumulate, *updated, corner, self[Field.N]
                function.call_void(multiply, bottom - top, direct, k, *a, b, b_row, b_column, *result, *ahead)
            with function.when(direct < n):
                packed = self.own(_PACKED_B), self[Field.PACKED_B_ROW], packed_column.get()
                result = self.at(sums, direct), self.width, accumulate, *updated, corner + direct, self[Field.N]
                function.call_void(multiply, bottom - top, n - direct, k, *a, *packed, *result, *ahead)
            with function.when(last):
                self.call_back(Field.FINISH, member, top, bottom, *columns, sums, self.width)

    def _strip_of_a(self, top: Value, bottom: Value, step: Value, k: Value) -> list[Value]:
        """Its address, and the strides between rows, steps of depth and tiles."""
        function, a_row, a_column = self.function, self[Field.A_ROW], self[Field.A_COLUMN]
        start = self.at(self[Field.A].to(POINTER), top * a_row + step * a_column)
        cells = [Cell(x) for x in (start, a_row, a_column, a_row)]
        with function.when(self[Field.PACK_A].ne(0)):
            source = k, bottom - top, start, a_column, a_row
            stride = function.call(self[Field.PACK_A].to(POINTER), I64, *source, self.own(_PACKED_A))
            for cell, value in zip(cells, (self.own(_PACKED_A), k.like(1), self[Field.TILE_ROWS], stride)):
                cell.set(value)
        with function.when(self[Field.ROW_OFFSETS].ne(0)):
            self.call_back(Field.ROW_OFFSETS, top, bottom, self.own(_ROW_TABLE))
            cells[1].set(self.own(_ROW_TABLE).to(I64))
            cells[2].set(self.own(_DEPTH_TABLE).to(I64))
        return [cell.get() for cell in cells]


def render(symbol: str) -> str:
    module = ir.Module()
    _Emitter(module.define(symbol, PARAMETERS)).emit()
    return str(module)
