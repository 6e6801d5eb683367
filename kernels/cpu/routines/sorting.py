"""Orders positions by their values: the largest first, NaN before all, and the first of equals first."""

from __future__ import annotations

import numpy as np

from graphjit.kernels.cpu.routines.calling import Routine
from graphjit.kernels.cpu.routines.language import bits_of, is_float, is_unsigned, item_bits, shift_right

_SIGN = 1 << 63
_MOST_DIGIT_BITS = 11
COUNTERS = 1 << _MOST_DIGIT_BITS


def _rank(values: np.ndarray, position: int) -> int:
    """An integer that is ordered as the value is."""
    value = values[position]
    if not is_float(values):
        return value ^ _SIGN if is_unsigned(values) and item_bits(values) == 64 else value
    largest = (1 << item_bits(values) - 1) - 1
    bits = bits_of(value + 0.0)  # the sum turns -0.0 into 0.0
    return largest if value != value else bits ^ (bits >> 63 & largest)


def _is_worse(values: np.ndarray, p: int, q: int) -> bool:
    a, b = _rank(values, p), _rank(values, q)
    return (a < b) | (a == b) & (p > q)


def _sink(values: np.ndarray, heap: np.ndarray, position: int, place: int) -> None:
    """Puts `position` at `place` or below it, in a heap with the worst on top."""
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        child += _is_worse(values, heap[min(child + 1, len(heap) - 1)], heap[child])
        if not _is_worse(values, heap[child], position):
            break
        heap[place] = heap[child]
        place = child
    heap[place] = position


def _build_heap(values: np.ndarray, heap: np.ndarray) -> None:
    for position in range(len(heap)):
        heap[position] = position
    parents = len(heap) // 2
    for done in range(parents):
        _sink(values, heap, heap[parents - 1 - done], parents - 1 - done)


def _next_better(values: np.ndarray, start: int, worst: int) -> int:
    """The first position from `start` on that beats an earlier one, or the length. Most of a heap's time goes here."""
    bar, value = _rank(values, worst), values[worst]
    for position in range(start, len(values)):
        if not (is_float(values) and values[position] <= value) and _rank(values, position) > bar:
            return position
    return len(values)


def by_heap(values: np.ndarray, best: np.ndarray) -> None:
    """Fills `best`, which is not empty, in O(length * log count)."""
    count = len(best)
    _build_heap(values, best)
    position = _next_better(values, count, best[0])
    while position < len(values):
        _sink(values, best, position, 0)
        position = _next_better(values, position + 1, best[0])
    for done in range(1, count):
        displaced = best[count - done]
        best[count - done] = best[0]
        _sink(values, best[: count - done], displaced, 0)


def _sort_entries(entries: np.ndarray, spare: np.ndarray, counters: np.ndarray) -> np.ndarray:
    """A stable radix sort by the upper 32 bits, which passes over equal digits. Gives the array that is sorted."""
    width = _MOST_DIGIT_BITS if len(entries) > COUNTERS else 8
    mask, varying = (1 << width) - 1, 0
    for entry in entries:
        varying |= entry ^ entries[0]
    for shift in range(32, 64, width):
        if not shift_right(varying, shift) & mask:
            continue
        for digit in range(mask + 1):
            counters[digit] = 0
        for entry in entries:
            counters[shift_right(entry, shift) & mask] += 1
        total = 0
        for digit in range(mask + 1):
            total, counters[digit] = total + counters[digit], total
        for entry in entries:
            digit = shift_right(entry, shift) & mask
            spare[counters[digit]] = entry
            counters[digit] += 1
        entries, spare = spare, entries
    return entries


def by_digits(values: np.ndarray, best: np.ndarray, room: np.ndarray) -> None:
    """Fills `best` in O(length). `room` has two words for each value, and then the COUNTERS.

    An entry has 32 bits of a key above a position. Wider keys are sorted by their lower half, then by their upper.
    """
    size = len(values)
    entries, spare = room[:size], room[size : 2 * size]
    top = bottom = _rank(values, 0)
    for position in range(size):
        entries[position] = position
        top, bottom = max(top, _rank(values, position)), min(bottom, _rank(values, position))
    for shift in range(0, 64 if shift_right(top - bottom, 32) else 32, 32):
        for k in range(size):
            position = entries[k] & 0xFFFFFFFF
            room[k] = shift_right(top - _rank(values, position), shift) << 32 | position
        entries = _sort_entries(room[:size], spare, room[2 * size :])
    for k in range(len(best)):
        best[k] = entries[k] & 0xFFFFFFFF


def _rise(values: np.ndarray, heap: np.ndarray, position: int, place: int) -> None:
    while place and _is_worse(values, position, heap[(place - 1) // 2]):
        heap[place] = heap[(place - 1) // 2]
        place = (place - 1) // 2
    heap[place] = position


@Routine
def in_heap_order(rows: np.ndarray, results: np.ndarray, heap: np.ndarray) -> None:
    """The largest of each row, in the order that TensorFlow's heap leaves them. `heap` has room for one more."""
    count = len(heap) - 1
    for row in range(len(rows)):
        values = rows[row]
        _build_heap(values, heap)
        _sink(values, heap[:count], heap[count], 0)
        position = _next_better(values, count + 1, heap[0])
        while position < len(values):
            _rise(values, heap, position, count)
            _sink(values, heap[:count], heap[count], 0)
            position = _next_better(values, position + 1, heap[0])
        for k in range(count):
            results[row, k] = heap[k]


@Routine
def draw_rows(rows: np.ndarray, words: np.ndarray, window: int) -> None:
    """Word k chooses one of the `window` rows from row k on, and the two change places."""
    for k in range(len(words)):
        chosen = k + words[k] % min(window, len(rows) - k)
        for field in range(len(rows[k])):
            rows[k, field], rows[chosen, field] = rows[chosen, field], rows[k, field]
