"""What a table holds. Keys and values come with one first axis, and a default as a batch of one value."""

from __future__ import annotations

import numpy as np

from graphjit.kernels.cpu import routines


class Entries:
    """A removed key keeps its number until most are removed. The last row of the values is for the default."""

    def __init__(self, key_dtype: np.dtype, value_dtype: np.dtype, value_shape: tuple[int, ...]) -> None:
        self.count, self._index = 0, routines.key_index.KeyIndex(key_dtype)
        self._values, self._present = np.empty((1, *value_shape), value_dtype), np.zeros(1, bool)

    def find(self, keys: np.ndarray, default: np.ndarray) -> np.ndarray:
        numbers = self._index.find(keys)
        if self.count < self._index.count:
            numbers[~self._present[numbers]] = -1
        self._values[-1:] = default
        return self._values.take(numbers, 0)

    def export(self) -> list[np.ndarray]:
        numbers = np.flatnonzero(self._present)
        return [self._index.keys[numbers], self._values[numbers]]

    def insert(self, keys: np.ndarray, values: np.ndarray) -> None:
        known = self._index.count
        if (more := known + len(keys) + 1 - len(self._values)) > 0:
            grown = [np.concatenate([x, np.zeros((known + more, *x.shape[1:]), x.dtype)]) for x in self._columns()]
            self._values, self._present = grown
        numbers = self._index.add(keys)
        returning = np.unique(numbers[~self._present[numbers] & (numbers < known)]) if self.count < known else ()
        self.count += self._index.count - known + len(returning)
        self._values[numbers], self._present[numbers] = values, True

    def remove(self, keys: np.ndarray) -> None:
        numbers = self._index.find(keys)
        self.count -= len(np.unique(numbers[self._present[numbers]]))
        self._present[numbers] = False
        if 2 * self.count < self._index.count:
            keys, values = self.export()
            rest = Entries(keys.dtype, values.dtype, values.shape[1:])
            rest.insert(keys, values)
            self._index, (self._values, self._present) = rest._index, rest._columns()

    def _columns(self) -> tuple[np.ndarray, np.ndarray]:
        return self._values, self._present
