"""The buffer of a `shuffle` of small elements that arrive in blocks. Python's work is for each block, at any size."""

from __future__ import annotations

import numpy as np

from graphjit.kernels.cpu import routines
from graphjit.ops.data.siblings import Siblings
from graphjit.ops.data.uneven import Column, runs, settled


class Pool:
    """Each component's values lie end to end. An element is a row of numbers: for each component, a start and sizes.

    New elements go at the end. When there is no room left, those that remain move to arrays of twice their size.
    """

    def __init__(self, first: Siblings) -> None:
        self.ranks = first.ranks
        self._values = [column.values[:0] for column in first.columns]
        self._used = [0] * len(self.ranks)
        self._fields = np.cumsum([0, *[1 + rank for rank in self.ranks]]).tolist()  # where each component's are
        self._rows = np.empty((0, self._fields[-1]), np.int64)
        self._head = self._tail = 0

    def __len__(self) -> int:
        return self._tail - self._head

    def add(self, new: Siblings) -> None:
        needs = [used + len(column.values) for used, column in zip(self._used, new.columns)]
        if self._tail + new.count > len(self._rows) or any(need > len(x) for need, x in zip(needs, self._values)):
            held = self.take(len(self))
            pairs = zip(held.columns, new.columns)
            self._values = [np.empty(2 * (len(a.values) + len(b.values)), a.values.dtype) for a, b in pairs]
            self._rows = np.empty((2 * (held.count + new.count), self._fields[-1]), np.int64)
            self._head, self._tail, self._used = 0, 0, [0] * len(self.ranks)
            self._append(held)
        self._append(new)

    def _append(self, new: Siblings) -> None:
        rows = self._rows[self._tail : self._tail + new.count]
        for number, (column, bounds, field) in enumerate(zip(new.columns, new.bounds, self._fields)):
            used = self._used[number]
            for offset, numbers in enumerate([used + bounds[:-1], *column.sizes]):
                rows[:, field + offset] = numbers
            self._used[number] = end = used + len(column.values)
            self._values[number][used:end] = column.values
        self._tail += new.count

    def take(self, count: int) -> Siblings:
        """Removes the first elements."""
        rows, columns = self._rows[self._head : self._head + count], []
        self._head += count
        for values, field, end in zip(self._values, self._fields, self._fields[1:]):
            sizes = rows[:, field + 1 : end].T.copy()
            places = runs(rows[:, field], sizes.prod(0))
            columns.append(Column(values[places], [settled(size) if count else 0 for size in sizes]))
            if values.dtype.hasobject:  # a string may be a whole image
                values[places] = None
        return Siblings(columns, count)

    def draw(self, words: np.ndarray, window: int) -> Siblings:
        """Removes an element for each random word, which chooses among the first `window` that are left."""
        routines.sorting.draw_rows(self._rows[self._head : self._tail], words, window)
        return self.take(len(words))
