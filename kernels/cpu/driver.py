"""The native function that runs a whole step: a small register machine, compiled once and shared by all plans.

It takes (an array of registers, a list of input arrays, a list for the results), and runs from the instruction that the
registers name until one needs Python. It then returns that instruction's opcode, and may be called again to go on. It
holds the GIL only until there has been enough work to be worth releasing it.
"""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from graphjit.kernels import system
from graphjit.kernels.cpu import ir, jit, pool, store
from graphjit.kernels.cpu import target as targets
from graphjit.kernels.cpu.body import divide
from graphjit.kernels.cpu.ir import Cell, Function, Value
from graphjit.kernels.cpu.machine import Machine
from graphjit.kernels.instructions import (
    LAST_WORK,
    NEW_ARRAY,
    NEXT,
    NO_PAUSES,
    POOL,
    SCRATCH,
    START,
    STOPPED_AT,
    THREADS,
    WAVE,
    WAVES,
    Op,
)

WORK_PER_TASK = 1 << 17  # about 3 µs, which is what handing work to another thread can cost
# Once a run has woken threads, they hold its rows in their caches, and fetching those costs more than handing over.
_WORK_PER_WARM_TASK = 1 << 14
# A long kernel has several tasks for each thread, so that a slow or crowded core holds up little.
_WORK_PER_EXTRA_TASK, _MOST_TASKS_EACH = 1 << 26, 8
# In a smaller step, moving the weights between the cores' caches costs more than threads gain. The last run tells.
_LEAST_SHARED_WORK = 1 << 21
_LARGE_COPY = 1 << 16
_WORK_PER_ROUND = 1 << 12  # of a loop, beside its kernels'
_WORK_PER_TURN = 1 << 21  # of a plan that repeats: a few hundred small iterations
_WORK_BETWEEN_LOOKS = 1 << 22  # at the clock
_SECONDS_BETWEEN_PAUSES = 0.05  # in which Python handles Ctrl-C and timeouts
_WORK_PER_WAVE = 1 << 32  # and thread: from a tenth of a second of products to a second of copying


# The first fields of NumPy's array object, whose layout is part of its ABI.
_DATA, _RANK, _SHAPE = (object.__basicsize__ + 8 * k for k in range(3))
_MOST_RANK = 64  # NumPy's
_EMPTY = 184  # the place of PyArray_Empty in NumPy's table of C functions
_FAST_CALL = 0x80  # METH_FASTCALL


class Emitter(Machine):
    def __init__(self, function: Function) -> None:
        registers, self.inputs, self.results = (
            function.arguments[1].offset(ir.POINTER, k).load(ir.POINTER) for k in range(3)
        )
        registers = registers.offset(ir.U8, _DATA).load(ir.POINTER)
        super().__init__(function, registers, Cell(registers.offset(ir.I64, NEXT).load(ir.POINTER)))
        self.restore_mode = system.emit_flush_subnormals(function)
        self.work_done = Cell(function.constant(ir.I64, 0))
        self.earlier_work = Cell(function.constant(ir.I64, 0))  # of the times that this call has been through the plan
        self.next_look = Cell(function.constant(ir.I64, _WORK_BETWEEN_LOOKS))
        self.next_pause = Cell(function.constant(ir.I64, 0))  # set once the GIL has been released
        self.threads_awake = Cell(function.constant(ir.I64, 1))
        self.thread_state = Cell(function.constant(ir.I64, 0))

    def hold_gil(self) -> None:
        with self.function.when(self.thread_state.get().ne(0)):
            self.function.call_void("PyEval_RestoreThread", self.thread_state.get().to(ir.POINTER))
            self.thread_state.set(0)

    def release_gil(self, worthwhile: Value) -> None:
        with self.function.when(worthwhile & self.thread_state.get().eq(0)):
            self.thread_state.set(self.function.call("PyEval_SaveThread", ir.POINTER).to(ir.I64))
            with self.function.when(self.next_pause.get().eq(0)):
                self.next_pause.set(system.emit_clock(self.function) + system.clock_ticks(_SECONDS_BETWEEN_PAUSES))

    def pause_if_due(self) -> None:
        function = self.function
        with function.when((self.work_done.get() > self.next_look.get()) & self.fixed(NO_PAUSES).eq(0), rarely=True):
            self.next_look.set(self.work_done.get() + _WORK_BETWEEN_LOOKS)
            function.jump_if(system.emit_clock(function) > self.next_pause.get(), self.stop)

    def emit(self) -> None:
        function = self.function
        with self.running():
            self.arithmetic()
            self.arrays()
            self.work()
            self.control()
            with self.case(Op.PYTHON):
                function.jump(self.stop)
            with self.case(Op.END):
                self.next.set(self.fixed(START).to(ir.POINTER))
                self.registers.offset(ir.I64, LAST_WORK).store(self.work_done.get())
                function.jump(self.stop)
        self.registers.offset(ir.I64, NEXT).store(self.next.get())
        self.registers.offset(ir.I64, STOPPED_AT).store(self.here)
        self.hold_gil()
        self.restore_mode()
        with function.when(function.call("PyErr_Occurred", ir.POINTER).to(ir.I64).ne(0), rarely=True):
            function.leave(self.opcode.like(0).to(ir.POINTER))
        function.leave(function.call("PyLong_FromLongLong", ir.POINTER, self.opcode))

    def arrays(self) -> None:
        function = self.function
        with self.case(Op.INPUT):
            array = function.call("PyList_GetItem", ir.POINTER, self.inputs, self.literal(1))
            function.jump_if(array.offset(ir.U8, _RANK).load(ir.I32).to(ir.I64).ne(self.literal(3)), self.stop)
            self.set(2, array.offset(ir.U8, _DATA).load(ir.I64))
            with function.loop(0, self.literal(3)) as k:
                self.set(k + 4, array.offset(ir.U8, _SHAPE).load(ir.POINTER).offset(ir.I64, k).load(ir.I64))
        with self.case(Op.RESULT):
            self.hold_gil()
            shape, dtype = function.allocate(ir.I64, _MOST_RANK), self.get(3).to(ir.POINTER)
            with function.loop(0, ir.smaller(self.literal(4), _MOST_RANK)) as k:  # NumPy refuses a greater one
                shape.offset(ir.I64, k).store(self.get(k + 5))
            function.call_void("Py_IncRef", dtype)  # NumPy takes this reference
            rank, in_c_order = self.literal(4).to(ir.I32), function.constant(ir.I32, 0)
            array = function.call(self.fixed(NEW_ARRAY).to(ir.POINTER), ir.POINTER, rank, shape, dtype, in_c_order)
            function.jump_if(array.to(ir.I64).eq(0), self.stop)  # with Python's exception set
            self.set(2, array.offset(ir.U8, _DATA).load(ir.I64))
            function.call("PyList_SetItem", ir.I32, self.results, self.literal(1), array)

    def control(self) -> None:
        with self.case(Op.JUMP), self.function.when(self.get(1).eq(0)):
            self.next.set(self.here.offset(ir.I64, self.literal(2)))
            with self.function.when(self.literal(2) < 0):
                self.work_done.set(self.work_done.get() + _WORK_PER_ROUND)
                self.release_gil(self.work_done.get() >= WORK_PER_TASK)
                self.pause_if_due()
        with self.case(Op.AGAIN):
            self.again()
        kept = store.Store(self)
        with self.case(Op.RESET):
            kept.reset()
        with self.case(Op.TAKE):
            kept.take()
        with self.case(Op.TALLY):
            kept.tally()
        with self.case(Op.PUT):
            kept.put()
        with self.case(Op.GET):
            kept.get()

    def again(self) -> None:
        function = self.function
        self.earlier_work.set(self.earlier_work.get() + self.work_done.get() + _WORK_PER_ROUND)
        with function.when(self.earlier_work.get() < _WORK_PER_TURN):
            self.hold_gil()
            with function.loop(2, self.literal(1) + 2, 2) as place:
                result = function.call("PyList_GetItem", ir.POINTER, self.results, self.literal(place + 1))
                function.call_void("Py_IncRef", result)
                function.call("PyList_SetItem", ir.I32, self.inputs, self.literal(place), result)
            self.registers.offset(ir.I64, LAST_WORK).store(self.work_done.get())
            self.work_done.set(0)
            self.next.set(self.fixed(START).to(ir.POINTER))

    def work(self) -> None:
        function = self.function
        with self.case(Op.COPY):
            self.release_gil(self.get(3) > _LARGE_COPY)
            self.copy()
        with self.case(Op.LAUNCH):
            work = self.get(2)
            self.work_done.set(self.work_done.get() + work)
            self.release_gil(self.work_done.get() >= WORK_PER_TASK)
            warm = ir.smaller(divide(work, _WORK_PER_WARM_TASK), self.threads_awake.get())
            threads = ir.larger(ir.smaller(divide(work, WORK_PER_TASK), self.fixed(THREADS)), warm)
            small = ir.larger(self.work_done.get(), self.fixed(LAST_WORK)) < _LEAST_SHARED_WORK
            threads = ir.select(small, 1, threads)
            self.threads_awake.set(ir.larger(self.threads_awake.get(), threads))
            each = ir.smaller(divide(work, ir.larger(threads, 1) * _WORK_PER_EXTRA_TASK), _MOST_TASKS_EACH)
            threads, waves = ir.larger(threads, 1), self._waves(divide(work, self.fixed(THREADS)))
            width = threads * ir.select(waves > 1, 2, ir.larger(each, 1))
            first = self.fixed(WAVE) * width
            tasks = pool.Tasks(first, first + width, width * waves)
            self.registers.offset(ir.I64, WAVES).store(waves)
            shared, scratch = self.fixed(POOL).to(ir.POINTER), self.fixed(SCRATCH).to(ir.POINTER)
            kernel, operands = self.get(1).to(ir.POINTER), self.here.offset(ir.I64, 4)
            with self.traced(self.registers):
                pool.emit_launch(function, shared, kernel, self.registers, operands, tasks, threads, scratch)
            unfinished = tasks.end < tasks.total
            self.registers.offset(ir.I64, WAVE).store(ir.select(unfinished, self.fixed(WAVE) + 1, 0))
            with function.when(unfinished, rarely=True):
                self.next.set(self.here)
            self.pause_if_due()

    def _waves(self, work_each: Value) -> Value:
        """A power of two, so that a product's tasks can form a grid."""
        waves = Cell(work_each.like(1))
        with self.function.when(work_each > 2 * _WORK_PER_WAVE, rarely=True), self.function.forever() as enough:
            self.function.jump_if(divide(work_each, waves.get()) <= _WORK_PER_WAVE, enough)
            waves.set(waves.get() * 2)
        return waves.get()


def _render(symbol: str) -> str:
    module = ir.Module()
    Emitter(module.define(symbol, [ir.POINTER, ir.POINTER, ir.I64], ir.POINTER)).emit()
    return str(module)


SOURCE = jit.Source("plan driver", _render)


@functools.cache
def new_array_function() -> int:
    unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    extension = cast(Any, np.empty).__self__  # NumPy's C module, whose name depends on the release
    table = unwrap(extension._ARRAY_API, None)
    return ctypes.c_size_t.from_address(table + 8 * _EMPTY).value


@functools.cache
def load() -> Callable[[np.ndarray, list[np.ndarray], list[Any]], int]:
    """As a built-in function, since a call through ctypes would take as long as the rest of a small step."""
    sample = np.empty((2, 3))
    data, shape = (ctypes.c_size_t.from_address(id(sample) + offset).value for offset in (_DATA, _SHAPE))
    if data != sample.ctypes.data or ctypes.c_int64.from_address(shape + 8).value != 3:
        raise RuntimeError("graphjit needs a 64-bit CPython; GRAPHJIT_INTERPRET=1 runs without native code")
    address = jit.function(SOURCE.description, targets.current(), SOURCE.render).address
    definition = pool.allocate_forever(64)
    ctypes.memmove(definition + 32, b"run_plan", 8)
    (ctypes.c_size_t * 3).from_address(definition)[:] = [definition + 32, address, _FAST_CALL]  # a PyMethodDef
    wrap = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(("PyCFunction_NewEx", ctypes.pythonapi))
    return wrap(definition, None, None)
