"""The routines that multiply one block, a register tile at a time: C[m, n] (+)= A[m, k] B[k, n].

A few rows of A stay in the first-level cache while B streams past from the second. C has room for whole tiles, and
nothing outside A and B is read.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from graphjit.kernels.cpu import ir, scalars
from graphjit.kernels.cpu.body import divide
from graphjit.kernels.cpu.ir import I64, POINTER, Cell, Function, Value
from graphjit.kernels.cpu.target import Target

Along = Literal["", "depth", "rows"]

MOST_ROWS = 8  # each row of A needs an address register
_LINE_BITS = 512
_BUSY_TOTALS = 8  # two multiply-adds a cycle, with a latency of four


class Arguments(NamedTuple):
    """The tile at row r starts at `a + r * a_tile`. For a tabled A, `a_row` and `a_column` point at offsets."""

    m: Value
    n: Value
    k: Value
    a: Value
    a_row: Value
    a_column: Value
    a_tile: Value
    b: Value
    b_row: Value
    b_column: Value
    c: Value
    c_row: Value
    accumulate: Value
    updated: Value  # the addresses of matrices that the kernel will update with C
    updated_count: Value
    updated_start: Value  # in elements, as is the stride
    updated_row: Value
    # For a tile that fetches: the bytes from a panel to the one that comes after this block, and how many of
    # them each step of depth asks for.
    ahead: Value
    pace: Value


_PARAMETERS = [POINTER if name in ("a", "b", "c", "updated") else I64 for name in Arguments._fields]


def _heights(function: Function, left: Value, heights: list[int]) -> Iterator[int]:
    """Runs the caller's code for the least of the heights that covers what is left, or else the greatest."""
    done = function.label()
    for height in heights[:-1]:
        with function.when(left <= height, rarely=True):
            yield height
            function.jump(done)
    yield heights[-1]
    function.start(done)


class Outer(NamedTuple):
    """Vectors run along the columns, of which B has whole tiles' worth, side by side."""

    bits: int
    lanes: int
    rows: int
    vectors: int  # in each row
    tabled: bool = False
    fetches: bool = False  # whether it asks for the next block of B, which is packed and too large for the cache
    along: Along = ""  # the axis along which A is contiguous and is loaded as vectors, if any

    @property
    def columns(self) -> int:
        return self.lanes * self.vectors

    def render(self, target: Target, symbol: str) -> str:
        module = ir.Module(target.register_bits)
        function = module.define(symbol, _PARAMETERS)
        x, element = Arguments(*function.arguments), ir.Type("f", self.bits)
        least = -(-_BUSY_TOTALS // self.vectors)
        is_packed = x.a_tile.ne(x.a_row) & (not self.tabled)  # then its tiles start at fixed rows
        next_row = Cell(x.m.like(0))
        with function.forever() as done:
            row = next_row.get()
            function.jump_if(row >= x.m, done)
            # Two low tiles waste less than a whole one and a low one that is nearly empty.
            left = ir.select((x.m - row > self.rows) & (x.m - row <= 2 * least) & ~is_packed, least, x.m - row)
            for height in _heights(function, left, [*range(least, self.rows, least), self.rows]):
                next_row.set(row + height)
                numbers = [ir.smaller(x.m - row - 1, i) for i in range(height)]  # rows past the edge repeat the last
                if self.tabled:
                    offsets = [x.a_row.to(POINTER).offset(I64, row + i).load(I64) for i in numbers]
                else:
                    offsets = [row * x.a_tile + i * x.a_row for i in numbers]
                rows = [x.a.offset(element, offset) for offset in offsets]
                with function.loop(0, x.n, self.columns) as column:
                    panel, c = x.b.offset(element, column * x.b_column), x.c.offset(element, row * x.c_row + column)
                    with function.when(x.accumulate.ne(0)):  # the sums so far have left the cache
                        for i in range(height):
                            ir.prefetch(c.offset(element, i * x.c_row))
                    self._fetch_updated(x, x.updated_start + row * x.updated_row + column, height)
                    ahead = panel.offset(ir.U8, x.ahead + divide(row, self.rows) * x.k * x.pace)
                    self._tile(x, rows, panel, c, ahead, is_packed | (x.m - row >= height))
        return str(module)

    def _fetch_updated(self, x: Arguments, start: Value, height: int) -> None:
        """They then arrive behind the arithmetic, often from another core."""
        element = ir.Type("f", self.bits)
        with start.function.loop(0, x.updated_count) as number:
            corner = x.updated.offset(POINTER, number).load(POINTER).offset(element, start)
            for i in range(height):
                for column in range(0, self.columns, _LINE_BITS // self.bits):
                    ir.prefetch(corner.offset(element, i * x.updated_row + column), to_write=True)

    def _tile(self, x: Arguments, rows: list[Value], panel: Value, c: Value, ahead: Value, has_rows: Value) -> None:
        """`has_rows` says whether A has memory for every row of the tile."""
        function, element = panel.function, ir.Type("f", self.bits)
        vector = element.times(self.lanes)
        totals = [[Cell(function.constant(vector, 0)) for _ in range(self.vectors)] for _ in rows]

        def add_products(step: Value, factors: Iterable[Value]) -> None:
            line = panel.offset(element, step * x.b_row)
            b = [line.offset(element, v * self.lanes).load(vector) for v in range(self.vectors)]
            if self.fetches:
                ir.prefetch(ahead.offset(ir.U8, step * x.pace))
            for factor, row in zip(factors, totals):
                for total, value in zip(row, b):
                    total.set(ir.intrinsic("fmuladd", factor, value, total.get()))

        def singly(step: Value) -> Iterator[Value]:
            offset = x.a_column.to(POINTER).offset(I64, step).load(I64) if self.tabled else step * x.a_column
            for pointer in rows:
                yield pointer.offset(element, offset).load(element).splat(self.lanes)

        done = x.k.like(0)
        if self.along == "depth":
            done = x.k & -self.lanes
            with function.loop(0, done, self.lanes) as step:
                a = [pointer.offset(element, step).load(vector) for pointer in rows]
                for lane in range(self.lanes):
                    add_products(step + lane, [value.shuffle([lane] * self.lanes) for value in a])
        elif self.along == "rows":
            done = ir.select(has_rows, x.k, 0)
            with function.loop(0, done) as step:
                add_products(step, self._in_lanes(rows[0].offset(element, step * x.a_column), len(rows)))
        with function.loop(done, x.k) as step:
            add_products(step, singly(step))
        places = [
            (c.offset(element, x.c_row * i + v * self.lanes), total)
            for i, row in enumerate(totals)
            for v, total in enumerate(row)
        ]
        _finish(places, x.accumulate)

    def _in_lanes(self, first: Value, count: int) -> Iterator[Value]:
        """Each of `count` neighbouring elements in every lane, from as few loads as cover just those."""
        element, start = ir.Type("f", self.bits), 0
        while start < count:
            size = min(self.lanes, 1 << (count - start).bit_length() - 1)
            piece = first.offset(element, start).load(element.times(size))
            yield from (piece.lane(lane).splat(self.lanes) for lane in range(size))
            start += size


class Inner(NamedTuple):
    """Vectors run along the depth, where both operands are contiguous: no lane is wasted on few rows or columns."""

    bits: int
    lanes: int
    rows: int
    columns: int

    def render(self, target: Target, symbol: str) -> str:
        module = ir.Module(target.register_bits)
        function = module.define(symbol, _PARAMETERS)
        x, element = Arguments(*function.arguments), ir.Type("f", self.bits)
        with function.loop(0, x.m, self.rows) as row, function.loop(0, x.n, self.columns) as column:
            a = [x.a.offset(element, ir.smaller(x.m - 1, row + i) * x.a_row) for i in range(self.rows)]
            b = [x.b.offset(element, ir.smaller(x.n - 1, column + j) * x.b_column) for j in range(self.columns)]
            # Each tile fetches one of the next rows of A, so that they arrive from memory while these are reused.
            later = ir.select(x.n > self.columns, divide(column, self.columns) + self.rows, 0)
            ahead = x.a.offset(element, (row + later) * x.a_row)
            self._tile(x, a, b, x.c.offset(element, row * x.c_row + column), ahead)
        return str(module)

    def _tile(self, x: Arguments, a: list[Value], b: list[Value], c: Value, ahead: Value) -> None:
        function, element = c.function, ir.Type("f", self.bits)
        vector = element.times(self.lanes)
        totals = {(i, j): Cell(function.constant(vector, 0)) for i in range(len(a)) for j in range(len(b))}

        def add_products(step: Value, mask: Value | None) -> None:
            # The shorter side stays in registers while the other passes through one.
            swapped = len(a) > len(b)
            held, passing = (b, a) if swapped else (a, b)
            values = [pointer.offset(element, step).load(vector, mask) for pointer in held]
            for j, pointer in enumerate(passing):
                other = pointer.offset(element, step).load(vector, mask)
                for i, value in enumerate(values):
                    total = totals[(j, i) if swapped else (i, j)]
                    total.set(ir.intrinsic("fmuladd", value, other, total.get()))

        whole = x.k & -self.lanes
        with function.loop(0, whole, self.lanes) as step:
            add_products(step, None)
            if min(self.rows, self.columns) > 1:
                ir.prefetch(ahead.offset(element, step))
        with function.when(whole < x.k):
            add_products(whole, function.vector(ir.I32, range(self.lanes)) < (x.k - whole).to(ir.I32))
        places = [
            (c.offset(element, x.c_row * i + j), Cell(scalars.combine_lanes("add", total.get())))
            for (i, j), total in totals.items()
        ]
        _finish(places, x.accumulate)


def _finish(places: list[tuple[Value, Cell]], accumulate: Value) -> None:
    with accumulate.function.when(accumulate.ne(0)):
        for place, total in places:
            total.set(total.get() + place.load(total.type))
    for place, total in places:
        place.store(total.get())
