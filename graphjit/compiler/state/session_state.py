"""What a Session keeps between runs: its variables, the counters of its random ops, its queues and tables."""

from __future__ import annotations

import math
import os
import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from graphjit import errors
from graphjit.compiler.ir.sources import Slot
from graphjit.compiler.state.locks import Locks
from graphjit.kernels import system

if TYPE_CHECKING:
    from graphjit.compiler.ir.program import Program
    from graphjit.compiler.lowering.pruning import Signature
    from graphjit.graph import Operation

_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An array that starts on a cache line, so that vector accesses do not straddle two."""
    size = math.prod(shape) * dtype.itemsize
    if size > system.memory_bytes():
        raise MemoryError(f"cannot allocate {size} bytes")
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


class Mirror(Protocol):
    """A copy of a storage's array in the memory of another device."""

    def update_host(self) -> None: ...

    def host_changed(self) -> None: ...


@dataclass(eq=False)
class Storage:
    """The value of one slot in one Session."""

    array: np.ndarray
    initialised: bool = False
    is_resizable: bool = False
    mirror: Mirror | None = None  # with one, `array` may be out of date: use `value` and `assign`

    def value(self) -> np.ndarray:
        if self.mirror is not None:
            self.mirror.update_host()
        return self.array

    def assign(self, value: np.ndarray) -> None:
        """A resizable one keeps the array itself."""
        if self.mirror is not None:  # first, so that no download can undo the change
            self.mirror.host_changed()
        if self.is_resizable:
            self.array = value
        else:
            np.copyto(self.array, value)
        self.initialised = True


def _new_storage(slot: Slot) -> Storage:
    if slot.initial is not None:
        size = slot.initial.nbytes
        first = np.frombuffer(os.urandom(size), slot.dtype) if slot.is_entropy else slot.initial
        return Storage(np.array(first, order="C"), initialised=True)
    if slot.shape is None:
        return Storage(np.empty(0, slot.dtype), is_resizable=True)
    try:
        return Storage(aligned_zeros(slot.shape, slot.dtype))
    except (MemoryError, ValueError):
        cause = f"no memory for shape {list(slot.shape)}"
        raise errors.at_op(errors.ResourceExhaustedError, slot.op, cause) from None


class Services(Protocol):
    """What a Session does for ops that run graphs of their own, as a dataset runs its functions."""

    @property
    def interpret(self) -> bool: ...

    @property
    def state(self) -> State: ...

    def runner(
        self, signature: Signature, state: State, ops: Sequence[Operation] | None = None
    ) -> Callable[[list[np.ndarray]], list[Any]]:
        """Runs a Signature on feeds that fit it. With another state than the Session's, it runs on the CPU.

        If `ops` is given, those are what runs, and those with effects take effect in that order.
        """


class State:
    services: Services

    def __init__(self) -> None:
        self.slots: dict[Hashable, Storage] = {}
        self.resources: dict[str, Any] = {}  # Python objects that host calls keep
        self.closers: list[Callable[[], None]] = []  # end the threads and close the files that resources hold
        self.host_ranks: dict[tuple[str, int], int] = {}  # the last ranks seen, as guesses for new plans
        self.layout = 0  # counts the slots that have become resizable; plans made before that are stale
        self.locks = Locks()
        self.kept: weakref.WeakValueDictionary[str, np.ndarray] = weakref.WeakValueDictionary()  # plans hold them
        # For each plan whose kept values are up to date: the keys of the slots that they are made from.
        self.fresh: dict[object, frozenset[Hashable]] = {}

    @property
    def session(self) -> State:
        """The state of the Session itself, if this one belongs to a dataset's function."""
        return self.services.state

    def storage(self, slot: Slot) -> Storage:
        """It is made when it is first asked for."""
        return self.slots.get(slot.key) or self.slots.setdefault(slot.key, _new_storage(slot))

    def adopt(self, slots: Sequence[Slot]) -> int:
        """Makes ready for a plan that uses these slots. Gives the layout that it fits, which may be a past one."""
        for slot in slots:
            if slot.is_resizable and not (storage := self.storage(slot)).is_resizable:
                storage.is_resizable = True
                self.layout += 1
        layout = self.layout
        return layout if all(self.storage(slot).is_resizable == slot.is_resizable for slot in slots) else -1

    def outdate(self, written: frozenset[Hashable]) -> None:
        """Whoever may write these slots calls this first, while holding them."""
        for plan, sources in self.fresh.copy().items():
            if not sources.isdisjoint(written):
                self.fresh.pop(plan, None)

    def declare(self, program: Program) -> None:
        """Makes the queues, tables and iterators that the program uses, unless they exist."""
        for make in program.declarations.values():
            make(self)

    def close(self) -> None:
        self.locks.closed = True
        while self.closers:
            self.closers.pop()()
