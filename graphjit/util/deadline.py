"""Holds the deadline of this thread's current run. Code that may wait or loop for long checks it."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Iterator
from contextvars import ContextVar

from graphjit import errors

_end: ContextVar[float] = ContextVar("deadline", default=math.inf)


@contextlib.contextmanager
def within(milliseconds: int) -> Iterator[None]:
    """Zero or less sets no limit of its own."""
    token = _end.set(min(_end.get(), time.monotonic() + milliseconds / 1000 if milliseconds > 0 else math.inf))
    try:
        yield
    finally:
        _end.reset(token)


@contextlib.contextmanager
def suspended() -> Iterator[None]:
    """For compiling, which TensorFlow does not do, and so no program's timeout allows for."""
    start = time.monotonic()
    try:
        yield
    finally:
        _end.set(_end.get() + time.monotonic() - start)


def patience(seconds: float) -> float:
    """How long to wait before looking again: that long at most. Raises DeadlineExceededError if no time is left."""
    left = _end.get() - time.monotonic()
    if left <= 0:
        raise errors.DeadlineExceededError(None, None, "Timed out waiting for notification: the run's timeout passed")
    return min(seconds, left)


def check() -> None:
    if _end.get() < math.inf:
        patience(0)
