"""Emits the kernels that call a routine for each row: the largest elements, and the first of equal ones."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from graphjit.kernels.cpu import ir, scalars
from graphjit.kernels.cpu.ir import I64, POINTER, Value
from graphjit.kernels.cpu.rows import Rows
from graphjit.kernels.loops import Call

# A heap is quicker than a radix sort for fewer results than this, or for a smaller share of the row.
_LEAST_SORTED, _SORTED_SHARE = 48, 24


@contextlib.contextmanager
def _each_row(rows: Rows, call: Call, task: Value, tasks: Value) -> Iterator[tuple[str, list]]:
    """Gives the label that ends a row, and that row of each operand."""
    from graphjit.kernels.cpu.routines.language import Array

    body, function = rows.body, rows.function
    sizes = [body.integer(operand.shape[0]) for operand in call.operands]
    with function.when(sizes[-1] > 0), rows.own_rows(rows.kernel.outer, task, tasks):
        row, end, arrays = body.integer(rows.kernel.outer[0].expr), function.label(), []
        for operand, size in zip(call.operands, sizes):
            element = scalars.memory_type(operand.buffer.dtype)
            arrays.append(Array(body.pointers[operand.buffer].offset(element, row * size), element, (size,)))
        yield end, arrays
        function.start(end)


def emit(rows: Rows, call: Call, task: Value, tasks: Value) -> None:
    from graphjit.kernels.cpu.routines import language, sorting, translation

    function = rows.function
    with _each_row(rows, call, task, tasks) as (end, (values, best)):
        length, count = values.shape[0], best.shape[0]
        with function.when((count >= _LEAST_SORTED) & (count * _SORTED_SHARE >= length)):
            words = 2 * length + sorting.COUNTERS
            room = function.call("malloc", POINTER, words * 8)
            with function.when(room.to(I64).ne(0)):  # the heap needs no memory, so it serves if there is none
                translation.inline(
                    function, end, sorting.by_digits, [values, best, language.Array(room, I64, (words,))]
                )
                function.call_void("free", room)
                function.jump(end)
        translation.inline(function, end, sorting.by_heap, [values, best])


def emit_first_equal(rows: Rows, call: Call, task: Value, tasks: Value) -> None:
    """The result is three times as long as the keys. What follows the positions is the room for a hash table."""
    from graphjit.kernels.cpu.routines import language, tables, translation

    with _each_row(rows, call, task, tasks) as (end, (keys, result)):
        room = language.Array(result.pointer.offset(ir.I32, keys.shape[0]), ir.I32, (keys.shape[0] * 2,))
        translation.inline(rows.function, end, tables.first_equal, [keys, result, room])
