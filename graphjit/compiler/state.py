"""What a Session keeps between runs, and the lock that makes each step's update of it atomic."""

from __future__ import annotations

import contextlib
import math
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np

from graphjit.compiler.nodes import Slot
from graphjit.kernels import system

_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An array that starts on a cache line, so that vector accesses do not straddle two."""
    size = math.prod(shape) * dtype.itemsize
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
    """Steps that only read share the state; a step that writes has it alone."""

    services: Services

    def __init__(self) -> None:
        self.slots: dict[str, Slot] = {}
        self.resources: dict[str, Any] = {}  # Python objects that host calls keep
        self.closers: list[Callable[[], None]] = []  # end the threads and close the files that resources hold
        self.host_ranks: dict[tuple[str, int], int] = {}  # the last ranks seen, as guesses for new plans
        self.layout = 0  # counts the slots that have come loose; plans made before that are stale
        self.reset_lock()
        _states.add(self)

    def close(self) -> None:
        while self.closers:
            self.closers.pop()()

    def reset_lock(self) -> None:
        self._gate = threading.Lock()
        self._readers: list[None] = []

    def acquire(self, writing: bool) -> None:
        self._gate.acquire()
        if not writing:
            self._readers.append(None)
            self._gate.release()
            return
        try:
            while self._readers:
                time.sleep(2e-5)
        except BaseException:
            self._gate.release()
            raise

    @contextlib.contextmanager
    def released(self, writing: bool) -> Iterator[None]:
        """For a stateful host call, which may block, or run the Session itself."""
        self.release(writing)
        try:
            yield
        finally:
            self.acquire(writing)

    def release(self, writing: bool) -> None:
        if writing:
            self._gate.release()
        else:
            self._readers.pop()


_states: weakref.WeakSet[State] = weakref.WeakSet()


def _reset_locks() -> None:
    for state in _states:
        state.reset_lock()


system.after_fork(_reset_locks)
