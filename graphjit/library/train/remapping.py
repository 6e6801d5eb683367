"""Initializers that take a matrix from a checkpoint, and move its rows or columns to suit a new vocabulary."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from graphjit.graph import Tensor, as_dtype, convert_to_tensor, float32, int64
from graphjit.library.variables.initializers import TruncatedNormal, Zeros
from graphjit.ops import array, persistence
from graphjit.ops import math as math_ops
from graphjit.util import path_to_str

_Initializer = Callable[..., Tensor]


def _load_and_remap_matrix(
    ckpt_path: Any,
    old_tensor_name: str,
    new_row_vocab_offset: int,
    num_rows_to_load: int,
    new_col_vocab_size: int,
    initializer: _Initializer,
    old_row_vocab_size: int = -1,
    old_row_vocab_file: Any = None,
    new_row_vocab_file: Any = None,
    old_col_vocab_file: Any = None,
    new_col_vocab_file: Any = None,
    num_row_oov_buckets: int = 0,
    num_col_oov_buckets: int = 0,
    max_rows_in_memory: int = -1,
) -> Tensor:
    """A run of the new matrix's rows. `initializer` gives the values of new words, and of the buckets that follow."""
    if min(num_row_oov_buckets, num_col_oov_buckets) < 0:
        raise ValueError(f"Numbers of buckets must be >= 0, not {num_row_oov_buckets} and {num_col_oov_buckets}")
    row_files = [path_to_str(path) for path in (new_row_vocab_file, old_row_vocab_file) if path]
    column_files = [path_to_str(path) for path in (new_col_vocab_file, old_col_vocab_file) if path]
    if 1 in (len(row_files), len(column_files)) or not row_files + column_files:
        raise ValueError("To remap a matrix, give both the old and the new vocabulary file of its rows or columns")
    start, height, width = new_row_vocab_offset, num_rows_to_load, new_col_vocab_size
    found_rows: Any = height
    found_columns: Any = width
    columns: Any = []
    if row_files:
        new, old = row_files
        rows, found_rows = persistence.generate_vocab_remapping(new, old, start, height, old_row_vocab_size)
    else:
        rows = math_ops.range(start, start + height, dtype=int64)
    if column_files:
        columns, found_columns = persistence.generate_vocab_remapping(column_files[0], column_files[1], 0, width)
    rest = initializer([height * width - found_rows * found_columns, 1])
    matrix = persistence.load_and_remap_matrix(
        path_to_str(ckpt_path), old_tensor_name, rows, columns, rest, height, width, max_rows_in_memory
    )
    for axis, sizes in enumerate([[num_row_oov_buckets, width], [height + num_row_oov_buckets, num_col_oov_buckets]]):
        if sizes[axis]:
            matrix = array.concat([matrix, convert_to_tensor(initializer(sizes))], axis)
    return matrix


def _load_and_remap_matrix_initializer(
    ckpt_path: Any,
    old_tensor_name: str,
    new_row_vocab_size: int,
    new_col_vocab_size: int,
    old_row_vocab_size: int = -1,
    old_row_vocab_file: Any = None,
    new_row_vocab_file: Any = None,
    old_col_vocab_file: Any = None,
    new_col_vocab_file: Any = None,
    num_row_oov_buckets: int = 0,
    num_col_oov_buckets: int = 0,
    initializer: _Initializer | None = None,
    max_rows_in_memory: int = -1,
) -> _Initializer:
    """An initializer for a float32 matrix, which may be partitioned by rows. What is not saved starts at zero."""
    fallback = Zeros() if initializer is None else initializer
    if not callable(fallback):
        raise TypeError(f"initializer must be callable, not {initializer!r}")
    height, width = new_row_vocab_size + num_row_oov_buckets, new_col_vocab_size + num_col_oov_buckets

    def initialize(shape: Sequence[int], dtype: Any = float32, partition_info: Any = None) -> Tensor:
        if as_dtype(dtype) is not float32:
            raise TypeError(f"Only a float32 matrix can be remapped, not one of {as_dtype(dtype).name}")
        start = 0 if partition_info is None else partition_info.single_offset(shape)
        if len(shape) != 2 or shape[1] != width or not 0 < shape[0] <= height - start:
            cause = f"The vocabularies and buckets for {old_tensor_name} give a matrix of shape {[height, width]}"
            raise ValueError(f"{cause}, which has no room for shape {shape} at row {start}")
        if start > new_row_vocab_size:
            return fallback(shape)
        words = min(shape[0], new_row_vocab_size - start)
        return _load_and_remap_matrix(
            ckpt_path, old_tensor_name, start, words, new_col_vocab_size, fallback, old_row_vocab_size,
            old_row_vocab_file, new_row_vocab_file, old_col_vocab_file, new_col_vocab_file, shape[0] - words,
            num_col_oov_buckets, max_rows_in_memory,
        )  # fmt: skip

    return initialize


def _load_embedding_initializer(
    ckpt_path: Any,
    embedding_tensor_name: str,
    new_vocab_size: int,
    embedding_dim: int,
    old_vocab_file: Any,
    new_vocab_file: Any,
    old_vocab_size: int = -1,
    num_oov_buckets: int = 0,
    initializer: _Initializer | None = None,
    max_rows_in_memory: int = -1,
) -> _Initializer:
    """An initializer for a table with a row for each word. New words start as random vectors of about unit length."""
    return _load_and_remap_matrix_initializer(
        ckpt_path, embedding_tensor_name, new_vocab_size, embedding_dim, old_vocab_size, old_vocab_file, new_vocab_file,
        num_row_oov_buckets=num_oov_buckets, max_rows_in_memory=max_rows_in_memory,
        initializer=initializer or TruncatedNormal(stddev=1 / math.sqrt(embedding_dim)),
    )  # fmt: skip


def load_linear_multiclass_bias_initializer(
    ckpt_path: Any,
    bias_tensor_name: str,
    new_class_vocab_size: int,
    old_class_vocab_file: Any,
    new_class_vocab_file: Any,
    num_class_oov_buckets: int = 0,
    initializer: _Initializer | None = None,
    max_rows_in_memory: int = -1,
) -> _Initializer:
    """An initializer for a matrix of one column, with a row for each class."""
    return _load_and_remap_matrix_initializer(
        ckpt_path, bias_tensor_name, new_class_vocab_size, 1, -1, old_class_vocab_file, new_class_vocab_file,
        num_row_oov_buckets=num_class_oov_buckets, initializer=initializer, max_rows_in_memory=max_rows_in_memory,
    )  # fmt: skip


def load_variable_slot_initializer(
    ckpt_path: Any,
    old_tensor_name: str,
    primary_partition_info: Any,
    new_row_vocab_size: int,
    new_col_vocab_size: int,
    old_row_vocab_file: Any = None,
    new_row_vocab_file: Any = None,
    old_col_vocab_file: Any = None,
    new_col_vocab_file: Any = None,
    num_row_oov_buckets: int = 0,
    num_col_oov_buckets: int = 0,
    initializer: _Initializer | None = None,
    max_rows_in_memory: int = -1,
) -> _Initializer:
    """An initializer for a slot, which is not partitioned itself but belongs to one part of its primary."""
    whole = _load_and_remap_matrix_initializer(
        ckpt_path, old_tensor_name, new_row_vocab_size, new_col_vocab_size, -1, old_row_vocab_file, new_row_vocab_file,
        old_col_vocab_file, new_col_vocab_file, num_row_oov_buckets, num_col_oov_buckets, initializer,
        max_rows_in_memory,
    )  # fmt: skip
    return lambda shape, dtype=float32, partition_info=None: whole(shape, dtype, primary_partition_info)
