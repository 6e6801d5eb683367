"""Python's side of a native keyed store (`kernels/cpu/store.py`): it makes room, undoes a failed plan, and looks in."""

from __future__ import annotations

import numpy as np

from graphjit.compiler.ir.dtypes import INT64
from graphjit.compiler.reference.lists import Key
from graphjit.kernels.cpu import store
from graphjit.runtime.machine.raw_memory import allocate, array_at

_MIXERS = np.array(store.MIXERS, np.uint64).view(np.int64)
_FIRST_CAPACITY, _FIRST_BYTES, _MOST_SPARE_BYTES = 1 << 8, 1 << 18, 1 << 30


def _places(keys: np.ndarray) -> np.ndarray:
    """Where the search for each row of keys starts, before it is brought within the table."""
    mixed = keys @ _MIXERS
    return mixed ^ (mixed >> 32)


class CpuListStore:
    def __init__(self) -> None:
        self._header = np.zeros(store.HEADER_WORDS, np.int64)
        self.address = self._header.ctypes.data
        self._header[store.STAMP] = 1
        self._table = np.empty((0, store.ENTRY_WORDS), np.int64)
        self._pieces: list[np.ndarray] = []  # of memory; values are being added to the last
        self._stamp_of_pieces = 0
        self._rehash(_FIRST_CAPACITY)
        self._add_piece(_FIRST_BYTES)

    def make_room(self) -> None:
        """For whatever an instruction that stopped has asked for."""
        header = self._header
        if entries := int(header[store.WANTED_ENTRIES]):
            self._rehash(1 << (8 * entries).bit_length())
        if size := int(header[store.WANTED_BYTES]) % 2**64:
            self._add_piece(size)
        header[[store.WANTED_ENTRIES, store.WANTED_BYTES]] = 0

    def _rehash(self, capacity: int) -> None:
        table = allocate(8 * store.ENTRY_WORDS * capacity).view(np.int64).reshape(capacity, -1)
        entries = self._table[self._table[:, store.ENTRY_STAMP] == self._header[store.STAMP]]
        places = _places(entries[:, store.KEY : store.DATA])
        while len(entries):
            places &= capacity - 1
            free = np.flatnonzero(table[places, store.ENTRY_STAMP] == 0)
            winners = free[np.unique(places[free], return_index=True)[1]]
            table[places[winners]] = entries[winners]
            entries, places = np.delete(entries, winners, 0), np.delete(places, winners) + 1
        self._table, self._header[[store.TABLE, store.CAPACITY]] = table, (table.ctypes.data, capacity)

    def _add_piece(self, least: int) -> None:
        spare = min(2 * sum(piece.nbytes for piece in self._pieces), _MOST_SPARE_BYTES)
        if self._stamp_of_pieces != self._header[store.STAMP]:  # it has been emptied since the last was added
            del self._pieces[:-1]
        self._use(allocate(least + spare, sum(piece.nbytes for piece in self._pieces)))

    def _use(self, piece: np.ndarray) -> None:
        self._pieces.append(piece)
        self._stamp_of_pieces = int(self._header[store.STAMP])
        self._header[[store.MEMORY, store.MEMORY_BYTES, store.BYTES_USED]] = piece.ctypes.data, piece.nbytes, 0

    def join_pieces(self) -> None:
        """For when no value in them is needed any more. One piece as large as all will do for the next run."""
        if len(self._pieces) > 1:
            whole = allocate(sum(piece.nbytes for piece in self._pieces))
            self._pieces.clear()
            self._use(whole)

    def clear(self) -> None:
        self._header[store.STAMP] += 1
        self._header[store.ENTRIES] = self._header[store.BYTES_USED] = 0
        self.join_pieces()

    def begin_epoch(self) -> None:
        self._header[store.EPOCH] += 1
        self._header[store.CHANGED] = 0

    def undo_epoch(self) -> None:
        if self._header[store.CHANGED]:
            table = self._table
            changed = np.flatnonzero(table[:, store.ENTRY_EPOCH] == self._header[store.EPOCH])
            table[changed, store.DATA : store.SHAPE + 1] = table[changed, store.OLD_DATA : store.OLD_SHAPE + 1]
            self.begin_epoch()

    def _find(self, key: Key) -> list[int] | None:
        place = int(_places(np.array([key], np.int64))[0])
        while (entry := self._table[place % len(self._table)].tolist())[store.ENTRY_STAMP] == self._header[store.STAMP]:
            if tuple(entry[store.KEY : store.DATA]) == key:
                return entry
            place += 1
        return None

    def counter(self, key: Key) -> int:
        entry = self._find(key)
        return 0 if entry is None else entry[store.DATA]

    def entry(self, key: Key, dtype: np.dtype) -> np.ndarray | None:
        entry = self._find(key)
        if entry is None or not entry[store.SHAPE]:
            return None
        rank = int(array_at(entry[store.SHAPE], (), INT64))
        return array_at(entry[store.DATA], array_at(entry[store.SHAPE], [rank + 1], INT64)[1:].tolist(), dtype)
