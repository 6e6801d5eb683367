"""Emits a kernel's loops: the split of its rows among tasks, and the passes of each row.

A task owns whole rows, or whole vectors of them, and a row is summed in an order that only its length decides. So
results are the same for any number of threads.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from graphjit.kernels import symbolic
from graphjit.kernels.cpu import ir, scalars
from graphjit.kernels.cpu.body import Body, Spread, divide, divide_up
from graphjit.kernels.cpu.ir import Cell, Value
from graphjit.kernels.cpu.layout import MOST_LANES, Layout, accesses, masks_well, positions
from graphjit.kernels.loops import Accumulate, Assign, Flag, Kernel, Pass, Statement, Store, lookups_in
from graphjit.kernels.symbolic import Axis

_LONGEST_FLOAT32_SUM = 256  # terms in one lane; a longer or unknown run is summed in float64
_TURNS_AHEAD, _MOST_FETCHED_BYTES = 8, 512  # of a row that an index picks


def extent_of(axes: Sequence[Axis]) -> symbolic.Dim:
    return symbolic.product(axis.extent for axis in axes)


def share(count: Value, part: Value, parts: Value) -> tuple[Value, Value]:
    """The start and the end of one of `parts` nearly equal shares of `range(count)`."""
    return divide(count * part, parts), divide(count * (part + 1), parts)


@contextmanager
def at_position(body: Body, axes: Sequence[Axis], flat: Value) -> Iterator[None]:
    """Binds the axes to the position whose row-major number is `flat`."""
    bindings = []
    for axis in reversed(axes[1:]):
        extent = body.integer(axis.extent)
        quotient = divide(flat, extent)
        bindings.append((axis, flat - quotient * extent))
        flat = quotient
    with body.scope(bindings + [(axis, flat) for axis in axes[:1]]):
        yield


@contextmanager
def positions_between(body: Body, axes: Sequence[Axis], first: Value, end: Value) -> Iterator[Value]:
    """A loop that binds the axes, and gives their row-major number. It divides only once for each run of the last."""
    function = body.function
    if len(axes) < 2:
        with function.loop(first, end) as flat, at_position(body, axes, flat):
            yield flat
        return
    *leading, last = axes
    run = ir.larger(body.integer(last.extent), 1)
    with function.loop(divide(first, run), divide_up(end, run)) as number, at_position(body, leading, number):
        start = number * run
        bounds = ir.larger(first - start, 0), ir.smaller(end - start, run)
        with function.loop(*bounds) as position, body.scope([(last, position)]):
            yield start + position


def spread_loop(
    body: Body,
    axis: Axis,
    lanes: int,
    emit: Callable[[], None],
    bounds: tuple[Value, Value] | None = None,
    masked: bool = True,
    narrows: bool = False,
) -> None:
    """Runs `emit` for whole vectors along the axis, and then for what is left: under a mask, or one by one.

    If it `narrows`, a known remainder gets a shorter vector, whose accesses cross fewer cache lines.
    """
    function = body.function
    start, stop = bounds or (function.constant(ir.I64, 0), body.integer(axis.extent))
    if lanes == 1:
        with function.loop(start, stop) as position, body.scope([(axis, position)]):
            emit()
        return
    fixed = isinstance(axis.extent, int)
    end_of_whole = stop - ((stop - start) & (lanes - 1))
    if not fixed or positions([axis]) >= lanes:
        with function.loop(start, end_of_whole, lanes) as first, body.scope(spread=Spread(axis, first, lanes, None)):
            emit()
    if not fixed and not masked:
        with function.loop(end_of_whole, stop) as first, body.scope(spread=Spread(axis, first, 1, None)):
            emit()
    elif not fixed or positions([axis]) % lanes:  # bounds are multiples of the lanes, but for the axis's own end
        left = function.constant(ir.I64, positions([axis]) % lanes) if fixed else stop - end_of_whole
        with function.when(end_of_whole < stop):
            count = positions([axis]) % lanes if fixed else 0
            lanes = 1 << (count - 1).bit_length() if narrows and count else lanes
            mask = None if count == lanes else function.vector(ir.I32, range(lanes)) < left.to(ir.I32)
            # Only AVX-512 has masked stores that are as quick as plain ones. There, LLVM turns one of a single
            # lane that follows a narrowing cast into a store of the wide value.
            short = count if mask is not None and (body.target.vector_bits < 512 or count == 1) else 0
            with body.scope(spread=Spread(axis, end_of_whole, lanes, mask, short)):
                emit()


class Rows:
    def __init__(self, body: Body, kernel: Kernel, layout: Layout) -> None:
        self.body, self.function, self.kernel, self.layout = body, body.function, kernel, layout
        self.values = [step.values() for step in kernel.passes]
        self.scratch_bytes = 0
        body.across_rows = layout.row_lanes > 1
        for buffer in kernel.buffers:
            if buffer.scope == "row":
                elements = int(buffer.size) * layout.row_lanes + MOST_LANES  # type: ignore[arg-type]
                body.pointers[buffer] = self.reserve(elements * buffer.dtype.itemsize)
        self.hoist()

    def reserve(self, size: int) -> Value:
        """Cache-aligned memory that belongs to this task."""
        start = self.scratch_bytes
        self.scratch_bytes += -(-size // 64) * 64
        return self.body.scratch.offset(ir.U8, start)

    def hoist(self) -> None:
        for values in self.values:
            self.body.hoist(values, inside_pass=False)

    def emit(self, task: Value, tasks: Value) -> None:
        """Runs this task's share of the rows."""
        body, outer, lanes = self.body, self.kernel.outer, self.layout.row_lanes
        if lanes == 1:
            with self.own_rows(outer, task, tasks):
                self.passes()
            return
        *leading, last = outer
        masked = masks_well(self.kernel.passes, last, body.target)
        if positions(leading) >= 64 or leading and isinstance(last.extent, int) and last.extent <= 4 * lanes:
            with self.own_rows(leading, task, tasks):
                self.hoist()
                spread_loop(body, last, lanes, self.passes, masked=masked)
            return
        length = body.integer(last.extent)
        per_row = ir.larger(divide_up(length, lanes), 1)
        first, end = share(body.integer(extent_of(leading)) * per_row, task, tasks)
        with (
            self.function.loop(divide(first, per_row), divide_up(end, per_row)) as row,
            at_position(body, leading, row),
        ):
            self.hoist()
            start, stop = (ir.smaller(ir.larger(x - row * per_row, 0) * lanes, length) for x in (first, end))
            spread_loop(body, last, lanes, self.passes, (start, stop), masked)

    @contextmanager
    def own_rows(self, axes: Sequence[Axis], task: Value, tasks: Value) -> Iterator[None]:
        body = self.body
        bounds = share(body.integer(extent_of(axes)), task, tasks)
        with positions_between(body, axes, *bounds):
            yield

    def passes(self, columns: tuple[Value, Value] | None = None) -> None:
        """Runs one row, or one vector of rows. `columns` limits the last axis of each pass."""
        for step, values, lanes in zip(self.kernel.passes, self.values, self.layout.pass_lanes):
            totals = [statement for statement in step.statements if isinstance(statement, Accumulate)]
            for total in totals:
                self._start_total(total, step, lanes)
            self._pass(step, values, lanes, columns)
            for total in totals:
                cell, dtype = self.body.locals[total.local], total.value.dtype
                result = scalars.combine_lanes(total.combiner, cell.get()) if lanes > 1 else cell.get()
                self.body.locals[total.local] = Cell(result.to(scalars.value_type(dtype)))

    def _start_total(self, total: Accumulate, step: Pass, lanes: int) -> None:
        type, count = scalars.value_type(total.value.dtype), extent_of(step.axes)
        long = not isinstance(count, int) or count > _LONGEST_FLOAT32_SUM * lanes
        if type == ir.F32 and total.combiner == "add" and long and not step.ordered:
            type = ir.F64
        self.body.locals[total.local] = Cell(
            self.function.constant(type.times(self.body.spread.lanes if self.body.spread else lanes), total.identity)
        )

    def _pass(self, step: Pass, values: list, lanes: int, columns: tuple[Value, Value] | None) -> None:
        body = self.body

        def statements() -> None:
            for value in step.early_loads:
                body.value(value)
            for statement in step.statements:
                self._statement(statement)

        with ExitStack() as stack:
            if not isinstance(count := extent_of(step.axes), int):
                stack.enter_context(self.function.when(body.integer(count) > 0))
            stack.enter_context(body.scope())
            if not step.axes:
                statements()
                return
            for axis in step.axes[:-1]:
                body.hoist(values, inside_pass=True)
                position = stack.enter_context(self.function.loop(0, body.integer(axis.extent)))
                if len(step.axes) == 2:
                    self._fetch_rows(step, axis, position)
                stack.enter_context(body.scope([(axis, position)]))
            body.hoist(values, inside_pass=True)
            masked = masks_well([step], step.axes[-1], body.target)
            narrows = not any(isinstance(statement, Accumulate) for statement in step.statements)
            spread_loop(body, step.axes[-1], lanes, statements, columns, masked, narrows)

    def _fetch_rows(self, step: Pass, axis: Axis, position: Value) -> None:
        """Asks for the rows that the indices of a later turn will pick, which the processor cannot foresee."""
        body, inner = self.body, step.axes[-1]
        picked = [
            (buffer, index) for buffer, index in dict.fromkeys(accesses(step))
            if symbolic.stride(index, inner) == 1 and {x.value.axes for x in lookups_in(index)} == {frozenset([axis])}
        ]  # fmt: skip
        if not picked or body.spread is not None or not isinstance(inner.extent, int):
            return
        later = ir.smaller(position + _TURNS_AHEAD, body.integer(axis.extent) - 1)
        with body.scope([(axis, later), (inner, position.like(0))]):
            for buffer, index in picked:
                row = body.pointers[buffer].offset(scalars.memory_type(buffer.dtype), body.integer(index))
                for byte in range(0, min(inner.extent * buffer.dtype.itemsize, _MOST_FETCHED_BYTES), 64):
                    ir.prefetch(row.offset(ir.U8, byte))

    def _statement(self, statement: Statement) -> None:
        body = self.body
        value = body.value(statement.value)
        tail = body.spread.mask if body.spread else None
        match statement:
            case Store(buffer, index, _, condition, combiner):
                mask = body.value(condition) if condition else None
                if combiner:
                    value = scalars.combine_stored(combiner, body.load(buffer, index, mask), value, buffer.dtype)
                body.store(buffer, index, value, mask)
            case Accumulate(local, combiner, identity):
                cell = body.locals[local]
                if body.spread and body.spread.lanes < cell.type.lanes:  # one at a time, into the first lane
                    tail = self.function.vector(ir.I32, range(cell.type.lanes)).eq(0)
                value = value if tail is None else ir.select(tail, value, identity)
                cell.set(scalars.combine(combiner, cell.get(), value.to(cell.type)))
            case Assign(local):
                body.locals[local] = Cell(value)
            case Flag(buffer):
                with self.function.when(ir.any_lane(value if tail is None else value & tail), rarely=True):
                    body.pointers[buffer].store(self.function.constant(ir.U8, 1))
