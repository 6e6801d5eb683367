"""Reading ahead on other threads: `prefetch`, and parallel calls of a function.

The threads are daemons. They end with their stream, when the iterator is initialised again, or when the Session closes.
"""

from __future__ import annotations

import collections
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from graphjit import errors
from graphjit.errors import OpError
from graphjit.graph import Operation, attr, op
from graphjit.ops.data.pipelines import ELEMENT_ATTRS, DatasetOp, Pass, Pipeline, Scope, Stream, scalar
from graphjit.util import deadline

_Work = TypeVar("_Work")

AUTOTUNE = -1
_TUNED_BUFFER = 4  # elements
_PATIENCE = 5.0  # seconds to wait for a thread that is still in the user's code, and between looks for a lost one


class _Task:
    """One place in the order of results."""

    def __init__(self, size: int) -> None:
        self.size, self.done = size, False
        self.result: Any = None  # an item, an exception, or None for the end of the stream


class _Workers:
    """Each thread takes the next item of the stream, and applies `work` to it while others take theirs."""

    def __init__(
        self, shared: Pass, stream: Iterator[Any], room: int, threads: int, work: Callable[[Any], Any], sloppy: bool
    ) -> None:
        self._sloppy = sloppy
        self._shared, self._stream, self._room, self._work = shared, stream, room, work
        self._tasks: collections.deque[_Task] = collections.deque()
        self._changed, self._reading = threading.Condition(), threading.Lock()
        self._stopped = self._exhausted = False
        self._threads = [threading.Thread(target=self._run, name="graphjit data", daemon=True) for _ in range(threads)]
        shared.workers.add(self)
        self._stopped = shared.is_over
        for thread in self._threads:
            thread.start()

    def _run(self) -> None:
        try:
            while (task := self._claim()) is not None:
                try:
                    if task.result is not None and not isinstance(task.result, BaseException):
                        task.result = self._work(task.result)
                except BaseException as error:
                    task.result = error
                with self._changed:
                    task.done = True
                    self._changed.notify_all()
        finally:
            self._stream = iter(())  # lets go of the user's generator and of open files

    def _claim(self) -> _Task | None:
        with self._reading:
            with self._changed:
                self._changed.wait_for(lambda: self._room > 0 or self._stopped or self._exhausted)
                if self._stopped or self._exhausted:
                    return None
            try:
                item = next(self._stream, None)
            except BaseException as error:
                item = error
            task = _Task(getattr(item, "count", 1))
            task.result = item
            with self._changed:
                self._exhausted = item is None
                self._room -= task.size
                self._tasks.append(task)
            return task

    def _finished(self) -> _Task | None:
        """The first task, once it is done. If the order is free, any other element may go before it."""
        if self._tasks and self._tasks[0].done:
            return self._tasks[0]
        others = self._tasks if self._sloppy else ()
        return next((x for x in others if x.done and not isinstance(x.result, BaseException | None)), None)

    def next_result(self) -> Any:
        with self._changed:
            while (task := self._finished()) is None:
                if self._stopped or not any(thread.is_alive() for thread in self._threads):  # as after a fork
                    raise errors.CancelledError(None, None, "the iterator was closed while it was being read")
                try:
                    self._changed.wait(deadline.patience(_PATIENCE))
                except errors.DeadlineExceededError as error:
                    return error
            self._tasks.remove(task)
            self._room += task.size
            self._changed.notify_all()
        if isinstance(task.result, BaseException) and not isinstance(task.result, OpError):
            raise task.result
        return task.result

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
        self._shared.workers.discard(self)

    def wait(self) -> None:
        end = time.monotonic() + _PATIENCE
        for thread in self._threads:
            if thread is not threading.current_thread():
                thread.join(max(end - time.monotonic(), 0))


def ahead(
    shared: Pass,
    stream: Iterator[_Work | OpError],
    room: int,
    threads: int = 1,
    work: Callable[[_Work], _Work] = lambda item: item,
    sloppy: bool = False,
    at_once: bool = False,
) -> Iterator[_Work | OpError]:
    """`work` of each item, in order unless `sloppy`.

    About `room` elements are kept ready, from the first request on or `at_once`.
    """

    def results(stream: Iterator[_Work | OpError]) -> Iterator[Any]:
        workers = _Workers(shared, stream, room, threads, work, sloppy)
        del stream
        try:
            if at_once:
                yield None  # a generator that has begun is closed when it is dropped, and that ends the threads
            while (item := workers.next_result()) is not None:
                yield item
        finally:
            workers.stop()

    items = results(stream)
    if at_once:
        next(items)
    return items


@op("PrefetchDataset", "input_dataset: variant, buffer_size: int64", "handle: variant",
    slack_period=attr.Int(0), **ELEMENT_ATTRS)  # fmt: skip
class Prefetch(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline, buffer_size: np.ndarray) -> Pipeline:
        size = scalar(op, buffer_size, "buffer_size", least=AUTOTUNE)
        if size == 0:
            return source
        if source.in_memory:  # there is nothing to wait for, and the step's kernels have a use for every core
            return Pipeline(lambda scope: source.open_uneven(scope, scope.grain), source, uneven=source.uneven)
        room = _TUNED_BUFFER if size == AUTOTUNE else size

        def stream(scope: Scope) -> Stream:
            return ahead(scope.shared, source.open_uneven(scope.for_thread()), room)

        return Pipeline(stream, source, uneven=source.uneven)
