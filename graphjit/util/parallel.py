"""Spreads bulk copies and reads over a few threads. One core cannot fill the memory bus, or fault pages in as fast."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from graphjit.kernels import system

BULKY = 1 << 18  # bytes; handing a smaller array to a thread costs more than copying it
_WORTH_THREADS = 1 << 24  # bytes
_MOST_THREADS = 4
_COPY_PIECE = 1 << 22  # bytes
_Piece = TypeVar("_Piece")
_Result = TypeVar("_Result")


@contextlib.contextmanager
def map_pieces(
    function: Callable[[_Piece], _Result], pieces: Sequence[_Piece], total_bytes: int
) -> Iterator[Iterator[_Result]]:
    """Gives the results in order. `function` must spend its time without the GIL. No thread outlives the block."""
    threads = min(system.usable_cores(), _MOST_THREADS)
    results: Iterator[_Result] = map(function, pieces)
    with contextlib.ExitStack() as cleanup:
        if total_bytes >= _WORTH_THREADS and threads > 1:
            with contextlib.suppress(RuntimeError):  # no thread can start while the interpreter exits
                from concurrent.futures import ThreadPoolExecutor

                pool = ThreadPoolExecutor(threads)
                cleanup.callback(pool.shutdown, cancel_futures=True)
                results = pool.map(function, pieces)
        yield results


@contextlib.contextmanager
def in_background(worthwhile: bool) -> Iterator[Callable[..., None]]:
    """Gives `hand_over(function, *arguments)`, which waits for the call before it and starts this one on a thread."""
    pending: list[Any] = []
    pool = None
    if worthwhile:
        with contextlib.suppress(RuntimeError):  # no thread can start while the interpreter exits
            from concurrent.futures import ThreadPoolExecutor

            pool = ThreadPoolExecutor(1)

    def wait() -> None:
        if pending:
            pending.pop().result()

    def hand_over(function: Callable[..., object], *arguments: object) -> None:
        wait()
        if pool is not None:
            with contextlib.suppress(RuntimeError):
                pending.append(pool.submit(function, *arguments))
        if not pending:
            function(*arguments)

    with pool or contextlib.nullcontext():
        yield hand_over
        wait()


def copy_all(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> None:
    """Copies the second of each pair over the first. The two are C-contiguous, and alike in shape and dtype."""
    pieces = []
    for target, source in pairs:
        if target.nbytes <= _COPY_PIECE:
            pieces.append((target, source))
        else:
            count = -(-target.nbytes // _COPY_PIECE)
            pieces += zip(np.array_split(target.reshape(-1), count), np.array_split(source.reshape(-1), count))
    with map_pieces(lambda pair: np.copyto(*pair), pieces, sum(target.nbytes for target, _ in pairs)) as copies:
        list(copies)
