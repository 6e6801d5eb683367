"""The table classes, which build the ops of one table."""

from __future__ import annotations

from typing import Any

from graphjit.graph import (
    GraphKeys,
    Operation,
    Tensor,
    add_to_collection,
    as_dtype,
    build,
    convert_to_tensor,
    init_scope,
    name_scope,
)
from graphjit.ops.lookup.initializers import TableInitializerBase
from graphjit.ops.math.casts import values_of, with_values
from graphjit.ops.sparse import convert_to_tensor_or_sparse_tensor


class LookupInterface:
    resource_handle: Any
    name: Any

    def __init__(self, key_dtype: Any, value_dtype: Any) -> None:
        self.key_dtype, self.value_dtype = as_dtype(key_dtype).base_dtype, as_dtype(value_dtype).base_dtype

    def _as_keys(self, keys: Any) -> Any:
        """A tensor or a sparse tensor."""
        is_graph_value = hasattr(keys, "graph") or hasattr(keys, "dense_shape")
        keys = convert_to_tensor_or_sparse_tensor(keys, None if is_graph_value else self.key_dtype, "keys")
        if keys.dtype.base_dtype is not self.key_dtype:
            raise TypeError(f"The table's keys are {self.key_dtype.name}, and not {keys.dtype.name}")
        return keys

    def size(self, name: str | None = None) -> Tensor:
        raise NotImplementedError

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        raise NotImplementedError


class _StoredTable(LookupInterface):
    _LOOKUP, _EXPORT = "Lookup", "Export"

    def __init__(self, key_dtype: Any, value_dtype: Any, default_value: Any) -> None:
        super().__init__(key_dtype, value_dtype)
        self.default_value = convert_to_tensor(default_value, self.value_dtype)

    def _declare(self, op_type: str, name: str, *inputs: Tensor, **attrs: Any) -> None:
        with init_scope():
            handle = build(op_type, *inputs, key_dtype=self.key_dtype, value_dtype=self.value_dtype, name=name, **attrs)
        self.resource_handle, self.name = handle, handle.op.name.rpartition("/")[2]

    def _scope(self, name: str | None, action: str, *values: Any) -> name_scope:
        return name_scope(name, f"{self.name}_{action}", [*values, self.resource_handle])

    def size(self, name: str | None = None) -> Tensor:
        with self._scope(name, "Size"):
            return build("LookupTableSizeV2", self.resource_handle)

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The value of each key, or the default. Sparse keys give sparse values."""
        with self._scope(name, self._LOOKUP, keys):
            keys = self._as_keys(keys)
            return with_values(
                keys, build("LookupTableFindV2", self.resource_handle, values_of(keys), self.default_value)
            )

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """All keys, and their values."""
        with self._scope(name, self._EXPORT):
            keys, values = build(
                "LookupTableExportV2", self.resource_handle, Tkeys=self.key_dtype, Tvalues=self.value_dtype
            )
        return keys, values


class InitializableLookupTableBase(_StoredTable):
    def __init__(
        self,
        default_value: Any,
        initializer: TableInitializerBase,
        name: str | None = None,
        shared_name: str | None = None,
    ) -> None:
        super().__init__(initializer.key_dtype, initializer.value_dtype, default_value)
        self.default_value.shape.assert_has_rank(0)
        self._declare("HashTableV2", name or "hash_table", shared_name=shared_name or initializer._shared_name)
        with init_scope():
            self.initializer = self.init = initializer.initialize(self)


class StaticHashTable(InitializableLookupTableBase):
    """A table that does not change once its `initializer` op has run."""

    def __init__(self, initializer: TableInitializerBase, default_value: Any, name: str | None = None) -> None:
        super().__init__(default_value, initializer, name)


HashTable = StaticHashTable


class MutableHashTable(_StoredTable):
    """A table that starts empty and needs no initializer. Its values have the shape of `default_value`."""

    _LOOKUP, _EXPORT = "lookup_table_find", "lookup_table_export_values"

    def __init__(
        self,
        key_dtype: Any,
        value_dtype: Any,
        default_value: Any,
        name: str = "MutableHashTable",
        checkpoint: bool = True,
    ) -> None:
        super().__init__(key_dtype, value_dtype, default_value)
        if self.default_value.shape.rank == 0:
            self._declare("MutableHashTableV2", name, use_node_name_sharing=checkpoint)
        else:
            shape = self.default_value.shape
            self._declare("MutableHashTableOfTensorsV2", name, use_node_name_sharing=checkpoint, value_shape=shape)
        if checkpoint:
            add_to_collection(GraphKeys.SAVEABLE_OBJECTS, self.resource_handle)

    def _as_keys(self, keys: Any) -> Any:
        try:
            return super()._as_keys(keys)
        except TypeError as error:  # TensorFlow's mutable tables raise this class
            raise ValueError(str(error)) from None

    def insert(self, keys: Any, values: Any, name: str | None = None) -> Operation:
        with self._scope(name, "lookup_table_insert", keys, values):
            keys, values = self._as_keys(keys), convert_to_tensor(values, self.value_dtype, "values")
            return build("LookupTableInsertV2", self.resource_handle, keys, values)

    def remove(self, keys: Any, name: str | None = None) -> Operation:
        """Keys that the table lacks are passed over."""
        with self._scope(name, "lookup_table_remove", keys):
            return build("LookupTableRemoveV2", self.resource_handle, self._as_keys(keys))


class DenseHashTable(MutableHashTable):
    """A mutable table whose keys may be vectors. Two keys are set aside, to mark empty and deleted buckets."""

    def __init__(
        self,
        key_dtype: Any,
        value_dtype: Any,
        default_value: Any,
        empty_key: Any,
        deleted_key: Any,
        initial_num_buckets: int | None = None,
        name: str = "MutableDenseHashTable",
        checkpoint: bool = True,
    ) -> None:
        _StoredTable.__init__(self, key_dtype, value_dtype, default_value)
        marks = (
            convert_to_tensor(empty_key, key_dtype, "empty_key"),
            convert_to_tensor(deleted_key, key_dtype, "deleted_key"),
        )
        attrs = {"value_shape": self.default_value.shape, "initial_num_buckets": initial_num_buckets}
        self._declare("MutableDenseHashTableV2", name, *marks, use_node_name_sharing=checkpoint, **attrs)
        if checkpoint:
            add_to_collection(GraphKeys.SAVEABLE_OBJECTS, self.resource_handle)

    insert_or_assign, erase = MutableHashTable.insert, MutableHashTable.remove
