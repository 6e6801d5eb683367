"""The dense hash table, which has TensorFlow's buckets: those are what it exports and what a checkpoint holds."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import ALL, SCALAR, Operation, attr, int32, int64, register, static_value, string
from graphjit.kernels.cpu import routines
from graphjit.ops.lookup.definitions import Table
from graphjit.ops.resources import NAME_ATTRS, ResourceOp, invalid


class _Buckets:
    """Like `Entries`, for keys that are rows. `marks` has the empty key and then the deleted one."""

    def __init__(self, marks: np.ndarray, keys: np.ndarray, values: np.ndarray, load_factor: float) -> None:
        self._marks, self._load_factor = marks, load_factor
        self._adopt(keys, values)

    @classmethod
    def empty(cls, marks: np.ndarray, count: int, like: np.ndarray, load_factor: float) -> _Buckets:
        values = np.full((count, *like.shape[1:]), b"" if like.dtype.hasobject else 0, like.dtype)
        return cls(marks, np.repeat(marks[:1], count, 0), values, load_factor)

    def _adopt(self, keys: np.ndarray, values: np.ndarray) -> None:
        self._keys, self._values, self._searched = keys, values, routines.key_index.comparable(keys)
        self.count = int(self._taken().sum())

    def _taken(self) -> np.ndarray:
        return (self._keys != self._marks[:1]).any(1) & (self._keys != self._marks[1:]).any(1)

    def _probe(self, keys: np.ndarray, inserts: bool = False) -> np.ndarray:
        places, comparable = np.empty(len(keys), np.int64), routines.key_index.comparable
        self.count += routines.tables.probe(self._searched, comparable(self._marks), comparable(keys), places, inserts)
        return places

    def _set_keys(self, places: np.ndarray, keys: np.ndarray) -> None:
        self._keys[places], self._searched[places] = keys, routines.key_index.comparable(keys)

    def find(self, keys: np.ndarray, default: np.ndarray) -> np.ndarray:
        places = self._probe(keys)
        found = self._values.take(places, 0)
        found[places < 0] = default
        return found

    def export(self) -> list[np.ndarray]:
        return [self._keys.copy(), self._values.reshape(len(self._keys), -1).copy()]

    def insert(self, keys: np.ndarray, values: np.ndarray) -> None:
        count = len(self._keys)
        while self.count + len(keys) > count * self._load_factor:
            count *= 2
        if count > len(self._keys):
            taken, larger = self._taken(), _Buckets.empty(self._marks, count, values, self._load_factor)
            larger.insert(self._keys[taken], self._values[taken])
            self._adopt(larger._keys, larger._values)
        try:
            places = self._probe(keys, inserts=True)
            self._set_keys(places, keys)
        except BaseException:  # after Ctrl-C, no bucket may lead to a string that is not kept
            self._adopt(self._keys, self._values)
            raise
        self._values[places] = values

    def remove(self, keys: np.ndarray) -> None:
        """The values stay."""
        places = self._probe(keys)
        places = np.unique(places[places >= 0])
        self._set_keys(places, self._marks[1:])
        self.count -= len(places)


class _DenseTable(Table):
    _entries: Any

    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        empty, deleted = map(static_value, op.inputs)
        if empty is None or deleted is None:
            raise invalid("its empty_key and its deleted_key must be constants")
        self._key_shape, buckets = empty.shape, op.attrs["initial_num_buckets"]
        for is_wrong, cause in (
            (empty.ndim > 1 or not empty.size, f"Empty key must be a scalar or a vector, not of shape {empty.shape}"),
            (len(self.value_shape) > 1, "Empty value must be a scalar or a vector"),
            (empty.shape != deleted.shape, "Empty and deleted keys must have same shape"),
            (np.array_equal(empty, deleted), "Empty and deleted keys cannot be equal"),
            (not 0 < op.attrs["max_load_factor"] < 1, "max_load_factor must be between 0 and 1"),
            (buckets < 4 or buckets.bit_count() != 1, "Number of buckets must be at least 4 and a power of 2"),
        ):
            if is_wrong:
                raise invalid(f"its settings do not fit: {cause}")
        self._marks, self._load_factor = np.stack([empty.reshape(-1), deleted.reshape(-1)]), op.attrs["max_load_factor"]
        like = np.empty((0, *self.value_shape), self.value_dtype.numpy)
        self._entries = _Buckets.empty(self._marks, buckets, like, self._load_factor)

    def _leading(self, keys: np.ndarray) -> tuple[int, ...]:
        leading = keys.shape[: max(keys.ndim - len(self._key_shape), 0)]
        if leading + self._key_shape != keys.shape or len(leading) > 1:
            raise invalid(
                f"Expected key shape {list(self._key_shape)} after at most one batch size, but got {list(keys.shape)}"
            )
        return leading

    def _keys(self, keys: np.ndarray) -> np.ndarray:
        self._leading(keys)
        rows = super()._keys(keys).reshape(-1, self._marks.shape[1])
        for name, mark in zip(("empty_key", "deleted_key"), self._marks):
            if (rows == mark).all(1).any():
                raise invalid(f"Using the {name} as a table key is not allowed, in the {self}")
        return rows

    def load(self, keys: np.ndarray, values: np.ndarray) -> None:
        """From the buckets that `export` gives."""
        count, widths = len(keys) if keys.ndim else 0, (self._marks.shape[1], math.prod(self.value_shape))
        if count.bit_count() != 1 or [keys.size, values.size] != [count * width for width in widths]:
            raise invalid(f"shapes {list(keys.shape)} and {list(values.shape)} are not those of the {self}'s buckets")
        rows = super()._keys(keys).reshape(count, -1).copy()
        values = self._values(values.reshape(count, *self.value_shape), (count,)).copy()
        with self._lock:
            self._entries = _Buckets(self._marks, rows, values, self._load_factor)


class _DenseTableOp(ResourceOp):
    def lower(self, ctx: Lowering, *marks: Node) -> Node:
        return super().lower(ctx)


register(
    _DenseTableOp(_DenseTable), "MutableDenseHashTableV2", "empty_key: key_dtype, deleted_key: key_dtype",
    "table_handle: resource", **NAME_ATTRS, use_node_name_sharing=attr.Bool(False),
    key_dtype=attr.Type((int32, int64, string)), value_dtype=attr.Type(ALL), value_shape=attr.Shape(SCALAR),
    initial_num_buckets=attr.Int(131072), max_load_factor=attr.Float(0.8),
)  # fmt: skip
