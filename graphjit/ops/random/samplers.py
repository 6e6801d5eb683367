"""Gamma and Poisson values in NumPy, from TensorFlow's streams.

Each value has a stretch of the stream to itself, so all can be drawn side by side, and the rejected ones again. The
methods are those of Marsaglia and Tsang (2000), of Knuth, and of Hörmann (1993, PTRS).
"""

from __future__ import annotations

import math

import numpy as np

from graphjit.compiler.reference import philox

_FEW_EVENTS = 10  # below this rate they are counted one by one
_LARGEST_RATE = 1e18  # beyond this the spread is under a billionth of the rate


class Streams:
    """A stream of blocks for each value. A block gives two float64 numbers, and the second is used first."""

    def __init__(self, seeds: np.ndarray, first_blocks: np.ndarray) -> None:
        self._seeds, self._blocks = seeds, first_blocks.copy()
        self._spare = {kind: np.full(len(first_blocks), np.nan) for kind in ("uniform", "normal")}

    def uniform(self, which: np.ndarray) -> np.ndarray:
        return self._next("uniform", which)

    def normal(self, which: np.ndarray) -> np.ndarray:
        return self._next("normal", which)

    def _next(self, kind: str, which: np.ndarray) -> np.ndarray:
        spare = self._spare[kind]
        values = spare[which]
        lacking = np.isnan(values)
        refilled = which[lacking]
        spare[which] = np.nan
        spare[refilled], values[lacking] = self._pairs(kind, self._blocks[refilled])
        self._blocks[refilled] += np.uint64(1)
        return values

    def _pairs(self, kind: str, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        words = philox.word(self._seeds[0], self._seeds[1], blocks, np.arange(4)[:, None]).astype(np.uint64)
        first, second = ((words[0::2] & np.uint64(0xFFFFF)) << np.uint64(32) | words[1::2]) * 2.0**-52
        if kind == "uniform":
            return first, second
        radius = np.sqrt(-2 * np.log(np.maximum(first, philox.SMALLEST_UNIFORM)))
        return radius * np.sin(2 * np.pi * second), radius * np.cos(2 * np.pi * second)


def gamma(streams: Streams, alpha: np.ndarray) -> np.ndarray:
    """Zero where alpha is not positive."""
    result = np.where(alpha == np.inf, np.inf, 0)
    is_exponential = np.abs(alpha - 1) < np.finfo(np.float64).eps
    result[is_exponential] = -np.log(1 - streams.uniform(np.flatnonzero(is_exponential)))
    pending = np.flatnonzero((alpha > 0) & (alpha < np.inf) & ~is_exponential)
    small = pending[alpha[pending] < 1]
    offset = alpha + np.where(alpha < 1, 2 / 3, -1 / 3)  # a small alpha is drawn as alpha + 1, and then scaled down
    is_done = np.zeros(len(alpha), bool)
    while len(pending):
        x = streams.normal(pending)
        root = 1 + 1 / 3 / np.sqrt(offset[pending]) * x
        tried, x, cube = pending[root > 0], x[root > 0], root[root > 0] ** 3
        u, d = streams.uniform(tried), offset[tried]
        is_done[tried] = (u < 1 - 0.0331 * x**4) | (np.log(u) < 0.5 * x * x + d * (1 - cube + np.log(cube)))
        result[tried] = d * cube
        pending = pending[~is_done[pending]]
    result[small] *= streams.uniform(small) ** (1 / alpha[small])
    return result


def _count_events(streams: Streams, rate: np.ndarray, pending: np.ndarray, counts: np.ndarray) -> None:
    product = np.ones(len(pending))
    while len(pending):
        product *= streams.uniform(pending)
        goes_on = product > np.exp(-rate[pending])
        pending, product = pending[goes_on], product[goes_on]
        counts[pending] += 1


def _reject_transformed(streams: Streams, rates: np.ndarray, pending: np.ndarray, counts: np.ndarray) -> None:
    while len(pending):
        rate, u, v = rates[pending], streams.uniform(pending) - 0.5, streams.uniform(pending)
        b = 0.931 + 2.53 * np.sqrt(rate)
        a, margin = 0.02483 * b - 0.059, 0.5 - np.abs(u)
        k = counts[pending] = np.floor((2 * a / margin + b) * u + rate + 0.43)
        accepted = (margin >= 0.07) & (v <= 0.9277 - 3.6224 / (b - 2))
        doubtful = ~accepted & (k >= 0) & ((margin >= 0.013) | (v <= margin))
        height = np.log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / margin**2 + b))
        log_factorials = [math.lgamma(count + 1) for count in k[doubtful].tolist()]
        accepted[doubtful] = height[doubtful] <= (k * np.log(rate) - rate)[doubtful] - log_factorials
        pending = pending[~accepted]


def poisson(streams: Streams, rate: np.ndarray) -> np.ndarray:
    counts = np.where(rate < _LARGEST_RATE, 0, rate)
    _count_events(streams, rate, np.flatnonzero(rate < _FEW_EVENTS), counts)
    _reject_transformed(streams, rate, np.flatnonzero((rate >= _FEW_EVENTS) & (rate < _LARGEST_RATE)), counts)
    return counts
