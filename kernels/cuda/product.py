"""Writes a kernel that starts with a matrix product.

A block makes one tile of the result at a time. The operands pass through shared memory, where a convolution's windows
are gathered on the way in, and each thread sums a small rectangle in registers. The tile then goes to shared memory,
and the kernel's passes read it there. If they need whole rows, the tile is as wide as the result.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import NamedTuple

from graphjit.kernels import loops
from graphjit.kernels.cuda import scalars
from graphjit.kernels.cuda.body import Body, divide_up, extent_of
from graphjit.kernels.cuda.layout import Layout, at_most, lanes_along
from graphjit.kernels.cuda.rows import Rows
from graphjit.kernels.cuda.source import Tuning, Work, power_of_two
from graphjit.kernels.cuda.writer import Array
from graphjit.kernels.loops import Gathered, Kernel, Matrix, Product, Tiled

_TYPICAL_ROWS = 1024  # for a size that is not known


class Tile(NamedTuple):
    """The threads form a rectangle of `down` by `across`, and each has `rows` by `columns` sums."""

    down: int
    across: int
    rows: int
    columns: int

    @property
    def height(self) -> int:
        return self.down * self.rows

    @property
    def width(self) -> int:
        return self.across * self.columns


def choose(kernel: Kernel, product: Product, tuning: Tuning) -> Tile:
    """The largest tile that the result fills, that leaves enough tiles for a GPU, and that fits in shared memory."""
    m, n = kernel.outer[-1].extent, product.columns
    across = min(power_of_two(int(tuning.threads**0.5)), max(at_most(n), tuning.warp // tuning.registers))
    down = tuning.threads // across
    columns = min(tuning.registers, max(at_most(n) // across, 1))
    rows = min(tuning.registers, max(at_most(m) // down, 1))
    all_rows = extent_of(kernel.outer)
    all_rows = all_rows if isinstance(all_rows, int) else max(loops.estimate(all_rows), _TYPICAL_ROWS)
    while rows > 1:
        tile = Tile(down, across, rows, columns)
        kept = loops.estimate(n) if product.whole_rows else tile.width
        elements = tile.height * kept + tuning.depth * (tile.height + tile.width)
        tiles = all_rows // tile.height * -(-loops.estimate(n) // kept)
        if elements * product.result.dtype.itemsize <= tuning.shared_bytes * 3 // 4 and (
            tiles >= tuning.busy_blocks // 4 or rows == 2
        ):
            break
        rows //= 2
    return Tile(down, across, rows, columns)


class _Emitter:
    def __init__(self, body: Body, product: Product) -> None:
        self.body, self.out, self.product = body, body.out, product
        self.kernel, self.tuning, self.dtype = body.out.kernel, body.out.tuning, product.result.dtype
        tile = self.tile = choose(self.kernel, product, self.tuning)
        *self.batch, self.row_axis = self.kernel.outer
        self.m, self.n, self.k = (body.integer(x) for x in (self.row_axis.extent, product.columns, product.depth))
        # An odd distance between rows spreads a column over the banks.
        self.a = self.out.array("a", self.tuning.depth * (tile.height + 1), self.dtype)
        self.b = self.out.array("b", self.tuning.depth * (tile.width + 1), self.dtype)
        self.width = (
            -(-loops.estimate(product.columns) // tile.width) * tile.width if product.whole_rows else tile.width
        )
        self.result = self.out.array("product", tile.height * self.width, self.dtype)
        self.down, self.across = body.split("thread", tile.across, "down", "across")

    def emit(self) -> Work:
        body, out, tile, product, tuning = self.body, self.out, self.tile, self.product, self.tuning
        size, threads = tile.height * self.width, tuning.threads
        columns = 1 if product.whole_rows else product.columns
        may_cut = not isinstance(product.depth, int) or product.depth >= 2 * tuning.part * tuning.depth
        partials = out.scratch("partials", size, self.dtype) if may_cut else None
        tiles_down, tiles_across = (
            out.let(divide_up(*x)) for x in ((self.m, tile.height), (body.integer(columns), tile.width))
        )
        tiles = out.let(f"{body.integer(extent_of(self.batch))} * {tiles_down} * {tiles_across}", "tiles")
        lanes = lanes_along(self.kernel.passes, tuning)
        rows = Rows(body, Layout(threads // lanes, lanes)) if product.whole_rows else None

        with out.loop("item", "block", f"{tiles} * parts", "blocks") as item:
            number, part = body.split(item, "parts", "tile", "part")
            strip, panel = body.split(number, tiles_across, "strip", "panel")
            member, strip = body.split(strip, tiles_down, "member", "strip")
            top, left = out.let(f"{strip} * {tile.height}", "top"), out.let(f"{panel} * {tile.width}", "left")
            with body.at_position(self.batch, member):
                with body.when("earlier == 0"), out.loop("shift", 0, self.width, tile.width) as shift:
                    self._multiply(top, out.let(f"{left} + {shift}", "left"), shift, part)
                if partials is not None:
                    self._pass_on(partials, item)
                out.barrier()
                with body.when("parts == 1"):
                    if rows is None:
                        self._elements(top, left)
                    else:
                        self._whole_rows(rows, top)
                out.barrier()
        tiling = [(extent_of(self.batch), 1), (self.row_axis.extent, tile.height), (columns, tile.width)]
        return Work(threads, tiling, product.depth if may_cut else 0, tuning.depth)

    def _multiply(self, top: str, left: str, shift: str, part: str) -> None:
        """Leaves this part of the sums in the result's tile, from column `shift` on."""
        out, tile, depth, dtype = self.out, self.tile, self.tuning.depth, self.dtype
        a, b = self.product.a, self.product.b
        assert not isinstance(a, Tiled)
        places = list(itertools.product(range(tile.rows), range(tile.columns)))
        sums = [out.let(scalars.constant(0, dtype), "sum") for _ in places]
        with out.loop("deep", f"{part} * {depth}", self.k, f"parts * {depth}") as deep:
            a_along_depth = not a.transposed if isinstance(a, Gathered) else a.row_stride != 1
            self._fill(self.a, tile.height, (top, self.m), deep, a_along_depth, lambda i, k: self._element(a, i, k))
            self._fill(self.b, tile.width, (left, self.n), deep, b.row_stride == 1, lambda j, k: self._element(b, k, j))
            out.barrier()
            k = out.name("k")
            with out.under(f"for {k} in range({depth})"):
                xs = [
                    out.let(self.a.load(f"u32({k} * {tile.height + 1} + {self.down} + {i * tile.down})"))
                    for i in range(tile.rows)
                ]
                ys = [
                    out.let(self.b.load(f"u32({k} * {tile.width + 1} + {self.across} + {j * tile.across})"))
                    for j in range(tile.columns)
                ]
                for total, (i, j) in zip(sums, places):
                    out.line(f"{total} = {scalars.libdevice('fma', dtype, xs[i], ys[j], total)}")
            out.barrier()
        corner = out.let(f"{self.down} * {self.width} + {shift} + {self.across}", "corner")
        for total, (i, j) in zip(sums, places):
            out.line(self.result.store(f"{corner} + {i * tile.down * self.width + j * tile.across}", total))

    def _fill(
        self,
        target: Array,
        side: int,
        bounds: tuple[str, str],
        deep: str,
        along_depth: bool,
        element: Callable[[str, str], str],
    ) -> None:
        """Loads an operand's tile, with zeros past its edges. Neighbouring threads take neighbours in memory."""
        body, out, depth = self.body, self.out, self.tuning.depth
        with out.loop("cell", "thread", side * depth, self.tuning.threads) as cell:
            i, k = body.split(cell, depth, "i", "k") if along_depth else body.split(cell, side, "k", "i")[::-1]
            position, level = out.let(f"{bounds[0]} + {i}"), out.let(f"{deep} + {k}")
            value = out.let(scalars.constant(0, self.dtype))
            with body.when(f"{position} < {bounds[1]} and {level} < {self.k}"):
                out.line(f"{value} = {element(position, level)}")
            out.line(target.store(f"{k} * {side + 1} + {i}", value))

    def _element(self, matrix: Matrix | Gathered, i: str, j: str) -> str:
        body = self.body
        if isinstance(matrix, Gathered):
            slow, fast = (j, i) if matrix.transposed else (i, j)
            with body.at_position(matrix.slow, slow), body.at_position(matrix.fast, fast):
                return body.value(matrix.value)
        offset, row, column = (body.integer(x) for x in (matrix.offset, matrix.row_stride, matrix.column_stride))
        return body.arrays[matrix.buffer].load(f"{offset} + {i} * {row} + {j} * {column}")

    def _pass_on(self, partials: Array, item: str) -> None:
        """In the first of two launches, saves the tile. In the second, makes it from those that were saved."""
        body, out, size = self.body, self.out, self.tile.height * self.width
        with body.when("parts > 1"):
            out.barrier()
            with out.loop("cell", "thread", size, self.tuning.threads) as cell:
                out.line(partials.store(f"{item} * {size} + {cell}", self.result.load(cell)))
        with body.when("earlier > 0"), out.loop("cell", "thread", size, self.tuning.threads) as cell:
            total = out.let(scalars.constant(0, self.dtype), "sum")
            with out.loop("part", 0, "earlier") as part:
                out.line(f"{total} += {partials.load(f'({item} * earlier + {part}) * {size} + {cell}')}")
            out.line(self.result.store(cell, total))

    def _elements(self, top: str, left: str) -> None:
        body, out, (step,) = self.body, self.out, self.kernel.passes
        with out.loop("cell", "thread", self.tile.height * self.width, self.tuning.threads) as cell:
            i, j = body.split(cell, self.width, "i", "j")
            row, column = out.let(f"{top} + {i}", "row"), out.let(f"{left} + {j}", "column")
            body.arrays[self.product.result] = self.result.part(f"{cell} - {column}")
            with body.when(f"{row} < {self.m} and {column} < {self.n}"):
                body.known.update({self.row_axis: row, step.axes[0]: column})
                body.statements(step)

    def _whole_rows(self, rows: Rows, top: str) -> None:
        body, out = self.body, self.out
        bottom = out.let(f"min({top} + {self.tile.height}, {self.m})", "bottom")
        with out.loop("first", top, bottom, rows.layout.rows) as first:
            row = rows.own_row(first, bottom)
            body.arrays[self.product.result] = self.result.part(f"({row} - {top}) * {self.width}")
            with body.scope([(self.row_axis, row)]):
                rows.passes(self.kernel.passes)


def emit(body: Body, product: Product) -> Work:
    return _Emitter(body, product).emit()
