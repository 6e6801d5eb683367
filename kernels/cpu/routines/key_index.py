"""A growing hash table, which numbers keys in the order in which they come."""

from __future__ import annotations

import numpy as np

from graphjit.kernels.cpu.routines import tables
from graphjit.kernels.cpu.routines.strings import spans_of


def comparable(values: np.ndarray) -> np.ndarray:
    """The values in a form that routines can hash and compare. It holds only while `values` is kept."""
    if values.dtype.hasobject:
        return spans_of(values).reshape(values.shape)
    if values.dtype.kind == "c":
        return np.stack([values.real, values.imag], -1)
    is_plain = values.dtype.kind in "biu" or values.dtype in (np.float32, np.float64)
    return np.asarray(values, None if is_plain else np.float32, order="C")


def first_equal(keys: np.ndarray) -> np.ndarray:
    """For each item along the first axis, the int32 position of the first that equals it."""
    firsts = np.empty(len(keys), np.int32)
    tables.first_equal(comparable(keys), firsts, np.empty(2 * len(keys), np.int32))
    return firsts


class KeyIndex:
    """Takes vectors of keys. Threads may search it together, but not while one adds to it."""

    def __init__(self, dtype: np.dtype) -> None:
        self.count = 0
        self.slots: np.ndarray = np.zeros(1, np.int32)
        self._kept = np.empty(0, dtype)  # these keep the strings alive
        self.entries = comparable(self._kept)

    @property
    def keys(self) -> np.ndarray:
        return self._kept[: self.count]

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Their numbers, or -1."""
        numbers = np.empty(len(keys), np.int64)
        tables.find(self.slots, self.entries, comparable(keys), numbers)
        return numbers

    def add(self, keys: np.ndarray) -> np.ndarray:
        """Their numbers, old or new."""
        if self.count + len(keys) > len(self._kept):
            self._grow(2 * self.count + len(keys))
        numbers, given, known = np.empty(len(keys), np.int64), comparable(keys), self.count
        try:
            count = tables.add(self.slots, self.entries, known, given, numbers)
            new = np.flatnonzero(numbers >= known)
            self._kept[numbers[new]], self.entries[numbers[new]] = keys[new], given[new]
        except BaseException:  # after Ctrl-C, no slot may lead to a string that is not kept
            self._grow(len(self._kept))
            raise
        self.count = count
        return numbers

    def _grow(self, capacity: int) -> None:
        kept, slots = (
            np.empty(capacity, self._kept.dtype),
            np.zeros(3 * capacity + 1, np.int32 if capacity < 2**31 else np.int64),
        )
        entries = np.empty((capacity, *self.entries.shape[1:]), self.entries.dtype)
        kept[: self.count] = self.keys
        tables.add(slots, entries, 0, self.entries[: self.count], np.empty(self.count, np.int64))
        self._kept, self.entries, self.slots = kept, entries, slots
