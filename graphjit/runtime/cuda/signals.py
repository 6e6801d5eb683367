"""Puts off Python's signal handlers while the main thread holds a GPU.

Most signals arrive then, since that is where a step waits. Ctrl-C would leave half of a step's launches in the stream,
and a handler that saves a checkpoint would wait for a device that its own thread holds.
"""

from __future__ import annotations

import importlib
import signal
import threading
from collections.abc import Callable
from types import FrameType

_NAMES = ("SIGINT", "SIGTERM", "SIGALRM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGBREAK")
_NUMBERS = [int(getattr(signal, name)) for name in _NAMES if hasattr(signal, name)]
# The functions of `signal` without their conversions to enums, which would take longer than a small step.
_plain = importlib.import_module("_signal")


class HeldSignals:
    """They are held from when this is made until `release`."""

    def __init__(self, wanted: bool) -> None:
        self._handlers: dict[int, Callable[[int, FrameType | None], object]] = {}
        self._arrived: list[tuple[int, FrameType | None]] = []
        self._is_holding = False  # until all are replaced, since one that is not may raise
        if wanted and threading.current_thread() is threading.main_thread():
            for number in _NUMBERS:
                if callable(handler := _plain.getsignal(number)):
                    self._handlers[number] = handler
                    _plain.signal(number, self._receive)
        self._is_holding = True

    def _receive(self, number: int, frame: FrameType | None) -> None:
        if self._is_holding:
            self._arrived.append((number, frame))
        else:
            self._handlers[number](number, frame)

    def release(self) -> None:
        self._is_holding = False
        for number, handler in self._handlers.items():
            _plain.signal(number, handler)
        for number, frame in self._arrived:
            self._handlers[number](number, frame)
