"""The routines that run one task's share of a convolution, or of its filter's gradient, a block of tiles at a time.

A tile gives 2×2 results, and tiles are numbered along the lines of each image. Transformed, a block of them is 16
matrices with a row for each tile. Each matrix has a slab of the task's scratch memory.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from graphjit.kernels.cpu import ir
from graphjit.kernels.cpu.body import both, divide, divide_up
from graphjit.kernels.cpu.gemm import blocks
from graphjit.kernels.cpu.gemm.blocks import Field, even_step, round_up
from graphjit.kernels.cpu.gemm.tiles import Arguments
from graphjit.kernels.cpu.ir import I64, POINTER, U8, Cell, Function, Value
from graphjit.kernels.cpu.rows import share
from graphjit.kernels.cpu.target import Target
from graphjit.kernels.cpu.winograd.transforms import (
    FILTER,
    INPUTS,
    RESULTS,
    Factors,
    lanes_before,
    transform,
    transposed,
)

_MATRIX_BYTES = 136 << 10
_SLAB = _MATRIX_BYTES + 256  # so that the slabs start in different sets of the caches
_STRIP = 17 * _SLAB  # two rows of pixels
_MOST_TILES = 48
# A slab of the gradient has the inputs' tiles, then those of the results, and then their sums.
_RESULT_TILES, _SUMS = 28 << 10, 92 << 10
_SUMMED_BYTES = 192  # of a column of those tiles
_WIDEST_INPUTS, _WIDEST_SUMS, _SUMS_BYTES = 128, 64, 16 << 10
assert _STRIP + 4 * _MATRIX_BYTES + 1024 <= blocks.SCRATCH_BYTES


class Word(enum.IntEnum):
    """What `Field.IMAGES` points at. `Field.A` has the images, and `Field.B` the filter or the results' gradient."""

    BATCH = 0
    HEIGHT = enum.auto()
    WIDTH = enum.auto()
    CHANNELS = enum.auto()
    ABOVE = enum.auto()  # how far the first window starts outside
    BEFORE = enum.auto()
    RESULT_HEIGHT = enum.auto()
    RESULT_WIDTH = enum.auto()
    TRANSFORMED = enum.auto()  # the filter, from `transforms.emit_filter`


class _Images(NamedTuple):
    start: Value
    height: Value
    width: Value
    channels: Value
    above: Value | int = 0
    before: Value | int = 0


class _Run(NamedTuple):
    """The tiles of a block that lie in one line of an image."""

    image: Value
    top: Value  # in pixels
    first: Value
    end: Value
    shift: Value  # from a tile's place in the line to its row in the block


class _Task(blocks.Task):
    def __init__(self, function: Function, routine: Winograd) -> None:
        super().__init__(function)
        self.element, self.itemsize = ir.Type("f", routine.bits), routine.bits // 8
        self.lanes, self.vector, self.is_ragged = routine.lanes, self.element.times(routine.lanes), routine.is_ragged
        words = {word: self[Field.IMAGES].to(POINTER).offset(I64, int(word)).load(I64) for word in Word}
        self.inputs = _Images(self[Field.A].to(POINTER), *[words[Word(k)] for k in range(Word.HEIGHT, Word.BEFORE + 1)])
        self.b = _Images(self[Field.B].to(POINTER), words[Word.RESULT_HEIGHT], words[Word.RESULT_WIDTH], self[Field.N])
        self.transformed = words[Word.TRANSFORMED].to(POINTER)
        self.tiles = words[Word.BATCH] * divide_up(self.b.height, 2) * divide_up(self.b.width, 2)
        self.down, self.across = (ir.larger(divide_up(size, 2), 1) for size in (self.b.height, self.b.width))
        self.probe = Cell(function.constant(self.vector, 0))  # the sum of some results; finite only if they all are

    @contextmanager
    def runs(self, first: Value, end: Value) -> Iterator[_Run]:
        with self.function.loop(divide(first, self.across), divide_up(end, self.across)) as line:
            image, shift = divide(line, self.down), line * self.across - first
            bounds = ir.larger(-shift, 0), ir.smaller(end - first - shift, self.across)
            yield _Run(image, (line - image * self.down) * 2, *bounds, shift)

    def transform_block(
        self, matrix: Factors, images: _Images, tiles: tuple[Value, Value], channels: tuple[Value, Value],
        target: Value, stride: Value,
    ) -> None:  # fmt: skip
        """Whatever lies outside the images, or after the last channel, is zero."""
        function, element, side = self.function, self.element, range(len(matrix[0]))
        count = channels[1] - channels[0]
        with self.runs(*tiles) as run, function.loop(run.first, run.end) as tile:
            top, left = run.top - images.above, tile * 2 - images.before
            inside = [(top + i >= 0) & (top + i < images.height) for i in side]
            within = [(left + j >= 0) & (left + j < images.width) for j in side]
            pixel = (run.image * images.height + top) * images.width + left
            corner = images.start.offset(element, pixel * images.channels + channels[0])
            row = target.offset(element, (tile + run.shift) * stride)

            def emit(channel: Value, is_inside: bool, mask: Value | None = None) -> None:
                def load(i: int, j: int) -> Value:
                    line = corner.offset(element, images.width * images.channels * i + channel)
                    condition = None if is_inside else both(inside[i] & within[j], mask)
                    return line.offset(element, images.channels * j).load(self.vector, condition)

                transform(matrix, load, lambda i, j, x: self.slab(row.offset(element, channel), 4 * i + j).store(x))

            is_inside = inside[0] & inside[-1] & within[0] & within[-1]
            for condition, known in ((is_inside, True), (~is_inside, False)):
                with function.when(condition), function.loop(0, count & -self.lanes, self.lanes) as channel:
                    emit(channel, known)
            if self.is_ragged:
                with function.when((count & self.lanes - 1).ne(0)):
                    emit(count & -self.lanes, False, lanes_before(count & self.lanes - 1, self.lanes))

    def transform_sums(self, matrix: Factors, sums: Value, place: Callable[[int, int], Value]) -> None:
        results: list[Value] = []

        def store(i: int, j: int, value: Value) -> None:
            place(i, j).store(value)
            results.append(value)

        transform(matrix, lambda i, j: self.slab(sums, 4 * i + j).load(self.vector), store)
        self.probe.set(self.probe.get() + sum(results[1:], results[0]))

    def slab(self, start: Value, number: Value | int) -> Value:
        return start.offset(U8, number * _SLAB)

    def multiply(self, **given: Value | int) -> None:
        words = dict.fromkeys(Arguments._fields, 0) | {"updated": self.scratch} | given
        arguments = [self.function.constant(I64, x) if isinstance(x, int) else x for x in words.values()]
        self.function.call_void(self[Field.MULTIPLY].to(POINTER), *arguments)

    def finish(
        self, member: Value, rows: tuple[Value, Value], columns: tuple[Value, Value], strip: Value, width: Value,
        terms: Callable[[Value, Callable[..., None]], None],
    ) -> None:  # fmt: skip
        """Hands a strip to the kernel. `terms(row, add)` calls `add(image, y, x, channel, row of B)` for each term."""
        function, element = self.function, self.element
        with (
            function.when(ir.any_lane(_is_not_finite(self.probe.get())), rarely=True),
            function.loop(*rows) as row,
            function.loop(*columns, self.lanes) as column,
        ):
            place = strip.offset(element, (row - rows[0]) * width + column - columns[0])
            found, mask = place.load(self.vector), lanes_before(self.b.channels - column, self.lanes)
            wanted, total, done = _is_not_finite(found) & mask, Cell(found.like(0)), function.label()

            def add(image: Value, y: Value, x: Value, channel: Value, b_row: Value) -> None:
                # NaN is final, so a model that has diverged stays quick.
                function.jump_if(~ir.any_lane(wanted & total.get().eq(total.get())), done)
                images = self.inputs
                y, x = y - images.above, x - images.before
                inside = (y >= 0) & (y < images.height) & (x >= 0) & (x < images.width)
                index = ((image * images.height + y) * images.width + x) * images.channels + channel
                b = self.b.start.offset(element, b_row * self.b.channels + column).load(self.vector, mask)
                total.set(total.get() + b * images.start.offset(element, index).load(element, inside))

            terms(row, add)
            function.start(done)
            place.store(ir.select(wanted, total.get(), found))
        self.call_back(Field.FINISH, member, *rows, *columns, strip, width)


def _is_not_finite(x: Value) -> Value:
    return (x - x).ne(0)


class _Convolution(_Task):
    """Tasks form a grid over the tiles and the outputs. Each product overwrites the operand of the one before it."""

    def emit(self) -> None:
        function = self.function
        (first, end), self.columns = self.grid(self.tiles)
        self.stride = round_up(self.inputs.channels, self.lanes)
        self.width = round_up(self.columns[1] - self.columns[0], self[Field.TILE_COLUMNS])
        fitting = divide(first.like(_MATRIX_BYTES // self.itemsize), ir.larger(self.stride, self.width))
        step = even_step(end - first, ir.smaller(fitting, _MOST_TILES), self[Field.TILE_ROWS])
        with function.loop(first, end, step) as start:
            tiles, channels = (start, ir.smaller(start + step, end)), (start.like(0), self.inputs.channels)
            self.transform_block(INPUTS, self.inputs, tiles, channels, self.slab(self.scratch, 1), self.stride)
            with function.loop(0, 16) as number:
                self._product(number, tiles[1] - tiles[0])
            with self.runs(*tiles) as run:
                self._results(run)

    def _product(self, number: Value, rows: Value) -> None:
        function, element, (left, right) = self.function, self.element, self.columns
        channels, panel = self.inputs.channels, self[Field.TILE_COLUMNS]
        size = round_up(self.b.channels, panel) * channels
        depth = even_step(channels, self[Field.MOST_DEPTH], 16)
        width = even_step(right - left, divide(depth.like(blocks.B_BYTES // self.itemsize), depth), panel)
        pace = divide_up(panel * self.itemsize, divide_up(rows, self[Field.TILE_ROWS]))
        with function.loop(left, right, width) as column, function.loop(0, channels, depth) as step:
            onward = ir.select(column + width < right, width * channels, size + (left - column) * channels)
            self.multiply(
                m=rows, n=ir.smaller(width, right - column), k=ir.smaller(depth, channels - step),
                a=self.slab(self.scratch, number + 1).offset(element, step),
                a_row=self.stride, a_column=1, a_tile=self.stride,
                b=self.transformed.offset(element, number * size + column * channels + step * panel),
                b_row=panel, b_column=channels,
                c=self.slab(self.scratch, number).offset(element, column - left), c_row=self.width, accumulate=step,
                ahead=ir.select(step + depth < channels, depth * panel, onward - step * panel) * self.itemsize,
                pace=pace,
            )  # fmt: skip

    def _results(self, run: _Run) -> None:
        function, element, width, strip = self.function, self.element, self.width, self.own(_STRIP)
        line = (run.end - run.first) * 2 * width
        self.probe.set(0)
        with (
            function.loop(run.first, run.end) as tile,
            function.loop(0, self.columns[1] - self.columns[0], self.lanes) as column,
        ):
            corner = strip.offset(element, (tile - run.first) * 2 * width + column)
            sums = self.scratch.offset(element, (tile + run.shift) * width + column)
            self.transform_sums(RESULTS, sums, lambda i, j: corner.offset(element, line * i + width * j))
        with function.loop(run.top, ir.smaller(run.top + 2, self.b.height)) as y:
            start = (run.image * self.b.height + y) * self.b.width

            def terms(pixel: Value, add: Callable[..., None]) -> None:
                channels = self.inputs.channels
                with function.loop(0, 3) as i, function.loop(0, 3) as j, function.loop(0, channels) as channel:
                    add(run.image, y + i, pixel - start + j, channel, (i * 3 + j) * channels + channel)

            pixels = start + run.first * 2, start + ir.smaller(run.end * 2, self.b.width)
            self.finish(y.like(0), pixels, self.columns, strip.offset(element, (y - run.top) * line), width, terms)


class _Gradient(_Task):
    """Each member of the product sums its share of the tiles. Tasks form a grid over their channels and the outputs."""

    def emit(self) -> None:
        function, channels = self.function, self.inputs.channels
        padded = round_up(channels, self.lanes)
        rows, (left, right) = self.grid(self[Field.MEMBERS] * padded)
        first, end = (x & -self.lanes for x in rows)
        widest = ir.select(self[Field.WHOLE_ROWS].ne(0), round_up(right - left, self[Field.UNIT]), _WIDEST_SUMS)
        self.width = even_step(right - left, widest, self[Field.UNIT])
        tallest = ir.smaller(divide(left.like(_SUMS_BYTES // self.itemsize), self.width), _WIDEST_INPUTS)
        with function.loop(divide(first, padded), divide_up(end, padded)) as member:
            top, bottom = ir.larger(first - member * padded, 0), ir.smaller(end - member * padded, channels)
            self.height = even_step(ir.larger(bottom - top, 0), tallest, self.lanes)
            with function.loop(top, bottom, self.height) as upper, function.loop(left, right, self.width) as column:
                own = upper, ir.smaller(upper + self.height, bottom)
                self._block(member, own, (column, ir.smaller(column + self.width, right)))

    def _block(self, member: Value, channels: tuple[Value, Value], columns: tuple[Value, Value]) -> None:
        function, element, width, sums = self.function, self.element, self.width, self.own(_SUMS)
        first, end = share(self.tiles, member, self[Field.MEMBERS])
        m, n, depth = channels[1] - channels[0], columns[1] - columns[0], _SUMMED_BYTES // self.itemsize
        with function.loop(first, ir.larger(end, first + 1), depth) as start:  # without tiles, it zeroes the sums
            tiles = start, ir.smaller(start + depth, end)
            self.transform_block(INPUTS, self.inputs, tiles, channels, self.scratch, self.height)
            self.transform_block(transposed(RESULTS), self.b, tiles, columns, self.own(_RESULT_TILES), width)
            with function.loop(0, 16) as number:
                self.multiply(
                    m=m, n=n, k=tiles[1] - start,
                    a=self.slab(self.scratch, number), a_row=1, a_column=self.height, a_tile=1,
                    b=self.slab(self.own(_RESULT_TILES), number), b_row=width, b_column=1,
                    c=self.slab(sums, number), c_row=width, accumulate=start - first,
                )  # fmt: skip
        self.probe.set(0)
        with function.loop(0, m) as row, function.loop(0, n, self.lanes) as column:
            place = sums.offset(element, row * width + column)
            self.transform_sums(transposed(FILTER), place, lambda i, j: self.slab(place, 3 * i + j))
        with function.loop(0, 3) as i, function.loop(0, 3) as j:
            start = (i * 3 + j) * self.inputs.channels

            def terms(row: Value, add: Callable[..., None]) -> None:
                with (
                    self.runs(first, end) as run,
                    function.loop(run.top, ir.smaller(run.top + 2, self.b.height)) as y,
                    function.loop(run.first * 2, ir.smaller(run.end * 2, self.b.width)) as x,
                ):
                    add(run.image, y + i, x + j, row - start, (run.image * self.b.height + y) * self.b.width + x)

            rows = start + channels[0], start + channels[1]
            self.finish(member, rows, columns, self.slab(sums, i * 3 + j), width, terms)


class Winograd(NamedTuple):
    """It takes what `gemm.blocks` takes."""

    bits: int
    lanes: int
    to_filter: bool
    is_ragged: bool  # whether the channels or the outputs end with a part of a vector

    def render(self, target: Target, symbol: str) -> str:
        module = target.module()
        (_Gradient if self.to_filter else _Convolution)(module.define(symbol, blocks.PARAMETERS), self).emit()
        return str(module)
