"""One Session's memory on a device: its variables, constants and scratch space, within its limit.

A variable that a kernel uses gets a mirror on the device. Its values are copied only when one side is about to use what
the other has written, so steps that follow one another copy none.
"""

from __future__ import annotations

import gc
import threading
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler.state.session_state import Storage
from graphjit.runtime.cuda.gpu import Batch, Command, Gpu, Resource


class Mirror:
    """Its state changes only while the device is held."""

    def __init__(self, memory: Memory, storage: Storage) -> None:
        self._memory, self._storage = memory, storage
        self.resource: Resource | None = None
        self.ahead = False  # whether the device has newer values than the host

    def place(self) -> Resource:
        """Where the values will be when the next batch runs."""
        if self.resource is None:
            resource = self._memory.allocate(self._storage.array.nbytes)
            with self._memory.gpu:
                if self.resource is None:
                    self.resource = resource
                    self._memory.behind.add(self)
        return self.resource

    def transfer(self, upward: bool) -> list[Command]:
        array = self._storage.array
        if self.resource is None or not array.size:
            return []
        device, host = self.resource.address, array.ctypes.data
        return [("upload", device, host, array.nbytes) if upward else ("download", host, device, array.nbytes)]

    def update_host(self) -> None:
        if self.ahead:
            gpu = self._memory.gpu
            with gpu:
                if self.ahead:
                    self._memory.require_open()
                    gpu.issue(self.transfer(upward=False))
                    gpu.driver.synchronize()
                    self.ahead = False

    def host_changed(self) -> None:
        with self._memory.gpu:
            self.ahead = False
            self._memory.behind.add(self)
            if self._storage.is_resizable:  # its size may change, and a run under way keeps the old values
                self.resource = None


class Memory:
    def __init__(self, gpu: Gpu, limit: int) -> None:
        self.gpu, self.limit = gpu, limit
        self.behind: set[Mirror] = set()  # those whose host has newer values
        self.plans: weakref.WeakSet[Any] = weakref.WeakSet()  # each has `frames`, a list of those not in use
        self.runs: list[None] = []  # one item for each that is under way
        self._closing = self._closed = False
        self._resources: weakref.WeakSet[Resource] = weakref.WeakSet()
        self._constants: weakref.WeakValueDictionary[tuple[int, int], Resource] = weakref.WeakValueDictionary()
        self._scratch: Resource | None = None
        self._lock = threading.RLock()

    def allocate(self, size: int, pinned: bool = False) -> Resource:
        try:
            return self._allocate(size, pinned)
        except errors.ResourceExhaustedError:
            with self._lock:
                for plan in self.plans:
                    plan.frames.clear()
            gc.collect()  # plans that were dropped are cycles
        try:
            return self._allocate(size, pinned)
        except errors.ResourceExhaustedError as error:
            what = "pinned host memory" if pinned else f"the GPU, where graphjit holds {self.gpu.used_bytes}"
            cause = f"OOM when allocating {size} bytes in {what}: {error.message}"
            raise errors.ResourceExhaustedError(None, None, cause) from None

    def _allocate(self, size: int, pinned: bool) -> Resource:
        resource = self.gpu.allocate_pinned(size) if pinned else self.gpu.allocate(size, self.limit)
        with self._lock:
            self._resources.add(resource)
        return resource

    def add_plan(self, plan: Any) -> None:
        with self._lock:
            self.plans.add(plan)

    def mirror(self, storage: Storage) -> Mirror:
        with self._lock:
            if not isinstance(storage.mirror, Mirror):
                storage.mirror = Mirror(self, storage)
            return storage.mirror

    def constant(self, array: np.ndarray) -> Resource:
        """Plans that use the same array share one copy."""
        key = (array.ctypes.data, array.nbytes)
        resource = self._constants.get(key)
        if resource is None:
            resource = self.allocate(array.nbytes)
            resource.origin = array
            if array.size:
                self.submit(before=[("upload", resource.address, *key)])
            self._constants[key] = resource
        return resource

    def scratch(self) -> Resource:
        """One will do for all kernels, since a batch has the device to itself."""
        with self._lock:
            if self._scratch is None:
                self._scratch = self.allocate(self.gpu.driver.tuning.scratch_bytes)
            return self._scratch

    def submit(
        self,
        batch: Batch | None = None,
        written: Iterable[Mirror] = (),
        before: Sequence[Command] = (),
        after: Sequence[Command] = (),
    ) -> None:
        """Runs the commands, with one synchronisation. Only a batch sees variables, and it may change `written`."""
        gpu = self.gpu
        with gpu:
            self.require_open()
            try:
                gpu.issue(before)
                if batch is not None:
                    if self.behind:
                        gpu.issue(command for mirror in self.behind for command in mirror.transfer(upward=True))
                        self.behind.clear()
                    for mirror in written:
                        mirror.ahead = True
                    gpu.issue_batch(batch)
                gpu.issue(after)
            finally:
                gpu.driver.synchronize()

    def require_open(self) -> None:
        if self._closed:
            raise RuntimeError("Attempted to use a closed Session.")

    def begin_run(self) -> None:
        self.gpu.require_usable()  # a forked child has none of the pinned memory that feeds are written to
        with self._lock:
            self.require_open()
            self.runs.append(None)

    def end_run(self) -> None:
        self.runs.pop()
        if self._closing:
            self.close()

    def close(self) -> None:
        """Frees everything, as soon as no run is under way."""
        with self._lock:
            self._closing = True
            if not self.runs:
                self._closed = True
                for resource in list(self._resources):
                    resource.release()
                for plan in self.plans:
                    plan.frames.clear()
