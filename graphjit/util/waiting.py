"""Lets an op wait for a queue without blocking the rest of its run or keeping a finished program alive."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Protocol, Self

from graphjit import errors
from graphjit.util import deadline

_POLL_SECONDS = 0.5
_STANDSTILL_SECONDS = 5.0  # long enough for a daemon thread that is slow, and not stuck, to deliver
_waiting_since: dict[threading.Thread, float] = {}


def _only_waiters_are_left() -> bool:
    if threading.current_thread().daemon or threading.main_thread().is_alive():
        return False
    now = time.monotonic()
    awaited = [thread for thread in threading.enumerate() if thread.is_alive() and not thread.daemon]
    return all(now - _waiting_since.get(thread, now) > _STANDSTILL_SECONDS for thread in awaited)


def wait_for(lock: threading.Lock, seconds: float | None = None) -> bool:
    """Acquires the lock, and says whether it has in that time.

    Raises CancelledError once only threads that wait here keep Python from exiting.
    """
    thread = threading.current_thread()
    start = _waiting_since[thread] = time.monotonic()
    try:
        while True:
            left = _POLL_SECONDS if seconds is None else max(start + seconds - time.monotonic(), 0)
            if lock.acquire(timeout=deadline.patience(min(left, _POLL_SECONDS))):
                return True
            if left < _POLL_SECONDS:
                return False
            if _only_waiters_are_left():
                raise errors.CancelledError(None, None, "the program has ended, and nothing serves this queue")
    finally:
        del _waiting_since[thread]


class Alarm:
    """Wakes a run when any of its requests has been served."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lock.acquire()

    def ring(self) -> None:
        with contextlib.suppress(RuntimeError):  # it is ringing already
            self._lock.release()

    def wait(self, seconds: float | None) -> bool:
        return wait_for(self._lock, seconds)


class Request(Protocol):
    """One that has been left with a queue."""

    @property
    def is_served(self) -> bool: ...

    def withdraw(self) -> None:
        """Does nothing once it has been served."""


class Suspended(Exception):
    """The op has left a request. Once that is served, it must run again from its start, and picks it up."""


class Waiter:
    """Lets one op be suspended where it would block. At the end of `with`, a request that is left is withdrawn."""

    def __init__(self, alarm: Alarm) -> None:
        self.alarm = alarm
        self.request: Request | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self.request is not None:
            self.request.withdraw()

    @property
    def is_served(self) -> bool:
        return self.request is None or self.request.is_served

    def attempt(self, action: Callable[[], object]) -> bool:
        """Says whether the action has run to its end."""
        token = current.set(self)
        try:
            action()
        except Suspended:
            return False
        finally:
            current.reset(token)
        return True


current: ContextVar[Waiter | None] = ContextVar("waiter", default=None)
