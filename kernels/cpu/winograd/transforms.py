"""Winograd's transforms: a tile X becomes L X Lᵀ, for a small matrix L. Each lane of a vector is another channel."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TypeAlias

from graphjit.kernels.cpu import ir, scalars
from graphjit.kernels.cpu.ir import Value
from graphjit.kernels.cpu.rows import Rows, share
from graphjit.kernels.loops import Call

Factors: TypeAlias = tuple[tuple[float, ...], ...]
INPUTS: Factors = ((1, 0, -1, 0), (0, 1, 1, 0), (0, -1, 1, 0), (0, 1, 0, -1))
FILTER: Factors = ((1, 0, 0), (0.5, 0.5, 0.5), (0.5, -0.5, 0.5), (0, 0, 1))
RESULTS: Factors = ((1, 1, 1, 0), (0, 1, -1, -1))


def transposed(matrix: Factors) -> Factors:
    return tuple(zip(*matrix))


def _combination(factors: Sequence[float], values: Sequence[Value]) -> Value:
    terms = [(f, x if abs(f) == 1 else x * abs(f)) for f, x in zip(factors, values) if f]
    (sign, first), *others = sorted(terms, key=lambda term: term[0] < 0)
    return functools.reduce(lambda a, b: a + b[1] if b[0] > 0 else a - b[1], others, first if sign > 0 else -first)


def transform(matrix: Factors, load: Callable[[int, int], Value], store: Callable[[int, int, Value], None]) -> None:
    """Every load comes before the first store."""
    side = range(len(matrix[0]))
    rows = [[load(i, j) for j in side] for i in side]
    columns = [[_combination(factors, values) for values in rows] for factors in matrix]
    for j, column in enumerate(columns):
        for i, factors in enumerate(matrix):
            store(i, j, _combination(factors, column))


def lanes_before(count: Value, lanes: int) -> Value:
    return count.function.vector(ir.I32, range(lanes)) < count.to(ir.I32)


def emit_filter(rows: Rows, call: Call, task: Value, tasks: Value) -> None:
    """Turns [3, 3, channels, outputs] into 16 packed matrices: [16, panels, channels, width], padded with zeros."""
    body, function = rows.body, rows.function
    source, result = (body.pointers[operand.buffer] for operand in call.operands)
    outputs = body.integer(call.operands[0].shape[-1])
    panels, channels, width = map(body.integer, call.operands[1].shape[1:])
    element = scalars.memory_type(call.operands[0].buffer.dtype)
    vector = element.times(body.target.lanes(element.bits // 8))
    bounds = share(channels, task, tasks)
    with (
        function.loop(0, panels) as panel,
        function.loop(*bounds) as channel,
        function.loop(0, width, vector.lanes) as column,
    ):
        first = panel * width + column
        mask = lanes_before(outputs - first, vector.lanes)
        read = source.offset(element, channel * outputs + first)
        written = result.offset(element, (panel * channels + channel) * width + column)
        transform(
            FILTER,
            lambda i, j: read.offset(element, channels * outputs * (3 * i + j)).load(vector, mask),
            lambda i, j, x: written.offset(element, panels * channels * width * (4 * i + j)).store(x),
        )
