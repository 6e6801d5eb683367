"""Reproduces the order of TensorFlow's unsorted `top_k`, which is the order of a binary min-heap."""

from __future__ import annotations

import numpy as np

from graphjit.kernels.cpu import routines


def largest_in_heap_order(x: np.ndarray, count: np.ndarray) -> list[np.ndarray]:
    """The int32 positions of the largest along the last axis. If all are wanted, they are sorted."""
    k, shape = int(count), (*x.shape[:-1], int(count))
    if 0 in shape:
        return [np.zeros(shape, np.int32)]
    rows = routines.key_index.comparable(x).reshape(-1, x.shape[-1])
    if k == x.shape[-1]:
        return [(k - 1 - rows[:, ::-1].argsort(1, kind="stable")[:, ::-1]).astype(np.int32).reshape(shape)]
    positions = np.empty((len(rows), k), np.int32)
    routines.sorting.in_heap_order(rows, positions, np.empty(k + 1, np.int32))
    return [positions.reshape(shape)]
