"""Sequence, and the enqueuers that draw from a Sequence or a generator in the background."""

from __future__ import annotations

import collections
import contextlib
import inspect
import itertools
import random
import threading
import weakref
from collections.abc import Iterator
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphjit.library.keras.training.workers import Workers

_SECONDS_TO_FINISH = 2.0
_running: weakref.WeakSet[SequenceEnqueuer] = weakref.WeakSet()
# A generator cannot run on two threads at once, and the worker of an enqueuer that has stopped may still be in it.
_generator_locks: weakref.WeakKeyDictionary[Any, threading.Lock] = weakref.WeakKeyDictionary()


class Sequence:
    """The base of a program's sequences of batches. A subclass defines `__getitem__` and `__len__`."""

    def __getitem__(self, index: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def on_epoch_end(self) -> None:
        """A subclass may shuffle here."""


def is_sequence(data: Any) -> bool:
    """Standalone Keras has a Sequence class of its own, which serves as well."""
    return all(hasattr(type(data), name) for name in ("__getitem__", "__len__", "on_epoch_end"))


def is_generator_or_sequence(x: Any) -> bool:
    return hasattr(type(x), "__next__") or is_sequence(x)


def iter_sequence_infinite(seq: Any) -> Iterator[Any]:
    while len(seq):
        yield from seq


class SequenceEnqueuer:
    """Between `start` and `stop`, workers keep up to `max_queue_size` items ready for the generator `get()`."""

    random_seed: int | None = None

    def __init__(self, sequence: Any, use_multiprocessing: bool = False) -> None:
        self.sequence, self.use_multiprocessing = sequence, use_multiprocessing
        self.workers = self._room = 0
        self._pool: Workers | None = None
        self._pending: collections.deque[Future[Any]] = collections.deque()
        self._indices: Iterator[int] = iter(())

    def _item(self, index: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define _item")

    def _order(self) -> Iterator[int]:
        """The indices of one pass."""
        return itertools.count()

    def _end_pass(self) -> None:
        self.stop()

    def is_running(self) -> bool:
        return self._pool is not None

    def start(self, workers: int = 1, max_queue_size: int = 10) -> None:
        if workers < 1:
            raise ValueError(f"An enqueuer needs at least one worker, not {workers}")
        self.workers, self._room = workers, max(max_queue_size, workers)
        self._start_workers()
        self._start_pass()

    def stop(self, timeout: float | None = None) -> None:
        pool, self._pool = self._pool, None
        _running.discard(self)
        for future in list(self._pending):
            future.cancel()
        self._pending.clear()
        if pool is not None:
            pool.close(_SECONDS_TO_FINISH if timeout is None else timeout)

    def _start_workers(self) -> None:
        from graphjit.library.keras.training.workers import Workers  # multiprocessing is slow to import

        self.stop()
        self._pool = Workers(self._item, self.workers, self.use_multiprocessing, self.random_seed)
        _running.add(self)

    def _start_pass(self) -> None:
        self._indices = self._order()
        self._fill()

    def _fill(self) -> None:
        if (pool := self._pool) is not None:
            self._pending.extend(map(pool.submit, itertools.islice(self._indices, self._room - len(self._pending))))

    def get(self) -> Iterator[Any]:
        """Yields the items, but for those that are None. An error in making one stops the workers, and is raised."""
        while self.is_running():
            if not self._pending:
                self._end_pass()
                continue
            try:
                item = self._pending.popleft().result()
            except StopIteration:  # Other workers may have had their items before this one found the end.
                self._indices = iter(())
                continue
            except BaseException:
                self.stop()
                raise
            self._fill()
            if item is not None:
                yield item


class OrderedEnqueuer(SequenceEnqueuer):
    """Goes through a Sequence again and again. `on_epoch_end` is called when the next pass is first asked for."""

    def __init__(self, sequence: Any, use_multiprocessing: bool = False, shuffle: bool = False) -> None:
        super().__init__(sequence, use_multiprocessing)
        self.shuffle = shuffle
        self._positions: list[int] = []

    def _item(self, index: int) -> Any:
        return self.sequence[index]

    def _order(self) -> Iterator[int]:
        if len(self._positions) != len(self.sequence):
            self._positions = list(range(len(self.sequence)))
        if self.shuffle:
            random.shuffle(self._positions)
        return iter(self._positions)

    def _end_pass(self) -> None:
        if not self._positions:
            self.stop()
            return
        self.sequence.on_epoch_end()
        if self.use_multiprocessing:  # The processes hold copies of the sequence as it was.
            self._start_workers()
        self._start_pass()


class GeneratorEnqueuer(SequenceEnqueuer):
    """Draws from a generator until it ends. Each worker process has a copy of it, and so may repeat the others."""

    def __init__(self, sequence: Any, use_multiprocessing: bool = False, random_seed: int | None = None) -> None:
        super().__init__(sequence, use_multiprocessing)
        self.random_seed = random_seed
        self._lock: contextlib.AbstractContextManager[Any] = contextlib.nullcontext()
        if inspect.isgenerator(sequence) and not use_multiprocessing:
            self._lock = _generator_locks.setdefault(sequence, threading.Lock())

    def _item(self, index: int) -> Any:
        with self._lock:
            return next(self.sequence)


def terminate_keras_multiprocessing_pools(grace_period: float = 0.1, use_sigkill: bool = False) -> list[str]:
    """Stops every enqueuer that has worker processes. These are always killed, so the list of failures is empty."""
    for enqueuer in list(_running):
        if enqueuer.use_multiprocessing:
            enqueuer.stop(grace_period)
    return []
