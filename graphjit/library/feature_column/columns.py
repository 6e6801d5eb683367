"""The kinds of column, and the cache through which they read features.

Programs subclass these with TensorFlow's private method names, so those are the protocol here too. A column holds no
tensor and no variable: it serves any number of graphs, and equal columns are interchangeable.
"""

from __future__ import annotations

import abc
import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from graphjit.graph import Tensor, TensorShape, convert_to_tensor, int32
from graphjit.library.feature_column.state import StateManager
from graphjit.ops import array, control, math, sparse
from graphjit.ops.sparse import SparseTensor


class FeatureColumn(abc.ABC):
    _is_v2_column = True

    @property
    @abc.abstractmethod
    def name(self) -> str:
        """Orders the columns, and names their variables."""

    @property
    def _var_scope_name(self) -> str:
        return self.name

    @abc.abstractmethod
    def _transform_feature(self, inputs: Features) -> Any:
        """The column's value, which `inputs` keeps for all who ask for it."""

    @property
    @abc.abstractmethod
    def _parse_example_spec(self) -> dict[str, Any]:
        """How `parse_example` reads the features that the column needs."""

    parse_example_spec = property(lambda self: self._parse_example_spec)

    def transform_feature(self, transformation_cache: Features, state_manager: StateManager | None = None) -> Any:
        return transformation_cache.get(self, state_manager)

    def create_state(self, state_manager: StateManager) -> None:  # noqa: B027
        """Makes the column's variables ahead of its use, if it has any."""


class DenseColumn(FeatureColumn):
    @property
    @abc.abstractmethod
    def _variable_shape(self) -> TensorShape:
        """The shape of one example's part of the dense tensor."""

    @abc.abstractmethod
    def _get_dense_tensor(self, inputs: Features, weight_collections: Any = None, trainable: Any = None) -> Tensor:
        """Floats of shape [batch, *variable_shape]. It may make variables in the current scope."""

    variable_shape = property(lambda self: self._variable_shape)

    def get_dense_tensor(self, transformation_cache: Features, state_manager: StateManager | None = None) -> Tensor:
        return self._get_dense_tensor(transformation_cache.using(state_manager))


class IdWeightPair(NamedTuple):
    id_tensor: SparseTensor
    weight_tensor: SparseTensor | None


class CategoricalColumn(FeatureColumn):
    IdWeightPair = IdWeightPair

    @property
    @abc.abstractmethod
    def _num_buckets(self) -> int:
        """All ids are less than this."""

    @abc.abstractmethod
    def _get_sparse_tensors(self, inputs: Features, weight_collections: Any = None, trainable: Any = None) -> Any:
        """Each example's ids, and their weights if they have any, as an IdWeightPair."""

    def _get_dense_ids(self, inputs: Features) -> Tensor | None:
        """The same ids as a dense tensor with -1 for none, if the feature is dense and has no weights.

        No size then depends on the data, so the lookup fuses with its neighbours.
        """
        return None

    num_buckets = property(lambda self: self._num_buckets)

    def get_sparse_tensors(self, transformation_cache: Features, state_manager: StateManager | None = None) -> Any:
        return self._get_sparse_tensors(transformation_cache.using(state_manager))


class TensorSequenceLengthPair(NamedTuple):
    dense_tensor: Tensor
    sequence_length: Tensor


class SequenceDenseColumn(FeatureColumn):
    TensorSequenceLengthPair = TensorSequenceLengthPair

    @abc.abstractmethod
    def _get_sequence_dense_tensor(
        self, inputs: Features, weight_collections: Any = None, trainable: Any = None
    ) -> Any:
        """Floats of shape [batch, steps, ...], and each example's number of steps."""

    def get_sequence_dense_tensor(
        self, transformation_cache: Features, state_manager: StateManager | None = None
    ) -> Any:
        return self._get_sequence_dense_tensor(transformation_cache.using(state_manager))


class Features:
    """Gives a feature for its key and a column's value for the column, and makes each only once.

    `state` holds the variables that a layer has made in advance.
    """

    def __init__(self, features: Mapping[Any, Any], state: StateManager | None = None) -> None:
        self._features, self.state = dict(features), state or StateManager()
        self._made: dict[Any, Any] = {}
        self._dense_ids: dict[CategoricalColumn, Tensor | None] = {}

    def get(self, key: Any, state_manager: StateManager | None = None) -> Any:
        if key not in self._made:
            self._made[key] = self.using(state_manager)._make(key)
        return self._made[key]

    def using(self, state: StateManager | None) -> Features:
        """The same features and values, with the variables that `state` holds."""
        twin = copy.copy(self)
        twin.state = state or self.state
        return twin

    def dense_ids(self, column: CategoricalColumn) -> Tensor | None:
        if column not in self._dense_ids:
            self._dense_ids[column] = None if column in self._features else column._get_dense_ids(self)
        return self._dense_ids[column]

    def _make(self, key: Any) -> Any:
        if key in self._features:
            return _at_least_a_matrix(key, sparse.convert_to_tensor_or_sparse_tensor(self._features[key]))
        if isinstance(key, str):
            raise ValueError(f"Feature {key} is not in features dictionary, whose keys are {list(self._features)}")
        if not isinstance(key, FeatureColumn):
            raise TypeError(f'"key" must be either a "str" or "_FeatureColumn". It is {key!r}')
        if (value := key._transform_feature(self)) is None:
            raise ValueError(f"Column {key.name} is not supported: its _transform_feature gives None")
        return value


FeatureTransformationCache = Features


def _at_least_a_matrix(key: Any, feature: Any) -> Any:
    """A vector has one value for each example, and becomes a column."""
    rank, fault = feature.shape.rank, f"Feature {key!r} cannot have rank 0, since its first axis is the batch"
    if rank == 0:
        raise ValueError(fault)
    if isinstance(feature, SparseTensor):
        if rank is None:
            return sparse.sparse_reshape(feature, _padded_shape(feature.dense_shape))
        return sparse.sparse_expand_dims(feature, -1) if rank == 1 else feature
    if rank is None:
        has_batch = control.Assert(array.rank(feature) > 0, [fault])
        return array.reshape(feature, control.with_dependencies([has_batch], _padded_shape(array.shape(feature))))
    return array.expand_dims(feature, -1) if rank == 1 else convert_to_tensor(feature)


def _padded_shape(sizes: Tensor) -> Tensor:
    return array.concat([math.cast(sizes, int32), [1]], 0)[: math.maximum(array.size(sizes), 2)]


def checked_columns(feature_columns: FeatureColumn | Iterable[FeatureColumn]) -> list[Any]:
    """The columns in the order of their names, which must differ."""
    if isinstance(feature_columns, dict):
        raise ValueError("Expected feature_columns to be iterable, found dict. Give its values.")
    by_name: dict[str, FeatureColumn] = {}
    for column in [feature_columns] if isinstance(feature_columns, FeatureColumn) else feature_columns:
        if not isinstance(column, FeatureColumn):
            raise ValueError(f"Each of feature_columns must be a _FeatureColumn, but one is {column!r}")
        if column.name in by_name:
            raise ValueError(
                f"Duplicate feature column name found for columns {column} and {by_name[column.name]}. "
                "To use a feature twice, put it into the features under a second key"
            )
        by_name[column.name] = column
    if not by_name:
        raise ValueError("feature_columns must not be empty")
    return [by_name[name] for name in sorted(by_name)]


def check_batch_sizes(tensors: Sequence[Tensor], columns: Sequence[FeatureColumn]) -> None:
    sizes = {column.name: x.shape[0].value for x, column in zip(tensors, columns) if x.shape[0].value is not None}
    if len(set(sizes.values())) > 1:
        raise ValueError(f"Batch size (first dimension) of each feature must be same. The columns have {sizes}")


def make_parse_example_spec(feature_columns: Iterable[FeatureColumn]) -> dict[str, Any]:
    """The `features` argument of `parse_example` that reads what these columns need."""
    specs: dict[str, Any] = {}
    for column in feature_columns:
        if not isinstance(column, FeatureColumn):
            raise ValueError(f"All feature_columns must be _FeatureColumn instances, but one is {column!r}")
        for key, spec in column._parse_example_spec.items():
            if specs.setdefault(key, spec) != spec:
                raise ValueError(f"feature_columns contain different parse_spec for key {key}: {specs[key]} and {spec}")
    return specs
