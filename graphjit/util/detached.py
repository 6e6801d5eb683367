"""Runs code that may block, and cannot be suspended, on another thread while the rest of its run goes ahead.

The run first waits a while, so calls that return promptly still happen one after another, in a fixed order.
"""

from __future__ import annotations

import os
import queue
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from graphjit.util import waiting

_HEAD_START_SECONDS = 1.0
_Value = TypeVar("_Value")
_idle: list[queue.SimpleQueue[_Call]] = []  # the inbox of each worker that has nothing to do


class _Call:
    def __init__(self, function: Callable[[], Any], alarm: waiting.Alarm) -> None:
        self._function, self._alarm, self._outcome = function, alarm, list[tuple[Any, BaseException | None]]()
        self.ended = waiting.Alarm()

    @property
    def is_served(self) -> bool:
        return bool(self._outcome)

    def withdraw(self) -> None:
        """Python code cannot be stopped from outside. It runs to its end, and its result is dropped."""

    def run(self) -> None:
        try:
            self._outcome.append((self._function(), None))
        except BaseException as error:
            self._outcome.append((None, error))

    def announce(self) -> None:
        self.ended.ring()
        self._alarm.ring()

    def result(self) -> Any:
        value, error = self._outcome.pop()
        if error is not None:
            raise error
        return value


def _serve(inbox: queue.SimpleQueue[_Call]) -> None:
    while True:
        call = inbox.get()
        call.run()
        _idle.append(inbox)
        call.announce()
        del call  # or an idle worker would keep a run's values alive


def _start(call: _Call) -> None:
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        # An executor's threads would keep the process from exiting while one of them is blocked.
        threading.Thread(target=_serve, args=(inbox,), name="graphjit call", daemon=True).start()
    inbox.put(call)


def call(function: Callable[[], _Value]) -> _Value:
    """Raises Suspended if the function is still running after its head start. With no Waiter it is a plain call."""
    if (waiter := waiting.current.get()) is None:
        return function()
    if not isinstance(started := waiter.request, _Call):
        waiter.request = started = _Call(function, waiter.alarm)
        _start(started)
        if not started.ended.wait(_HEAD_START_SECONDS):
            raise waiting.Suspended
    waiter.request = None
    return started.result()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
