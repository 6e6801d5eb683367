"""Monitor, the base of the Session's objects at which an op may have to wait, and the requests that wait there.

The thread that changes such an object also advances the waiting requests, so a thread wakes only once, when its request
has been served.
"""

from __future__ import annotations

import collections
import threading
from collections.abc import Callable, Generator
from typing import Any, cast

from graphjit import errors
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.state.session_state import State
from graphjit.graph import Operation
from graphjit.ops.resources import Handle, Resource
from graphjit.util import waiting

Steps = Generator[None, None, Any]  # it yields when it can get no further, and runs under the monitor's lock


class Request:
    def __init__(self, monitor: Monitor, line: collections.deque[Request], steps: Steps) -> None:
        self._monitor, self._line, self.steps = monitor, line, steps
        self.result: Any = None
        self.error: errors.OpError | None = None
        self.is_served = False
        waiter = waiting.current.get()
        self.alarm = waiting.Alarm() if waiter is None else waiter.alarm
        self.is_awaited = False

    def submit(self) -> Request:
        with self._monitor._lock:
            self._line.append(self)
            self._monitor._advance()
            self.is_awaited = True
        return self

    def withdraw(self) -> None:
        with self._monitor._lock:
            if self in self._line:
                self._line.remove(self)
                self.steps.close()
                self._monitor._advance()

    def outcome(self) -> Any:
        if self.error is not None:
            raise self.error
        return self.result

    def advance(self) -> bool:
        """Says whether it has ended."""
        try:
            next(self.steps)
            return False
        except StopIteration as end:
            self.result = end.value
        except errors.OpError as error:
            self.error = error
        self.is_served = True
        if self.is_awaited:
            self.alarm.ring()
        return True


class Monitor(Resource):
    """By default a request is served as soon as it can be, whichever came before it."""

    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        self.closed = self._ended = False
        self._waiting: collections.deque[Request] = collections.deque()
        self._lock = threading.Lock()

    def _advance(self) -> None:
        while (served := next((request for request in self._waiting if request.advance()), None)) is not None:
            self._waiting.remove(served)

    def _request(self, line: collections.deque[Request], steps: Steps) -> Any:
        """Waits until it has been served, or suspends the op if its run has other things to do."""
        if (waiter := waiting.current.get()) is not None:
            if waiter.request is None:
                waiter.request = Request(self, line, steps)
                waiter.request.submit()
            if not waiter.is_served:
                raise waiting.Suspended
            request, waiter.request = cast(Request, waiter.request), None
            return request.outcome()
        request = Request(self, line, steps)
        try:
            if not request.submit().is_served:
                request.alarm.wait(None)
        except BaseException:
            request.withdraw()
            raise
        return request.outcome()

    def _when(self, is_ready: Callable[[], object], action: Callable[[], Any]) -> Any:
        """What `action` gives, once `is_ready` holds. Both run under the lock, and may raise an OpError."""

        def steps() -> Steps:
            while not is_ready():
                if self._ended:
                    raise errors.CancelledError(None, None, "the Session has been closed")
                yield
            return action()

        return self._request(self._waiting, steps())

    def _now(self, action: Callable[[], Any]) -> Any:
        with self._lock:
            result = action()
            self._advance()
        return result

    def close(self) -> None:
        # The garbage collector closes Sessions too, and may do so in a thread that holds the lock.
        self._ended = self.closed = True
        if self._lock.acquire(timeout=1):
            try:
                self._advance()
            finally:
                self._lock.release()


def declared(ctx: Lowering, kind: type[Resource], name: str, op: Operation | None = None) -> Node:
    """The handle of an object that ops know by its name alone. It is made from the first of them that runs."""
    handle = Handle(f"{kind.kind} {name}", op or ctx.op)

    def make(state: State) -> None:
        if handle.key not in (resources := state.session.resources):
            new = kind(handle.op)
            if resources.setdefault(handle.key, new) is new:
                state.session.closers.append(new.close)

    ctx.declare(make)
    return ctx.constant(handle, object)
