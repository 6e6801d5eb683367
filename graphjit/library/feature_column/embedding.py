"""Columns that make floats of a categorical column's ids: by counting them, or by looking them up in a table."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from graphjit.graph import GraphKeys, Tensor, TensorShape, add_to_collection, float32, get_collection, name_scope
from graphjit.library.feature_column.categorical import WeightedCategoricalColumn
from graphjit.library.feature_column.columns import (
    CategoricalColumn,
    DenseColumn,
    Features,
    SequenceDenseColumn,
    TensorSequenceLengthPair,
)
from graphjit.library.feature_column.sequences import SequenceCategoricalColumn, sequence_length_from_sparse_tensor
from graphjit.library.feature_column.state import StateManager
from graphjit.library.train.checkpoints import init_from_checkpoint
from graphjit.library.variables import get_variable
from graphjit.library.variables.initializers import TruncatedNormal
from graphjit.ops import array, math, nn, sparse


def _combine_dense(table: Any, ids: Tensor, combiner: str, max_norm: Any) -> Tensor:
    present = math.cast(ids >= 0, float32)[..., None]
    # An optimizer updates each row that is read, even for a gradient of zero. So a gap must read a row that the sparse
    # form reads too: another of the example's, or row 0 if it has none.
    stand_ins = math.maximum(math.reduce_max(ids, -1, keepdims=True), 0) + array.zeros_like(ids)
    rows, picks = array.unique(array.reshape(array.where(ids >= 0, ids, stand_ins), [-1]))
    vectors = nn.embedding_lookup(table, rows, "div", max_norm=max_norm)
    totals = math.reduce_sum(array.gather(vectors, array.reshape(picks, array.shape(ids))) * present, -2)
    if combiner == "sum":
        return totals
    counts = math.maximum(math.reduce_sum(present, -2), 1.0)
    return totals / (counts if combiner == "mean" else math.sqrt(counts))


def combined_rows(
    table: Any, column: CategoricalColumn, inputs: Features, combiner: str | None, max_norm: Any = None,
    whole_examples: bool = False,
) -> Tensor:  # fmt: skip
    """The table's rows for the column's ids, combined along the ids' last axis or over `whole_examples`."""
    if (combiner := combiner or "mean") not in ("sum", "mean", "sqrtn"):
        raise ValueError(f"combiner must be one of 'mean', 'sqrtn' or 'sum', not {combiner!r}")
    if (dense := inputs.dense_ids(column)) is not None:
        if whole_examples and dense.shape.rank != 2:
            dense = array.reshape(dense, [array.shape(dense)[0], math.reduce_prod(array.shape(dense)[1:])])
        return _combine_dense(table, dense, combiner, max_norm)
    ids, weights = column._get_sparse_tensors(inputs)
    if whole_examples and ids.shape.rank != 2:
        ids = sparse.sparse_reshape(ids, [ids.dense_shape[0], math.reduce_prod(ids.dense_shape[1:])])
    return sparse.safe_embedding_lookup_sparse(table, ids, weights, combiner, max_norm=max_norm)


class _FromIds(DenseColumn, SequenceDenseColumn):
    """It is a sequence column if its categorical column is one."""

    categorical_column: CategoricalColumn

    @abc.abstractmethod
    def _floats(self, inputs: Features, weight_collections: Any, trainable: Any) -> Tensor:
        """A vector in the place of the ids' last axis."""

    @property
    def _parse_example_spec(self) -> dict[str, Any]:
        return self.categorical_column._parse_example_spec

    def _is_sequence(self) -> bool:
        column = self.categorical_column
        inner = column.categorical_column if isinstance(column, WeightedCategoricalColumn) else column
        return isinstance(inner, SequenceCategoricalColumn)

    def _get_dense_tensor(self, inputs: Features, weight_collections: Any = None, trainable: Any = None) -> Tensor:
        if self._is_sequence():
            raise ValueError(
                f"In {self.name}, the categorical_column must not be of type SequenceCategoricalColumn: "
                "give a sequence column to sequence_input_layer or SequenceFeatures"
            )
        return self._floats(inputs, weight_collections, trainable)

    def _get_sequence_dense_tensor(
        self, inputs: Features, weight_collections: Any = None, trainable: Any = None
    ) -> TensorSequenceLengthPair:
        if not self._is_sequence():
            raise ValueError(
                f"In {self.name}, the categorical_column must be of type SequenceCategoricalColumn: "
                "make it with one of the functions sequence_categorical_column_with_*"
            )
        lengths = sequence_length_from_sparse_tensor(self.categorical_column._get_sparse_tensors(inputs).id_tensor)
        return TensorSequenceLengthPair(self._floats(inputs, weight_collections, trainable), lengths)


@dataclass(frozen=True)
class IndicatorColumn(_FromIds):
    categorical_column: CategoricalColumn

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_indicator"

    @property
    def _variable_shape(self) -> TensorShape:
        return TensorShape([1, self.categorical_column._num_buckets])

    def _transform_feature(self, inputs: Features) -> Tensor:
        column, weights = self.categorical_column, None
        if (ids := inputs.dense_ids(column)) is None:
            found, weights = column._get_sparse_tensors(inputs)
            ids = sparse.sparse_tensor_to_dense(found, -1)
        marks = array.one_hot(ids, column._num_buckets, 1.0, 0.0)
        if weights is not None:
            placed = sparse.SparseTensor(found.indices, math.cast(weights.values, float32), found.dense_shape)
            marks *= sparse.sparse_tensor_to_dense(placed)[..., None]
        return math.reduce_sum(marks, -2)

    def _floats(self, inputs: Features, weight_collections: Any, trainable: Any) -> Tensor:
        return inputs.get(self)


def indicator_column(categorical_column: CategoricalColumn) -> IndicatorColumn:
    """For each id, how often the example has it, or the sum of its weights."""
    return IndicatorColumn(categorical_column)


@dataclass(frozen=True)
class EmbeddingColumn(_FromIds):
    categorical_column: CategoricalColumn
    dimension: int
    combiner: str | None
    initializer: Callable[..., Any]
    ckpt_to_load_from: Any
    tensor_name_in_ckpt: str | None
    max_norm: Any
    trainable: bool

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_embedding"

    @property
    def _variable_shape(self) -> TensorShape:
        return TensorShape([self.dimension])

    def _transform_feature(self, inputs: Features) -> Any:
        return inputs.get(self.categorical_column)

    def _table_name(self) -> str:
        return "embedding_weights"

    def _table(self, weight_collections: Any, trainable: Any) -> Any:
        """Makes the variable in the current scope."""
        table = get_variable(
            self._table_name(), [self.categorical_column._num_buckets, self.dimension], float32, self.initializer,
            trainable=self.trainable and trainable is not False,
            collections=list(dict.fromkeys([*(weight_collections or ()), GraphKeys.GLOBAL_VARIABLES])),
        )  # fmt: skip
        if self.ckpt_to_load_from is not None:
            parts = list(table) if hasattr(table, "_get_variable_list") else table
            init_from_checkpoint(self.ckpt_to_load_from, {str(self.tensor_name_in_ckpt): parts})
        return table

    def create_state(self, state_manager: StateManager) -> None:
        state_manager.keep_variable(self, self._table_name(), self._table(None, state_manager._trainable))

    def _floats(self, inputs: Features, weight_collections: Any, trainable: Any) -> Tensor:
        if (table := inputs.state.find(self, self._table_name())) is None:
            table = self._table(weight_collections, trainable)
        with name_scope(None, f"{self.name}_weights"):
            return combined_rows(table, self.categorical_column, inputs, self.combiner, self.max_norm)


def checked_initializer(dimension: int, initializer: Any, ckpt_to_load_from: Any, tensor_name_in_ckpt: Any) -> Any:
    """Checks a table's settings. By default its rows have a length of about 1."""
    if dimension is None or dimension < 1:
        raise ValueError(f"Invalid dimension {dimension}: an embedding needs at least 1")
    if (ckpt_to_load_from is None) != (tensor_name_in_ckpt is None):
        raise ValueError("Give both ckpt_to_load_from and tensor_name_in_ckpt, or neither")
    if initializer is not None and not callable(initializer):
        raise ValueError(f"initializer must be callable, not {initializer!r}")
    return TruncatedNormal(stddev=dimension**-0.5) if initializer is None else initializer


def embedding_column(
    categorical_column: CategoricalColumn, dimension: int, combiner: str | None = "mean", initializer: Any = None,
    ckpt_to_load_from: Any = None, tensor_name_in_ckpt: str | None = None, max_norm: Any = None, trainable: bool = True,
) -> EmbeddingColumn:  # fmt: skip
    """A learned vector for each id. An example's are combined by "mean", "sqrtn" or "sum"; with none it gets zeros."""
    source = ckpt_to_load_from, tensor_name_in_ckpt
    initializer = checked_initializer(dimension, initializer, *source)
    return EmbeddingColumn(categorical_column, int(dimension), combiner, initializer, *source, max_norm, trainable)


@dataclass(frozen=True)
class SharedEmbeddingColumn(EmbeddingColumn):
    """The first of these columns to be used in a graph makes the table, and leaves it in a collection."""

    shared_embedding_collection_name: str

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_shared_embedding"

    @property
    def _var_scope_name(self) -> str:
        return self.shared_embedding_collection_name

    def _table(self, weight_collections: Any, trainable: Any) -> Any:
        key, shape = self.shared_embedding_collection_name, [self.categorical_column._num_buckets, self.dimension]
        if not get_collection(key):
            add_to_collection(key, super()._table(weight_collections, trainable))
        tables = get_collection(key)
        if len(tables) != 1 or tables[0].get_shape() != shape:
            raise ValueError(f"The collection '{key}' must hold just one table of shape {shape}, but has {tables}")
        return tables[0]


def shared_embedding_columns(
    categorical_columns: Iterable[CategoricalColumn], dimension: int, combiner: str | None = "mean",
    initializer: Any = None, shared_embedding_collection_name: str | None = None, ckpt_to_load_from: Any = None,
    tensor_name_in_ckpt: str | None = None, max_norm: Any = None, trainable: bool = True,
) -> list[SharedEmbeddingColumn]:  # fmt: skip
    """An embedding column for each of the columns, all with one table."""
    columns, source = list(categorical_columns), (ckpt_to_load_from, tensor_name_in_ckpt)
    initializer = checked_initializer(dimension, initializer, *source)
    if not columns or not all(isinstance(column, CategoricalColumn) for column in columns):
        raise ValueError(f"categorical_columns must be one or more categorical columns, not {columns}")
    plain = [x.categorical_column if isinstance(x, WeightedCategoricalColumn) else x for x in columns]
    if len(kinds := dict.fromkeys(type(column).__name__ for column in plain)) > 1:
        raise ValueError(f"To share a table, all categorical_columns must have the same type, not {list(kinds)}")
    if len(sizes := {column._num_buckets for column in columns}) > 1:
        raise ValueError(f"To share a table, all columns must have the same number of buckets, not {sorted(sizes)}")
    key = shared_embedding_collection_name or "_".join([*sorted(x.name for x in columns), "shared_embedding"])
    settings = int(dimension), combiner, initializer, *source, max_norm, trainable, key
    return [SharedEmbeddingColumn(column, *settings) for column in columns]
