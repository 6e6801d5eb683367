"""The two families of base classes from which programs derive columns of their own.

TensorFlow's older family has private method names, and its newer one has public names and a state manager. A program's
column may derive from both, in either order, so each class here is a sibling of its twin. Every column of the right
kind counts as an instance of both.
"""

from __future__ import annotations

import abc
from collections.abc import Iterable
from typing import Any

from graphjit.graph import Tensor, TensorShape
from graphjit.library.feature_column import columns
from graphjit.library.feature_column.columns import Features
from graphjit.library.feature_column.state import StateManager

_StateManagerImpl = StateManager


class _Family(abc.ABC):  # noqa: B024
    @classmethod
    def __subclasshook__(cls, other: type) -> Any:
        if cls.__module__ != __name__:
            return NotImplemented
        return next((kind in other.__mro__ for kind in cls.__mro__ if kind.__module__ == columns.__name__), False)


class _FeatureColumn(_Family, columns.FeatureColumn):
    pass


class _DenseColumn(_FeatureColumn, columns.DenseColumn):
    pass


class _CategoricalColumn(_FeatureColumn, columns.CategoricalColumn):
    pass


class _SequenceDenseColumn(_FeatureColumn, columns.SequenceDenseColumn):
    pass


def _state_for(column: FeatureColumn, inputs: Features) -> StateManager:
    inputs.state.prepare(column)
    return inputs.state


class FeatureColumn(_Family, columns.FeatureColumn):
    @abc.abstractmethod
    def transform_feature(self, transformation_cache: Features, state_manager: StateManager | None = None) -> Any: ...

    @property
    @abc.abstractmethod
    def parse_example_spec(self) -> dict[str, Any]: ...

    def _transform_feature(self, inputs: Features) -> Any:
        return self.transform_feature(inputs, inputs.state)

    @property
    def _parse_example_spec(self) -> dict[str, Any]:
        return self.parse_example_spec


class DenseColumn(FeatureColumn, columns.DenseColumn):
    @abc.abstractmethod
    def get_dense_tensor(self, transformation_cache: Features, state_manager: StateManager | None = None) -> Tensor: ...

    @property
    @abc.abstractmethod
    def variable_shape(self) -> TensorShape: ...

    def _get_dense_tensor(self, inputs: Features, weight_collections: Any = None, trainable: Any = None) -> Tensor:
        return self.get_dense_tensor(inputs, _state_for(self, inputs))

    @property
    def _variable_shape(self) -> TensorShape:
        return self.variable_shape


class CategoricalColumn(FeatureColumn, columns.CategoricalColumn):
    @abc.abstractmethod
    def get_sparse_tensors(self, transformation_cache: Features, state_manager: StateManager | None = None) -> Any: ...

    @property
    @abc.abstractmethod
    def num_buckets(self) -> int: ...

    def _get_sparse_tensors(self, inputs: Features, weight_collections: Any = None, trainable: Any = None) -> Any:
        return self.get_sparse_tensors(inputs, _state_for(self, inputs))

    @property
    def _num_buckets(self) -> int:
        return self.num_buckets


class SequenceDenseColumn(FeatureColumn, columns.SequenceDenseColumn):
    @abc.abstractmethod
    def get_sequence_dense_tensor(
        self, transformation_cache: Features, state_manager: StateManager | None = None
    ) -> Any: ...

    def _get_sequence_dense_tensor(
        self, inputs: Features, weight_collections: Any = None, trainable: Any = None
    ) -> Any:
        return self.get_sequence_dense_tensor(inputs, _state_for(self, inputs))

    _variable_shape = property(lambda self: self.variable_shape)


def is_feature_column_v2(feature_columns: Iterable[Any]) -> bool:
    return all(isinstance(column, FeatureColumn) and column._is_v2_column for column in feature_columns)
