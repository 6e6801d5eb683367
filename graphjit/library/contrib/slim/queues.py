"""Runs the queue runners for the length of a `with` block."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from graphjit.library.train.coordinator import Coordinator
from graphjit.library.train.queue_runner import start_queue_runners

_in_use = threading.Lock()


class NestedQueueRunnerError(Exception):
    pass


@contextlib.contextmanager
def QueueRunners(session: Any) -> Iterator[None]:
    """At the end it stops their threads, and closes the Session if they do not stop."""
    if not _in_use.acquire(blocking=False):
        raise NestedQueueRunnerError("QueueRunners cannot be nested")
    coordinator = Coordinator()
    try:
        start_queue_runners(session, coordinator)
        yield
    finally:
        coordinator.request_stop()
        try:
            coordinator.join()
        except RuntimeError:
            session.close()
        finally:
            _in_use.release()
