"""Hash tables with open addressing. A key is a number, a string, or a row of either.

`slots` holds positions in an array of keys, plus one; zero marks a free slot, and there must always be one.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.kernels.cpu.routines.calling import Routine
from graphjit.kernels.cpu.routines.hashes import murmur
from graphjit.kernels.cpu.routines.language import (
    bits_of,
    high_product,
    is_array,
    is_float,
    is_text,
    prefetch,
    shift_right,
    word,
)

_GOLDEN = 0x9E3779B97F4A7C15
_LOOK_AHEAD = 6  # keys
_ROW_SEED = 0x9E3779B97F4A7800


def same(a: Any, b: Any) -> bool:
    if not is_array(a):
        return a == b
    size = len(a)
    if size != len(b):
        return False
    if is_text(a) and size >= 8:
        for offset in range(0, size - 8, 8):
            if word(a, offset, 8) != word(b, offset, 8):
                return False
        return word(a, size - 8, 8) == word(b, size - 8, 8)
    for k in range(size):  # noqa: SIM110
        if not same(a[k], b[k]):
            return False
    return True


def _hash(key: Any) -> int:
    """That of TensorFlow's dense table, whose checkpoints depend on it."""
    if is_text(key):
        return murmur(key)
    if not is_array(key):
        return bits_of(key + 0.0) if is_float(key) else key  # the sum turns -0.0 into 0.0
    if len(key) == 1:
        return _hash(key[0])
    result = 0
    for part in key:
        result ^= _hash(part) + _ROW_SEED + (result << 10) + shift_right(result, 4)
    return result


def _home(slots: np.ndarray, key: Any) -> int:
    mixed = _hash(key) * _GOLDEN
    return high_product((mixed ^ shift_right(mixed, 32)) * _GOLDEN, len(slots))


def _walk(slots: np.ndarray, keys: np.ndarray, key: Any, slot: int) -> int:
    while slots[slot] and not same(keys[slots[slot] - 1], key):
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot


def slot_of(slots: np.ndarray, keys: np.ndarray, key: Any) -> int:
    """The slot that has the key, or else the free one that it would take."""
    return _walk(slots, keys, key, _home(slots, key))


@Routine
def find(slots: np.ndarray, keys: np.ndarray, wanted: np.ndarray, positions: np.ndarray) -> None:
    """-1 stands for a key that is missing."""
    last = len(wanted) - 1
    for k in range(len(wanted)):
        positions[k] = _home(slots, wanted[k])
    for k in range(len(wanted)):
        # In a large table, the slot, the key and the key's bytes would each miss the cache, one after another.
        prefetch(slots, positions[min(k + 3 * _LOOK_AHEAD, last)])
        prefetch(keys, slots[positions[min(k + 2 * _LOOK_AHEAD, last)]] - 1)
        soon = min(k + _LOOK_AHEAD, last)
        if is_text(wanted[k]) and slots[positions[soon]]:
            prefetch(keys[slots[positions[soon]] - 1], 0)
            prefetch(wanted[soon], 0)
        positions[k] = slots[_walk(slots, keys, wanted[k], positions[k])] - 1


@Routine
def add(slots: np.ndarray, keys: np.ndarray, count: int, wanted: np.ndarray, positions: np.ndarray) -> int:
    """Like `find`, but missing keys are put after the first `count`. Gives the new count."""
    for k in range(len(wanted)):
        slot = slot_of(slots, keys, wanted[k])
        if not slots[slot]:
            keys[count] = wanted[k]
            count += 1
            slots[slot] = count
        positions[k] = slots[slot] - 1
    return count


def _enter(slots: np.ndarray, keys: np.ndarray, firsts: np.ndarray, done: int) -> None:
    for slot in range(len(slots)):
        slots[slot] = 0
    for k in range(done):
        if firsts[k] == k and same(keys[k], keys[k]):
            slots[slot_of(slots, keys, keys[k])] = k + 1


@Routine
def first_equal(keys: np.ndarray, firsts: np.ndarray, room: np.ndarray) -> None:
    """For each key, the position of the first that equals it. A NaN equals only itself.

    `room` is at least twice as long as the keys. The table grows within it, so few distinct keys stay in the cache.
    """
    slots, distinct = room[:0], 0
    for k in range(len(keys)):
        if 4 * distinct >= len(slots) and len(slots) < len(room):
            slots = room[: min(8 * len(slots) + 4096, len(room))]
            _enter(slots, keys, firsts, k)
        firsts[k] = k
        if is_float(keys) and not same(keys[k], keys[k]):
            continue
        slot = slot_of(slots, keys, keys[k])
        if slots[slot]:
            firsts[k] = slots[slot] - 1
        else:
            slots[slot] = k + 1
            distinct += 1


@Routine
def probe(buckets: np.ndarray, marks: np.ndarray, wanted: np.ndarray, places: np.ndarray, inserts: bool) -> int:
    """Finds rows in TensorFlow's dense table, whose `marks` are the empty key and the deleted one.

    A key that finds its bucket taken goes 1, 2, 3 and so on buckets further. Gives how many keys were inserted.
    """
    added, mask = 0, len(buckets) - 1
    for k in range(len(wanted)):
        key = wanted[k]
        bucket, found, free = _hash(key) & mask, -1, -1
        for step in range(len(buckets)):
            bucket = (bucket + step) & mask
            if same(buckets[bucket], key):
                found = bucket
                break
            is_empty = same(buckets[bucket], marks[0])
            if free < 0 and (is_empty or same(buckets[bucket], marks[1])):
                free = bucket
            if is_empty:
                break
        if inserts and found < 0:
            found, added = free, added + 1
            for part in range(len(key)):
                buckets[found, part] = key[part]
        places[k] = found
    return added
