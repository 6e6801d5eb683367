"""Reproduces the order of TensorFlow's unsorted `top_k`, which is the order of a binary min-heap."""

from __future__ import annotations

import heapq

import numpy as np


def _heap_of_largest(row: np.ndarray, k: int) -> list[int]:
    # Of equal values, the one that comes later is the lesser.
    heap = [(value, -position) for position, value in enumerate(row[: k + 1].tolist())]
    heapq.heapify(heap)
    heapq.heappop(heap)
    start = k + 1
    while start < len(row):  # few values beat the least so far, and NumPy passes over the others
        hopeful = start + np.flatnonzero(row[start : 2 * start] > heap[0][0])
        for entry in zip(row[hopeful].tolist(), (-hopeful).tolist()):
            if entry > heap[0]:
                heapq.heappush(heap, entry)
                heapq.heappop(heap)
        start *= 2
    return [-position for _, position in heap]


def largest_in_heap_order(x: np.ndarray, count: np.ndarray) -> list[np.ndarray]:
    """The int32 positions of the largest along the last axis. If all are wanted, they are sorted."""
    k, shape = int(count), (*x.shape[:-1], int(count))
    if 0 in shape:
        return [np.zeros(shape, np.int32)]
    rows = (np.where(np.isnan(x), np.inf, x) if x.dtype.kind == "f" else x).reshape(-1, x.shape[-1])
    if k == x.shape[-1]:
        positions = k - 1 - rows[:, ::-1].argsort(1, kind="stable")[:, ::-1]
    else:
        positions = np.array([_heap_of_largest(row, k) for row in rows])
    return [positions.astype(np.int32).reshape(shape)]
