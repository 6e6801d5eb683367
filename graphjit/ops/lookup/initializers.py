"""The initializers that fill an immutable table. `tf.tables_initializer` runs the op of each."""

from __future__ import annotations

import os
from typing import Any

from graphjit.graph import (
    GraphKeys,
    Operation,
    Tensor,
    add_to_collection,
    as_dtype,
    build,
    convert_to_tensor,
    get_collection,
    init_scope,
    int64,
    name_scope,
    static_value,
    string,
)
from graphjit.ops.lookup import definitions


class TextFileIndex:
    """What a key or a value may be instead of a column of the line."""

    WHOLE_LINE = definitions.WHOLE_LINE
    LINE_NUMBER = definitions.LINE_NUMBER


class TableInitializerBase:
    _shared_name = ""

    def __init__(self, key_dtype: Any, value_dtype: Any) -> None:
        self.key_dtype, self.value_dtype = as_dtype(key_dtype).base_dtype, as_dtype(value_dtype).base_dtype

    def initialize(self, table: Any) -> Operation:
        raise NotImplementedError

    def _add(self, table: Any, name: str, op_type: str, *inputs: Tensor, **attrs: Any) -> Operation:
        if (table.key_dtype, table.value_dtype) != (self.key_dtype, self.value_dtype):
            raise TypeError(f"The table does not map {self.key_dtype.name} to {self.value_dtype.name}")
        with name_scope(name, None, [table.resource_handle]):
            initializer = build(op_type, table.resource_handle, *inputs, **attrs)
            add_to_collection(GraphKeys.TABLE_INITIALIZERS, initializer)
        return initializer


class KeyValueTensorInitializer(TableInitializerBase):
    def __init__(
        self, keys: Any, values: Any, key_dtype: Any = None, value_dtype: Any = None, name: str | None = None
    ) -> None:
        with init_scope():
            self._keys = convert_to_tensor(keys, key_dtype, "keys")
            self._values = convert_to_tensor(values, value_dtype, "values")
        self._name = "key_value_init" if name is None else name
        super().__init__(self._keys.dtype, self._values.dtype)

    def initialize(self, table: Any) -> Operation:
        self._keys.shape.with_rank(1).assert_is_compatible_with(self._values.shape)
        return self._add(table, self._name, "LookupTableImportV2", self._keys, self._values)


def _check_column(what: str, index: int, dtype: Any) -> None:
    if index < TextFileIndex.WHOLE_LINE:
        raise ValueError(f"Invalid {what} index {index}")
    if index == TextFileIndex.LINE_NUMBER and dtype is not int64:
        raise ValueError(f"A {what} that is the line's number must be int64, not {dtype.name}")
    if index == TextFileIndex.WHOLE_LINE and dtype is not string and not (what == "key" and dtype.is_integer):
        raise ValueError(f"A {what} that is the whole line cannot be {dtype.name}")


class TextFileInitializer(TableInitializerBase):
    """An entry for each line, or for the first `vocab_size`. An index is a column's, or a `TextFileIndex`."""

    def __init__(
        self,
        filename: Any,
        key_dtype: Any,
        key_index: int,
        value_dtype: Any,
        value_index: int,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = None,
    ) -> None:
        super().__init__(key_dtype, value_dtype)
        if not isinstance(filename, Tensor) and not filename:
            raise ValueError("The table needs the name of a file")
        if vocab_size is not None and vocab_size <= 0:
            known = static_value(filename) if isinstance(filename, Tensor) else filename
            raise ValueError(f"vocab_size must be greater than 0, got {vocab_size}. vocabulary_file: {known}")
        _check_column("key", key_index, self.key_dtype)
        _check_column("value", value_index, self.value_dtype)
        self._name = "text_file_init" if name is None else name
        self._attrs = {
            "key_index": key_index,
            "value_index": value_index,
            "vocab_size": vocab_size,
            "delimiter": delimiter,
        }
        filename = os.fspath(filename) if isinstance(filename, os.PathLike) else filename
        with init_scope():
            self._filename = convert_to_tensor(filename, string, "asset_path")
            assets = get_collection(GraphKeys.ASSET_FILEPATHS)
            if self._filename.op.type == "Const" and not any(asset is self._filename for asset in assets):
                add_to_collection(GraphKeys.ASSET_FILEPATHS, self._filename)
        if not isinstance(filename, Tensor):
            settings = [filename, *filter(None, [vocab_size]), key_index, value_index]
            settings += [delimiter, self.key_dtype.name, self.value_dtype.name]
            self._shared_name = "_".join(["hash_table", *map(str, settings)])

    def initialize(self, table: Any) -> Operation:
        return self._add(table, self._name, "InitializeTableFromTextFileV2", self._filename, **self._attrs)


class TextFileStringTableInitializer(TextFileInitializer):
    """From int64 to strings; by default from each line's number to the line."""

    def __init__(
        self,
        filename: Any,
        key_column_index: int = TextFileIndex.LINE_NUMBER,
        value_column_index: int = TextFileIndex.WHOLE_LINE,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = "text_file_string_table_init",
    ) -> None:
        super().__init__(filename, int64, key_column_index, string, value_column_index, vocab_size, delimiter, name)


class TextFileIdTableInitializer(TextFileInitializer):
    """To int64; by default from each line to its number."""

    def __init__(
        self,
        filename: Any,
        key_column_index: int = TextFileIndex.WHOLE_LINE,
        value_column_index: int = TextFileIndex.LINE_NUMBER,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = "text_file_id_table_init",
        key_dtype: Any = string,
    ) -> None:
        super().__init__(filename, key_dtype, key_column_index, int64, value_column_index, vocab_size, delimiter, name)
