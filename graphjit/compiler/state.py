"""What a Session keeps between runs: its variables, the counters of its random ops, its queues and tables."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol

import numpy as np

from graphjit.compiler.locks import Locks
from graphjit.compiler.nodes import Slot
from graphjit.compiler.pruning import Signature
from graphjit.graph import Operation
from graphjit.kernels import system

_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An array that starts on a cache line, so that vector accesses do not straddle two."""
    size = math.prod(shape) * dtype.itemsize
    if size > system.memory_bytes():
        raise MemoryError(f"cannot allocate {size} bytes")
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


class Services(Protocol):
    """What a Session does for ops that run graphs of their own, as a dataset runs its functions."""

    @property
    def interpret(self) -> bool: ...

    def runner(
        self, signature: Signature, state: State, ops: Sequence[Operation] | None = None
    ) -> Callable[[list[np.ndarray]], list[Any]]:
        """Runs a Signature on feeds that fit it. With another state than the Session's, it runs on the CPU.

        If `ops` is given, those are what runs, and those with effects take effect in that order.
        """


class State:
    services: Services

    def __init__(self) -> None:
        self.slots: dict[Hashable, Slot] = {}
        self.resources: dict[str, Any] = {}  # Python objects that host calls keep
        self.closers: list[Callable[[], None]] = []  # end the threads and close the files that resources hold
        self.host_ranks: dict[tuple[str, int], int] = {}  # the last ranks seen, as guesses for new plans
        self.layout = 0  # counts the slots that have come loose; plans made before that are stale
        self.locks = Locks()

    def own_slot(self, op: Operation, purpose: str, initial: np.ndarray) -> Slot:
        """State of an op's own, which needs no initializer."""
        name = f"{op.name}:{purpose}"
        return self.slots.setdefault(name, Slot(name, initial, initialised=True))

    def close(self) -> None:
        self.locks.closed = True
        while self.closers:
            self.closers.pop()()


def variable_key(op: Operation) -> Hashable:
    """Equal for the ops that declare the same variable. As in TensorFlow, the two kinds have separate names."""
    return op.type == "VarHandleOp", op.attrs["container"], op.attrs["shared_name"] or op.name
