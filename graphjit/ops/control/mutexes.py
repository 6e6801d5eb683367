"""Mutexes, which keep runs of one Session out of each other's critical sections."""

from __future__ import annotations

import weakref

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import SCALAR, OpDef, Operation, TensorShape, op, register
from graphjit.ops.queues.requests import Monitor
from graphjit.ops.resources import NAME_ATTRS, ResourceOp, call, invalid


class _Lock:
    """A hold on a mutex. It ends when it is consumed, or when a run that has failed drops its values."""

    def __init__(self, mutex: Mutex) -> None:
        self.release = weakref.finalize(self, mutex.unlock)
        self.release.atexit = False


class Mutex(Monitor):
    kind = "mutex"
    _is_held = False

    def lock(self) -> list[_Lock]:
        def take() -> _Lock:
            self._is_held = True
            return _Lock(self)

        return [self._when(lambda: not self._is_held, take)]

    def unlock(self) -> None:
        self._now(lambda: setattr(self, "_is_held", False))


register(ResourceOp(Mutex), "MutexV2", "", "resource: resource", **NAME_ATTRS)


@op("MutexLock", "mutex: resource", "mutex_lock: variant")
class MutexLock(OpDef):
    # With state of its own, its step is always divided, and a divided run drops its values as soon as it ends.
    stateful = calls_out = blocks = has_own_state = True
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return SCALAR

    def lower(self, ctx: Lowering, mutex: Node) -> list[Node]:
        return call(ctx, Mutex, Mutex.lock, [mutex])


def _consume(lock: np.ndarray) -> list[np.ndarray]:
    if lock.ndim or not isinstance(held := lock.item(), _Lock):
        raise invalid("Expected input to contain a lock from MutexLock")
    held.release()
    return []


@op("ConsumeMutexLock", "mutex_lock: variant")
class ConsumeMutexLock(OpDef):
    stateful = calls_out = True

    def lower(self, ctx: Lowering, lock: Node) -> None:
        prim.host(ctx.program, _consume, [lock], [], stateful=True)
