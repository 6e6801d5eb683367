"""TensorFlow's random streams in NumPy: Philox4x32-10, and how its words become numbers.

The key is the first seed; the counter is a block number followed by the second seed. A block gives four words.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.kernels.loops import PHILOX_KEY_STEPS, PHILOX_MULTIPLIERS, PHILOX_ROUNDS

BLOCKS_PER_VALUE = 256  # a draw of n values moves the stream on by 256 * n blocks, however many it uses
SMALLEST_UNIFORM = 1e-7  # keeps the logarithm of Box-Muller finite
TRUNCATION = 2.0

_LOW, _HALF = np.uint64(0xFFFFFFFF), np.uint64(32)
_CHUNK = 1 << 14  # blocks at a time, so that the rounds stay in cache


def _blocks(seed: Any, seed2: Any, block: np.ndarray) -> list[np.ndarray]:
    x0, x1, x2, x3 = block & _LOW, block >> _HALF, seed2 & _LOW, seed2 >> _HALF
    k0, k1 = seed & _LOW, seed >> _HALF
    for _ in range(PHILOX_ROUNDS):
        a, b = x0 * np.uint64(PHILOX_MULTIPLIERS[0]), x2 * np.uint64(PHILOX_MULTIPLIERS[1])
        x0, x1, x2, x3 = (b >> _HALF) ^ x1 ^ k0, b & _LOW, (a >> _HALF) ^ x3 ^ k1, a & _LOW
        k0, k1 = (k0 + np.uint64(PHILOX_KEY_STEPS[0])) & _LOW, (k1 + np.uint64(PHILOX_KEY_STEPS[1])) & _LOW
    return [x.astype(np.uint32) for x in (x0, x1, x2, x3)]


def word(seed: np.ndarray, seed2: np.ndarray, block: np.ndarray, position: np.ndarray) -> np.ndarray:
    return np.choose(position.astype(np.intp), _blocks(seed, seed2, block))


def words_per_value(dtype: np.dtype) -> int:
    return 2 if dtype.itemsize == 8 else 1


def _uniform(words: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """One row of values for each row of four words."""
    if dtype.itemsize == 8:
        first, second = words[:, 0::2].astype(np.uint64), words[:, 1::2].astype(np.uint64)
        if dtype.kind == "u":
            return second << _HALF | first
        return ((first & np.uint64(0xFFFFF)) << _HALF | second | np.uint64(1023 << 52)).view(np.float64) - 1
    if dtype == np.float16:
        return (words & 0x3FF | 15 << 10).astype(np.uint16).view(np.float16) - 1
    return words if dtype.kind == "u" else (words & 0x7FFFFF | 127 << 23).view(np.float32) - 1


def _normal(words: np.ndarray, dtype: np.dtype) -> np.ndarray:
    uniform = _uniform(words, np.promote_types(dtype, np.float32))
    radius = np.sqrt(-2 * np.log(np.maximum(uniform[:, 0::2], SMALLEST_UNIFORM)))
    angle = (2 * np.pi * uniform[:, 1::2].astype(np.float64)).astype(uniform.dtype)
    return np.stack([radius * np.sin(angle), radius * np.cos(angle)], axis=-1).reshape(uniform.shape)


def _words(seeds: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    return np.stack(_blocks(seeds[0], seeds[1], blocks), axis=1)


def _truncated(seeds: np.ndarray, blocks: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """For each first block, the first block's worth of normal values within the bound."""
    result = _normal(_words(seeds, blocks), dtype)
    width = result.shape[1]
    pending = np.flatnonzero((np.abs(result) >= TRUNCATION).any(axis=1))
    drawn = result[pending]
    while len(pending):
        more = _normal(_words(seeds, blocks[pending] + np.uint64(drawn.shape[1] // width)), dtype)
        drawn = np.concatenate([drawn, more], axis=1)
        rejected = np.abs(drawn) >= TRUNCATION
        result[pending] = np.take_along_axis(drawn, np.argsort(rejected, axis=1, kind="stable")[:, :width], axis=1)
        short = (~rejected).sum(axis=1) < width
        pending, drawn = pending[short], drawn[short]
    return result


def draw(distribution: str, seeds: np.ndarray, first_block: int, count: int, dtype: np.dtype) -> np.ndarray:
    per_block = 4 // words_per_value(dtype)
    result = np.empty((-(-count // per_block), per_block), dtype)
    for start in range(0, len(result), _CHUNK):
        groups = np.arange(start, min(start + _CHUNK, len(result)), dtype=np.uint64)
        if distribution == "truncated_normal":
            stride = BLOCKS_PER_VALUE // words_per_value(dtype)  # between groups, so that each has room for redraws
            values = _truncated(seeds, groups * np.uint64(stride) + np.uint64(first_block), dtype)
        else:
            words = _words(seeds, groups + np.uint64(first_block))
            values = _normal(words, dtype) if distribution == "normal" else _uniform(words, dtype)
        result[start : start + _CHUNK] = values
    return result.reshape(-1)[:count]
