"""Writes kernels made of passes over rows: maps, reductions, scans, and fused rows such as softmax.

Blocks stride over the rows, and the lanes of a row stride over each pass. Lanes combine their totals pairwise through
shared memory, in an order that only the sizes decide. Every thread of a block reaches every barrier: one without a row
of its own follows the last row, with loops that are empty.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from graphjit.kernels.cuda import scalars
from graphjit.kernels.cuda.body import Body, divide_up, extent_of
from graphjit.kernels.cuda.layout import Layout
from graphjit.kernels.cuda.source import Work
from graphjit.kernels.cuda.writer import Array
from graphjit.kernels.loops import Accumulate, Assign, Pass, Store

_LONGEST_PLAIN_SUM = 64  # float32 terms in one lane; a longer or unknown run is compensated
_TOTALS_AT_ONCE = 4


def _totals(step: Pass) -> list[Accumulate]:
    return [statement for statement in step.statements if isinstance(statement, Accumulate)]


def _locals(step: Pass) -> list[Accumulate | Assign]:
    return [statement for statement in step.statements if isinstance(statement, (Accumulate, Assign))]


class Rows:
    def __init__(self, body: Body, layout: Layout) -> None:
        self.body, self.out, self.kernel, self.layout = body, body.out, body.out.kernel, layout
        self.active = "True"  # whether the thread has a row of its own
        self._exchanges: dict[tuple[np.dtype, int], Array] = {}
        if layout.lanes == 1:
            self.member, self.lane = "thread", "0"
        elif layout.across:
            self.lane, self.member = body.split("thread", layout.rows, "lane", "member")
        else:
            self.member, self.lane = body.split("thread", layout.lanes, "member", "lane")
        for buffer in self.kernel.buffers:
            if buffer.scope == "row":
                assert isinstance(buffer.size, int)
                body.arrays[buffer] = self._per_row(
                    self.out.array("row", layout.rows * buffer.size, buffer.dtype), buffer.size
                )

    def _per_row(self, array: Array, width: int) -> Array:
        """This row's share of the block's array, laid out so that neighbouring threads use neighbouring banks."""
        if self.layout.across or self.layout.lanes == 1:
            return array.part(self.member, self.layout.rows)
        return array.part(f"{self.member} * {width}")

    def own_row(self, first: str, count: str) -> str:
        """The thread's row, among those from `first` that are below `count`."""
        self.active = self.out.let(f"{first} + {self.member} < {count}", "active")
        return self.out.let(f"min({first} + {self.member}, {count} - 1)", "row")

    def emit(self) -> Work:
        body, out, layout, outer = self.body, self.out, self.layout, self.kernel.outer
        rows, count = extent_of(outer), body.integer(extent_of(outer))
        if self._may_cut_first_pass():
            return self._emit_in_parts(count)
        with (
            out.loop("first", f"block * {layout.rows}", count, f"blocks * {layout.rows}") as first,
            body.at_position(outer, self.own_row(first, count)),
        ):
            self.passes(self.kernel.passes)
        return Work(layout.threads, [(rows, layout.rows)])

    def _may_cut_first_pass(self) -> bool:
        first, tuning = self.kernel.passes[0], self.out.tuning
        rows, length = extent_of(self.kernel.outer), extent_of(first.axes)
        return (
            self.layout.lanes > 1
            and not first.ordered
            and not any(isinstance(x, Store) and x.buffer.scope == "row" for x in first.statements)
            and (not isinstance(length, int) or length >= 2 * tuning.part * self.layout.lanes)
            and (not isinstance(rows, int) or 2 * rows <= tuning.busy_blocks * self.layout.rows)
        )

    def _emit_in_parts(self, count: str) -> Work:
        body, out, layout, lanes = self.body, self.out, self.layout, self.layout.lanes
        (step, *rest), totals = self.kernel.passes, _totals(self.kernel.passes[0])
        partials = [out.scratch("partials", layout.rows, x.value.dtype).part(self.member, layout.rows) for x in totals]
        with out.loop("item", "block", out.let(f"{divide_up(count, layout.rows)} * parts"), "blocks") as item:
            group, part = body.split(item, "parts", "group", "part")
            with body.at_position(self.kernel.outer, self.own_row(f"{group} * {layout.rows}", count)):
                self._start(step)
                with body.when("earlier == 0"):
                    self._walk(step, f"{part} * {lanes} + {self.lane}", self._length(step), f"parts * {lanes}")
                if totals:
                    with out.loop("part", self.lane, "earlier", lanes) as number:
                        for total, array in zip(totals, partials):
                            body.accumulate(total, out.let(array.load(f"{group} * earlier + {number}")))
                self._finish(totals)
                if totals:
                    with body.when(f"parts > 1 and {self.lane} == 0"):
                        for total, array in zip(totals, partials):
                            out.line(array.store(item, total.local))
                if rest:
                    with body.when("parts == 1"):
                        self.passes(rest)
        return Work(layout.threads, [(extent_of(self.kernel.outer), layout.rows)], extent_of(step.axes), lanes)

    def passes(self, passes: Sequence[Pass]) -> None:
        """Runs the thread's share of its row. Each pass ends in a barrier, if rows have several lanes."""
        for step in passes:
            self._start(step)
            if not step.axes:
                self._once(step)
            elif step.ordered and self.layout.lanes > 1:
                self._scan(step)
            else:
                self._walk(step, self.lane, self._length(step), self.layout.lanes)
                self._finish(_totals(step))

    def _length(self, step: Pass) -> str:
        return self.out.let(f"{self.body.integer(extent_of(step.axes))} if {self.active} else 0", "length")

    def _start(self, step: Pass) -> None:
        length = extent_of(step.axes)
        long = not isinstance(length, int) or length > _LONGEST_PLAIN_SUM * self.layout.lanes
        for statement in _locals(step):
            first = statement.identity if isinstance(statement, Accumulate) else 0
            self.out.line(f"{statement.local} = {scalars.constant(first, statement.value.dtype)}")
        for total in _totals(step):
            if total.combiner == "add" and total.value.dtype == np.float32 and long and not step.ordered:
                self.body.errors[total.local] = self.out.let("f32(0.0)", "error")

    def _walk(self, step: Pass, start: str, stop: str, stride: str | int) -> None:
        with self.out.loop("position", start, stop, stride) as position, self.body.at_position(step.axes, position):
            self.body.statements(step)

    def _exchange(self, values: Sequence[Accumulate | Assign]) -> list[tuple[str, Array]]:
        """Each local, with an array that has a place for each lane of the row."""
        counts: Counter[np.dtype] = Counter()
        pairs = []
        for statement in values:
            dtype = statement.value.dtype
            counts[dtype] += 1
            if (dtype, counts[dtype]) not in self._exchanges:
                array = self.out.array("exchange", self.layout.threads, dtype)
                self._exchanges[dtype, counts[dtype]] = self._per_row(array, self.layout.lanes)
            pairs.append((statement.local, self._exchanges[dtype, counts[dtype]]))
        return pairs

    def _finish(self, totals: list[Accumulate]) -> None:
        """Gives every lane the totals of the whole row."""
        out, lane = self.out, self.lane
        if self.layout.lanes == 1:
            return
        if not totals:
            out.barrier()
        for start in range(0, len(totals), _TOTALS_AT_ONCE):
            some = totals[start : start + _TOTALS_AT_ONCE]
            pairs = self._exchange(some)
            for local, array in pairs:
                out.line(array.store(lane, local))
            out.barrier()
            half = out.let(f"i64({self.layout.lanes // 2})", "half")
            with out.under(f"while {half} > 0"):
                with out.under(f"if {lane} < {half}"):
                    for total, (local, array) in zip(some, pairs):
                        other = out.let(array.load(f"{lane} + {half}"))
                        out.line(f"{local} = {scalars.combine(out, total.combiner, local, other, array.dtype)}")
                        out.line(array.store(lane, local))
                out.barrier()
                out.line(f"{half} >>= 1")
            self._take_from_first_lane(pairs)

    def _take_from_first_lane(self, pairs: list[tuple[str, Array]]) -> None:
        for local, array in pairs:
            self.out.line(f"{local} = {array.load('0')}")
        self.out.barrier()

    def _once(self, step: Pass) -> None:
        """Every lane can compute locals for itself, but a pass that writes memory is left to the first."""
        out, kept = self.out, _locals(step)
        alone = self.layout.lanes > 1 and len(kept) < len(step.statements)
        pairs = self._exchange(kept) if alone else []
        with self.body.when(self.active + f" and {self.lane} == 0" * alone):
            self.body.statements(step)
            for local, array in pairs:
                out.line(array.store("0", local))
        if self.layout.lanes > 1:
            out.barrier()
        if pairs:
            self._take_from_first_lane(pairs)

    def _scan(self, step: Pass) -> None:
        """Each lane walks a stretch of the row twice: for its total, and then with the totals of the lanes before it.

        A stretch's last result equals what the next starts from, so a sum of positive terms never falls.
        """
        body, out = self.body, self.out
        (total,), length = _totals(step), self._length(step)
        ((local, array),), identity = self._exchange([total]), scalars.constant(total.identity, total.value.dtype)
        stretch = out.let(divide_up(length, self.layout.lanes), "stretch")
        start = out.let(f"{self.lane} * {stretch}", "start")
        stop = out.let(f"min({start} + {stretch}, {length})", "stop")
        self._walk(Pass(step.axes, [total]), start, stop, 1)
        out.line(array.store(self.lane, local))
        out.barrier()
        out.line(f"{local} = {identity}")
        with out.loop("lane", 0, self.lane) as lane:
            body.accumulate(total, out.let(array.load(lane)))
        before = out.let(local, "before")
        out.line(f"{local} = {identity}")
        with out.loop("position", start, stop) as position, body.at_position(step.axes, position):
            body.statement(total)
            running = out.let(scalars.combine(out, total.combiner, before, local, array.dtype), "running")
            body.known.update({value: running for value in step.values() if value.op == "running"})
            for statement in step.statements:
                if statement is not total:
                    body.statement(statement)
        out.barrier()
