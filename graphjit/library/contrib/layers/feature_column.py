"""The columns of `contrib.layers`, from before `tf.feature_column`, whose layers take them too.

They differ in their arguments, in the names of their variables, and in that a categorical column has its own combiner.
"""

from __future__ import annotations

import abc
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from graphjit.graph import DType, Tensor, as_dtype, float32, int64, string
from graphjit.library.feature_column import categorical, embedding, numeric
from graphjit.library.feature_column.columns import CategoricalColumn, FeatureColumn, Features, make_parse_example_spec
from graphjit.library.variables.initializers import TruncatedNormal
from graphjit.ops import math, sparse, strings
from graphjit.ops.strings.old_crosses import sparse_feature_cross


class _FeatureColumn(FeatureColumn):
    @property
    @abc.abstractmethod
    def _order(self) -> tuple[Any, ...]:
        """A layer puts its columns in this order: by kind, and then by what they are made from."""

    config = property(lambda self: self._parse_example_spec)


class _RealValuedColumn(numeric.NumericColumn, _FeatureColumn):
    column_name = property(lambda self: self.key)
    dimension = property(lambda self: self.shape[0])
    _order = property(lambda self: ("RealValued", self.key))


def real_valued_column(
    column_name: str, dimension: int = 1, default_value: Any = None, dtype: Any = float32, normalizer: Any = None
) -> _RealValuedColumn:
    """Numbers. A layer takes as many as the feature has; `dimension` is for parsing."""
    return _RealValuedColumn(**vars(numeric.numeric_column(column_name, dimension, default_value, dtype, normalizer)))


class _BucketizedColumn(numeric.BucketizedColumn, _FeatureColumn):
    combiner = "sum"
    length = property(lambda self: len(self.boundaries) + 1)
    _order = property(lambda self: ("Bucketized", self.source_column.key))


def bucketized_column(source_column: _RealValuedColumn, boundaries: Sequence[float]) -> _BucketizedColumn:
    """The range that each number falls in. A boundary that is repeated counts once."""
    is_sorted = isinstance(boundaries, list | tuple) and list(boundaries) == sorted(boundaries)
    distinct = sorted(set(boundaries)) if is_sorted else boundaries
    return _BucketizedColumn(**vars(numeric.bucketized_column(source_column, distinct)))


class _SparseColumn(categorical.KeyedColumn, _FeatureColumn):
    combiner: str
    column_name = property(lambda self: self.key)
    length = property(lambda self: self._num_buckets)
    _order = property(lambda self: (type(self).__name__[1:], self.key))


@dataclass(frozen=True)
class _SparseColumnIntegerized(_SparseColumn):
    key: str
    bucket_size: int
    combiner: str
    dtype: DType

    @property
    def _num_buckets(self) -> int:
        return self.bucket_size

    def _ids(self, values: Tensor) -> Tensor:
        return math.cast(values, int64) % self.bucket_size


def sparse_column_with_integerized_feature(
    column_name: str, bucket_size: int, combiner: str = "sum", dtype: Any = int64
) -> _SparseColumnIntegerized:
    """An integer's id is its remainder by `bucket_size`."""
    if bucket_size is None or bucket_size < 1 or not as_dtype(dtype).is_integer:
        raise ValueError(f"Column '{column_name}' needs an integer dtype, and a bucket_size of at least 1")
    return _SparseColumnIntegerized(column_name, bucket_size, combiner, as_dtype(dtype))


@dataclass(frozen=True)
class _SparseColumnHashed(categorical.HashedCategoricalColumn, _SparseColumn):
    combiner: str
    hash_keys: tuple[tuple[int, ...], ...]

    def _get_dense_ids(self, inputs: Features) -> Tensor | None:
        return None if self.hash_keys else super()._get_dense_ids(inputs)

    def _transform_feature(self, inputs: Features) -> sparse.SparseTensor:
        if not self.hash_keys:
            return super()._transform_feature(inputs)
        feature = self._sparse_feature(inputs)
        texts = feature.values if feature.dtype == string else strings.as_string(feature.values)
        hashed = [strings.string_to_hash_bucket_strong(texts, self.hash_bucket_size, key) for key in self.hash_keys]
        return sparse.sparse_concat(1, [sparse.SparseTensor(feature.indices, x, feature.dense_shape) for x in hashed])


def sparse_column_with_hash_bucket(
    column_name: str, hash_bucket_size: int, combiner: str = "sum", dtype: Any = string, hash_keys: Any = None
) -> _SparseColumnHashed:
    """A value's id is its hash. With `hash_keys`, a list of pairs of integers, it gets an id for each pair."""
    plain = categorical.categorical_column_with_hash_bucket(column_name, hash_bucket_size, dtype)
    return _SparseColumnHashed(**vars(plain), combiner=combiner, hash_keys=tuple(map(tuple, hash_keys or ())))


@dataclass(frozen=True)
class _SparseColumnKeys(categorical.VocabularyListCategoricalColumn, _SparseColumn):
    combiner: str


def sparse_column_with_keys(
    column_name: str, keys: Iterable[Any], default_value: int = -1, combiner: str = "sum", dtype: Any = string
) -> _SparseColumnKeys:
    plain = categorical.categorical_column_with_vocabulary_list(column_name, keys, dtype, default_value)
    return _SparseColumnKeys(**vars(plain), combiner=combiner)


@dataclass(frozen=True)
class _SparseColumnVocabulary(categorical.VocabularyFileCategoricalColumn, _SparseColumn):
    combiner: str


def sparse_column_with_vocabulary_file(
    column_name: str, vocabulary_file: Any, num_oov_buckets: int = 0, vocab_size: int | None = None,
    default_value: int = -1, combiner: str = "sum", dtype: Any = string,
) -> _SparseColumnVocabulary:  # fmt: skip
    unknown = num_oov_buckets, None if num_oov_buckets else default_value
    plain = categorical.categorical_column_with_vocabulary_file(
        column_name, vocabulary_file, vocab_size, *unknown, dtype
    )
    return _SparseColumnVocabulary(**vars(plain), combiner=combiner)


class _WeightedSparseColumn(categorical.WeightedCategoricalColumn, _FeatureColumn):
    combiner = property(lambda self: self.categorical_column.combiner)
    length = property(lambda self: self._num_buckets)
    _order = property(lambda self: ("Weighted", *self.categorical_column._order, self.name))


def weighted_sparse_column(
    sparse_id_column: CategoricalColumn, weight_column_name: str, dtype: Any = float32
) -> _WeightedSparseColumn:
    plain = categorical.weighted_categorical_column(sparse_id_column, weight_column_name, dtype)
    return _WeightedSparseColumn(**vars(plain))


@dataclass(frozen=True)
class _CrossedColumn(categorical.CrossedColumn, _FeatureColumn):
    combiner: str
    ckpt_to_load_from: Any
    tensor_name_in_ckpt: str | None

    columns = property(lambda self: self.keys)
    length = property(lambda self: self._num_buckets)
    _order = property(lambda self: ("Crossed", *(x for key in self.keys for x in key._order)))

    @property
    def name(self) -> str:
        return "_X_".join(sorted(column.name for column in self.columns))

    def _crossed_features(self, inputs: Features) -> Iterator[Any]:
        """A sparse column gives its values, not its ids."""
        for column in self._leaves():
            assert isinstance(column, CategoricalColumn)
            is_keyed = isinstance(column, _SparseColumn)
            yield inputs.get(column.name) if is_keyed else column._get_sparse_tensors(inputs).id_tensor

    def _transform_feature(self, inputs: Features) -> sparse.SparseTensor:
        features = list(self._crossed_features(inputs))
        return sparse_feature_cross(features, True, self.hash_bucket_size, "cross", self.hash_key)


def crossed_column(
    columns: Iterable[Any], hash_bucket_size: int, combiner: str = "sum", ckpt_to_load_from: Any = None,
    tensor_name_in_ckpt: str | None = None, hash_key: int | None = None,
) -> _CrossedColumn:  # fmt: skip
    """A hashed id for each way to take one value from each column."""
    given = list(columns)
    if not all(isinstance(column, _SparseColumn | _CrossedColumn | _BucketizedColumn) for column in given):
        raise TypeError(f"A cross takes sparse, crossed and bucketized columns of contrib.layers, not {given}")
    if len(given) < 2 or hash_bucket_size < 2:
        raise ValueError("A cross needs at least 2 columns, and a hash_bucket_size of at least 2")
    if (ckpt_to_load_from is None) != (tensor_name_in_ckpt is None):
        raise ValueError("Give both ckpt_to_load_from and tensor_name_in_ckpt, or neither")
    ordered = tuple(sorted(given, key=lambda column: column.name))
    return _CrossedColumn(ordered, int(hash_bucket_size), hash_key, combiner, ckpt_to_load_from, tensor_name_in_ckpt)


class _OneHotColumn(embedding.IndicatorColumn, _FeatureColumn):
    name = property(lambda self: f"{self.categorical_column.name}_one_hot")
    length = property(lambda self: self.categorical_column._num_buckets)
    _order = property(lambda self: ("OneHot", *self.categorical_column._order))


def one_hot_column(sparse_id_column: CategoricalColumn) -> _OneHotColumn:
    return _OneHotColumn(sparse_id_column)


class _EmbeddingColumn(embedding.EmbeddingColumn, _FeatureColumn):
    _order = property(lambda self: ("Embedding", *self.categorical_column._order))

    def _table_name(self) -> str:
        return "weights"


def _table_settings(
    column: CategoricalColumn, dimension: int, combiner: str, initializer: Any, ckpt: Any, tensor_name: str | None
) -> tuple[int, str, Any, Any, str | None]:
    initializer = TruncatedNormal(stddev=column._num_buckets**-0.5) if initializer is None else initializer
    checked = embedding.checked_initializer(dimension, initializer, ckpt, tensor_name)
    return dimension, combiner, checked, ckpt, tensor_name


def embedding_column(
    sparse_id_column: CategoricalColumn, dimension: int, combiner: str = "mean", initializer: Any = None,
    ckpt_to_load_from: Any = None, tensor_name_in_ckpt: str | None = None, max_norm: Any = None, trainable: bool = True,
) -> _EmbeddingColumn:  # fmt: skip
    source = ckpt_to_load_from, tensor_name_in_ckpt
    settings = _table_settings(sparse_id_column, dimension, combiner, initializer, *source)
    return _EmbeddingColumn(sparse_id_column, *settings, max_norm, trainable)


class _SharedEmbeddingColumn(embedding.SharedEmbeddingColumn, _EmbeddingColumn):
    _var_scope_name = property(lambda self: self.name)

    def _table_name(self) -> str:
        return self.shared_embedding_collection_name


def shared_embedding_columns(
    sparse_id_columns: Sequence[CategoricalColumn], dimension: int, combiner: str = "mean",
    shared_embedding_name: str | None = None, initializer: Any = None, ckpt_to_load_from: Any = None,
    tensor_name_in_ckpt: str | None = None, max_norm: Any = None, trainable: bool = True,
) -> tuple[_EmbeddingColumn, ...]:  # fmt: skip
    """An embedding column for each of the columns, all with one table."""
    if len({column._num_buckets for column in sparse_id_columns}) != 1:
        raise ValueError("To share a table, there must be one or more columns, all with the same number of buckets")
    source = ckpt_to_load_from, tensor_name_in_ckpt
    settings = *_table_settings(sparse_id_columns[0], dimension, combiner, initializer, *source), max_norm, trainable
    if len(sparse_id_columns) == 1 and not shared_embedding_name:
        return (_EmbeddingColumn(sparse_id_columns[0], *settings),)
    names = [x.name for x in sorted(sparse_id_columns, key=lambda x: (isinstance(x, _WeightedSparseColumn), x.name))]
    rest = [f"plus_{len(names) - 3}_others"] if names[3:] else []
    name = shared_embedding_name or "_".join([*names[:3], *rest, "shared_embedding"])
    return tuple(_SharedEmbeddingColumn(column, *settings, name) for column in sparse_id_columns)


def create_feature_spec_for_parsing(feature_columns: Any) -> dict[str, Any]:
    """The `features` argument of `parse_example`, for columns or a dict of them."""
    return make_parse_example_spec(feature_columns.values() if isinstance(feature_columns, dict) else feature_columns)
