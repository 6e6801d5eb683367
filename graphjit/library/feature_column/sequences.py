"""Columns with a value for each step of a sequence. Their features are sparse, with the steps on the second axis."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from graphjit.graph import DType, Tensor, TensorShape, convert_to_tensor, float32, int64, name_scope, string
from graphjit.library.feature_column import categorical
from graphjit.library.feature_column.columns import (
    CategoricalColumn,
    Features,
    IdWeightPair,
    SequenceDenseColumn,
    TensorSequenceLengthPair,
)
from graphjit.library.feature_column.numeric import checked_numbers
from graphjit.ops import array, math, parsing, sparse
from graphjit.ops.sparse import SparseTensor


def sequence_length_from_sparse_tensor(sp_tensor: SparseTensor, num_elements: int = 1) -> Tensor:
    """For each example, the steps up to its last entry, if a step takes `num_elements` places of the second axis."""
    with name_scope(None, "sequence_length"):
        rows, places = sp_tensor.indices[:, 0], sp_tensor.indices[:, 1]
        ends = math.unsorted_segment_max(places // num_elements + 1, rows, sp_tensor.dense_shape[0])
        return math.cast(math.maximum(ends, 0), int64)


@dataclass(frozen=True)
class SequenceCategoricalColumn(CategoricalColumn):
    categorical_column: CategoricalColumn

    @property
    def name(self) -> str:
        return self.categorical_column.name

    @property
    def _parse_example_spec(self) -> dict[str, Any]:
        return self.categorical_column._parse_example_spec

    @property
    def _num_buckets(self) -> int:
        return self.categorical_column._num_buckets

    def _transform_feature(self, inputs: Features) -> Any:
        return inputs.get(self.categorical_column)

    def _get_sparse_tensors(
        self, inputs: Features, weight_collections: Any = None, trainable: Any = None
    ) -> IdWeightPair:
        """With three axes, since the ids are combined along the last, and the steps must stay apart."""
        ids, weights = self.categorical_column._get_sparse_tensors(inputs)
        if ids.shape.rank == 3:
            return IdWeightPair(ids, weights)
        shape = [ids.dense_shape[0], ids.dense_shape[1], math.reduce_prod(ids.dense_shape[2:])]
        weights = None if weights is None else sparse.sparse_reshape(weights, shape)
        return IdWeightPair(sparse.sparse_reshape(ids, shape), weights)


def sequence_categorical_column_with_identity(
    key: str, num_buckets: int, default_value: int | None = None
) -> SequenceCategoricalColumn:
    return SequenceCategoricalColumn(categorical.categorical_column_with_identity(key, num_buckets, default_value))


def sequence_categorical_column_with_hash_bucket(
    key: str, hash_bucket_size: int, dtype: Any = string
) -> SequenceCategoricalColumn:
    return SequenceCategoricalColumn(categorical.categorical_column_with_hash_bucket(key, hash_bucket_size, dtype))


def sequence_categorical_column_with_vocabulary_file(
    key: str, vocabulary_file: Any, vocabulary_size: int | None = None, num_oov_buckets: int = 0,
    default_value: int | None = None, dtype: Any = string,
) -> SequenceCategoricalColumn:  # fmt: skip
    arguments = key, vocabulary_file, vocabulary_size, num_oov_buckets, default_value, dtype
    return SequenceCategoricalColumn(categorical.categorical_column_with_vocabulary_file(*arguments))


def sequence_categorical_column_with_vocabulary_list(
    key: str, vocabulary_list: Any, dtype: Any = None, default_value: int = -1, num_oov_buckets: int = 0
) -> SequenceCategoricalColumn:
    arguments = key, vocabulary_list, dtype, default_value, num_oov_buckets
    return SequenceCategoricalColumn(categorical.categorical_column_with_vocabulary_list(*arguments))


@dataclass(frozen=True)
class SequenceNumericColumn(SequenceDenseColumn):
    key: str
    shape: tuple[int, ...]
    default_value: Any
    dtype: DType
    normalizer_fn: Callable[[SparseTensor], SparseTensor] | None

    @property
    def name(self) -> str:
        return self.key

    @property
    def _parse_example_spec(self) -> dict[str, Any]:
        return {self.key: parsing.VarLenFeature(self.dtype)}

    @property
    def _variable_shape(self) -> TensorShape:
        return TensorShape(self.shape)

    variable_shape = _variable_shape

    def _transform_feature(self, inputs: Features) -> SparseTensor:
        values = inputs.get(self.key)
        if not isinstance(values, SparseTensor):
            raise TypeError(f"The feature of the sequence column '{self.key}' must be a SparseTensor, not {values!r}")
        return values if self.normalizer_fn is None else self.normalizer_fn(values)

    def _get_sequence_dense_tensor(
        self, inputs: Features, weight_collections: Any = None, trainable: Any = None
    ) -> TensorSequenceLengthPair:
        values = inputs.get(self)
        dense = sparse.sparse_tensor_to_dense(values, math.cast(self.default_value, values.dtype))
        width = self._variable_shape.num_elements() if values.shape.rank == 2 else 1
        steps = array.reshape(dense, [array.shape(dense)[0], -1, *self.shape])
        return TensorSequenceLengthPair(steps, sequence_length_from_sparse_tensor(values, width or 1))


def sequence_numeric_column(
    key: str, shape: Any = (1,), default_value: Any = 0.0, dtype: Any = float32,
    normalizer_fn: Callable[[SparseTensor], SparseTensor] | None = None,
) -> SequenceNumericColumn:  # fmt: skip
    """Numbers of `shape` for each step. Shorter sequences are padded with `default_value`."""
    shape, dtype = checked_numbers(key, shape, dtype, normalizer_fn)
    return SequenceNumericColumn(key, shape, default_value, dtype, normalizer_fn)


def concatenate_context_input(context_input: Any, sequence_input: Any) -> Tensor:
    """Appends each example's context, of shape [batch, m], to each of its steps, of shape [batch, steps, n]."""
    context, steps = convert_to_tensor(context_input), convert_to_tensor(sequence_input)
    for name, tensor, rank in ("sequence_input", steps, 3), ("context_input", context, 2):
        if tensor.dtype != float32:
            raise TypeError(f"{name} must have dtype float32, not {tensor.dtype.name}")
        if tensor.shape.rank not in (None, rank):
            raise ValueError(f"{name} must have rank {rank}, but has the shape {tensor.shape}")
    return array.concat([steps, array.tile(context[:, None], [1, array.shape(steps)[1], 1])], 2)
