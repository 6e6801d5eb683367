"""Tables between words and their numbers, with buckets for the words that are not in the vocabulary."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

from graphjit.graph import Tensor, as_dtype, constant, convert_to_tensor, init_scope, int64, name_scope, string
from graphjit.ops import array, control, math, strings
from graphjit.ops.lookup.initializers import (
    KeyValueTensorInitializer,
    TableInitializerBase,
    TextFileIdTableInitializer,
    TextFileIndex,
    TextFileStringTableInitializer,
)
from graphjit.ops.lookup.tables import LookupInterface, StaticHashTable
from graphjit.ops.math.casts import values_of, with_values


class HasherSpec(NamedTuple):
    """`hasher` is "fasthash", "legacy" or "stronghash", which needs the `key`."""

    hasher: str
    key: Any


FastHashSpec = HasherSpec("fasthash", None)


class StrongHashSpec(HasherSpec):
    __slots__ = ()

    def __new__(cls, key: Sequence[int]) -> StrongHashSpec:
        if len(key) != 2:
            raise ValueError(f"The key must be two integers, not {key!r}")
        if not all(isinstance(part, numbers.Integral) for part in key):
            raise TypeError(f"Invalid key {key!r}: it must be two integers")
        return super().__new__(cls, "stronghash", key)


class IdTableWithHashBuckets(LookupInterface):
    """The ids of `table`, which may be None. A key that it lacks is hashed to one of the buckets after them."""

    def __init__(
        self,
        table: Any,
        num_oov_buckets: int,
        hasher_spec: HasherSpec = FastHashSpec,
        name: str | None = None,
        key_dtype: Any = None,
    ) -> None:
        super().__init__(key_dtype or (string if table is None else table.key_dtype), int64)
        if self.key_dtype is not string and not self.key_dtype.is_integer:
            raise TypeError(f"Invalid key_dtype: the keys must be strings or integers, not {self.key_dtype.name}")
        if table is None and num_oov_buckets <= 0:
            raise ValueError("Without a table, num_oov_buckets must be positive")
        stored = string if self.key_dtype is string else int64
        if table is not None and (table.key_dtype, table.value_dtype) != (stored, int64):
            raise TypeError(f"The table must map {stored.name} to int64")
        if not isinstance(hasher_spec, HasherSpec):
            raise TypeError(f"hasher_spec must be a HasherSpec, not {hasher_spec!r}")
        self._table, self._buckets, self._hasher = table, num_oov_buckets, hasher_spec
        self.name = ((name or "").rstrip("/") or ("hash_bucket" if table is None else table.name)).rpartition("/")[2]
        self.resource_handle = None if table is None else table.resource_handle

    @property
    def initializer(self) -> Any:
        return control.no_op() if self._table is None else self._table.initializer

    init = initializer

    def size(self, name: str | None = None) -> Tensor:
        with name_scope(name, f"{self.name}_Size"):
            return (constant(0, int64) if self._table is None else self._table.size()) + self._buckets

    def _bucket(self, keys: Tensor) -> Tensor:
        texts = keys if self.key_dtype is string else strings.as_string(keys)
        if self._hasher.hasher == "stronghash":
            return strings.string_to_hash_bucket_strong(texts, self._buckets, self._hasher.key, "hash_bucket")
        if self._hasher.hasher == "legacy":
            return strings.string_to_hash_bucket(texts, self._buckets, "hash_bucket")
        if self._hasher.hasher != "fasthash":
            raise ValueError(f"There is no hasher named {self._hasher.hasher!r}")
        return strings.string_to_hash_bucket_fast(texts, self._buckets, "hash_bucket")

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        with name_scope(name, f"{self.name}_Lookup", [keys]):
            keys = self._as_keys(keys)
            values = values_of(keys) if self.key_dtype is string else math.cast(values_of(keys), int64)
            if self._table is None:
                return with_values(keys, self._bucket(values))
            ids = self._table.lookup(values)
            if self._buckets:
                buckets = self._bucket(values) + self._table.size()
                ids = array.where(math.not_equal(ids, self._table.default_value), ids, buckets)
            return with_values(keys, ids)


class StaticVocabularyTable(IdTableWithHashBuckets):
    def __init__(
        self,
        initializer: TableInitializerBase | None,
        num_oov_buckets: int,
        lookup_key_dtype: Any = None,
        name: str | None = None,
    ) -> None:
        if num_oov_buckets <= 0:
            raise ValueError(f"num_oov_buckets must be positive, not {num_oov_buckets}")
        table = None if initializer is None else StaticHashTable(initializer, -1)
        super().__init__(table, num_oov_buckets, name=name, key_dtype=lookup_key_dtype)


def _stored_dtype(key_dtype: Any, num_oov_buckets: int) -> Any:
    if num_oov_buckets < 0:
        raise ValueError(f"num_oov_buckets must not be negative, but is {num_oov_buckets}")
    key_dtype = as_dtype(key_dtype).base_dtype
    if key_dtype is not string and not key_dtype.is_integer:
        raise TypeError(f"The keys must be strings or integers, not {key_dtype.name}")
    return string if key_dtype is string else int64


def _positions(vocabulary: Tensor) -> Tensor:
    return math.cast(math.range(array.size(vocabulary)), int64)


def index_table_from_file(
    vocabulary_file: Any = None,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: Any = -1,
    hasher_spec: HasherSpec = FastHashSpec,
    key_dtype: Any = string,
    name: str | None = None,
    key_column_index: int = TextFileIndex.WHOLE_LINE,
    value_column_index: int = TextFileIndex.LINE_NUMBER,
    delimiter: str = "\t",
) -> Any:
    """From each line of a file to its number. Other keys get a bucket, or if there are none, `default_value`."""
    stored, columns = _stored_dtype(key_dtype, num_oov_buckets), (key_column_index, value_column_index)
    with name_scope(name, "string_to_index"), name_scope("hash_table"):
        initializer = TextFileIdTableInitializer(vocabulary_file, *columns, vocab_size, delimiter, "table_init", stored)
        table = StaticHashTable(initializer, default_value)
    return IdTableWithHashBuckets(table, num_oov_buckets, hasher_spec, None, key_dtype) if num_oov_buckets else table


def index_table_from_tensor(
    vocabulary_list: Any,
    num_oov_buckets: int = 0,
    default_value: Any = -1,
    hasher_spec: HasherSpec = FastHashSpec,
    dtype: Any = string,
    name: str | None = None,
) -> Any:
    """From each element of a vector to its position. Other keys get a bucket, or if there are none, `default_value`."""
    if vocabulary_list is None:
        raise ValueError("vocabulary_list must be specified")
    stored = _stored_dtype(dtype, num_oov_buckets)
    with init_scope(), name_scope(name, "string_to_index"):
        keys = convert_to_tensor(vocabulary_list)
        if (keys.dtype.base_dtype is not string) if stored is string else not keys.dtype.is_integer:
            raise ValueError(f"The vocabulary is of {keys.dtype.name}, but dtype is {as_dtype(dtype).name}")
        ids = _positions(keys)
        with name_scope("hash_table"):
            keys = keys if stored is string else math.cast(keys, stored)
            table = StaticHashTable(KeyValueTensorInitializer(keys, ids, name="table_init"), default_value)
    return IdTableWithHashBuckets(table, num_oov_buckets, hasher_spec, None, dtype) if num_oov_buckets else table


def index_to_string_table_from_file(
    vocabulary_file: Any,
    vocab_size: int | None = None,
    default_value: Any = "UNK",
    name: str | None = None,
    key_column_index: int = TextFileIndex.LINE_NUMBER,
    value_column_index: int = TextFileIndex.WHOLE_LINE,
    delimiter: str = "\t",
) -> StaticHashTable:
    """From the int64 number of each line of a file to the line."""
    columns = key_column_index, value_column_index
    with name_scope(name, "index_to_string"):
        initializer = TextFileStringTableInitializer(vocabulary_file, *columns, vocab_size, delimiter, "table_init")
        return StaticHashTable(initializer, default_value)


def index_to_string_table_from_tensor(
    vocabulary_list: Any, default_value: Any = "UNK", name: str | None = None
) -> StaticHashTable:
    """From each int64 position in a vector of strings to the string."""
    if vocabulary_list is None:
        raise ValueError("vocabulary_list must be specified")
    with init_scope(), name_scope(name, "index_to_string"):
        words = convert_to_tensor(vocabulary_list, string)
        return StaticHashTable(KeyValueTensorInitializer(_positions(words), words, name="table_init"), default_value)
