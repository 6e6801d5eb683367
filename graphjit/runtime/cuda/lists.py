"""A keyed store of one plan, for TensorArrays and stacks. Its table is on the host, and its tensors on the device.

The instructions mean what they do in `cpu/store.py`. Memory is added in pieces. Lists that several plans of a run
share are kept on the host instead.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from graphjit.runtime.cuda.frame import CudaFrame

Key = tuple[int, int, int]


class _Entry(NamedTuple):
    address: int
    shape: list[int]


class CudaListStore:
    """`copy(target, origin, bytes)` adds a copy to the run's next batch; an origin of None stands for zeros."""

    def __init__(self, frame: CudaFrame, depth: int, copy: Callable[[int, int | None, int], None]) -> None:
        self._frame, self._registers, self._copy = frame, frame.registers, copy
        self._counters: dict[Key, int] = {}
        self._entries: dict[Key, _Entry] = {}
        self._depth, self._piece, self._used = depth, 0, 0

    def _take(self, size: int, itemsize: int) -> int:
        self._used = -(-self._used // itemsize) * itemsize
        while self._used + size > (piece := self._frame.store_piece(self._depth, self._piece, size)).size:
            self._piece, self._used = self._piece + 1, 0
        self._used += size
        return piece.address + self._used - size

    def tally(self, result: int, *operands: int) -> None:
        number, instance, index, add, least = (self._registers[operand] for operand in operands)
        before = self._registers[result] = self._counters.get((number, instance, index), 0)
        self._counters[number, instance, index] = max(before + add, least)

    def put(self, result: int, keys: Sequence[Key], data: int, itemsize: int, rank: int, *sizes: int) -> None:
        shape = [self._registers[size] for size in sizes]
        row_bytes, before = itemsize * math.prod(shape), len(self._entries)
        start = self._take(row_bytes * len(keys), itemsize)
        self._copy(start, self._registers[data], row_bytes * len(keys))
        self._entries |= {key: _Entry(start + row * row_bytes, shape) for row, key in enumerate(keys)}
        self._registers[result] = before + len(keys) - len(self._entries)

    def get(
        self, spare: CudaListStore | None, result: int, keys: Sequence[Key], data: int, itemsize: int, free: int,
        rank: int, *sizes: int,
    ) -> None:  # fmt: skip
        """What has to be gathered goes into the `spare` store."""
        registers, entries = self._registers, [self._entries.get(key) for key in keys]
        first = entries[0].shape if entries and entries[0] and len(entries[0].shape) == rank else [0] * rank
        for axis, size in enumerate(sizes):
            if free >> axis & 1:
                registers[size] = first[axis]
        shape = [registers[size] for size in sizes]
        row_bytes = itemsize * math.prod(shape)
        origins = [entry.address if entry and entry.shape == shape else None for entry in entries]
        missing = origins.count(None)
        registers[result] = len(keys) - missing if missing == entries.count(None) else -1

        runs: list[tuple[int, int | None]] = []  # the first row of each stretch that one copy can make, and its origin
        for row, origin in enumerate(origins):
            if not runs or origin != (runs[-1][1] and runs[-1][1] + (row - runs[-1][0]) * row_bytes):
                runs.append((row, origin))
        if len(runs) == 1 and runs[0][1] is not None:  # used where it lies
            registers[data] = runs[0][1]
            return
        registers[data] = (spare or self)._take(row_bytes * len(keys), itemsize)
        for (row, origin), (end, _) in zip(runs, [*runs[1:], (len(keys), None)]):
            self._copy(registers[data] + row * row_bytes, origin, (end - row) * row_bytes)
