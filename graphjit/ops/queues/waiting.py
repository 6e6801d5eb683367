"""How a thread waits for a queue without keeping a finished program alive."""

from __future__ import annotations

import threading
import time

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


def wait_for(lock: threading.Lock) -> None:
    """Acquires the lock. Raises CancelledError once only threads that wait here keep Python from exiting."""
    thread = threading.current_thread()
    _waiting_since[thread] = time.monotonic()
    try:
        while not lock.acquire(timeout=deadline.patience(_POLL_SECONDS)):
            if _only_waiters_are_left():
                raise errors.CancelledError(None, None, "the program has ended, and nothing serves this queue")
    finally:
        del _waiting_since[thread]
