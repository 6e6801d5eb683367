"""Runs a compiled plan: one native call, with returns to Python only for host calls, more memory and failures."""

from __future__ import annotations

import contextlib
import ctypes
import math
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler.nodes import Mismatch, Observations, Prim, Program, Slot
from graphjit.compiler.plan import Plan
from graphjit.compiler.state import State, aligned_zeros
from graphjit.kernels import symbolic, system
from graphjit.kernels.cpu import driver, instructions, pool, render, store
from graphjit.kernels.cpu import target as targets
from graphjit.kernels.cpu.collectives import Field, Phase
from graphjit.kernels.cpu.gemm import methods
from graphjit.kernels.loops import Kernel
from graphjit.runtime import tracing
from graphjit.runtime.assembly import Assembly, Loaded, Stop
from graphjit.runtime.compiled import CompiledPlan, Excursion, out_of_memory
from graphjit.util import deadline

_BYTE = np.dtype(np.uint8)
_WINDOW = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)
_READ_ONLY = 0x100


def panel_width(columns: int, itemsize: int) -> int:
    return methods.panel_width(columns, itemsize, targets.current())


def _allocate(size: int) -> np.ndarray:
    try:
        return aligned_zeros((size,), _BYTE)
    except (MemoryError, ValueError):
        raise out_of_memory(f"cannot allocate {size} bytes") from None


class _Frame:
    """The registers and the temporary memory of one run. Threads that run a plan at once each have their own."""

    def __init__(self, assembly: Assembly, start: int, threads: int) -> None:
        registers = self.registers = np.array(assembly.registers, np.int64)
        self.address = registers.ctypes.data
        self._memory: dict[int, np.ndarray] = {}  # by address, since loops swap their registers
        self._store = np.zeros(store.HEADER_WORDS, np.int64)
        scratch = self._replace(0, render.SCRATCH_BYTES + assembly.arena_bytes)
        registers[instructions.STORE] = self._store.ctypes.data
        if assembly.uses_store:
            self.grow_store()
        registers[[instructions.NEXT, instructions.START]] = start
        registers[[instructions.POOL, instructions.SCRATCH]] = pool.POOL.address, scratch
        registers[[instructions.THREADS, instructions.NEW_ARRAY]] = threads, driver.new_array_function()
        for register, offset in assembly.arena:
            registers[register] = scratch + render.SCRATCH_BYTES + offset
        for flag, pointer in assembly.flags:
            registers[pointer] = self.address + 8 * flag

    def start_trace(self) -> None:
        self._trace = np.empty((tracing.MOST_SPANS, instructions.TRACE_WORDS), np.int64)
        start = self._trace.ctypes.data
        self.registers[[instructions.TRACE, instructions.TRACE_END]] = start, start + self._trace.nbytes

    def end_trace(self) -> list[list[int]]:
        records = vars(self).pop("_trace")
        count = (self.registers[instructions.TRACE] - records.ctypes.data) // records.strides[0]
        self.registers[[instructions.TRACE, instructions.TRACE_END]] = 0
        return records[:count].tolist()

    def grow(self, pointer: int, capacity: int, needed: int) -> None:
        # A size that has grown once will grow again, and untouched pages cost nothing.
        size = max(int(self.registers[needed]), int(self.registers[capacity]) * 3 // 2)
        self.registers[[pointer, capacity]] = self._replace(self.registers[pointer], size), size

    def extend(self, pointer: int, capacity: int, needed: int) -> None:
        """Grows a region, and keeps what it holds."""
        before = self._memory.get(int(self.registers[pointer]))
        self.grow(pointer, capacity, needed)
        if before is not None:
            self._memory[int(self.registers[pointer])][: before.size] = before

    def grow_store(self) -> None:
        header = self._store
        if 4 * header[store.ENTRIES] >= header[store.CAPACITY]:
            capacity = max(8 * int(header[store.CAPACITY]), 1024)
            table = self._replace(header[store.TABLE], 8 * store.ENTRY_WORDS * capacity)
            header[[store.TABLE, store.CAPACITY]] = table, capacity
        used = int(header[store.BYTES_USED]) % 2**64
        if 2 * used >= header[store.MEMORY_BYTES]:
            size = max(min(8 * used, used + (1 << 30)), 1 << 22)
            header[[store.MEMORY, store.MEMORY_BYTES]] = self._replace(header[store.MEMORY], size), size
        self.registers[instructions.NEXT] = self.registers[instructions.START]

    def _replace(self, address: int, size: int) -> int:
        """The address of new, zeroed memory. The old is let go only once there is new."""
        others = sum(memory.nbytes for place, memory in self._memory.items() if place != address)
        if others + size > system.memory_bytes():
            raise out_of_memory(f"the step's temporary values need {others + size} bytes")
        memory = _allocate(size)
        self._memory.pop(int(address), None)
        self._memory[memory.ctypes.data] = memory
        return memory.ctypes.data


class _Host:
    """The CPU as a device: kernels use arrays where they are."""

    is_host = True

    def __init__(self, plan: Plan, threads: int) -> None:
        self._kept: list[np.ndarray] = []
        self.memory_bytes = system.memory_bytes()
        kernels, others = [launch.kernel for launch, _ in plan.launches()], [driver.SOURCE, pool.SOURCE][:threads]
        self._compiled = render.compile_kernels(kernels, targets.current(), threads, others)

    def constant(self, array: np.ndarray) -> int:
        self._kept.append(array)
        return array.ctypes.data

    def slot(self, slot: Slot) -> int:
        return self.constant(slot.array)

    def load(self, kernel: Kernel) -> Loaded:
        return Loaded(*self._compiled[kernel][:3])


class NativePlan(CompiledPlan):
    def __init__(self, program: Program, plan: Plan, feed_count: int, state: State, threads: int) -> None:
        super().__init__(program, plan, feed_count, state, _Host(plan, threads))
        self._threads = min(threads, pool.MOST_THREADS)
        self._code = np.array(self.assembly.code, np.int64)
        self._start = self._code.ctypes.data
        self._driver = driver.load()
        self._frames: list[_Frame] = []
        self.observes = any(node.prim not in (Prim.GUARD, Prim.CHECK) for node in program.effects)

    def run(self, feeds: list[np.ndarray], observations: Observations | None) -> list[Any]:
        """`observations` may be None if the plan `observes` nothing."""
        try:
            frame = self._frames.pop()
        except IndexError:
            frame = _Frame(self.assembly, self._start, self._threads)
        if pool.POOL.threads < self._threads:
            pool.POOL.grow(self._threads)
        results: list[Any] = self.no_results.copy()
        state, writes = self.state, self.writes
        spans = tracing.current.get()
        if spans is not None:
            frame.start_trace()
        if exchanges := self.assembly.exchanges:
            retried = observations is not None and bool(observations.host_results)
            frame.registers[self.assembly.through_python] = retried or not exchanges[0].world.is_usable
        try:
            state.acquire(writes)
            inputs = [*feeds, *[slot.array for slot in self.assembly.loose]] if self.assembly.loose else feeds
            try:
                stopped = self._driver(frame.registers, inputs, results)
            except (MemoryError, ValueError) as error:
                raise out_of_memory(error) from None
            if stopped or not self.plain:
                observations = observations or Observations(state.host_ranks)
                _Excursion(self, frame, inputs, results, observations).finish(self._stop(frame, stopped))
            state.release(writes)
        except BaseException as error:
            state.abandon()
            if any(x.phase(frame.registers) in (Phase.ASKED, Phase.AGREED, Phase.SENT) for x in exchanges):
                exchanges[0].world.stranded.append((self, frame, feeds, results))
                raise
            if spans is not None:
                spans += self._spans(frame)
            if isinstance(error, Mismatch | errors.OpError):  # another may come while the frame is being changed
                frame.registers[[instructions.WAVE, *[flag for flag, _ in self.assembly.flags]]] = 0
                frame.registers[instructions.NEXT] = self._start
                self._frames.append(frame)
            raise
        if spans is not None:
            spans += self._spans(frame)
        self._frames.append(frame)
        for number in self.scalars:
            results[number] = results[number][()]
        return results

    def _spans(self, frame: _Frame) -> list[tracing.Span]:
        sizes = {symbol: int(frame.registers[register]) for symbol, register in self.assembly.symbols.items()}
        launches, nanoseconds = self.assembly.launches, system.clock_nanoseconds
        return [
            tracing.Span(launches[(address - self._start) // 8], nanoseconds(a), nanoseconds(b), sizes)
            for address, a, b in frame.end_trace()
            if (address - self._start) // 8 in launches  # of a loop over blocks, this thread's kernels stand for it
        ]

    def _stop(self, frame: _Frame, stopped: int) -> Stop | None:
        if not stopped:
            return None
        if stopped == instructions.Op.LAUNCH:
            return Stop("pause")
        stop = self.assembly.stops.get((int(frame.registers[instructions.STOPPED_AT]) - self._start) // 8)
        if stop is None:
            raise out_of_memory("its size overflows")
        return stop


class _Excursion(Excursion):
    compiled: NativePlan
    frame: _Frame

    def finish(self, stop: Stop | None) -> None:
        self._backups: dict[Slot, np.ndarray] = {}
        try:
            super().finish(stop)
        except BaseException:
            for slot, value in self._backups.items():
                np.copyto(slot.array, value)
            raise

    def _handle(self, stop: Stop) -> None:
        if stop.reason == "extend":
            self.frame.extend(*stop.subject)
            return
        if stop.reason == "backup":
            with contextlib.suppress(MemoryError):  # the step then runs to its end
                self._backups = {slot: slot.array.copy() for slot in stop.subject}
                self.frame.registers[instructions.NO_PAUSES] = 0
            return
        try:
            if stop.reason == "waiting":
                stop.subject.raise_if_disagreed(self.frame.registers)
                stop = Stop("pause")
            elif stop.reason in ("store", "check"):
                self._record_collectives()
            super()._handle(stop)
        except (Mismatch, errors.OpError):
            if stop.reason != "pause":
                self._record_collectives()
            raise

    def _record_collectives(self) -> None:
        """The run is about to fail or to start again, and must make none of them twice."""
        registers = self.frame.registers
        for exchange in self.assembly.exchanges:
            registers[self.assembly.through_python] = 1
            exchange.complete(registers, deadline.check)
            if exchange.phase(registers) == Phase.DONE:
                shape = [symbolic.evaluate(size, self._sizes()) for size in exchange.shape]
                result = self.read(exchange.registers[Field.RESULT], shape, exchange.dtype).copy()
                self.observations.host_results[exchange.node.attrs[0].key] = [[result]]

    def resume(self) -> Stop | None:
        try:
            stopped = self.compiled._driver(self.frame.registers, self.inputs, self.results)
        except (MemoryError, ValueError) as error:
            raise out_of_memory(error) from None
        return self.compiled._stop(self.frame, stopped)

    def read(self, register: int, shape: list[int], dtype: np.dtype) -> np.ndarray:
        window = _WINDOW(int(self.frame.registers[register]), math.prod(shape) * dtype.itemsize, _READ_ONLY)
        return np.frombuffer(window, dtype).reshape(shape)

    def point(self, register: int, array: np.ndarray) -> None:
        self.frame.registers[register] = array.ctypes.data
