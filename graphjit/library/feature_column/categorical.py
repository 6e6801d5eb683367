"""Columns that give each example a set of ids. In a dense feature, -1 and "" stand for no value."""

from __future__ import annotations

import abc
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphjit.formats.files import file_errors
from graphjit.graph import DType, Tensor, as_dtype, float32, int64, string
from graphjit.library.feature_column.columns import CategoricalColumn, Features, IdWeightPair
from graphjit.library.feature_column.numeric import check_key
from graphjit.ops import array, control, lookup, math, parsing, sparse, strings
from graphjit.ops.sparse import SparseTensor


def _check_string_or_integer(dtype: DType, whose: str) -> None:
    if dtype != string and not dtype.is_integer:
        raise ValueError(f"The {whose} dtype must be string or integer, not {dtype.name}")


def _absent(dtype: DType) -> Any:
    return "" if dtype == string else np.array(-1).astype(dtype.numpy)


class KeyedColumn(CategoricalColumn):
    """Makes an id of each value of the feature `key`."""

    key: str
    dtype: DType

    @abc.abstractmethod
    def _ids(self, values: Tensor) -> Tensor:
        """An int64 for each value. It is negative for a value that is to be left out."""

    @property
    def name(self) -> str:
        return self.key

    @property
    def _parse_example_spec(self) -> dict[str, Any]:
        return {self.key: parsing.VarLenFeature(self.dtype)}

    def _feature(self, inputs: Features) -> Any:
        feature = inputs.get(self.key)
        _check_string_or_integer(feature.dtype, f"feature '{self.key}' is used as a category, so its")
        if feature.dtype.is_integer != self.dtype.is_integer:
            mine, given = self.dtype.name, feature.dtype.name
            raise ValueError(f"The dtype must be compatible: column '{self.key}' has {mine}, and its feature {given}")
        return feature

    def _sparse_feature(self, inputs: Features) -> SparseTensor:
        feature = self._feature(inputs)
        return feature if isinstance(feature, SparseTensor) else sparse.dense_to_sparse(feature, _absent(feature.dtype))

    def _transform_feature(self, inputs: Features) -> SparseTensor:
        feature = self._sparse_feature(inputs)
        return SparseTensor(feature.indices, self._ids(feature.values), feature.dense_shape)

    def _get_sparse_tensors(
        self, inputs: Features, weight_collections: Any = None, trainable: Any = None
    ) -> IdWeightPair:
        return IdWeightPair(inputs.get(self), None)

    def _get_dense_ids(self, inputs: Features) -> Tensor | None:
        feature = self._feature(inputs)
        if isinstance(feature, SparseTensor) or feature.shape.rank is None:
            return None
        present = math.not_equal(feature, _absent(feature.dtype))
        is_text = feature.dtype == string
        ids = self._ids(feature if is_text else array.where(present, feature, array.zeros_like(feature)))
        return array.where(present, ids, -array.ones_like(ids))


@dataclass(frozen=True)
class HashedCategoricalColumn(KeyedColumn):
    key: str
    hash_bucket_size: int
    dtype: DType

    @property
    def _num_buckets(self) -> int:
        return self.hash_bucket_size

    def _ids(self, values: Tensor) -> Tensor:
        texts = values if values.dtype == string else strings.as_string(values)
        return strings.string_to_hash_bucket_fast(texts, self.hash_bucket_size, name="lookup")


def categorical_column_with_hash_bucket(
    key: str, hash_bucket_size: int, dtype: Any = string
) -> HashedCategoricalColumn:
    """The id of a string, or of an integer's digits, is its hash modulo `hash_bucket_size`."""
    if hash_bucket_size is None:
        raise ValueError(f"hash_bucket_size must be set. Column '{key}' has None")
    if hash_bucket_size < 1:
        raise ValueError(f"hash_bucket_size must be at least 1, but column '{key}' has {hash_bucket_size}")
    check_key(key)
    _check_string_or_integer(as_dtype(dtype), "column's")
    return HashedCategoricalColumn(key, int(hash_bucket_size), as_dtype(dtype))


def _check_unknown_values(key: str, num_oov_buckets: int, has_default: bool) -> None:
    if num_oov_buckets and has_default:
        raise ValueError(f"Column '{key}' cannot have both num_oov_buckets and default_value")
    if num_oov_buckets < 0:
        raise ValueError(f"Invalid num_oov_buckets {num_oov_buckets} in column '{key}': it cannot be negative")


def _as_table_keys(values: Tensor) -> Tensor:
    return values if values.dtype == string else math.cast(values, int64)


@dataclass(frozen=True)
class VocabularyFileCategoricalColumn(KeyedColumn):
    key: str
    vocabulary_file: Any
    vocabulary_size: int
    num_oov_buckets: int
    dtype: DType
    default_value: int

    @property
    def _num_buckets(self) -> int:
        return self.vocabulary_size + self.num_oov_buckets

    def _ids(self, values: Tensor) -> Tensor:
        keys = _as_table_keys(values)
        table = lookup.index_table_from_file(
            self.vocabulary_file, self.num_oov_buckets, self.vocabulary_size, self.default_value,
            key_dtype=keys.dtype, name=f"{self.key}_lookup",
        )  # fmt: skip
        return table.lookup(keys)


def _count_lines(key: str, path: Any) -> int:
    if not os.path.exists(path):
        raise ValueError(f"The vocabulary_file of column '{key}' does not exist: {os.fsdecode(path)}")
    with file_errors(path) as name, open(name, "rb") as file:
        return sum(1 for _ in file)


def categorical_column_with_vocabulary_file(
    key: str, vocabulary_file: Any, vocabulary_size: int | None = None, num_oov_buckets: int = 0,
    default_value: int | None = None, dtype: Any = string,
) -> VocabularyFileCategoricalColumn:  # fmt: skip
    """A value's id is its line. Others are hashed into `num_oov_buckets`, or get `default_value`, or are left out."""
    if not isinstance(vocabulary_file, Tensor) and not vocabulary_file:
        raise ValueError(f"Missing vocabulary_file in column '{key}'")
    size = _count_lines(key, vocabulary_file) if vocabulary_size is None else vocabulary_size
    if size < 1:
        raise ValueError(f"Invalid vocabulary_size {size} in column '{key}': it must be at least 1")
    _check_unknown_values(key, num_oov_buckets or 0, default_value is not None)
    _check_string_or_integer(as_dtype(dtype), "column's")
    check_key(key)
    path = os.fspath(vocabulary_file) if isinstance(vocabulary_file, os.PathLike) else vocabulary_file
    default = -1 if default_value is None else default_value
    return VocabularyFileCategoricalColumn(key, path, size, num_oov_buckets or 0, as_dtype(dtype), default)


@dataclass(frozen=True)
class VocabularyListCategoricalColumn(KeyedColumn):
    key: str
    vocabulary_list: tuple[Any, ...]
    dtype: DType
    default_value: int
    num_oov_buckets: int

    @property
    def _num_buckets(self) -> int:
        return len(self.vocabulary_list) + self.num_oov_buckets

    def _ids(self, values: Tensor) -> Tensor:
        keys = _as_table_keys(values)
        table = lookup.index_table_from_tensor(
            self.vocabulary_list, self.num_oov_buckets, self.default_value, dtype=keys.dtype, name=f"{self.key}_lookup"
        )
        return table.lookup(keys)


def categorical_column_with_vocabulary_list(
    key: str, vocabulary_list: Any, dtype: Any = None, default_value: int = -1, num_oov_buckets: int = 0
) -> VocabularyListCategoricalColumn:
    """A value's id is its place. Others are hashed into `num_oov_buckets`, or get `default_value`, or are left out."""
    words = () if vocabulary_list is None else tuple(vocabulary_list)
    if not words:
        raise ValueError(f"The vocabulary_list of column '{key}' must be non-empty")
    if len(set(words)) != len(words):
        raise ValueError(f"Duplicate keys are in the vocabulary_list of column '{key}'")
    _check_unknown_values(key, num_oov_buckets or 0, default_value != -1)
    found = as_dtype(np.array(words).dtype)
    _check_string_or_integer(found, "vocabulary")
    dtype = found if dtype is None else as_dtype(dtype)
    if dtype.is_integer != found.is_integer:
        raise ValueError(f"In column '{key}', dtype {dtype.name} and vocabulary dtype {found.name} do not match")
    _check_string_or_integer(dtype, "column's")
    check_key(key)
    return VocabularyListCategoricalColumn(key, words, dtype, default_value, num_oov_buckets or 0)


@dataclass(frozen=True)
class IdentityCategoricalColumn(KeyedColumn):
    key: str
    number_buckets: int
    default_value: int | None
    dtype = int64

    @property
    def _num_buckets(self) -> int:
        return self.number_buckets

    def _feature(self, inputs: Features) -> Any:
        feature = inputs.get(self.key)
        if not feature.dtype.is_integer:
            raise ValueError(f"Invalid input, not integer: the feature '{self.key}' is {feature.dtype.name}")
        return feature

    def _ids(self, values: Tensor) -> Tensor:
        ids, count = math.cast(values, int64), self.number_buckets
        if self.default_value is not None:
            return array.where((ids >= 0) & (ids < count), ids, array.zeros_like(ids) + self.default_value)
        shown = [f"Column '{self.key}' takes ids from 0 to {count - 1}, but got", ids]
        checks = [
            control.Assert(math.reduce_all(ids < count), shown, name="assert_less_than_num_buckets"),
            control.Assert(math.reduce_all(ids >= 0), shown, name="assert_greater_or_equal_0"),
        ]
        return control.with_dependencies(checks, ids)


def categorical_column_with_identity(
    key: str, num_buckets: int, default_value: int | None = None
) -> IdentityCategoricalColumn:
    """Integers that are their own ids. One that is out of range becomes `default_value`, or else fails the run."""
    if num_buckets < 1:
        raise ValueError(f"Column '{key}' has num_buckets {num_buckets} < 1")
    if default_value is not None and not 0 <= default_value < num_buckets:
        raise ValueError(f"Column '{key}' has default_value {default_value} not in range [0, {num_buckets})")
    check_key(key)
    return IdentityCategoricalColumn(key, int(num_buckets), default_value)


@dataclass(frozen=True)
class WeightedCategoricalColumn(CategoricalColumn):
    categorical_column: CategoricalColumn
    weight_feature_key: str
    dtype: DType

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_weighted_by_{self.weight_feature_key}"

    @property
    def _parse_example_spec(self) -> dict[str, Any]:
        specs = self.categorical_column._parse_example_spec
        if self.weight_feature_key in specs:
            raise ValueError(f"Parse config for '{self.weight_feature_key}' already exists: the ids come from it")
        return specs | {self.weight_feature_key: parsing.VarLenFeature(self.dtype)}

    @property
    def _num_buckets(self) -> int:
        return self.categorical_column._num_buckets

    def _transform_feature(self, inputs: Features) -> tuple[SparseTensor, SparseTensor]:
        weights = inputs.get(self.weight_feature_key)
        if weights.dtype != self.dtype:
            raise ValueError(f"Bad dtype: the weights of '{self.name}' are {weights.dtype.name}, not {self.dtype.name}")
        if not isinstance(weights, SparseTensor):
            weights = sparse.dense_to_sparse(weights)
        if not weights.dtype.is_floating:
            weights = SparseTensor(weights.indices, math.cast(weights.values, float32), weights.dense_shape)
        return self.categorical_column._get_sparse_tensors(inputs).id_tensor, weights

    def _get_sparse_tensors(
        self, inputs: Features, weight_collections: Any = None, trainable: Any = None
    ) -> IdWeightPair:
        return IdWeightPair(*inputs.get(self))


def weighted_categorical_column(
    categorical_column: CategoricalColumn, weight_feature_key: str, dtype: Any = float32
) -> WeightedCategoricalColumn:
    """Gives each id the weight at its place in another feature. In a dense one, 0 stands for no weight."""
    if dtype is None or not (as_dtype(dtype).is_integer or as_dtype(dtype).is_floating):
        raise ValueError(f"The weights' dtype {dtype} is not convertible to float")
    return WeightedCategoricalColumn(categorical_column, weight_feature_key, as_dtype(dtype))


@dataclass(frozen=True)
class CrossedColumn(CategoricalColumn):
    keys: tuple[str | CategoricalColumn, ...]
    hash_bucket_size: int
    hash_key: int | None

    def _leaves(self) -> Iterator[str | CategoricalColumn]:
        for key in self.keys:
            yield from key._leaves() if isinstance(key, CrossedColumn) else [key]

    @property
    def name(self) -> str:
        return "_X_".join(sorted(key if isinstance(key, str) else key.name for key in self._leaves()))

    @property
    def _parse_example_spec(self) -> dict[str, Any]:
        specs: dict[str, Any] = {}
        for key in self.keys:
            specs |= {key: parsing.VarLenFeature(string)} if isinstance(key, str) else key._parse_example_spec
        return specs

    @property
    def _num_buckets(self) -> int:
        return self.hash_bucket_size

    def _transform_feature(self, inputs: Features) -> SparseTensor:
        features = [inputs.get(key) if isinstance(key, str) else _unweighted(key, inputs) for key in self._leaves()]
        return strings.sparse_cross_hashed(features, self.hash_bucket_size, self.hash_key)

    def _get_sparse_tensors(
        self, inputs: Features, weight_collections: Any = None, trainable: Any = None
    ) -> IdWeightPair:
        return IdWeightPair(inputs.get(self), None)


def _unweighted(column: CategoricalColumn, inputs: Features) -> SparseTensor:
    ids, weights = column._get_sparse_tensors(inputs)
    if weights is not None:
        raise ValueError(f"crossed_column does not support weight_tensor, which the column {column.name} has")
    return ids


def crossed_column(
    keys: Iterable[str | CategoricalColumn], hash_bucket_size: int, hash_key: int | None = None
) -> CrossedColumn:
    """A hashed id for each way to take one value from each of `keys`, which are features' keys or columns."""
    keys = tuple(keys or ())
    if not hash_bucket_size or hash_bucket_size < 1:
        raise ValueError(f"hash_bucket_size must be > 1 to tell crosses apart, but is {hash_bucket_size}")
    if len(keys) < 2:
        raise ValueError(f"keys must be a list with length > 1, not {keys}")
    for key in keys:
        if not isinstance(key, str | CategoricalColumn):
            raise ValueError(f"Unsupported key type: a cross takes strings and categorical columns, not {key!r}")
        if isinstance(key, HashedCategoricalColumn):
            raise ValueError(f"categorical_column_with_hash_bucket is not supported in a cross; use '{key.key}'")
    return CrossedColumn(keys, int(hash_bucket_size), hash_key)
