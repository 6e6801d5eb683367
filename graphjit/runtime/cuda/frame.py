"""The registers, device buffers and captured graphs of one run of a plan. They are kept for the next run."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from graphjit import errors
from graphjit.runtime.cuda.gpu import Batch, Command, Resource
from graphjit.runtime.cuda.memory import Memory, Mirror
from graphjit.runtime.machine.assembly import Assembly, Stop

_MOST_REMEMBERED = 1024
_FIRST_PIECE, _LARGEST_PIECE = 1 << 16, 1 << 26  # of the store
_Value = TypeVar("_Value")


class Replay(NamedTuple):
    """A whole run: copy the feeds into their pinned arrays, submit the batch, and copy the fetches out of theirs."""

    batch: Batch
    checks: dict[int, Stop]
    feeds: list[tuple[int, np.ndarray]]
    fetches: list[tuple[int, np.ndarray]]


def remember(table: dict[Hashable, _Value], key: Hashable, value: _Value) -> _Value:
    if len(table) >= _MOST_REMEMBERED:
        del table[next(iter(table))]
    table[key] = value
    return value


class CudaFrame:
    def __init__(self, assembly: Assembly, memory: Memory, written: list[Mirror]) -> None:
        self.memory, self.gpu, self._written = memory, memory.gpu, written
        self.registers = list(assembly.registers)
        self.pinned: dict[int, Resource] = {}  # by register, like `_buffers`
        self.replays: dict[Hashable, Replay] = {}  # by the shapes of the feeds
        self._batches: dict[Hashable, Batch] = {}  # by their commands
        self._buffers: dict[int, Resource] = {}
        self._regions: dict[int, Resource] = {}  # by address, since loops swap their registers
        self._store: dict[tuple[int, int], Resource] = {}  # by the store's depth, and their number in it
        for home, register in assembly.stores.items():
            self.registers[register] = home if isinstance(home, int) else 0
        self._arena = memory.allocate(assembly.arena_bytes)
        for register, offset in assembly.arena:
            self.registers[register] = self._arena.address + offset

        # The ticket of the kernel that set a flag, and then a byte for each flag.
        size = 8 + len(assembly.flags)
        self.status, self._pinned_status = memory.allocate(size), memory.allocate(size, pinned=True)
        self._status = self._pinned_status.view([size], np.dtype(np.uint8))
        self.status_download = ("download", self._pinned_status.address, self.status.address, size)
        self._flags = {flag: 8 + number for number, (flag, _) in enumerate(assembly.flags)}
        for flag, pointer in assembly.flags:
            self.registers[pointer] = self.status.address + self._flags[flag]
        self._status_is_clear = False

    def use(self, register: int, buffer: Resource) -> None:
        if self._buffers.get(register) is not buffer:
            self._forget(register)
            self._buffers[register] = buffer
        self.registers[register] = buffer.address

    def _forget(self, register: int) -> None:
        self.pinned.pop(register, None)
        self._let_go(self._buffers, register)

    def _let_go(self, table: dict[int, Resource], key: int) -> None:
        if table.pop(key, None) is not None:  # graphs hold its address
            self.replays.clear()
            self._batches.clear()

    def _larger(self, size: int, held: int) -> Resource:
        """A size that has grown once will grow again, so it gets more if there is room."""
        with contextlib.suppress(errors.ResourceExhaustedError):
            if held * 3 // 2 > size:
                return self.memory.allocate(held * 3 // 2)
        return self.memory.allocate(size)

    def reserve(self, register: int, size: int) -> None:
        """Points the register at `size` bytes or more, which have a copy in `pinned`."""
        held = self._buffers[register].size if register in self._buffers else -1
        if held < size:
            self._forget(register)
            buffer = self._larger(size, held)
            self.pinned[register], self._buffers[register] = self.memory.allocate(buffer.size, pinned=True), buffer
        self.registers[register] = self._buffers[register].address

    def grow(self, pointer: int, capacity: int, needed: int) -> None:
        registers = self.registers
        self._let_go(self._regions, registers[pointer])
        region = self._larger(registers[needed], registers[capacity])
        self._regions[region.address] = region
        registers[pointer], registers[capacity] = region.address, region.size

    def store_piece(self, depth: int, number: int, least: int) -> Resource:
        """If the piece is new, it has at least that many bytes."""
        if (depth, number) not in self._store:
            self._store[depth, number] = self._larger(least, min(_FIRST_PIECE << number, _LARGEST_PIECE))
        return self._store[depth, number]

    def release(self) -> None:
        """Frees the memory now, though a traceback may keep the frame."""
        for table in (self.replays, self._batches, self._buffers, self._regions, self.pinned, self._store):
            table.clear()
        self._arena.release()

    def batch(self, commands: tuple[Command, ...]) -> Batch:
        return self._batches.get(commands) or remember(self._batches, commands, Batch(commands))

    def submit(self, batch: Batch, checks: dict[int, Stop], after: Sequence[Command] = ()) -> Stop | None:
        """Runs the batch, and gives the first of its checks that failed."""
        before = []
        if not self._status_is_clear:
            self._status[:] = 0
            before.append(("upload", self.status.address, self._pinned_status.address, len(self._status)))
        self._status_is_clear = False
        self.memory.submit(batch, self._written, before, after)
        if checks and self._status.any():
            return next(stop for flag, stop in checks.items() if self._status[self._flags[flag]])
        self._status_is_clear = True
        return None
