"""Keeps plans that share a variable from running at once, unless they only read it. They go in the order of arrival.

A plan takes one ticket for all of its slots, so no two plans can each hold what the other waits for. Taking and
returning a ticket that nobody contends are single operations on a dictionary, which need no lock of their own.
"""

from __future__ import annotations

import contextlib
import threading
import time
import weakref
from collections.abc import Callable, Collection, Hashable
from typing import TypeVar

from graphjit import errors
from graphjit.compiler.ir.program import Program
from graphjit.kernels import system
from graphjit.util import deadline

_POLL_SECONDS = 0.05
_Result = TypeVar("_Result")


class Ticket:
    """The keys of the slots that one run of a plan uses. Runs that may overlap need a ticket each."""

    def __init__(self, read: Collection[Hashable], written: Collection[Hashable] = ()) -> None:
        self.read, self.written = frozenset(read), frozenset(written)

    @staticmethod
    def of(program: Program) -> Ticket:
        return Ticket([slot.key for slot in program.slots_used()], [slot.key for slot in program.updates])

    def copy(self) -> Ticket:
        return Ticket(self.read, self.written)

    def conflicts_with(self, other: Ticket) -> bool:
        return self._writes_any(other.read, other.written) or other._writes_any(self.read, self.written)

    def _writes_any(self, *groups: frozenset[Hashable]) -> bool:
        return not all(map(self.written.isdisjoint, groups))


class _ReadsEverything(Ticket):
    def conflicts_with(self, other: Ticket) -> bool:
        return bool(other.written)


class Locks:
    """Ctrl-C can come between any two lines. So `acquire` goes inside a `try` whose handler calls `release`."""

    def __init__(self) -> None:
        self.closed = False
        self._line: dict[Ticket, int] = {}  # those that run or wait, each with its thread
        self._waiting: dict[Ticket, tuple[threading.Lock, float]] = {}  # what wakes each, and since when it waits
        _all_locks.add(self)

    def acquire(self, ticket: Ticket) -> None:
        line = self._line
        line[ticket] = threading.get_ident()
        if len(line) > 1:
            self._wait(ticket)

    def release(self, ticket: Ticket) -> None:
        """Does nothing if the ticket is not held."""
        self._line.pop(ticket, None)
        if self._waiting:
            for signal, _ in list(self._waiting.values()):
                with contextlib.suppress(RuntimeError):  # another thread has woken it
                    signal.release()

    def holding(self, ticket: Ticket, action: Callable[[], _Result]) -> _Result:
        try:
            self.acquire(ticket)
            result = action()
            self.release(ticket)
        except BaseException:
            self.release(ticket)
            raise
        return result

    def check_open(self) -> None:
        if self.closed:
            raise errors.CancelledError(None, None, "Session has been closed.")

    def longest_wait_for(self, ticket: Ticket) -> float:
        """For how many seconds this ticket has held up another."""
        starts = [start for other, (_, start) in list(self._waiting.items()) if _conflict(other, ticket)]
        return time.monotonic() - min(starts) if starts else 0

    def _wait(self, ticket: Ticket) -> None:
        if not self._is_blocked(ticket):
            return
        signal, start = threading.Lock(), time.monotonic()
        signal.acquire()
        while True:
            try:
                self._waiting[ticket] = signal, start
                while self._is_blocked(ticket):
                    self.check_open()
                    signal.acquire(timeout=deadline.patience(_POLL_SECONDS))
            finally:
                self._waiting.pop(ticket, None)
            if not self._is_blocked(ticket):  # a nested run may have gone ahead while this one counted as waiting
                return

    def _is_blocked(self, ticket: Ticket) -> bool:
        """A run inside another, as from a signal handler, takes the place of the outer one, which waits for it."""
        line, thread = list(self._line.copy().items()), threading.get_ident()
        firsts: dict[int, int] = {}
        for place, (_, owner) in enumerate(line):
            firsts.setdefault(owner, place)
        rivals = [(other, owner) for other, owner in line if owner != thread and _conflict(ticket, other)]
        if line[firsts[thread]][0] is not ticket:
            return any(other not in self._waiting for other, _ in rivals)
        return any(firsts[owner] < firsts[thread] or line[firsts[owner]][0] is not other for other, owner in rivals)

    def forget_other_threads(self) -> None:
        self._line = {ticket: owner for ticket, owner in self._line.items() if owner == threading.get_ident()}
        self._waiting = {}


def _conflict(a: Ticket, b: Ticket) -> bool:
    return b.conflicts_with(a) if isinstance(b, _ReadsEverything) else a.conflicts_with(b)


class _ForkGuard:
    """A child must not inherit half of an update."""

    def __init__(self, locks: Locks) -> None:
        self._locks, self._ticket = locks, _ReadsEverything(())

    def acquire(self, timeout: float) -> bool:
        with contextlib.suppress(errors.OpError), deadline.within(round(1000 * timeout)):
            self._locks.acquire(self._ticket)
        return True

    def release(self) -> None:
        self._locks.release(self._ticket)


_all_locks: weakref.WeakSet[Locks] = weakref.WeakSet()


def _after_fork() -> None:
    for locks in _all_locks:
        locks.forget_other_threads()


system.after_fork(_after_fork)
system.hold_over_fork(lambda: [_ForkGuard(locks) for locks in list(_all_locks)])
