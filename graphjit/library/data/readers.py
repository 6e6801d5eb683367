"""The datasets that read files, and the writer of one. `compression_type` is "", "GZIP" or "ZLIB"."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphjit.graph import (
    SCALAR,
    DType,
    Operation,
    build,
    constant,
    convert_n_to_tensor,
    convert_to_tensor,
    int64,
    string,
)
from graphjit.library.data import structure
from graphjit.library.data.arguments import as_count, as_flag
from graphjit.library.data.dataset import Dataset
from graphjit.library.data.file_names import as_file_names
from graphjit.library.data.structure import TensorStructure
from graphjit.ops import array


def _given(value: Any, default: Any) -> Any:
    return default if value is None else value


class _Records(Dataset):
    """The records of one file after another, or with `num_parallel_reads` of that many files in turn."""

    def __init__(self, op_type: str, filenames: Any, num_parallel_reads: Any, *settings: Any) -> None:
        def read(name: Any) -> Dataset:
            return Dataset(build(op_type, name, *settings), TensorStructure(string, SCALAR))

        if not isinstance(filenames, Dataset):
            filenames = Dataset.from_tensor_slices(array.reshape(as_file_names(filenames), [-1], "flat_filenames"))
        elif filenames.output_types is not string:
            raise TypeError(f"A dataset of file names must hold strings, not {filenames.output_types!r}")
        elif not filenames.output_shapes.is_compatible_with(SCALAR):
            raise ValueError(f"A dataset of file names must hold scalars, not shape {filenames.output_shapes}")
        if num_parallel_reads is None:
            records = filenames.flat_map(read)
        else:  # the parallel order, but no threads: they would only take turns in Python
            records = filenames.interleave(read, num_parallel_reads, num_parallel_calls=1)
        self._become(records)


class TextLineDataset(_Records):
    """The lines of text files, without their endings."""

    def __init__(
        self, filenames: Any, compression_type: Any = None, buffer_size: Any = None, num_parallel_reads: Any = None
    ) -> None:
        settings = _given(compression_type, ""), _given(buffer_size, 0)
        super().__init__("TextLineDataset", filenames, num_parallel_reads, *settings)


class TFRecordDataset(_Records):
    """The records of TFRecord files. A damaged one raises DataLossError when its turn comes."""

    def __init__(
        self, filenames: Any, compression_type: Any = None, buffer_size: Any = None, num_parallel_reads: Any = None
    ) -> None:
        settings = _given(compression_type, ""), _given(buffer_size, 0)
        super().__init__("TFRecordDataset", filenames, num_parallel_reads, *settings)


class FixedLengthRecordDataset(_Records):
    """What lies between each file's header and footer, in pieces of `record_bytes`."""

    def __init__(
        self,
        filenames: Any,
        record_bytes: Any,
        header_bytes: Any = None,
        footer_bytes: Any = None,
        buffer_size: Any = None,
        compression_type: Any = None,
        num_parallel_reads: Any = None,
    ) -> None:
        sizes = _given(header_bytes, 0), record_bytes, _given(footer_bytes, 0), _given(buffer_size, 0)
        super().__init__(
            "FixedLengthRecordDatasetV2", filenames, num_parallel_reads, *sizes, _given(compression_type, "")
        )


class CsvDataset(Dataset):
    """A tuple of scalars for each record. A column's default gives its dtype; a bare dtype makes it required."""

    def __init__(
        self,
        filenames: Any,
        record_defaults: Sequence[Any],
        compression_type: Any = None,
        buffer_size: Any = None,
        header: Any = False,
        field_delim: Any = ",",
        use_quote_delim: Any = True,
        na_value: Any = "",
        select_cols: Any = None,
    ) -> None:
        names = as_file_names(filenames, "filenames")
        compression = convert_to_tensor(_given(compression_type, ""), string, "compression_type")
        listed = [constant([], x) if isinstance(x, DType) else x for x in record_defaults]
        defaults = convert_n_to_tensor(listed, name="record_defaults")
        settings = [
            as_count(_given(buffer_size, 1 << 22), "buffer_size"),
            as_flag(header, "header"),
            convert_to_tensor(field_delim, string, "field_delim"),
            as_flag(use_quote_delim, "use_quote_delim"),
            convert_to_tensor(na_value, string, "na_value"),
            convert_to_tensor(_given(select_cols, []), int64, "select_cols"),
        ]
        specs = tuple(TensorStructure(x.dtype, SCALAR) for x in defaults)
        self._become(Dataset._make("ExperimentalCSVDataset", [names, compression, *settings, defaults], specs))


class SqlDataset(Dataset):
    """The rows that a query gives on an SQLite database, which is opened for reading."""

    def __init__(self, driver_name: Any, data_source_name: Any, query: Any, output_types: Any) -> None:
        inputs = [
            convert_to_tensor(driver_name, string, "driver_name"),
            as_file_names(data_source_name, "data_source_name"),
            convert_to_tensor(query, string, "query"),
        ]
        specs = structure.map_leaves(lambda dtype: TensorStructure(dtype, SCALAR), output_types)
        self._become(Dataset._make("ExperimentalSqlDataset", inputs, specs))


class TFRecordWriter:
    def __init__(self, filename: Any, compression_type: Any = None) -> None:
        self._filename = as_file_names(filename, "filename")
        self._compression_type = convert_to_tensor(_given(compression_type, ""), string, "compression_type")

    def write(self, dataset: Dataset) -> Operation:
        """The op that writes each string of the dataset as a record."""
        if not isinstance(dataset, Dataset):
            raise TypeError(f"`dataset` must be a `tf.data.Dataset` object, not {type(dataset).__name__}")
        if not TensorStructure(string, SCALAR).is_compatible_with(dataset._structure):
            raise TypeError(f"`dataset` must produce scalar strings, unlike {dataset!r}")
        return build("ExperimentalDatasetToTFRecord", dataset._variant_tensor, self._filename, self._compression_type)
