"""Emits the kernels that call a routine for each row: top-k, the first of equal keys, and non-maximum suppression."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

from graphjit.kernels.cpu import ir, routines, scalars
from graphjit.kernels.cpu.ir import I64, POINTER, Value
from graphjit.kernels.cpu.rows import Rows
from graphjit.kernels.loops import Call

# A heap is quicker than a radix sort for fewer results than this, or for a smaller share of the row.
_LEAST_SORTED, _SORTED_SHARE = 48, 24


@contextlib.contextmanager
def _each_row(rows: Rows, call: Call, task: Value, tasks: Value) -> Iterator[tuple[Callable[..., Any], list[Any]]]:
    """Gives what emits a call of a routine, and the row of each operand."""
    body, function = rows.body, rows.function
    shapes = [tuple(map(body.integer, operand.shape)) for operand in call.operands]
    with function.when(shapes[-1][0] > 0), rows.own_rows(rows.kernel.outer, task, tasks):
        row, end, arrays = body.integer(rows.kernel.outer[0].expr), function.label(), []
        for operand, shape in zip(call.operands, shapes):
            element = scalars.memory_type(operand.buffer.dtype)
            start = body.pointers[operand.buffer].offset(element, math.prod(shape, start=row))
            arrays.append(routines.language.Array(start, element, shape))
        yield functools.partial(routines.translation.inline, function, end), arrays
        function.start(end)


def _emit_top_k(rows: Rows, call: Call, task: Value, tasks: Value) -> None:
    function = rows.function
    with _each_row(rows, call, task, tasks) as (call_routine, (values, best)):
        length, count, done = values.shape[0], best.shape[0], function.label()
        with function.when((count >= _LEAST_SORTED) & (count * _SORTED_SHARE >= length)):
            words = 2 * length + routines.sorting.COUNTERS
            room = function.call("malloc", POINTER, words * 8)
            with function.when(room.to(I64).ne(0)):  # the heap needs no memory, so it serves if there is none
                call_routine(routines.sorting.by_digits, [values, best, routines.language.Array(room, I64, (words,))])
                function.call_void("free", room)
                function.jump(done)
        call_routine(routines.sorting.by_heap, [values, best])
        function.start(done)


def _emit_first_equal(rows: Rows, call: Call, task: Value, tasks: Value) -> None:
    """The result is three times as long as the keys. What follows the positions is the room for a hash table."""
    with _each_row(rows, call, task, tasks) as (call_routine, (keys, result)):
        room = routines.language.Array(result.pointer.offset(ir.I32, keys.shape[0]), ir.I32, (keys.shape[0] * 2,))
        call_routine(routines.tables.first_equal, [keys, result, room])


def _emit_suppression(rows: Rows, call: Call, task: Value, tasks: Value) -> None:
    """The first of the result stays -1 if there is no memory."""
    function = rows.function
    with _each_row(rows, call, task, tasks) as (call_routine, operands):
        scores, result = operands[1], operands[-1]
        words = call_routine(routines.boxes.room_needed, [scores.shape[0], result.shape[0]])
        room = function.call("malloc", POINTER, words * 8)
        result.pointer.store(function.constant(ir.I32, -1))
        with function.when(room.to(I64).ne(0)):
            routine = getattr(routines.boxes, call.routine)
            call_routine(routine, [*operands, routines.language.Array(room, I64, (words,))])
            function.call_void("free", room)


ROUTINES: dict[str, Callable[[Rows, Call, Value, Value], None]] = {
    "top_k": _emit_top_k,
    "first_equal": _emit_first_equal,
    **dict.fromkeys(("suppress_boxes", "suppress_half_boxes", "suppress_overlaps"), _emit_suppression),
}
