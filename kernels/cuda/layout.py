"""Decides how the threads of a block share out a kernel's rows. It reads only what the kernel's text shows."""

from __future__ import annotations

from typing import NamedTuple

from graphjit.kernels import loops, symbolic
from graphjit.kernels.cuda.body import extent_of
from graphjit.kernels.cuda.source import Tuning, power_of_two
from graphjit.kernels.loops import Kernel, Pass, Store
from graphjit.kernels.symbolic import Axis, Dim

_UNKNOWN = 1 << 30


class Layout(NamedTuple):
    """A block works on `rows` rows at a time, with `lanes` threads in each."""

    rows: int
    lanes: int
    across: bool = False  # whether neighbouring threads are in neighbouring rows, as suits the sums of columns

    @property
    def threads(self) -> int:
        return self.rows * self.lanes


def at_most(size: Dim) -> int:
    """A power of two that is enough threads for `size` positions."""
    return power_of_two(size) if isinstance(size, int) else _UNKNOWN


def _scattered(step: Pass, axis: Axis) -> int:
    """How many of the pass's accesses would not coalesce if neighbouring threads went along the axis."""
    accesses = [(value.attr[0], value.index) for value in step.values() if value.op == "load"]
    accesses += [(statement.buffer, statement.index) for statement in step.statements if isinstance(statement, Store)]
    count = sum(
        symbolic.stride(index, axis) not in (-1, 0, 1)
        or any(axis in lookup.value.axes for lookup in loops.lookups_in(index))
        for buffer, index in accesses
        if buffer.scope == "global"
    )
    return count * loops.estimate(extent_of(step.axes))


def lanes_along(passes: list[Pass], tuning: Tuning) -> int:
    """A short row gets a thread for each element, and a long one a thread for every few."""
    longest = power_of_two(max((loops.estimate(extent_of(step.axes)) for step in passes), default=1))
    return min(longest, max(longest // tuning.run, tuning.warp), tuning.threads)


def choose(kernel: Kernel, tuning: Tuning) -> Layout:
    passes = [step for step in kernel.passes if step.axes]
    most_rows = at_most(extent_of(kernel.outer))
    most_lanes = max((at_most(extent_of(step.axes)) for step in passes), default=1)
    across = bool(kernel.outer) and (
        sum(_scattered(step, kernel.outer[-1]) - _scattered(step, step.axes[-1]) for step in passes) < 0
    )
    if not across:
        lanes = lanes_along(passes, tuning)
    elif most_lanes <= tuning.run or loops.estimate(extent_of(kernel.outer)) >= tuning.busy_blocks * tuning.threads:
        lanes = 1
    else:
        lanes = min(tuning.threads // tuning.warp, most_lanes)
    rows = min(tuning.threads // lanes, most_rows)
    row_bytes = sum(loops.estimate(x.size) * x.dtype.itemsize for x in kernel.buffers if x.scope == "row")
    while rows > 1 and rows * row_bytes > tuning.shared_bytes * 3 // 4:
        rows //= 2
    return Layout(rows, min(tuning.threads // rows, most_lanes), across)
