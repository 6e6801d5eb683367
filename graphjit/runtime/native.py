"""Runs a compiled plan: one native call, with returns to Python only for host calls, more memory and failures."""

from __future__ import annotations

import ctypes
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import reference
from graphjit.compiler.expansion import storage
from graphjit.compiler.interpreter import Interpreter, run_host
from graphjit.compiler.nodes import Feed, Mismatch, Node, Observations, Prim, Program
from graphjit.compiler.plan import Plan
from graphjit.compiler.state import State, aligned_zeros
from graphjit.kernels import symbolic
from graphjit.kernels.cpu import driver, pool, render
from graphjit.kernels.symbolic import Atom
from graphjit.runtime.assembler import Assembly, Stop, assemble

_BYTE = np.dtype(np.uint8)
_WINDOW = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)
_READ_ONLY = 0x100


def _out_of_memory(cause: object) -> Exception:
    return errors.ResourceExhaustedError(None, None, f"a tensor of this step is too large: {cause}")


def _allocate(size: int) -> np.ndarray:
    try:
        return aligned_zeros((size,), _BYTE)
    except (MemoryError, ValueError):
        raise _out_of_memory(f"cannot allocate {size} bytes") from None


class _Frame:
    """The registers and the temporary memory of one run. Threads that run a plan at once each have their own."""

    def __init__(self, assembly: Assembly, start: int, threads: int) -> None:
        registers = self.registers = np.array(assembly.registers, np.int64)
        self.address = registers.ctypes.data
        self.memory = {driver.SCRATCH: _allocate(render.SCRATCH_BYTES + assembly.arena_bytes)}
        scratch = self.memory[driver.SCRATCH].ctypes.data
        registers[[driver.NEXT, driver.START]] = start
        registers[[driver.POOL, driver.SCRATCH]] = pool.POOL.address, scratch
        registers[[driver.THREADS, driver.NEW_ARRAY]] = threads, id(np.empty)
        for register, offset in assembly.arena:
            registers[register] = scratch + render.SCRATCH_BYTES + offset
        for flag, pointer in assembly.flags:
            registers[pointer] = self.address + 8 * flag

    def grow(self, pointer: int, capacity: int, needed: int) -> None:
        # A size that has grown once will grow again, and untouched pages cost nothing.
        size = max(int(self.registers[needed]), int(self.registers[capacity]) * 3 // 2)
        self.registers[capacity] = 0
        self.memory.pop(pointer, None)
        self.memory[pointer] = _allocate(size)
        self.registers[[pointer, capacity]] = self.memory[pointer].ctypes.data, size


class NativePlan:
    def __init__(self, program: Program, plan: Plan, feed_count: int, state: State, threads: int) -> None:
        self._lowered_inputs = program.inputs  # a failed check's evidence is in terms of these
        self._plan, self._state, self._threads = plan, state, min(threads, pool.MOST_THREADS)
        self.assembly = assemble(plan, feed_count)
        self._code = np.array(self.assembly.code, np.int64)
        self._start = self._code.ctypes.data
        self._driver = driver.load()
        self._frames: list[_Frame] = []
        updates, outputs = plan.program.updates, plan.program.outputs
        self._writes = bool(updates)
        self._uninitialised = [slot for slot in updates if not slot.initialised]
        self._replaced = [slot for slot in updates if slot.loose]
        self._no_results = [None] * len(plan.results)
        self._scalars = [number for number, node in enumerate(outputs) if not node.shape]
        self._strings = [(number, node) for number, node in enumerate(plan.results) if node.dtype.hasobject]
        self._host_results: dict[Node, list[Node]] = {}
        for node in self.assembly.addresses:
            if isinstance(node, Node) and node.prim is Prim.RESULT:
                self._host_results.setdefault(node.inputs[0], []).append(node)
        self._plain = not (self._strings or self._replaced or self._uninitialised)

    def run(self, feeds: list[np.ndarray], observations: Observations) -> list[Any]:
        try:
            frame = self._frames.pop()
        except IndexError:
            frame = _Frame(self.assembly, self._start, self._threads)
        if pool.POOL.threads < self._threads:
            pool.POOL.grow(self._threads)
        results: list[Any] = self._no_results.copy()
        state, writes = self._state, self._writes
        state.acquire(writes)
        try:
            inputs = [*feeds, *[slot.array for slot in self.assembly.loose]] if self.assembly.loose else feeds
            try:
                stopped = self._driver(frame.address, inputs, results)
            except (MemoryError, ValueError) as error:
                raise _out_of_memory(error) from None
            if stopped or not self._plain:
                _Excursion(self, frame, inputs, results, observations).finish(stopped)
        except BaseException:
            frame.registers[[flag for flag, _ in self.assembly.flags]] = 0
            frame.registers[driver.NEXT] = self._start
            raise
        finally:
            state.release(writes)
            self._frames.append(frame)
        for number in self._scalars:
            results[number] = results[number][()]
        return results


class _Excursion:
    """The part of one run that happens in Python."""

    def __init__(
        self, native: NativePlan, frame: _Frame, inputs: list[np.ndarray], results: list[Any], observed: Observations
    ) -> None:
        self.native, self.frame, self.inputs, self.results, self.observations = native, frame, inputs, results, observed
        self.assembly = native.assembly
        self.values: dict[Node, Any] = {}  # what Python has computed; it must live until the run ends

    def finish(self, stopped: int) -> None:
        native, registers = self.native, self.frame.registers
        while stopped:
            stop = self.assembly.stops.get((int(registers[driver.STOPPED_AT]) - native._start) // 8)
            if stop is None:
                raise _out_of_memory("its size overflows")
            self._handle(stop)
            try:
                stopped = native._driver(self.frame.address, self.inputs, self.results)
            except (MemoryError, ValueError) as error:
                raise _out_of_memory(error) from None
        for number, node in native._strings:
            self.results[number] = self._array(node, {}).copy()
        for slot in reversed(native._replaced):
            slot.array = self.results.pop()
        for slot in native._uninitialised:
            slot.initialised = True
        native._plain = not (native._strings or native._replaced)

    def _handle(self, stop: Stop) -> None:
        if stop.reason == "grow":
            self.frame.grow(*stop.subject)
            return
        if stop.reason == "check":
            raise self._failure(stop.subject)
        bound = itertools.islice(self.assembly.symbols.items(), stop.bound)
        sizes = {symbol: int(self.frame.registers[register]) for symbol, register in bound}
        try:
            if stop.reason == "guard":
                raise Mismatch
            self._compute(stop.subject, sizes)
        except Mismatch:
            self.observations.sizes.update(sizes)
            raise

    def _failure(self, check: Node) -> Exception:
        """No state has changed and host calls are not repeated, so the interpreter can find out the details."""
        try:
            return Interpreter(self.native._lowered_inputs, self.inputs, self.observations).error(check)
        except Mismatch:  # its rounding gave other sizes than the kernels'
            return errors.at_op(check.attrs[0].error, check.attrs[0].op, "a check on its inputs failed")

    def _array(self, node: Node, sizes: dict[Atom, int]) -> np.ndarray:
        if node in self.values:
            return self.values[node]
        if node.prim is Prim.CONST:
            return node.value
        if node.prim is Prim.RESULT:
            return self.values[node.inputs[0]][node.attrs[0]]
        if node.prim is Prim.INPUT:
            source = node.attrs[0]
            return self.inputs[source.position] if isinstance(source, Feed) else source.array
        shape = [symbolic.evaluate(size, sizes) for size in node.shape]
        if 0 in shape:
            return np.empty(shape, node.dtype)
        address = int(self.frame.registers[self.assembly.addresses[storage(node)]])
        window = _WINDOW(address, math.prod(shape) * node.dtype.itemsize, _READ_ONLY)
        return np.frombuffer(window, node.dtype).reshape(shape)

    def _compute(self, node: Node, sizes: dict[Atom, int]) -> None:
        arguments = [self._array(x, sizes) for x in node.inputs]
        if node.prim is not Prim.HOST:
            value = reference.compute(node.prim, node.attrs, arguments, node.shape, node.dtype, sizes)
            self.values[node] = np.asarray(value, order="C")
            self._publish([node], sizes)
            return
        state, writes = self.native._state, self.native._writes
        state.release(writes)
        try:
            self.values[node] = run_host(node.attrs[0], arguments, sizes, self.observations)
        finally:
            state.acquire(writes)
        self._publish(self.native._host_results.get(node, ()), sizes)

    def _publish(self, nodes: Sequence[Node], sizes: dict[Atom, int]) -> None:
        registers, assembly = self.frame.registers, self.assembly
        for node in nodes:
            if node in assembly.addresses:
                registers[assembly.addresses[node]] = self._array(node, sizes).ctypes.data
        for symbol, size in sizes.items():
            registers[assembly.symbols[symbol]] = size
