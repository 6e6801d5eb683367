"""Threads and processes that make batches ahead of the training loop.

The standard pools will not do. An executor's blocked thread keeps the program from exiting, and `multiprocessing.Pool`
waits for ever for the result of a process that was killed.
"""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import queue
import signal
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

Task = Callable[[int], Any]


def _answer(task: Task, connection: Connection, parents_end: Connection, seed: int | None) -> None:
    """The life of a worker process. It ends when the parent does."""
    parents_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which stops its workers.
    if seed is not None:
        np.random.seed((seed + os.getpid()) % 2**32)
    with contextlib.suppress(EOFError, OSError):
        while True:
            index = connection.recv()
            try:
                connection.send((task(index), None))
            except Exception as error:
                error.add_note(f"In the worker process:\n{traceback.format_exc()}")
                connection.send((None, error))


class _Process:
    """Runs the task in a copy of this process."""

    def __init__(self, task: Task, seed: int | None) -> None:
        # Generators cannot be pickled, and old programs have no `if __name__ == "__main__"`.
        context = multiprocessing.get_context("fork")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_answer, args=(task, theirs, self._connection, seed), daemon=True)
        self._process.start()
        theirs.close()

    def __call__(self, index: int) -> Any:
        try:
            self._connection.send(index)
            value, error = self._connection.recv()
        except (EOFError, OSError):
            raise RuntimeError("A worker process ended before it had made its batch; did memory run out?") from None
        if error is not None:
            raise error
        return value

    def end(self) -> None:
        self._process.kill()
        self._process.join()


class Workers:
    """Calls `task` for each index that is submitted. The calls start in the order of their submission."""

    def __init__(self, task: Task, count: int, in_processes: bool, seed: int | None = None) -> None:
        if in_processes and not hasattr(os, "fork"):  # one thread only, since the task need not be safe for several
            count, in_processes = 1, False
        self._inbox: queue.SimpleQueue[tuple[Future[Any], int] | None] = queue.SimpleQueue()
        self._processes = [_Process(task, seed) for _ in range(count if in_processes else 0)]
        tasks: list[Task] = [*self._processes] if in_processes else [task] * count
        self._threads = [
            threading.Thread(target=self._serve, args=(each,), name="Keras worker", daemon=True) for each in tasks
        ]
        for thread in self._threads:
            thread.start()

    def _serve(self, task: Task) -> None:
        for future, index in iter(self._inbox.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(task(index))
                except BaseException as error:
                    future.set_exception(error)

    def submit(self, index: int) -> Future[Any]:
        future: Future[Any] = Future()
        self._inbox.put((future, index))
        return future

    def close(self, timeout: float) -> None:
        """Processes end at once. A thread cannot be interrupted, so it gets `timeout` seconds to finish its call."""
        for _ in self._threads:
            self._inbox.put(None)
        for process in self._processes:
            process.end()
        deadline = time.monotonic() + timeout
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
