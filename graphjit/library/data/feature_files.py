"""Whole input pipelines in one call: from CSV files or files of Examples to shuffled batches of named features."""

from __future__ import annotations

import collections
import csv
import io
import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from graphjit.formats import gfile, records
from graphjit.graph import DType, TensorShape, constant, float32, float64, int32, int64, string
from graphjit.library.data.arguments import as_count
from graphjit.library.data.dataset import Dataset
from graphjit.library.data.experimental import (
    AUTOTUNE,
    Transformation,
    map_and_batch,
    parallel_interleave,
    shuffle_and_repeat,
)
from graphjit.library.data.experimental import ignore_errors as ignoring_errors
from graphjit.library.data.readers import CsvDataset, TFRecordDataset
from graphjit.library.data.structure import SparseTensorStructure, Spec, TensorStructure
from graphjit.ops.parsing import SparseFeature
from graphjit.ops.parsing.specs import Wanted
from graphjit.ops.queues import ReaderBase

_COLUMN_TYPES = int32, int64, float32, float64, string  # each holds all that those before it hold


def parse_example_dataset(features: Mapping[str, Any], num_parallel_calls: Any = 1) -> Transformation:
    """`parse_example` of each batch of strings."""
    wanted = Wanted.in_examples(features)

    def apply(dataset: Dataset) -> Dataset:
        if not TensorStructure(string, [None]).is_compatible_with(dataset._structure):
            raise TypeError(f"Input dataset should be a dataset of vectors of strings, unlike {dataset!r}")
        batch = dataset.output_shapes.with_rank(1)
        specs: dict[str, Spec] = {
            key: TensorStructure(feature.dtype, batch.concatenate(shape))
            for (key, feature), shape in zip(wanted.dense.items(), wanted.shapes)
        }
        specs |= {
            key: SparseTensorStructure(x, batch.concatenate(TensorShape([None]))) for key, x in wanted.sparse.items()
        }
        attrs = {"sparse_keys": wanted.sparse, "sparse_types": wanted.sparse.values(), "dense_keys": wanted.dense}
        inputs = as_count(num_parallel_calls, "num_parallel_calls"), wanted.defaults()
        parsed = dataset._then(
            "ExperimentalParseExampleDataset", *inputs, specs=specs, dense_shapes=wanted.shapes, **attrs
        )
        return parsed.map(wanted.assemble) if any(isinstance(x, SparseFeature) for x in features.values()) else parsed

    return apply


def _file_names(file_pattern: Any) -> list[str]:
    patterns = file_pattern if isinstance(file_pattern, list | tuple) else [file_pattern]
    if not patterns:
        raise ValueError("File pattern is empty.")
    names = sorted(name for pattern in patterns for name in gfile.glob(pattern))
    if not names:
        raise ValueError(f"No files match {file_pattern}.")
    return names


def _files(names: list[str], shuffle: bool, seed: Any) -> Dataset:
    files = Dataset.from_tensor_slices(list(map(os.fsencode, names)))
    return files.shuffle(len(names), seed) if shuffle else files


def _epochs(dataset: Dataset, count: int | None, shuffle: bool, buffer_size: Any, seed: Any) -> Dataset:
    if count == 1:
        return dataset.shuffle(buffer_size, seed) if shuffle else dataset
    return dataset.apply(shuffle_and_repeat(buffer_size, count, seed)) if shuffle else dataset.repeat(count)


def make_batched_features_dataset(
    file_pattern: Any, batch_size: Any, features: Mapping[str, Any], reader: Callable[..., Dataset] = TFRecordDataset,
    label_key: str | None = None, reader_args: Sequence[Any] | None = None, num_epochs: int | None = None,
    shuffle: bool = True, shuffle_buffer_size: Any = 10000, shuffle_seed: Any = None,
    prefetch_buffer_size: Any = AUTOTUNE, reader_num_threads: Any = 1, parser_num_threads: Any = 2,
    sloppy_ordering: bool = False, drop_final_batch: bool = False,
) -> Dataset:  # fmt: skip
    """Batches of parsed Examples: dictionaries, or with `label_key` pairs of a dictionary and that feature."""
    files = _files(_file_names(file_pattern), shuffle, shuffle_seed)
    if ReaderBase in getattr(reader, "__mro__", ()):
        raise TypeError("The `reader` argument must return a `Dataset` object, as TFRecordDataset does")
    if label_key and label_key not in features:
        raise ValueError(f"The `label_key` provided ({label_key!r}) must be one of the `features` keys.")
    reading = parallel_interleave(lambda name: reader(name, *reader_args or ()), reader_num_threads, 1, sloppy_ordering)
    dataset = files.apply(reading)
    if dataset.output_types == (string, string):
        dataset = dataset.map(lambda key, record: record)
    dataset = _epochs(dataset, num_epochs, shuffle, shuffle_buffer_size, shuffle_seed)
    dataset = dataset.batch(batch_size, drop_final_batch or num_epochs is None)
    dataset = dataset.apply(parse_example_dataset(features, parser_num_threads))
    if label_key:
        dataset = dataset.map(lambda parsed: (parsed, parsed.pop(label_key)))
    return dataset.prefetch(prefetch_buffer_size)


def read_batch_features(
    file_pattern: Any, batch_size: Any, features: Mapping[str, Any], reader: Callable[..., Dataset] = TFRecordDataset,
    reader_args: Sequence[Any] | None = None, randomize_input: bool = True, num_epochs: int | None = None,
    capacity: int = 10000,
) -> dict[str, Any]:  # fmt: skip
    """The tensors of the next batch of `make_batched_features_dataset`."""
    settings = reader, None, reader_args, num_epochs, randomize_input, capacity
    dataset = make_batched_features_dataset(file_pattern, batch_size, features, *settings)
    return dataset.make_one_shot_iterator().get_next()


def make_tf_record_dataset(
    file_pattern: Any, batch_size: Any, parser_fn: Callable[..., Any] | None = None, num_epochs: int | None = None,
    shuffle: bool = True, shuffle_buffer_size: Any = None, shuffle_seed: Any = None,
    prefetch_buffer_size: Any = AUTOTUNE, num_parallel_reads: Any = None, num_parallel_parser_calls: Any = None,
    drop_final_batch: bool = False,
) -> Dataset:  # fmt: skip
    """Batches of records, or of what `parser_fn` makes of each."""
    files = Dataset.list_files(file_pattern, shuffle, shuffle_seed)
    dataset = TFRecordDataset(files, num_parallel_reads=num_parallel_reads or 24)
    epochs = _epochs(dataset, num_epochs, shuffle, shuffle_buffer_size or 10000, shuffle_seed)
    drop = drop_final_batch or num_epochs is None
    if parser_fn is None:
        return epochs.batch(batch_size, drop).prefetch(prefetch_buffer_size)
    batches = epochs.apply(map_and_batch(parser_fn, batch_size, None, drop, num_parallel_parser_calls))
    return batches.prefetch(prefetch_buffer_size)


def _rows(name: str, compression: str | None, delimiter: str, quoting: bool) -> Iterator[list[str]]:
    with io.TextIOWrapper(records.open_for_reading(name, compression or ""), "utf-8", "replace", newline="") as file:
        yield from csv.reader(file, delimiter=delimiter, quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE)


def _header(names: Sequence[str], *dialect: Any) -> list[str]:
    headers = [next(_rows(name, *dialect), None) for name in names]
    if None in headers:
        raise ValueError(f"{names[headers.index(None)]} has no header line.  Empty file?")
    if any(header != headers[0] for header in headers):
        raise ValueError("Files have different column names in the header row.")
    return headers[0] or []


def _narrowest_type(text: str) -> DType:
    try:
        whole = int(text)
        return next(x for x in (int32, int64) if x.min <= whole <= x.max)
    except (StopIteration, ValueError):
        pass
    try:
        number = float(text)
    except ValueError:
        return string
    with np.errstate(over="ignore"):
        return next((x for x in (float32, float64) if x.numpy.type(number) < np.inf), string)


def _inferred_types(rows: Iterator[list[str]], width: int, selected: Sequence[int], na_value: str) -> list[DType]:
    found: dict[int, set[DType]] = {column: set() for column in selected}
    for row in rows:
        if len(row) != width:
            raise ValueError(f"Problem inferring types: a CSV row has {len(row)} fields, and not {width}.")
        for column, types in found.items():
            if row[column] not in ("", na_value):
                types.add(_narrowest_type(row[column]))
    return [max(types, key=_COLUMN_TYPES.index, default=string) for types in found.values()]


def _column_numbers(select_columns: Sequence[int | str], names: Sequence[str]) -> list[int]:
    for column in select_columns:
        if column not in (range(len(names)) if isinstance(column, int) else names):
            raise ValueError(f"{column!r} in select_columns is not a valid column index or name; there are {names}")
    numbers = {column if isinstance(column, int) else names.index(column) for column in select_columns}
    if len(numbers) != len(select_columns):
        raise ValueError("select_columns contains duplicate columns")
    return sorted(numbers)


def make_csv_dataset(
    file_pattern: Any, batch_size: Any, column_names: Sequence[str] | None = None,
    column_defaults: Sequence[Any] | None = None, label_name: str | None = None,
    select_columns: Sequence[int | str] | None = None, field_delim: str = ",", use_quote_delim: bool = True,
    na_value: str = "", header: bool = True, num_epochs: int | None = None, shuffle: bool = True,
    shuffle_buffer_size: Any = 10000, shuffle_seed: Any = None, prefetch_buffer_size: Any = AUTOTUNE,
    num_parallel_reads: Any = 1, sloppy: bool = False, num_rows_for_inference: int | None = 100,
    compression_type: str | None = None, ignore_errors: bool = False,
) -> Dataset:  # fmt: skip
    """Batches of columns by their names, or with `label_name` pairs of those and that column.

    Names that are not given come from the header, and types from the first rows.
    """
    paths, dialect = _file_names(file_pattern), (compression_type, field_delim, use_quote_delim)
    files = _files(paths, shuffle, shuffle_seed)
    if column_names is None and not header:
        raise ValueError("Cannot infer column names without a header line.")
    names = _header(paths, *dialect) if column_names is None else list(column_names)
    if len(set(names)) != len(names):
        raise ValueError(f"Cannot have duplicate column names, as in {names}")
    selected = None if select_columns is None else _column_numbers(select_columns, names)
    if column_defaults is None:
        rows = (row for path in paths for row in itertools.islice(_rows(path, *dialect), int(header), None))
        sample = itertools.islice(rows, num_rows_for_inference)
        types = _inferred_types(sample, len(names), selected or range(len(names)), na_value)
        column_defaults = [constant(["" if dtype is string else 0], dtype) for dtype in types]
    defaults = [constant([], x) if isinstance(x, DType) else x for x in column_defaults]
    if selected is not None:
        if len(defaults) != len(selected):
            raise ValueError("If specified, column_defaults and select_columns must have same length.")
        names = [names[number] for number in selected]
    if label_name is not None and label_name not in names:
        raise ValueError(f"`label_name` provided must be one of the columns, which are {names}")

    def read(path: Any) -> Dataset:
        rows = CsvDataset(
            path, defaults, compression_type, None, header, field_delim, use_quote_delim, na_value, selected
        )
        return rows.apply(ignoring_errors()) if ignore_errors else rows

    def named(*columns: Any) -> Any:
        features = collections.OrderedDict(zip(names, columns))
        return features if label_name is None else (features, features.pop(label_name))

    dataset = files.apply(parallel_interleave(read, num_parallel_reads, sloppy=sloppy))
    dataset = _epochs(dataset, num_epochs, shuffle, shuffle_buffer_size, shuffle_seed)
    return dataset.batch(batch_size, num_epochs is None).map(named).prefetch(prefetch_buffer_size)
