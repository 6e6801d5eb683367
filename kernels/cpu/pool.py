"""The one pool of native threads, and the code that shares a kernel's tasks among them.

Tasks are claimed and not assigned, so the caller does them all itself if the workers are asleep or crowded out.
Workers spin for a moment after a job and then sleep on a lock. They never touch Python. Threads and locks come
from Python's own portable C functions. A forked child starts with no workers.

Three words order all other memory, also on processors that reorder accesses. UNCLAIMED releases the job and the
kernel's inputs to whoever claims a task, FINISHED releases the results to the caller, and BUSY releases the pool to
the next caller. tests/kernels/test_arm.py checks the instructions.
"""

from __future__ import annotations

import ctypes
import threading
from typing import NamedTuple

import numpy as np

from graphjit.kernels import system
from graphjit.kernels.cpu import ir, jit
from graphjit.kernels.cpu import target as targets
from graphjit.kernels.cpu.ir import Cell, Function, Value
from graphjit.kernels.cpu.render import SCRATCH_BYTES

MOST_THREADS = 256
_SPINS = 64  # between offers of the core to other threads
_CALLER_PATIENCE = 8192  # spins before its first offer: on a busy machine each one costs the step a time slice
_YIELDS_BEFORE_SLEEP = 400  # under a millisecond

# Words of the pool's memory, in groups of a cache line. The job is written before UNCLAIMED, and read after a claim.
_UNCLAIMED, _KERNEL, _REGISTERS, _OPERANDS, _TASKS, _END, _THREADS = range(7)
_FINISHED, _BUSY, _SLEEPERS, _WORKER_COUNT, _WORKERS = 16, 32, 48, 49, 64
# Words of each worker's record.
_ASLEEP, _LOCK, _SCRATCH, _POOL, _NUMBER = range(5)
_RECORD = 16


class Tasks(NamedTuple):
    """Some of the `total` tasks of a kernel."""

    first: Value
    end: Value
    total: Value


def _word(base: Value, index: Value | int) -> Value:
    return base.offset(ir.I64, index)


def _read(address: Value) -> Value:
    return address.function.assign(ir.I64, f"load atomic i64, {address} seq_cst, align 8")


def _change(address: Value, how: str, amount: int | Value) -> Value:
    """Gives the value from before."""
    return address.function.assign(ir.I64, f"atomicrmw {how} {address}, {_integer(address, amount)} seq_cst")


def _integer(near: Value, number: int | Value) -> Value:
    return near.function.constant(ir.I64, number) if isinstance(number, int) else number


def _wait_a_moment(function: Function, spins: Cell, patience: int = 0) -> None:
    system.emit_spin_hint(function)
    spins.set(spins.get() + 1)
    with function.when((spins.get() & (_SPINS - 1)).eq(0) & (spins.get() > patience)):
        function.call(system.YIELD_FUNCTION, ir.I32)


def _run_unclaimed(function: Function, pool: Value, scratch: Value, number: Value | int = 0) -> Value:
    """Runs tasks until none is left, and says whether it ran any. A job is for the threads with the lowest numbers."""
    ran = Cell(function.constant(ir.BOOL, 0))
    with function.forever() as none_left:
        left = _read(_word(pool, _UNCLAIMED))
        function.jump_if((left <= 0) | (_read(_word(pool, _THREADS)) <= number), none_left)
        pair = function.assign(ir.I64, f"cmpxchg {_word(pool, _UNCLAIMED)}, {left}, {left - 1} seq_cst seq_cst")
        with function.when(function.assign(ir.BOOL, f"extractvalue {{i64, i1}} {pair.text}, 1")):
            kernel, registers, operands = (_word(pool, k).load(ir.POINTER) for k in (_KERNEL, _REGISTERS, _OPERANDS))
            end, count = (_word(pool, k).load(ir.I64) for k in (_END, _TASKS))
            system.emit_code_barrier(function)
            function.call_void(kernel, registers, operands, end - left, count, scratch)
            _change(_word(pool, _FINISHED), "add", 1)
            ran.set(1)
    return ran.get()


def emit_launch(
    function: Function, pool: Value, kernel: Value, registers: Value, operands: Value, tasks: Tasks, threads: Value,
    scratch: Value,
) -> None:  # fmt: skip
    """Runs the tasks. While another step has the pool, this thread runs them alone."""
    done, (first, end, count) = function.label(), tasks
    with function.when(threads > 1), function.when(_change(_word(pool, _BUSY), "xchg", 1).eq(0)):
        for place, value in ((_KERNEL, kernel), (_REGISTERS, registers), (_OPERANDS, operands), (_TASKS, count)):
            _word(pool, place).store(value)
        _word(pool, _END).store(end)
        function.emit(f"store atomic {threads}, {_word(pool, _THREADS)} monotonic, align 8")
        _word(pool, _FINISHED).store(first + 1)
        _change(_word(pool, _UNCLAIMED), "xchg", end - first - 1)
        with (
            function.when(_read(_word(pool, _SLEEPERS)) > 0),
            function.loop(0, ir.smaller(threads - 1, _read(_word(pool, _WORKER_COUNT)))) as number,
        ):
            record = _word(pool, number * _RECORD + _WORKERS)
            with function.when(_change(_word(record, _ASLEEP), "xchg", 0).ne(0)):
                _change(_word(pool, _SLEEPERS), "sub", 1)
                function.call_void("PyThread_release_lock", _word(record, _LOCK).load(ir.POINTER))
        function.call_void(kernel, registers, operands, first, count, scratch)
        _run_unclaimed(function, pool, scratch)
        spins = Cell(end.like(0))
        with function.forever() as finished:
            function.jump_if(_read(_word(pool, _FINISHED)).eq(end), finished)
            _wait_a_moment(function, spins, _CALLER_PATIENCE)
        function.emit(f"store atomic i64 0, {_word(pool, _BUSY)} release, align 8")
        function.jump(done)
    whole = (end - first).eq(count)
    with function.loop(first, ir.select(whole, 1, end)) as task:
        function.call_void(kernel, registers, operands, task, ir.select(whole, 1, count), scratch)
    function.start(done)


def _render_worker(symbol: str) -> str:
    module = ir.Module()
    function = module.define(symbol, [ir.POINTER])
    record = function.arguments[0]
    pool, scratch, lock = (_word(record, k).load(ir.POINTER) for k in (_POOL, _SCRATCH, _LOCK))
    system.emit_flush_subnormals(function)
    spins = Cell(function.constant(ir.I64, 0))
    with function.forever():
        spins.set(
            ir.select(_run_unclaimed(function, pool, scratch, _word(record, _NUMBER).load(ir.I64)), 0, spins.get())
        )
        _wait_a_moment(function, spins)
        with function.when(spins.get() > _SPINS * _YIELDS_BEFORE_SLEEP):
            # A job that starts just now goes ahead without this worker, and the next one wakes it.
            _change(_word(pool, _SLEEPERS), "add", 1)
            _change(_word(record, _ASLEEP), "xchg", 1)
            function.call("PyThread_acquire_lock", ir.I32, lock, function.constant(ir.I32, 1))
            spins.set(0)
    return str(module)


SOURCE = jit.Source("pool worker", _render_worker)


def allocate_forever(size: int) -> int:
    """Zeroed, cache-aligned memory that outlives the interpreter's own objects, as the workers do."""
    calloc = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)(("PyMem_RawCalloc", ctypes.pythonapi))
    address = calloc(size + 128, 1)
    if not address:
        raise MemoryError("no memory for the thread pool")
    return address + -address % 128


class _Pool:
    def __init__(self) -> None:
        count = _WORKERS + MOST_THREADS * _RECORD
        self.address = allocate_forever(8 * count)
        self._words = np.asarray((ctypes.c_int64 * count).from_address(self.address))
        self._reset()
        system.after_fork(self._reset)

    def _reset(self) -> None:
        self._words[:] = 0
        self._lock = threading.Lock()
        self.threads = 1

    def grow(self, threads: int) -> None:
        """Starts workers until, with the caller, there are this many threads."""
        pointer, api = ctypes.c_void_p, ctypes.pythonapi
        new_lock = ctypes.PYFUNCTYPE(pointer)(("PyThread_allocate_lock", api))
        acquire = ctypes.PYFUNCTYPE(ctypes.c_int, pointer, ctypes.c_int)(("PyThread_acquire_lock", api))
        start = ctypes.PYFUNCTYPE(ctypes.c_ulong, pointer, pointer)(("PyThread_start_new_thread", api))
        worker = jit.function(SOURCE.description, targets.current(), SOURCE.render).address
        with self._lock:
            while self.threads < threads:
                first = _WORKERS + (self.threads - 1) * _RECORD
                lock = new_lock()
                acquire(lock, 0)
                self._words[first : first + 5] = 0, lock, allocate_forever(SCRATCH_BYTES), self.address, self.threads
                start(worker, self.address + 8 * first)  # if it cannot start, the others take its tasks
                self._words[_WORKER_COUNT] = self.threads
                self.threads += 1


POOL = _Pool()
