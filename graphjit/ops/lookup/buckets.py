"""The dense hash table. Its entries are a dictionary, and are laid out in TensorFlow's buckets only for export."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import ALL, SCALAR, Operation, attr, int32, int64, register, static_value, string
from graphjit.ops.lookup.definitions import Table
from graphjit.ops.resources import NAME_ATTRS, ResourceOp, invalid
from graphjit.ops.strings.hashes import murmur

_MASK = 2**64 - 1


def _hash(key: tuple[Any, ...]) -> int:
    words = [murmur(part) if isinstance(part, bytes) else part & _MASK for part in key]
    if len(words) == 1:
        return words[0]
    result = 0
    for word in words:
        result ^= word + 0x9E3779B97F4A7800 + (result << 10) + (result >> 4) & _MASK
    return result


class _DenseTable(Table):
    """A key is the tuple of its elements."""

    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        empty, deleted = map(static_value, op.inputs)
        if empty is None or deleted is None:
            raise invalid("its empty_key and its deleted_key must be constants")
        self._key_shape, self._buckets = empty.shape, op.attrs["initial_num_buckets"]
        self._empty, self._deleted = tuple(empty.ravel().tolist()), tuple(deleted.ravel().tolist())
        for is_wrong, cause in (
            (empty.ndim > 1 or not empty.size, f"Empty key must be a scalar or a vector, not of shape {empty.shape}"),
            (len(self.value_shape) > 1, "Empty value must be a scalar or a vector"),
            (empty.shape != deleted.shape, "Empty and deleted keys must have same shape"),
            (self._empty == self._deleted, "Empty and deleted keys cannot be equal"),
            (not 0 < op.attrs["max_load_factor"] < 1, "max_load_factor must be between 0 and 1"),
            (
                self._buckets < 4 or self._buckets.bit_count() != 1,
                "Number of buckets must be at least 4 and a power of 2",
            ),
        ):
            if is_wrong:
                raise invalid(f"its settings do not fit: {cause}")

    def _leading(self, keys: np.ndarray) -> tuple[int, ...]:
        leading = keys.shape[: max(keys.ndim - len(self._key_shape), 0)]
        if leading + self._key_shape != keys.shape or len(leading) > 1:
            raise invalid(
                f"Expected key shape {list(self._key_shape)} after at most one batch size, but got {list(keys.shape)}"
            )
        return leading

    def _tuples(self, keys: np.ndarray) -> list[tuple[Any, ...]]:
        return list(zip(*[iter(super()._keys(keys))] * len(self._empty)))

    def _keys(self, keys: np.ndarray) -> list[Any]:
        self._leading(keys)
        found = self._tuples(keys)
        for name, mark in ("empty_key", self._empty), ("deleted_key", self._deleted):
            if mark in found:
                raise invalid(f"Using the {name} as a table key is not allowed, in the {self}")
        return found

    def insert(self, keys: np.ndarray, values: np.ndarray) -> None:
        pairs = list(zip(self._keys(keys), self._values(values, self._leading(keys))))
        with self._lock:
            while len(self.entries) + len(pairs) > self._buckets * self.op.attrs["max_load_factor"]:
                self._buckets *= 2
            self.entries.update(pairs)

    def export(self) -> list[Any]:
        """A row for each bucket. A key that finds its bucket taken goes 1, 2, 3 and so on buckets further."""
        with self._lock:
            entries, count = dict(self.entries), self._buckets
        taken: dict[int, None] = {}
        for key in entries:
            bucket, probes = _hash(key) % count, 0
            while bucket in taken:
                probes += 1
                bucket = (bucket + probes) % count
            taken[bucket] = None
        keys = np.tile(np.array(self._empty, self.key_dtype.numpy), (count, 1))
        blank = b"" if self.value_dtype is string else 0
        values = np.full((count, math.prod(self.value_shape)), blank, self.value_dtype.numpy)
        if entries:
            keys[list(taken)] = np.array(list(entries), keys.dtype)
            values[list(taken)] = self._stacked(list(entries.values()), (len(entries),)).reshape(len(entries), -1)
        return [keys, values]

    def load(self, keys: np.ndarray, values: np.ndarray) -> None:
        """From the buckets that `export` gives."""
        count = len(keys) if keys.ndim else 0
        if count.bit_count() != 1 or (keys.size, values.size) != (
            count * len(self._empty),
            count * math.prod(self.value_shape),
        ):
            raise invalid(f"shapes {list(keys.shape)} and {list(values.shape)} are not those of the {self}'s buckets")
        pairs = zip(self._tuples(keys), self._values(values.reshape(count, *self.value_shape), (count,)))
        self.fill((key, value) for key, value in pairs if key not in (self._empty, self._deleted))
        self._buckets = count


class _DenseTableOp(ResourceOp):
    def lower(self, ctx: Lowering, *marks: Node) -> Node:
        return super().lower(ctx)


register(
    _DenseTableOp(_DenseTable), "MutableDenseHashTableV2", "empty_key: key_dtype, deleted_key: key_dtype",
    "table_handle: resource", **NAME_ATTRS, use_node_name_sharing=attr.Bool(False),
    key_dtype=attr.Type((int32, int64, string)), value_dtype=attr.Type(ALL), value_shape=attr.Shape(SCALAR),
    initial_num_buckets=attr.Int(131072), max_load_factor=attr.Float(0.8),
)  # fmt: skip
