"""Emits the kernels of Winograd's transforms: each tile X of some images becomes L X Lᵀ, for a small matrix L.

The operands are the images, [batch, height, width, channels]; four int64s, which are how far the first tile starts
outside them and how many tiles there are, down and across; and the result, [elements of a tile, rows, channels].
Tiles are two apart. Whatever lies outside the images is zero, as are the rows after the last tile.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

from graphjit.kernels.cpu import ir, scalars
from graphjit.kernels.cpu.body import divide, divide_up
from graphjit.kernels.cpu.ir import I64, Value
from graphjit.kernels.cpu.rows import Rows, share
from graphjit.kernels.loops import Call

_CHANNELS_AT_ONCE = 2048  # so that threads can share a filter, which is one tile of very many channels


def _combination(factors: Sequence[float], values: Sequence[Value]) -> Value:
    terms = [(f, x if abs(f) == 1 else x * abs(f)) for f, x in zip(factors, values) if f]
    (sign, first), *others = sorted(terms, key=lambda term: term[0] < 0)
    return functools.reduce(lambda a, b: a + b[1] if b[0] > 0 else a - b[1], others, first if sign > 0 else -first)


def emit(rows: Rows, call: Call, task: Value, tasks: Value) -> None:
    body, function, matrix = rows.body, rows.function, call.settings
    assert isinstance(matrix, tuple)
    source, geometry, result = (body.pointers[operand.buffer] for operand in call.operands)
    batch, height, width, channels = map(body.integer, call.operands[0].shape)
    count, element = body.integer(call.operands[2].shape[1]), scalars.memory_type(call.operands[0].buffer.dtype)
    above, before, down, across = (geometry.offset(I64, k).load(I64) for k in range(4))
    side, lanes = range(len(matrix[0])), body.target.lanes(element.bits // 8)
    parts = divide_up(channels, _CHANNELS_AT_ONCE)
    down, across = ir.larger(down, 1), ir.larger(across, 1)
    with function.loop(*share(count * parts, task, tasks)) as item:
        row = divide(item, parts)
        first, line = (item - row * parts) * _CHANNELS_AT_ONCE, divide(row, across)
        image = divide(line, down)
        top, left = (line - image * down) * 2 - above, (row - line * across) * 2 - before
        inside = [(top + i >= 0) & (top + i < height) & (image < batch) for i in side]
        within = [(left + j >= 0) & (left + j < width) for j in side]
        corner = source.offset(element, ((image * height + top) * width + left) * channels)

        def transform(channel: Value, lanes: int, is_whole: bool) -> None:
            def load(i: int, j: int) -> Value:
                address = corner.offset(element, (width * i + j) * channels + channel)
                return address.load(element.times(lanes), None if is_whole else inside[i] & within[j])

            tile = [[load(i, j) for j in side] for i in side]
            columns = [[_combination(factors, values) for values in tile] for factors in matrix]
            for a, factors in enumerate(matrix):
                for b, column in enumerate(columns):
                    place = (count * (a * len(matrix) + b) + row) * channels + channel
                    result.offset(element, place).store(_combination(factors, column))

        end, is_whole = ir.smaller(first + _CHANNELS_AT_ONCE, channels), inside[0] & inside[-1] & within[0] & within[-1]
        for condition, whole in ((is_whole, True), (~is_whole, False)):
            with function.when(condition), function.loop(first, end & -lanes, lanes) as channel:
                transform(channel, lanes, whole)
        if not isinstance(size := call.operands[0].shape[-1], int) or size % lanes:
            with function.loop(end & -lanes, end) as channel:
                transform(channel, 1, False)
