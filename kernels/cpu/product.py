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
from graphjit.kernels.cpu.rows import Rows, at_position, extent_of, share, spread_loop
from graphjit.kernels.loops import Gathered, Matrix, Product

_BLOCK_ROWS = 144
_BLOCK_ROW_BYTES = 1024  # with the rows of A, a block of the result stays in the second-level cache
_PACKING_ROWS = 12  # packing a panel of B costs about as much as multiplying it by this many rows

_Range = tuple[Value, Value]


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
                if isinstance(product.a, Gathered):
                    operands = _gather(rows, product.a, (top, bottom), (step, step + sizes[2]), gemm)
                else:
                    operands = operand(product.a, top, step)
                operands += operand(product.b, step, left)
                function.call_void(routine, *sizes, *operands, block, m.like(width), step, packed_b, packed_a)
            with function.loop(top, bottom) as row, body.scope([(row_axis, row)]):
                body.pointers[product.result] = block.offset(element, (row - top) * width - left)
                rows.passes(None if product.whole_rows else (left, right))


def _gather(rows: Rows, matrix: Gathered, down: _Range, deep: _Range, gemm: Gemm) -> list[Value]:
    """Copies a block to scratch memory, in whole runs of its last axis; gives its address and strides."""
    body, function = rows.body, rows.function
    *leading, last = matrix.fast
    run, element = loops.estimate(last.extent), scalars.value_type(matrix.value.dtype)
    lanes = min(1 << (run - 1).bit_length(), 4 * gemm.lanes)
    slow, fast = (deep, down) if matrix.transposed else (down, deep)
    height, length = (gemm.depth, _BLOCK_ROWS) if matrix.transposed else (_BLOCK_ROWS, gemm.depth)
    if isinstance(extent := extent_of(matrix.fast), int):
        length = min(length + 2 * run, extent)
    else:
        length += 2 * run
    line = 512 // gemm.bits
    stride = (-(-(length + lanes) // line) | 1) * line  # an odd number of cache lines spreads rows over the cache
    block = rows.reserve(height * stride * gemm.bits // 8)
    first_run, values = divide(fast[0], run), loops.in_order([matrix.value])

    with function.loop(*slow) as row, at_position(body, matrix.slow, row):
        body.hoist(values, inside_pass=True)
        with function.loop(first_run, divide_up(fast[1], run)) as number, at_position(body, leading, number):
            body.hoist(values, inside_pass=True)
            target = block.offset(element, (row - slow[0]) * stride + (number - first_run) * run)

            def copy() -> None:
                """Lanes past the run's end are overwritten by the next run, or land in padding."""
                assert body.spread is not None
                target.offset(element, body.spread.start).store(body.value(matrix.value).splat(lanes))

            spread_loop(body, last, lanes, copy)
    strides = [first_run.like(stride), first_run.like(1)]
    return [block.offset(element, fast[0] - first_run * run), *(strides[::-1] if matrix.transposed else strides)]


def _depth_step(product: Product, gemm: Gemm) -> int:
    """Even steps where the depth is known, made of whole runs of a gathered operand."""
    if not isinstance(product.depth, int):
        return gemm.depth
    a = product.a
    unit = loops.estimate(a.fast[-1].extent) if isinstance(a, Gathered) and not a.transposed else gemm.lanes
    most = gemm.depth // unit * unit
    return _round_up(-(-product.depth // -(-product.depth // most)), unit)
