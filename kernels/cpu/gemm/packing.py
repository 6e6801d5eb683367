"""The routines that copy a block of an operand into the order in which tiles read it.

Each takes (k, the other size, source, its stride along k, its other stride, target), and gives the target's stride for
that other size. Nothing outside the source is read.
"""

from __future__ import annotations

from typing import NamedTuple

from graphjit.kernels.cpu import ir
from graphjit.kernels.cpu.body import divide
from graphjit.kernels.cpu.ir import I64, POINTER, Function, Value
from graphjit.kernels.cpu.target import Target

_STEPS_AHEAD = 6  # a block's rows are too short and too far apart for the processor to foresee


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


class Packing(NamedTuple):
    """Makes panels of `width` elements for each step of depth; with a width of 1, that is a transposition."""

    bits: int
    lanes: int
    width: int
    contiguous: bool  # whether the source's other stride is 1

    def render(self, target: Target, symbol: str) -> str:
        module = ir.Module(target.register_bits)
        function = module.define(symbol, [I64, I64, POINTER, I64, I64, POINTER], I64)
        k = function.arguments[0]
        # An odd number of rows, or of cache lines, spreads the panels over the cache.
        stride = k | 1 if self.width > 1 else (k + 15) & -16 | 16
        emit = self._into_columns if self.width == 1 else self._copy if self.contiguous else self._transpose
        emit(function, ir.Type("f", self.bits), stride)
        function.leave(stride)
        return str(module)

    def _into_columns(self, function: Function, element: ir.Type, stride: Value) -> None:
        k, n, source, deep, across, target = function.arguments
        side = min(self.lanes, 8)
        squares = ir.select(across.eq(1) & (n > 1), k & -side, 0)
        with function.loop(0, n, side) as first:
            mask = function.vector(ir.I32, range(side)) < (n - first).to(ir.I32)
            places = [target.offset(element, ir.smaller(first + j, n - 1) * stride) for j in range(side)]
            with function.loop(0, squares, side) as step:
                rows = [source.offset(element, (step + i) * deep + first) for i in range(side)]
                square = _transposed([row.load(element.times(side), mask) for row in rows])
                for place, column in reversed(list(zip(places, square))):  # the last column overwrites those past it
                    place.offset(element, step).store(column)
        with function.loop(0, n) as j, function.loop(squares, k) as step:
            value = source.offset(element, step * deep + j * across).load(element)
            target.offset(element, j * stride + step).store(value)

    def _copy(self, function: Function, element: ir.Type, stride: Value) -> None:
        """Reads row by row, which is how memory delivers soonest."""
        k, n, source, deep, _, target = function.arguments
        whole = divide(n, self.width) * self.width
        pieces = [(start, min(self.lanes, self.width - start)) for start in range(0, self.width, self.lanes)]
        with function.loop(0, k) as step:
            row, place = source.offset(element, step * deep), target.offset(element, step * self.width)
            with function.loop(0, whole, self.width) as first:
                ir.prefetch(row.offset(element, first + deep * _STEPS_AHEAD))
                for start, count in pieces:
                    value = row.offset(element, first + start).load(element.times(count))
                    place.offset(element, first * stride + start).store(value)
        with function.when(whole < n):
            masks = [function.vector(ir.I32, range(self.lanes)) + start < (n - whole).to(ir.I32) for start, _ in pieces]
            with function.loop(0, k) as step:
                for (start, _), mask in zip(pieces, masks):  # what spills over is overwritten by the next step
                    value = source.offset(element, step * deep + whole + start).load(element.times(self.lanes), mask)
                    target.offset(element, whole * stride + step * self.width + start).store(value)

    def _transpose(self, function: Function, element: ir.Type, stride: Value) -> None:
        """Columns past the edge repeat the last one."""
        k, n, source, deep, across, target = function.arguments
        side = min(self.lanes, 8)
        squares = ir.select(deep.eq(1), k & -side, 0)
        with function.loop(0, n, self.width) as panel, function.loop(0, self.width, side) as first:
            columns = [source.offset(element, ir.smaller(panel + first + j, n - 1) * across) for j in range(side)]
            place = target.offset(element, panel * stride + first)
            with function.loop(0, squares, side) as step:
                square = [pointer.offset(element, step).load(element.times(side)) for pointer in columns]
                for i, row in enumerate(_transposed(square)):
                    place.offset(element, (step + i) * self.width).store(row)
            with function.loop(squares, k) as step:
                for j, pointer in enumerate(columns):
                    value = pointer.offset(element, step * deep).load(element)
                    place.offset(element, step * self.width + j).store(value)
