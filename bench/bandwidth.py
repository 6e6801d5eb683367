"""How fast this machine reads memory, which limits a model that uses each weight once in a step."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

_COLUMNS = 1024


def best_seconds(work: Callable[[int], object], threads: int) -> float:
    """The shortest of several times that the threads take, each for `work` on its own number."""
    times = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(7):
            start = time.perf_counter()
            list(pool.map(work, range(threads)))
            times.append(time.perf_counter() - start)
    return min(times)


def read_rate(size: int, threads: int) -> float:
    """Bytes a second from an array of about `size` bytes, by the faster of a scan and a product with a vector."""
    parts = np.ones((threads, size // (4 * _COLUMNS * threads) + 1, _COLUMNS), np.float32)
    scanning = best_seconds(lambda k: parts[k].max(), threads)
    multiplying = best_seconds(lambda _: parts.reshape(-1, _COLUMNS) @ parts[0, 0], 1)  # BLAS has threads of its own
    return parts.nbytes / min(scanning, multiplying)
