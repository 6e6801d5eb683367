"""One CUDA device as the whole process shares it: its stream, its loaded kernels, and the count of its memory in use.

A thread has the device to itself inside `with gpu`, and the stream is idle whenever none has. Signals wait for the
block to end. So does the freeing of what Python lets go of, since a finalizer may run in the middle of a capture.
"""

from __future__ import annotations

import collections
import contextlib
import ctypes
import functools
import math
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from graphjit import errors
from graphjit.kernels import system
from graphjit.kernels.cpu.jit import on_progress
from graphjit.kernels.cuda.render import render
from graphjit.kernels.cuda.source import Grid, Source
from graphjit.kernels.loops import Kernel
from graphjit.runtime.cuda.driver import FORKED, Driver
from graphjit.runtime.cuda.products import BlasCall
from graphjit.runtime.cuda.signals import HeldSignals

Command: TypeAlias = tuple[Any, ...]  # the name of a driver's method that adds to the stream, then its arguments


class Function(NamedTuple):
    handle: int
    source: Source
    grids: Callable[[tuple[int, ...]], list[Grid]]


class Resource:
    """Something of the driver's, which lasts as long as this object unless it is released before."""

    def __init__(self, gpu: Gpu, address: int, size: int, free: Callable[[int], None]) -> None:
        self.address, self.size = address, size
        self.release = weakref.finalize(self, gpu.when_idle, functools.partial(free, address))
        self.release.atexit = False
        self.origin: Any = None  # what must live as long

    def view(self, shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
        """The start of pinned memory, as an array."""
        memory = (ctypes.c_char * (math.prod(shape) * dtype.itemsize)).from_address(self.address)
        return np.ndarray(shape, dtype, memory)  # type: ignore[arg-type]


class Batch:
    """Commands that run together. The second time, they are captured as a graph."""

    def __init__(self, commands: Sequence[Command]) -> None:
        self.commands, self.issued = commands, False
        self.graph: Resource | None = None


class Gpu:
    def __init__(self, driver: Driver, is_real: bool = False) -> None:
        """A simulated one is slow enough that signals must stop it, and it works in a forked child."""
        self.driver, self.is_real, self.used_bytes = driver, is_real, 0
        self.functions: dict[int, Function] = {}
        self._handles: dict[str, int] = {}  # by the kernel's text
        self.is_inherited = False  # whether this process was forked from the one that opened it
        self._lock = threading.Lock()
        self._signals: HeldSignals  # those of the thread that has the lock
        self.blas_calls: dict[int, tuple[BlasCall, Function | None]] = {}  # with the kernel for their windows
        self._deferred: collections.deque[Callable[[], None]] = collections.deque()

    def require_usable(self) -> None:
        if self.is_inherited:
            raise errors.FailedPreconditionError(None, None, FORKED)

    def _hold(self, blocking: bool) -> bool:
        signals = HeldSignals(self.is_real)
        if not self._lock.acquire(blocking):
            signals.release()
            return False
        try:
            self.driver.activate()
        except BaseException:
            self._lock.release()
            signals.release()
            raise
        self._signals = signals
        return True

    def _let_go(self) -> None:
        signals = self._signals
        try:
            self.driver.deactivate()
        finally:
            self._lock.release()
            signals.release()

    def __enter__(self) -> None:
        self.require_usable()
        self._hold(blocking=True)

    def __exit__(self, *error: object) -> None:
        self._let_go()
        self._run_deferred()

    def when_idle(self, action: Callable[[], None]) -> None:
        if not self.is_inherited:  # what a forked child lets go of is its parent's
            self._deferred.append(action)
            self._run_deferred()

    def _run_deferred(self) -> None:
        if not self._deferred:
            return
        with contextlib.suppress(errors.InternalError):  # a device that has failed frees nothing
            while self._deferred and not self._lock.locked() and self._hold(blocking=False):
                try:
                    while self._deferred:
                        self._deferred.popleft()()
                finally:
                    self._let_go()

    def allocate(self, size: int, limit: int) -> Resource:
        size = max(size, 1)

        def free(address: int) -> None:
            self.used_bytes -= size
            self.driver.free(address)

        with self:
            if self.used_bytes + size > limit:
                raise errors.ResourceExhaustedError(None, None, f"the limit is {limit} bytes")
            memory = Resource(self, self.driver.allocate(size), size, free)
            self.used_bytes += size
        return memory

    def allocate_pinned(self, size: int) -> Resource:
        with self:
            return Resource(self, self.driver.allocate_pinned(max(size, 1)), size, self.driver.free_pinned)

    def load_all(self, kernels: Iterable[Kernel]) -> int:
        """Gives the number that had to be compiled. They compile side by side, while others may use the device."""
        by_text, compiled = {str(kernel): kernel for kernel in kernels}, 0
        sources = {text: render(x, self.driver.tuning) for text, x in by_text.items() if text not in self._handles}
        with ThreadPoolExecutor(system.usable_cores(), "graphjit compiler") as pool:
            try:
                cubins = pool.map(self.driver.compile, sources.values())
            except RuntimeError:  # Python is exiting, or can start no thread
                cubins = map(self.driver.compile, sources.values())
            try:
                for done, ((text, source), cubin) in enumerate(zip(sources.items(), cubins), 1):
                    compiled += cubin.compiled
                    on_progress.get()(done, len(sources))
                    with self:
                        if text not in self._handles:  # another thread may have been quicker
                            handle = self.driver.load(source, cubin)
                            self.functions[handle] = Function(handle, source, functools.lru_cache(64)(source.grids))
                            self._handles[text] = handle
            finally:
                pool.shutdown(cancel_futures=True)
        return compiled

    def load(self, kernel: Kernel) -> tuple[Function, bool]:
        """Also says whether the kernel had to be compiled."""
        text = str(kernel)
        compiled = text not in self._handles and self.load_all([kernel]) > 0
        return self.functions[self._handles[text]], compiled

    def load_blas_call(self, kernel: Kernel) -> tuple[int, bool]:
        """Its handle, which is negative, and whether a kernel had to be compiled."""
        text, call = str(kernel), BlasCall(kernel, self.driver.tuning.scratch_bytes)
        windows, compiled = (None, False) if call.windows is None else self.load(call.windows)
        with self:
            if text not in self._handles:
                self.driver.load_blas()
                self._handles[text] = -1 - len(self.blas_calls)
                self.blas_calls[self._handles[text]] = call, windows
        return self._handles[text], compiled

    def issue(self, commands: Iterable[Command]) -> None:
        for name, *arguments in commands:
            getattr(self.driver, name)(*arguments)

    def _capture(self, commands: Sequence[Command]) -> Resource | None:
        """None if it fails, as when another library waits for the whole device meanwhile. Nothing has run then."""
        driver = self.driver
        with contextlib.suppress(errors.InternalError, errors.ResourceExhaustedError):
            driver.begin_capture()
            try:
                self.issue(commands)
            finally:
                graph = Resource(self, driver.end_capture(), 0, driver.destroy_graph)
            return graph
        return None

    def issue_batch(self, batch: Batch) -> None:
        if batch.graph is None and batch.issued and batch.commands:
            batch.graph = self._capture(batch.commands)
        if batch.graph is None:
            self.issue(batch.commands)
            batch.issued = True
        else:
            self.driver.replay(batch.graph.address)
