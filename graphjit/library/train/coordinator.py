"""Coordinator, which stops a group of threads together and raises the first exception in the thread that joins them."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from graphjit import errors
from graphjit.graph import GraphKeys
from graphjit.util import logs

_START_SECONDS = 1.0
_POLL_SECONDS = 0.05


class Coordinator:
    """An exception of `clean_stop_exception_types`, by default OutOfRangeError, stops the threads and is not raised."""

    def __init__(self, clean_stop_exception_types: Iterable[type[BaseException]] | None = None) -> None:
        kinds = clean_stop_exception_types
        self._clean_stops = (errors.OutOfRangeError,) if kinds is None else tuple(kinds)
        self._lock = threading.RLock()  # a signal handler may ask for a stop at any moment
        self._stop_event = threading.Event()
        self._error: BaseException | None = None
        self._registered_threads: set[threading.Thread] = set()
        self._joined = False

    def request_stop(self, ex: Any = None) -> None:
        """`ex` is an exception, or what `sys.exc_info()` gives. Only that of the first request is kept.

        After `join` nobody is left to raise it, so it is raised here.
        """
        error = ex[1] if isinstance(ex, tuple) and len(ex) == 3 else ex
        if isinstance(error, self._clean_stops):
            error = None
        elif not isinstance(error, BaseException | None):
            error = ValueError(f"request_stop takes an exception or the result of sys.exc_info(), not {ex!r}")
        with self._lock:
            if self._joined and error is not None:
                raise error
            if not self._stop_event.is_set():
                if error is not None:
                    logs.info("A thread stopped its Coordinator with %r", error)
                self._error = error
                self._stop_event.set()

    def clear_stop(self) -> None:
        with self._lock:
            self._joined, self._error = False, None
            self._stop_event.clear()

    def should_stop(self) -> bool:
        return self._stop_event.is_set()

    def wait_for_stop(self, timeout: float | None = None) -> bool:
        """False if the time ran out first."""
        return self._stop_event.wait(timeout)

    @contextlib.contextmanager
    def stop_on_exception(self) -> Iterator[None]:
        """Turns an exception of the block into a request to stop."""
        try:
            yield
        except BaseException as error:
            self.request_stop(error)

    def register_thread(self, thread: threading.Thread) -> None:
        """Has `join` wait for this thread too."""
        with self._lock:
            self._registered_threads.add(thread)

    def join(
        self,
        threads: Iterable[threading.Thread] | None = None,
        stop_grace_period_secs: float = 120,
        ignore_live_threads: bool = False,
    ) -> None:
        """Waits until the threads end, but once a stop is requested, only for the grace period."""
        with self._lock:
            awaited = [*self._registered_threads, *(threads or ())]
        start_by = time.monotonic() + _START_SECONDS
        for thread in awaited:
            # One of the threads may call this while the program is still starting the others.
            while thread.ident is None and time.monotonic() < start_by and not self.should_stop():
                time.sleep(0.001)
            while thread.is_alive() and not self.should_stop():
                thread.join(_POLL_SECONDS)
        deadline = time.monotonic() + stop_grace_period_secs
        for thread in awaited:
            if thread.is_alive():
                thread.join(min(max(deadline - time.monotonic(), 0), threading.TIMEOUT_MAX))
        with self._lock:
            self._joined, self._registered_threads = True, set()
        self.raise_requested_exception()
        if running := sorted({thread.name for thread in awaited if thread.is_alive()}):
            message = f"Coordinator stopped with threads still running: {' '.join(running)}"
            if not ignore_live_threads:
                raise RuntimeError(message)
            logs.info(message)

    @property
    def joined(self) -> bool:
        return self._joined

    def raise_requested_exception(self) -> None:
        if (error := self._error) is not None:
            raise error


class LooperThread(threading.Thread):
    """Calls `target`, or a subclass's `run_loop`, at an interval (None: without a pause) until `coord` stops."""

    def __init__(
        self,
        coord: Coordinator,
        timer_interval_secs: float | None,
        target: Callable[..., Any] | None = None,
        args: Sequence[Any] | None = None,
        kwargs: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(coord, Coordinator):
            raise ValueError(f"coord must be a Coordinator, not {coord!r}")
        if target is None and (args or kwargs):
            raise ValueError("args and kwargs need a target to be passed to")
        super().__init__(daemon=True)
        self._coord, self._timer_interval_secs = coord, timer_interval_secs
        self._target, self._args, self._kwargs = target, args or (), kwargs or {}
        coord.register_thread(self)

    @staticmethod
    def loop(
        coord: Coordinator,
        timer_interval_secs: float | None,
        target: Callable[..., Any],
        args: Sequence[Any] | None = None,
        kwargs: Mapping[str, Any] | None = None,
    ) -> LooperThread:
        """A thread that has been started."""
        thread = LooperThread(coord, timer_interval_secs, target, args, kwargs)
        thread.start()
        return thread

    def run(self) -> None:
        with self._coord.stop_on_exception():
            self.start_loop()
            due = time.monotonic()
            while not self._coord.wait_for_stop(max(due - time.monotonic(), 0)):
                due += self._timer_interval_secs or 0
                self.run_loop()
            self.stop_loop()

    def isAlive(self) -> bool:
        return self.is_alive()

    def start_loop(self) -> None:
        """Called in the thread, before the first round."""

    def run_loop(self) -> None:
        if self._target is not None:
            self._target(*self._args, **self._kwargs)

    def stop_loop(self) -> None:
        """Called in the thread after the last round, unless that raised."""


def start_runners(session: Any, coord: Coordinator, runners: Iterable[Any] | None = None) -> list[threading.Thread]:
    """Starts the threads of these queue runners, or of all in the session's graph."""
    if runners is None:
        runners = session.graph.get_collection(GraphKeys.QUEUE_RUNNERS)
    with session.graph.as_default():
        groups = [runner.create_threads(session, coord=coord, daemon=True, start=True) for runner in runners]
    return [thread for group in groups for thread in group]
