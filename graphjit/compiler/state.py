"""What a Session keeps between runs, and the lock that makes each step's update of it atomic."""

from __future__ import annotations

import contextlib
import math
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import numpy as np

from graphjit import errors
from graphjit.compiler.nodes import Slot
from graphjit.kernels import system

_CACHE_LINE = 64
_Result = TypeVar("_Result")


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

    def runner(self, signature: Any, state: State | None = None) -> Callable[[list[np.ndarray]], list[Any]]:
        """Runs a Signature on feeds that fit it. Without a state it gets its own, and so waits for no other step."""


class State:
    """Steps that only read share the state; a step that writes has it alone.

    Ctrl-C can come between any two lines. So `acquire` and `release` go inside a `try` that ends with `abandon`.
    """

    services: Services

    def __init__(self) -> None:
        self.slots: dict[str, Slot] = {}
        self.resources: dict[str, Any] = {}  # Python objects that host calls keep
        self.closers: list[Callable[[], None]] = []  # end the threads and close the files that resources hold
        self.host_ranks: dict[tuple[str, int], int] = {}  # the last ranks seen, as guesses for new plans
        self.layout = 0  # counts the slots that have come loose; plans made before that are stale
        self.closed = False
        self.reset_lock()
        _states.add(self)

    def close(self) -> None:
        self.closed = True
        while self.closers:
            self.closers.pop()()

    def check_open(self) -> None:
        if self.closed:
            raise errors.CancelledError(None, None, "Session has been closed.")

    def reset_lock(self) -> None:
        self._gate = threading.RLock()  # it knows its owner
        self._readers: set[int] = set()

    def acquire(self, writing: bool) -> None:
        self._gate.acquire()
        if not writing:
            self._readers.add(threading.get_ident())
            self._gate.release()
            return
        while self._readers and self._readers != {threading.get_ident()}:
            time.sleep(2e-5)

    def release(self, writing: bool) -> None:
        if writing:
            self._gate.release()
        else:
            self._readers.discard(threading.get_ident())

    def abandon(self) -> None:
        """Releases whatever this thread holds, which may be nothing."""
        self._readers.discard(threading.get_ident())
        with contextlib.suppress(RuntimeError):
            self._gate.release()

    def holding(self, writing: bool, action: Callable[[], _Result]) -> _Result:
        try:
            self.acquire(writing)
            result = action()
            self.release(writing)
        except BaseException:
            self.abandon()
            raise
        return result

    def released(self, writing: bool, action: Callable[[], _Result]) -> _Result:
        """For a stateful host call, which may block, or run the Session itself. If it raises, nothing is held."""
        self.release(writing)
        result = action()
        self.acquire(writing)
        return result


_states: weakref.WeakSet[State] = weakref.WeakSet()


def _reset_locks() -> None:
    for state in _states:
        state.reset_lock()


system.after_fork(_reset_locks)
# A child must not inherit half of an update.
system.hold_over_fork(lambda: [state._gate for state in list(_states)])
