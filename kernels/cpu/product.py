"""Emits a kernel that starts with a matrix product: blocks of the result are made in cache, and the passes run on each.

The tasks form a grid over the rows (of the whole batch) and the columns.
"""

from __future__ import annotations

import math

from graphjit.kernels import loops
from graphjit.kernels.cpu import ir, scalars
from graphjit.kernels.cpu.body import divide, divide_up
from graphjit.kernels.cpu.gemm import Gemm
from graphjit.kernels.cpu.ir import Cell, Value
from graphjit.kernels.cpu.layout import MOST_LANES
from graphjit.kernels.cpu.rows import Rows, at_position, extent_of, share
from graphjit.kernels.loops import Matrix, Product

_BLOCK_ROWS = 144
_BLOCK_ROW_BYTES = 1024  # with the rows of A, a block of the result stays in the second-level cache
_PACKING_ROWS = 12  # packing a panel of B costs about as much as multiplying it by this many rows


def _round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def _column_tasks(rows: Rows, tiles: Value, panels: Value, gemm: Gemm) -> Value:
    """The divisor of the number of tasks that leaves the busiest of them the least to do."""
    tasks, function = rows.body.tasks, rows.function
    best, least = Cell(tasks.like(1)), Cell(tasks.like(2**62))
    with function.loop(1, tasks + 1) as across:
        down = divide(tasks, across)
        work = (divide_up(tiles, down) * gemm.rows + _PACKING_ROWS) * divide_up(panels, across)
        with function.when((down * across).eq(tasks) & (work < least.get())):
            best.set(across)
            least.set(work)
    return best.get()


def emit(rows: Rows, product: Product, gemm: Gemm) -> None:
    body, function = rows.body, rows.function
    routine = body.next_argument().to(ir.POINTER)
    *batch, row_axis = rows.kernel.outer
    element, itemsize = scalars.value_type(product.result.dtype), product.result.dtype.itemsize

    # Columns are shared out in units that suit both the tiles and the vectors of the pass.
    unit = gemm.columns if product.whole_rows else math.lcm(gemm.columns, rows.layout.pass_lanes[0])
    width = _round_up(_BLOCK_ROW_BYTES // itemsize, unit)
    if isinstance(product.columns, int):
        whole = _round_up(product.columns, unit)
        width = whole if product.whole_rows else min(width, whole)
    block_tiles = _BLOCK_ROWS // gemm.rows
    block = rows.reserve((block_tiles * gemm.rows * width + MOST_LANES) * itemsize)
    packed_b = rows.reserve(gemm.depth * gemm.columns * itemsize)
    packed_a = rows.reserve(gemm.depth * block_tiles * gemm.rows * itemsize * gemm.pack_a)

    m, n, k = (body.integer(size) for size in (row_axis.extent, product.columns, product.depth))
    tiles_each = ir.larger(divide_up(m, gemm.rows), 1)
    tiles, panels = body.integer(extent_of(batch)) * divide_up(m, gemm.rows), divide_up(n, unit)
    if product.whole_rows or isinstance(product.columns, int) and product.columns <= unit:
        across = m.like(1)
    else:
        across = _column_tasks(rows, tiles, panels, gemm)
    down = divide(body.task, across)
    first_tile, end_tile = share(tiles, down, divide(body.tasks, across))
    first_column, end_column = (ir.smaller(x * unit, n) for x in share(panels, body.task - down * across, across))
    # Even blocks: a short last one would pay for packing all of B again.
    tiles_per_block = divide_up(end_tile - first_tile, ir.larger(divide_up(end_tile - first_tile, block_tiles), 1))
    depth_step = _depth_step(product, gemm)

    def operand(matrix: Matrix, row: Value, column: Value) -> list[Value]:
        strides = [body.integer(matrix.row_stride), body.integer(matrix.column_stride)]
        start = body.integer(matrix.offset) + row * strides[0] + column * strides[1]
        return [body.pointers[matrix.buffer].offset(element, start), *strides]

    tile = Cell(first_tile)
    with function.forever() as done:
        function.jump_if(tile.get() >= end_tile, done)
        member = divide(tile.get(), tiles_each)
        start = tile.get() - member * tiles_each
        count = ir.smaller(ir.smaller(end_tile - tile.get(), tiles_each - start), tiles_per_block)
        tile.set(tile.get() + count)
        top, bottom = start * gemm.rows, ir.smaller((start + count) * gemm.rows, m)
        with at_position(body, batch, member), function.loop(first_column, end_column, width) as left:
            right = ir.smaller(left + width, end_column)
            # A depth of 0 still takes one step, which zeroes the block.
            with function.loop(0, ir.larger(k, 1), depth_step) as step, body.scope():
                sizes = bottom - top, right - left, ir.smaller(k - step, depth_step)
                operands = operand(product.a, top, step) + operand(product.b, step, left)
                function.call_void(routine, *sizes, *operands, block, m.like(width), step, packed_b, packed_a)
            with function.loop(top, bottom) as row, body.scope([(row_axis, row)]):
                body.pointers[product.result] = block.offset(element, (row - top) * width - left)
                rows.passes(None if product.whole_rows else (left, right))


def _depth_step(product: Product, gemm: Gemm) -> int:
    """Even steps where the depth is known."""
    if not isinstance(product.depth, int):
        return gemm.depth
    steps = -(-loops.estimate(product.depth) // gemm.depth)
    return _round_up(-(-product.depth // steps), gemm.lanes)
