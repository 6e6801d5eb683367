"""The temporary memory of native runs. The plans of a Session share it, so it is as large as the largest one needs."""

from __future__ import annotations

import ctypes

import numpy as np

from graphjit.compiler.state.locks import Ticket
from graphjit.kernels import instructions
from graphjit.kernels.cpu import driver, pool, render
from graphjit.runtime import tracing
from graphjit.runtime.cpu.lists import CpuListStore
from graphjit.runtime.machine.assembly import Assembly
from graphjit.runtime.machine.raw_memory import allocate, padded


class Workspace:
    """One run has it at a time. Threads that run at once each have their own."""

    def __init__(self) -> None:
        self._memory = np.empty(0, np.uint8)
        self.address = self.size = 0
        self.version = 0  # changes when the memory moves
        self.stores: dict[int, CpuListStore] = {}  # by depth of loops

    def release(self) -> None:
        self.version += 1
        self._memory, self.size = np.empty(0, np.uint8), 0

    def reserve(self, size: int) -> None:
        if size > self.size:
            self.release()
            self._memory = allocate(size)
            self.address, self.size = self._memory.ctypes.data, size

    def store(self, depth: int) -> CpuListStore:
        return self.stores.get(depth) or self.stores.setdefault(depth, CpuListStore())


class CpuFrame:
    """The registers of one plan, pointing into one workspace."""

    def __init__(self, assembly: Assembly, start: int, threads: int, workspace: Workspace, ticket: Ticket) -> None:
        self.ticket, self._assembly, self._workspace = ticket, assembly, workspace
        self.version = -1  # that of the workspace, for as long as the pointers are good
        self._used = 0  # bytes of the workspace
        self._overflow: dict[int, np.ndarray] = {}  # by address: regions that did not fit it, until the run ends
        self._shared: dict[int, CpuListStore] = {}
        registers = self.registers = np.array(assembly.registers, np.int64)
        registers[[instructions.NEXT, instructions.START]] = start
        registers[instructions.POOL] = pool.POOL.address
        registers[[instructions.THREADS, instructions.NEW_ARRAY]] = threads, driver.new_array_function()
        for flag, pointer in assembly.flags:
            registers[pointer] = registers.ctypes.data + 8 * flag

    def place(self) -> None:
        """Lays the regions side by side, each with the room that it has needed so far."""
        registers, assembly, workspace = self.registers, self._assembly, self._workspace
        offsets = {register: render.SCRATCH_BYTES + offset for register, offset in assembly.arena}
        self._used = render.SCRATCH_BYTES + assembly.arena_bytes
        for pointer, capacity in assembly.capacities.items():
            offsets[pointer], self._used = self._used, self._used + padded(int(registers[capacity]))
        workspace.reserve(self._used)
        registers[[instructions.SCRATCH, *offsets]] = np.array([0, *offsets.values()]) + workspace.address
        for home, register in assembly.stores.items():
            if isinstance(home, int):
                registers[register] = workspace.store(home).address
        self.version = workspace.version

    def grow(self, pointer: int, capacity: int, needed: int) -> None:
        self._move(pointer, capacity, needed, 0)

    def extend(self, pointer: int, capacity: int, needed: int) -> None:
        """Grows a region, and keeps what it holds."""
        self._move(pointer, capacity, needed, int(self.registers[capacity]))

    def _move(self, pointer: int, capacity: int, needed: int, kept: int) -> None:
        # A size that has grown once will grow again, and untouched pages cost nothing.
        registers, old = self.registers, int(self.registers[pointer])
        size = max(int(registers[needed]), int(registers[capacity]) * 3 // 2)
        address = self._take(size, old)
        ctypes.memmove(address, old, kept)
        self._overflow.pop(old, None)
        registers[[pointer, capacity]], self.version = (address, size), -1

    def _take(self, size: int, replaced: int) -> int:
        """The workspace cannot move during a run, so what does not fit its rest gets memory of its own."""
        if self._used + padded(size) <= self._workspace.size:
            self._used += padded(size)
            return self._workspace.address + self._used - padded(size)
        others = sum(memory.nbytes for address, memory in self._overflow.items() if address != replaced)
        memory = allocate(size, self._used + others)
        self._overflow[memory.ctypes.data] = memory
        return memory.ctypes.data

    def grow_stores(self) -> None:
        """The instruction that found one full runs again."""
        for kept in (*self._workspace.stores.values(), *self._shared.values()):
            kept.make_room()
        self.registers[instructions.NEXT] = self.registers[instructions.STOPPED_AT]

    def share(self, stores: dict[int, CpuListStore]) -> None:
        """Gives the plan these stores of its run, by their registers."""
        self._shared = stores
        for register, kept in stores.items():
            kept.begin_epoch()
            self.registers[register] = kept.address

    def undo_shared(self) -> None:
        for kept in self._shared.values():
            kept.undo_epoch()

    def tidy(self) -> None:
        """Frees what a run has needed only because it grew."""
        self._overflow.clear()
        for kept in self._workspace.stores.values():
            kept.join_pieces()

    def rewind(self) -> None:
        """After a run that did not reach its end."""
        registers = self.registers
        for register in (instructions.WAVE, *[flag for flag, _ in self._assembly.flags]):
            registers[register] = 0
        registers[instructions.NEXT] = registers[instructions.START]
        self.tidy()

    def start_trace(self) -> None:
        self._trace = np.empty((tracing.MOST_SPANS, instructions.TRACE_WORDS), np.int64)
        start = self._trace.ctypes.data
        self.registers[[instructions.TRACE, instructions.TRACE_END]] = start, start + self._trace.nbytes

    def end_trace(self) -> list[list[int]]:
        records = vars(self).pop("_trace")
        count = (self.registers[instructions.TRACE] - records.ctypes.data) // records.strides[0]
        self.registers[[instructions.TRACE, instructions.TRACE_END]] = 0
        return records[:count].tolist()
