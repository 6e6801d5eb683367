"""Writes a stable merge sort of each row's positions: NaN first, then the largest values, and equals in their order.

A round merges neighbouring runs of some width in pairs. Each thread makes a short stretch of one merged run, and finds
where that starts in the two runs by bisection, so no thread waits for another. No run is kept beyond the number of
positions that are wanted, which makes top-k cheaper than a whole sort.

In the first launch each block takes a tile through the rounds that stay within it. Every later round is a launch, whose
`parts` is the width, and whose `earlier` is the side that it reads. A row of the result holds the wanted positions,
which the last round writes, and then the two sides that the other rounds read and write in turn.
"""

from __future__ import annotations

from collections.abc import Callable

from graphjit.kernels.cuda.body import Body, divide, divide_up, extent_of
from graphjit.kernels.cuda.source import Grid, Work
from graphjit.kernels.cuda.writer import type_name
from graphjit.kernels.loops import Call
from graphjit.kernels.symbolic import Dim


class _Emitter:
    def __init__(self, body: Body, call: Call) -> None:
        self.body, self.out = body, body.out
        source, result = call.operands
        self.values, self.positions = body.arrays[source.buffer], body.arrays[result.buffer]
        self.sizes = extent_of(self.out.kernel.outer), source.shape[0], result.shape[0] - 2 * source.shape[0]
        self.rows, self.length, self.wanted = (self.out.let(f"i64({body.index(x)})", "size") for x in self.sizes)
        self.threads, self.stretch = self.out.tuning.threads, 2 * self.out.tuning.run
        self.tile = self.threads * self.stretch

    def emit(self) -> Work:
        with self.body.when(f"parts == 1 and {self.wanted} > 0"):
            self._within_tiles()
        with self.body.when("parts > 1"):
            self._across_tiles()
        return Work(self.threads, [(self.sizes[0] * self.sizes[1], self.tile)], rounds=self._later_launches)

    def _later_launches(self, evaluate: Callable[[Dim], int]) -> list[Grid]:
        rows, length, wanted = map(evaluate, self.sizes)
        grids, width = [], self.tile
        while wanted and width < length:
            stretches = rows * -(-length // (2 * width)) * -(-min(2 * width, wanted) // self.stretch)
            grids.append(Grid(-(-stretches // self.threads), width, (width.bit_length() - 1) % 2))
            width *= 2
        return grids

    def _start(self, row: str, side: str | None = None) -> str:
        """Where the row's wanted positions are, or one of its sides."""
        start = f"{row} * ({self.wanted} + 2 * {self.length})"
        return start if side is None else f"{start} + {self.wanted} + {side} * {self.length}"

    def _stretches(self, width: str) -> str:
        return self.out.let(divide_up(f"min(2 * {width}, {self.wanted})", self.stretch), "stretches")

    def _within_tiles(self) -> None:
        """A long row is cut into pieces of a tile each. Short ones are padded to a power of two, and share a tile."""
        body, out, tile = self.body, self.out, self.tile
        span = out.let("i64(2)", "span")
        with out.under(f"while {span} < min({self.length}, {tile})"):
            out.line(f"{span} *= 2")
        padded = out.let(f"{divide_up(self.length, span)} * {span}", "padded")
        with out.loop("first", f"block * {tile}", f"{self.rows} * {padded}", f"blocks * {tile}") as first:
            with out.loop("cell", f"{first} + thread", f"{first} + {tile}", self.threads) as cell:
                row, own = body.split(cell, padded, "row", "own")
                with body.when(f"{row} < {self.rows} and {own} < {self.length}"):
                    position = f"{type_name(self.positions.dtype)}({own})"
                    out.line(self.positions.store(f"{self._start(row, '0')} + {own}", position))
            width, side = out.let("i64(1)", "width"), out.let("i64(0)", "side")
            with out.under(f"while {width} < {span}"):
                out.barrier()
                stretches = self._stretches(width)
                count = out.let(f"{divide(str(tile), f'2 * {width}')} * {stretches}", "count")
                with out.loop("item", "thread", count, self.threads) as item:
                    pair, stretch = body.split(item, stretches, "pair", "stretch")
                    row, left = body.split(out.let(f"{first} + {pair} * 2 * {width}"), padded, "row", "left")
                    with body.when(f"{row} < {self.rows}"):
                        self._merge(row, left, width, stretch, side)
                out.line(f"{width}, {side} = 2 * {width}, 1 - {side}")

    def _across_tiles(self) -> None:
        body, out, threads = self.body, self.out, self.threads
        stretches, pairs = self._stretches("parts"), out.let(divide_up(self.length, "2 * parts"), "pairs")
        count = out.let(f"{self.rows} * {pairs} * {stretches}", "count")
        with out.loop("item", f"block * {threads} + thread", count, f"blocks * {threads}") as item:
            number, stretch = body.split(item, stretches, "pair", "stretch")
            row, pair = body.split(number, pairs, "row", "pair")
            self._merge(row, out.let(f"{pair} * 2 * parts", "left"), "parts", stretch, "earlier")

    def _beats(self, row: str, challenger: str, holder: str) -> str:
        """Whether the position at one place has a strictly larger value than that at another."""
        x, y = (
            self.out.let(self.values.load(f"{row} * {self.length} + i64({self.positions.load(place)})"))
            for place in (challenger, holder)
        )
        return f"({x} > {y}) | (({x} != {x}) & ({y} == {y}))" if self.values.dtype.kind == "f" else f"{x} > {y}"

    def _merge(self, row: str, left: str, width: str, stretch: str, side: str) -> None:
        """Makes one stretch of the merge of run `a`, which starts at `left`, with run `b`, which follows it."""
        body, out, length, wanted = self.body, self.out, self.length, self.wanted
        a = out.let(f"{self._start(row, side)} + {left}", "a")
        b = out.let(f"{a} + {width}", "b")
        in_a, in_b = (
            out.let(f"max(min(min({width}, {wanted}), {length} - {left} - {before}), 0)", "count")
            for before in (0, width)
        )
        start = out.let(f"{stretch} * {self.stretch}", "start")
        stop = out.let(f"min({start} + {self.stretch}, min({in_a} + {in_b}, {wanted}))", "stop")
        other_side = f"{self._start(row, f'(1 - {side})')} + {left}"
        target = out.let(f"{other_side} if 2 * {width} < {length} else {self._start(row)}", "target")
        with body.when(f"{start} < {stop}"):
            # Of the positions that come before the stretch, `taken` are from `a`.
            taken, most = out.let(f"max({start} - {in_b}, 0)", "taken"), out.let(f"min({start}, {in_a})", "most")
            with out.under(f"while {taken} < {most}"):
                middle = out.let(f"({taken} + {most}) >> 1", "middle")
                fewer = out.let(self._beats(row, f"{b} + {start} - 1 - {middle}", f"{a} + {middle}"), "fewer")
                out.line(f"{taken} = {taken} if {fewer} else {middle} + 1")
                out.line(f"{most} = {middle} if {fewer} else {most}")
            with out.loop("done", start, stop) as done:
                next_a, next_b = out.let(f"{a} + {taken}"), out.let(f"{b} + {done} - {taken}")
                from_b = out.let(f"{taken} == {in_a}", "from_b")
                with body.when(f"not {from_b} and {done} - {taken} < {in_b}"):
                    out.line(f"{from_b} = {self._beats(row, next_b, next_a)}")
                winner = self.positions.load(f"{next_b} if {from_b} else {next_a}")
                out.line(self.positions.store(f"{target} + {done}", winner))
                out.line(f"{taken} += i64(not {from_b})")


def emit(body: Body, call: Call) -> Work:
    return _Emitter(body, call).emit()
