"""Decides which axes of a kernel go across vector lanes, and how many lanes. It reads only what the text shows."""

from __future__ import annotations

import math
from typing import NamedTuple

from graphjit.kernels import loops, symbolic
from graphjit.kernels.cpu.body import lane_stride
from graphjit.kernels.cpu.target import Target
from graphjit.kernels.loops import Accumulate, Buffer, Kernel, Pass, Store
from graphjit.kernels.symbolic import Axis, Dim

MOST_LANES = 64
ROW_SCRATCH_BYTES = 1 << 18  # for the row buffers of all lanes together
_SHORT_BODY = 14  # a reduction this cheap waits on its own additions, unless it keeps several totals
# Functions such as exp are long chains of dependent instructions; two vectors at a time keep the processor busy.
_LONG_CHAIN, _LONGEST_DOUBLED = 18, 160
_HORIZONTAL_COST = 12


class Layout(NamedTuple):
    row_lanes: int  # if above 1, neighbouring rows share a vector, and no pass is vectorised
    pass_lanes: list[int]  # for the last axis of each pass


def _native_lanes(passes: list[Pass], target: Target) -> int:
    doubles = any(value.dtype == "f8" for step in passes for value in step.values())
    return target.lanes(8 if doubles else 4)


def _fills(axis: Axis, lanes: int) -> bool:
    """Whether it is known to have so many positions that no wide remainder is compiled, or the remainder is slight."""
    return isinstance(axis.extent, int) and (axis.extent % lanes == 0 or axis.extent >= 16 * lanes)


def _fit(lanes: int, axis: Axis, passes: list[Pass]) -> int:
    if isinstance(axis.extent, int) and axis.extent < lanes:
        return 1 << (axis.extent - 1).bit_length()
    reduces = any(isinstance(statement, Accumulate) for step in passes for statement in step.statements)
    if reduces and max(step.cost for step in passes if step.axes) <= _SHORT_BODY:
        for wider in (4 * lanes, 2 * lanes):
            if wider <= MOST_LANES and loops.estimate(axis.extent) >= 2 * wider:
                return wider
    if _LONG_CHAIN <= max(step.cost for step in passes) <= _LONGEST_DOUBLED and _fills(axis, 2 * lanes):
        return 2 * lanes
    return lanes


def accesses(step: Pass) -> list[tuple[Buffer, Dim]]:
    found = [(value.attr[0], value.index) for value in step.values() if value.op == "load"]
    found += [(statement.buffer, statement.index) for statement in step.statements if isinstance(statement, Store)]
    return [(buffer, index) for buffer, index in found if buffer.scope == "global"]


def _vector_cost(step: Pass, axis: Axis, lanes: int) -> int:
    """An access that is not contiguous goes lane by lane."""
    return step.cost + 3 * lanes * sum(lane_stride(index, axis) not in (0, 1) for _, index in accesses(step))


def masks_well(passes: list[Pass], axis: Axis, target: Target) -> bool:
    """Without AVX-512, a masked access to scattered or narrow elements is a branch per lane, and slow to compile."""
    steps = [(buffer, lane_stride(index, axis)) for step in passes for buffer, index in accesses(step)]
    return target.vector_bits == 512 or all(step == 0 or step == 1 and x.dtype.itemsize >= 4 for x, step in steps)


def _is_worth_spreading(step: Pass, lanes: int) -> bool:
    return _can_spread(step) and _vector_cost(step, step.axes[-1], lanes) < step.cost * lanes


def positions(axes: list[Axis]) -> int:
    return loops.estimate(symbolic.product(axis.extent for axis in axes))


def _can_spread(step: Pass) -> bool:
    return len(step.axes) > step.ordered


def _cost_within_rows(kernel: Kernel, lanes: int) -> float:
    total = 0.0
    for step in kernel.passes:
        if _is_worth_spreading(step, lanes):
            vectors = positions(step.axes[:-1]) * math.ceil(positions(step.axes[-1:]) / lanes)
            total += vectors * _vector_cost(step, step.axes[-1], lanes)
            total += _HORIZONTAL_COST * sum(isinstance(statement, Accumulate) for statement in step.statements)
        else:
            total += positions(step.axes) * step.cost
    return total


def _cost_across_rows(kernel: Kernel, lanes: int) -> float:
    rows = positions(kernel.outer[-1:])
    total = sum(positions(step.axes) * _vector_cost(step, kernel.outer[-1], lanes) for step in kernel.passes)
    return total * math.ceil(rows / lanes) / rows


def choose(kernel: Kernel, target: Target) -> Layout:
    if kernel.outer and kernel.head is None:
        native = _native_lanes(kernel.passes, target)
        lanes = _fit(native, kernel.outer[-1], kernel.passes)
        row_bytes = sum(buffer.size * buffer.dtype.itemsize for buffer in kernel.buffers if buffer.scope == "row")
        cheaper = _cost_across_rows(kernel, native) < _cost_within_rows(kernel, native)
        if cheaper and row_bytes * lanes <= ROW_SCRATCH_BYTES // 2:
            return Layout(lanes, [1] * len(kernel.passes))
    widths = [_native_lanes([step], target) for step in kernel.passes]
    pairs = zip(kernel.passes, widths)
    return Layout(1, [_fit(n, step.axes[-1], [step]) if _is_worth_spreading(step, n) else 1 for step, n in pairs])
