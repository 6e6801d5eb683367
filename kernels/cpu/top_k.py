"""Emits a kernel that finds the largest elements of each row, in O(length * log count).

A row of the output is a heap of positions with the worst on top, and is sorted in place at the end.
"""

from __future__ import annotations

from graphjit.kernels.cpu import ir, scalars
from graphjit.kernels.cpu.body import divide
from graphjit.kernels.cpu.ir import Cell, Value
from graphjit.kernels.cpu.rows import Rows
from graphjit.kernels.loops import Call


def emit(rows: Rows, call: Call, task: Value, tasks: Value) -> None:
    body, function = rows.body, rows.function
    source, result = call.operands
    element = scalars.memory_type(source.buffer.dtype)
    length, count = body.integer(source.shape[0]), body.integer(result.shape[0])
    with function.when(count > 0), rows.own_rows(rows.kernel.outer, task, tasks):
        row = body.integer(rows.kernel.outer[0].expr)
        values = body.pointers[source.buffer].offset(element, row * length)
        heap = body.pointers[result.buffer].offset(ir.I32, row * count)

        def entry(place: Value | int) -> Value:
            return heap.offset(ir.I32, place).load(ir.I32).to(ir.I64)

        def put(place: Value, position: Value) -> None:
            heap.offset(ir.I32, place).store(position.to(ir.I32))

        def worse(p: Value, q: Value) -> Value:
            a, b = (values.offset(element, position).load(element) for position in (p, q))
            lower, higher = (a < b) | b.ne(b) & a.eq(a), (b < a) | a.ne(a) & b.eq(b)
            return lower | ~higher & (p > q)

        def sink(position: Value, start: Value, size: Value) -> None:
            """Puts `position` at `start` or below it, moving worse entries up."""
            place = Cell(start)
            with function.forever() as settled:
                left = place.get() * 2 + 1
                function.jump_if(left >= size, settled)
                right = ir.smaller(left + 1, size - 1)
                child = ir.select(worse(entry(right), entry(left)), right, left)
                function.jump_if(~worse(entry(child), position), settled)
                put(place.get(), entry(child))
                place.set(child)
            put(place.get(), position)

        with function.loop(0, count) as position:
            put(position, position)
        parents = divide(count, 2)
        with function.loop(0, parents) as done:
            sink(entry(parents - 1 - done), parents - 1 - done, count)
        with function.loop(count, length) as position, function.when(worse(entry(0), position)):
            sink(position, count.like(0), count)
        with function.loop(1, count) as done:
            displaced = entry(count - done)
            put(count - done, entry(0))
            sink(displaced, count.like(0), count - done)
