"""Runs jobs in a child process, so that a crash, a hang or a GPU fault costs only the job that met it."""

from __future__ import annotations

import contextlib
import faulthandler
import multiprocessing
import os
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import psutil

_LOG_CHARACTERS = 6000  # the end of what a failed job printed
_LEAST_SECONDS = 1


class Job(NamedTuple):
    name: str
    call: Callable[[], Any]  # it must pickle, and so must what it returns
    most_seconds: float


class Outcome(NamedTuple):
    name: str
    status: str  # "ok", "failed", "crashed", "timed out" or "not run"
    seconds: float = 0
    detail: str = ""
    value: Any = None

    @property
    def is_failure(self) -> bool:
        return self.status not in ("ok", "not run")


def _serve(connection: Connection, log: Path) -> None:
    with log.open("ab") as file:
        for descriptor in (1, 2):
            os.dup2(file.fileno(), descriptor)
    faulthandler.enable()
    while True:
        call, seconds = connection.recv()
        faulthandler.dump_traceback_later(0.9 * seconds)  # shows where it hangs
        try:
            answer = "ok", call()
        except Exception:
            answer = "failed", traceback.format_exc()
        faulthandler.cancel_dump_traceback_later()
        connection.send(answer)


class _Child:
    def __init__(self, log: Path) -> None:
        context, self._log = multiprocessing.get_context("spawn"), log
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, log), daemon=True)
        self._process.start()
        theirs.close()

    def run(self, job: Job, seconds: float) -> Outcome:
        self._log.write_bytes(b"")
        start = time.monotonic()
        try:
            self._connection.send((job.call, seconds))
            late = "timed out", f"no result after {seconds:.0f} s"
            status, answer = self._connection.recv() if self._connection.poll(seconds) else late
        except (EOFError, OSError):
            self._process.join(5)
            status, answer = "crashed", f"the process ended with code {self._process.exitcode}"
        if status == "ok":
            return Outcome(job.name, status, time.monotonic() - start, value=answer)
        printed = self._log.read_text(errors="replace")[-_LOG_CHARACTERS:]
        return Outcome(job.name, status, time.monotonic() - start, f"{answer.rstrip()}\n\n{printed}".strip())

    def stop(self) -> None:
        """Also stops the processes that it started, which could hold on to the GPU."""
        with contextlib.suppress(psutil.NoSuchProcess):
            for process in psutil.Process(self._process.pid).children(True) if self._process.is_alive() else ():
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        self._process.kill()
        self._process.join(5)
        self._connection.close()


def run(jobs: Sequence[Job], deadline: float, log: Path) -> Iterator[Outcome]:
    """One outcome for each job. A failure may have spoiled the CUDA context, so a new child takes the next job."""
    child: _Child | None = None
    try:
        for job in jobs:
            seconds = min(job.most_seconds, deadline - time.monotonic())
            if seconds < _LEAST_SECONDS:
                yield Outcome(job.name, "not run", detail="no time was left")
                continue
            child = child or _Child(log)
            outcome = child.run(job, seconds)
            if outcome.is_failure:
                child.stop()
                child = None
            if outcome.status == "timed out" and seconds < job.most_seconds / 2:  # too soon to call it a hang
                outcome = Outcome(job.name, "not run", outcome.seconds, "the time ran out")
            yield outcome
    finally:
        if child is not None:
            child.stop()
