"""What a compile tells the user: its cause and its time in the log, and its progress on a terminal."""

from __future__ import annotations

import contextlib
import logging
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from graphjit.compiler.lowering.pruning import Signature
from graphjit.kernels.cpu import jit
from graphjit.util import logs

PATIENCE = 1.0  # seconds before progress shows
_REFRESH = 0.2
_MOST_NAMES = 4


def _listed(items: Iterable[str]) -> str:
    names = list(items)
    return ", ".join(names[:_MOST_NAMES]) + f" and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES)


def is_logging() -> bool:
    """Asking `logs` would give the logger a handler."""
    return logging.getLogger("tensorflow").isEnabledFor(logs.INFO)


def log(
    signature: Signature, feeds: Mapping[Any, np.ndarray], cause: str, seconds: float, kernels: int, new: int
) -> None:
    fetches = _listed([x.name for x in signature.fetches] + [op.name for op in signature.targets])
    fed = _listed(f"{tensor.name} {list(array.shape)}" for tensor, array in feeds.items())
    logs.info(
        "graphjit compiled %s%s in %.3f s, because %s. Kernels: %d, of which %d were not cached.",
        fetches, f" (fed {fed})" * bool(fed), seconds, cause, kernels, new,
    )  # fmt: skip


@contextlib.contextmanager
def progress(op_count: int) -> Iterator[None]:
    """Keeps one line of the terminal up to date, once the block has taken long, and clears it afterwards."""
    stream, start, finished = sys.stderr, time.monotonic(), threading.Event()
    stage = [f"planning a step of {op_count} ops"]

    def show() -> None:
        width = 0
        with contextlib.suppress(OSError, ValueError):
            while not finished.wait(_REFRESH if width else PATIENCE):
                line = f"graphjit: {stage[0]}, {time.monotonic() - start:.0f} s".ljust(width)
                width = len(line)
                print(f"\r{line}", end="", file=stream, flush=True)
            if width:
                print(f"\r{' ' * width}\r", end="", file=stream, flush=True)

    def count(done: int, total: int) -> None:
        stage[0] = f"compiling kernel {min(done + 1, total)} of {total}"

    with contextlib.ExitStack() as cleanup:
        # The stream may be None or closed, and no thread can start while Python exits.
        with contextlib.suppress(AttributeError, ValueError, RuntimeError):
            if stream.isatty():
                thread = threading.Thread(target=show, name="graphjit progress", daemon=True)
                thread.start()
                cleanup.callback(thread.join)
                cleanup.callback(finished.set)
                cleanup.callback(jit.on_progress.reset, jit.on_progress.set(count))
        yield
