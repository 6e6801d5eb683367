"""The generated routine that multiplies one cache-sized block of matrices, a register tile at a time.

Strides are arguments, so one routine serves every product with the same tile, and a kernel compiles only its epilogue.
Each element is summed in order of depth, so the result does not depend on how the blocks are cut.
"""

from __future__ import annotations

from typing import NamedTuple

from graphjit.kernels import loops
from graphjit.kernels.cpu import ir
from graphjit.kernels.cpu.body import divide
from graphjit.kernels.cpu.ir import Cell, Function, Value
from graphjit.kernels.cpu.target import Target
from graphjit.kernels.loops import Matrix, Product

PANEL_BYTES = 1 << 14  # a packed panel of B stays in the first-level cache
_MOST_TILE_ROWS = 8  # each row of A needs an address register
_ROWS_WORTH_PACKING = 24


class Gemm(NamedTuple):
    bits: int
    lanes: int
    rows: int  # of a register tile
    vectors: int  # in each of its rows
    b_layout: str  # which way B is contiguous: "rows", "columns" or "neither"
    pack_a: bool

    @property
    def columns(self) -> int:
        return self.lanes * self.vectors

    @property
    def depth(self) -> int:
        """The most that one call may take."""
        return min(max(PANEL_BYTES * 8 // (self.columns * self.bits), 128), 256) // self.lanes * self.lanes


def choose(product: Product, target: Target) -> Gemm:
    itemsize = product.result.dtype.itemsize
    lanes, columns = target.lanes(itemsize), loops.estimate(product.columns)

    def rows(vectors: int) -> int:
        return min((target.vector_registers - vectors - 1) // vectors, _MOST_TILE_ROWS)

    def cycles(vectors: int) -> tuple[float, int]:
        """For one row of A and one step of depth, at two multiplies or loads a cycle, with a latency of four."""
        tile = max(rows(vectors) * vectors / 2, (rows(vectors) + vectors) / 2, 4) + 0.25
        return round(-(-columns // (vectors * lanes)) * tile / rows(vectors), 3), vectors

    vectors = min(range(1, 5 if target.vector_registers > 16 else 4), key=cycles)
    b_layout = "rows" if product.b.column_stride == 1 else "columns" if product.b.row_stride == 1 else "neither"
    a = product.a
    across = isinstance(a, Matrix) and a.row_stride == 1 and loops.estimate(a.column_stride) * itemsize >= 512
    return Gemm(8 * itemsize, lanes, rows(vectors), vectors, b_layout, across and columns > 2 * vectors * lanes)


def _transposed(rows: list[Value]) -> list[Value]:
    """Transposes a square of vectors by swapping ever smaller blocks."""
    count, rows = len(rows), list(rows)
    size = count // 2
    while size:
        low = [k if not k & size else count + k - size for k in range(count)]
        high = [k + size if not k & size else count + k for k in range(count)]
        for i in (i for i in range(count) if not i & size):
            rows[i], rows[i + size] = rows[i].shuffle(low, rows[i + size]), rows[i].shuffle(high, rows[i + size])
        size //= 2
    return rows


class _Emitter:
    """C[m, n] (+)= A[m, k] B[k, n]. C has room for whole tiles; nothing outside A and B is read."""

    def __init__(self, function: Function, gemm: Gemm) -> None:
        self.function, self.gemm = function, gemm
        self.element = ir.Type("f", gemm.bits)
        self.vector = self.element.times(gemm.lanes)
        (self.m, self.n, self.k, self.a, self.a_row, self.a_column, self.b, self.b_row, self.b_column) = (
            function.arguments[:9]
        )
        self.c, self.c_row, self.accumulate, self.packed_b, self.packed_a = function.arguments[9:]

    def at(self, pointer: Value, index: Value | int) -> Value:
        return pointer.offset(self.element, index)

    def emit(self) -> None:
        function, gemm = self.function, self.gemm
        tile_step = self.a_row
        if gemm.pack_a:
            self._pack_a()
            tile_step = self.k
            self.a, self.a_row, self.a_column = self.packed_a, self.k.like(1), self.k.like(gemm.rows)
        with function.loop(0, self.n, gemm.columns) as column:
            panel, panel_row = self._panel(column)
            with function.loop(0, self.m, gemm.rows) as row:
                a, c = self.at(self.a, row * tile_step), self.at(self.c, row * self.c_row + column)
                left, done = self.m - row, function.label()
                for height in sorted({1, gemm.rows // 2}):
                    with function.when(left <= height, rarely=True):
                        self._tile(height, left, a, panel, panel_row, c)
                        function.jump(done)
                self._tile(gemm.rows, left, a, panel, panel_row, c)
                function.start(done)

    def _pack_a(self) -> None:
        """Lays the tiles of a transposed A one after another: its own stride would thrash the caches."""
        function, rows = self.function, self.gemm.rows
        piece, whole = self.element.times(rows), divide(self.m, rows) * rows
        with function.loop(0, self.k) as step:
            source, target = self.at(self.a, step * self.a_column), self.at(self.packed_a, step * rows)
            with function.loop(0, whole, rows) as row:
                self.at(target, row * self.k).store(self.at(source, row).load(piece))
            with function.loop(whole, self.m) as row:
                self.at(target, whole * self.k + row - whole).store(self.at(source, row).load(self.element))

    def _panel(self, column: Value) -> tuple[Value, Value]:
        """A tile's width of B with contiguous rows, and the distance between them."""
        function, gemm = self.function, self.gemm
        source, width = self.at(self.b, column * self.b_column), self.n - column
        if gemm.b_layout != "rows":
            self._pack_columns(source, width)
            return self.packed_b, column.like(gemm.columns)
        pack = (width < gemm.columns) | (self.m > _ROWS_WORTH_PACKING) & (self.b_row > 2 * gemm.columns)
        with function.when(pack):
            numbers = function.vector(ir.I32, range(gemm.lanes))
            masks = [numbers + v * gemm.lanes < width.to(ir.I32) for v in range(gemm.vectors)]
            with function.loop(0, self.k) as step:
                for v, mask in enumerate(masks):
                    value = self.at(source, step * self.b_row + v * gemm.lanes).load(self.vector, mask)
                    self.at(self.packed_b, step * gemm.columns + v * gemm.lanes).store(value)
        return ir.select(pack, self.packed_b, source), ir.select(pack, gemm.columns, self.b_row)

    def _pack_columns(self, source: Value, width: Value) -> None:
        """Columns past the edge repeat the last one."""
        function, gemm = self.function, self.gemm
        side = min(gemm.lanes, 8)
        squares = self.k - (self.k & (side - 1)) if gemm.b_layout == "columns" else self.k.like(0)
        with function.loop(0, gemm.columns, side) as first:
            columns = [self.at(source, ir.smaller(first + j, width - 1) * self.b_column) for j in range(side)]
            target = self.at(self.packed_b, first)
            if gemm.b_layout == "columns":
                with function.loop(0, squares, side) as step:
                    square = [self.at(pointer, step).load(self.element.times(side)) for pointer in columns]
                    for i, row in enumerate(_transposed(square)):
                        self.at(target, (step + i) * gemm.columns).store(row)
            with function.loop(squares, self.k) as step:
                for j, pointer in enumerate(columns):
                    self.at(target, step * gemm.columns + j).store(
                        self.at(pointer, step * self.b_row).load(self.element)
                    )

    def _tile(self, height: int, left: Value, a: Value, panel: Value, panel_row: Value, c: Value) -> None:
        """Rows past the edge repeat the last one."""
        function, gemm = self.function, self.gemm
        rows = [self.at(a, ir.smaller(left - 1, i) * self.a_row) for i in range(height)]
        totals = [[Cell(function.constant(self.vector, 0)) for _ in range(gemm.vectors)] for _ in rows]
        with function.loop(0, self.k) as step:
            b = [self.at(panel, step * panel_row + v * gemm.lanes).load(self.vector) for v in range(gemm.vectors)]
            for pointer, row in zip(rows, totals):
                factor = self.at(pointer, step * self.a_column).load(self.element).splat(gemm.lanes)
                for total, vector in zip(row, b):
                    total.set(ir.intrinsic("fmuladd", factor, vector, total.get()))
        places = [
            (self.at(c, self.c_row * i + v * gemm.lanes), total)
            for i, row in enumerate(totals)
            for v, total in enumerate(row)
        ]
        with function.when(self.accumulate.ne(0)):
            for place, total in places:
                total.set(total.get() + place.load(self.vector))
        for place, total in places:
            place.store(total.get())


def render(gemm: Gemm, target: Target, symbol: str) -> str:
    module, integer, pointer = ir.Module(target.register_bits), ir.I64, ir.POINTER
    matrix = [pointer, integer, integer]
    parameters = [integer] * 3 + matrix + matrix + [pointer, integer, integer, pointer, pointer]
    _Emitter(module.define(symbol, parameters), gemm).emit()
    return str(module)
