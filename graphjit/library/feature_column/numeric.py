"""Columns of numbers, as they are or sorted into buckets."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphjit.graph import DType, Tensor, TensorShape, as_dtype, float32, int64
from graphjit.library.feature_column.columns import CategoricalColumn, DenseColumn, Features, IdWeightPair
from graphjit.ops import array, math, parsing, sparse
from graphjit.ops.math.buckets import bucketize


def check_key(key: Any) -> None:
    if not isinstance(key, str):
        raise ValueError(f"key must be a string. It is {key!r}")


def checked_numbers(key: str, shape: Any, dtype: Any, normalizer_fn: Any) -> tuple[tuple[int, ...], DType]:
    """The shape and the dtype of a numeric feature."""
    check_key(key)
    sizes, dtype = tuple(shape) if isinstance(shape, list | tuple) else (shape,), as_dtype(dtype)
    if not all(isinstance(size, int | np.integer) for size in sizes):
        raise TypeError(f"The shape dimensions must be integers, but column '{key}' has {shape}")
    if any(size < 1 for size in sizes):
        raise ValueError(f"The shape dimensions must be greater than 0, but column '{key}' has {shape}")
    if not (dtype.is_integer or dtype.is_floating):
        raise ValueError(f"The dtype must be convertible to float, but column '{key}' has {dtype.name}")
    if normalizer_fn is not None and not callable(normalizer_fn):
        raise TypeError(f"normalizer_fn must be a callable, not {normalizer_fn!r}")
    return tuple(map(int, sizes)), dtype


def _as_tuples(values: Any) -> Any:
    return tuple(map(_as_tuples, values)) if isinstance(values, list) else values


def _checked_default(key: str, value: Any, shape: tuple[int, ...], dtype: DType) -> Any:
    """Nested tuples of the column's shape, which unlike an array can be hashed."""
    if value is None:
        return None
    values = np.array(value, object)
    if values.ndim and (values.shape != shape or any(isinstance(x, list | tuple) for x in values.flat)):
        raise ValueError(f"The shape of default_value must be {shape}, like that of column '{key}', but it is {value}")
    kinds = int | np.integer | float | np.floating if dtype.is_floating else int | np.integer
    if not all(isinstance(x, kinds) for x in values.flat):
        raise TypeError(f"default_value must be compatible with dtype {dtype.name}, but column '{key}' has {value!r}")
    return _as_tuples(np.broadcast_to(values, shape).tolist())


@dataclass(frozen=True)
class NumericColumn(DenseColumn):
    key: str
    shape: tuple[int, ...]
    default_value: Any
    dtype: DType
    normalizer_fn: Callable[[Tensor], Any] | None

    @property
    def name(self) -> str:
        return self.key

    @property
    def _parse_example_spec(self) -> dict[str, Any]:
        return {self.key: parsing.FixedLenFeature(self.shape, self.dtype, self.default_value)}

    @property
    def _variable_shape(self) -> TensorShape:
        return TensorShape(self.shape)

    def _transform_feature(self, inputs: Features) -> Tensor:
        values = inputs.get(self.key)
        if isinstance(values, sparse.SparseTensor):
            raise ValueError(f"The feature of the numeric column '{self.key}' must be a Tensor, not a SparseTensor")
        return math.cast(values if self.normalizer_fn is None else self.normalizer_fn(values), float32)

    def _get_dense_tensor(self, inputs: Features, weight_collections: Any = None, trainable: Any = None) -> Tensor:
        return inputs.get(self)


def numeric_column(
    key: str, shape: Any = (1,), default_value: Any = None, dtype: Any = float32,
    normalizer_fn: Callable[[Tensor], Any] | None = None,
) -> NumericColumn:  # fmt: skip
    """Numbers of `shape` for each example, as float32. `default_value` is for parsing Examples that lack them."""
    shape, dtype = checked_numbers(key, shape, dtype, normalizer_fn)
    return NumericColumn(key, shape, _checked_default(key, default_value, shape, dtype), dtype, normalizer_fn)


@dataclass(frozen=True)
class BucketizedColumn(DenseColumn, CategoricalColumn):
    source_column: NumericColumn
    boundaries: tuple[float, ...]

    @property
    def name(self) -> str:
        return f"{self.source_column.name}_bucketized"

    @property
    def _parse_example_spec(self) -> dict[str, Any]:
        return self.source_column._parse_example_spec

    @property
    def _variable_shape(self) -> TensorShape:
        return TensorShape([*self.source_column.shape, len(self.boundaries) + 1])

    @property
    def _num_buckets(self) -> int:
        return (len(self.boundaries) + 1) * self.source_column.shape[0]

    def _transform_feature(self, inputs: Features) -> Tensor:
        return bucketize(inputs.get(self.source_column), self.boundaries)

    def _get_dense_tensor(self, inputs: Features, weight_collections: Any = None, trainable: Any = None) -> Tensor:
        return array.one_hot(math.cast(inputs.get(self), int64), len(self.boundaries) + 1, 1.0, 0.0)

    def _get_dense_ids(self, inputs: Features) -> Tensor:
        """Each of an example's numbers has a range of ids to itself."""
        buckets, starts = inputs.get(self), np.arange(0, self._num_buckets, len(self.boundaries) + 1, dtype=np.int32)
        return array.reshape(buckets, [array.shape(buckets)[0], len(starts)]) + starts

    def _get_sparse_tensors(
        self, inputs: Features, weight_collections: Any = None, trainable: Any = None
    ) -> IdWeightPair:
        ids, width = self._get_dense_ids(inputs), self.source_column.shape[0]
        places = math.range(array.size(ids, out_type=int64))
        indices = array.stack([places // width, places % width], 1)
        return IdWeightPair(
            sparse.SparseTensor(indices, array.reshape(ids, [-1]), array.shape(ids, out_type=int64)), None
        )


def bucketized_column(source_column: NumericColumn, boundaries: Sequence[float]) -> BucketizedColumn:
    """The range that each number falls in. A range includes its lower boundary, and the outer two are unbounded."""
    if not isinstance(source_column, NumericColumn):
        raise ValueError(f"source_column must be a column generated with numeric_column(), not {source_column!r}")
    if len(source_column.shape) != 1:
        raise ValueError(f"source_column must be one-dimensional column, but has the shape {source_column.shape}")
    is_list = isinstance(boundaries, list | tuple)
    if not (is_list and boundaries and all(low < high for low, high in itertools.pairwise(boundaries))):
        raise ValueError(f"boundaries must be a sorted list, neither empty nor with repeats, but are {boundaries!r}")
    return BucketizedColumn(source_column, tuple(boundaries))
