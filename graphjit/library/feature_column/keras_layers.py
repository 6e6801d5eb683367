"""The Keras layers that take a dict of features. They make the columns' tables when they are built."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, name_scope
from graphjit.library.feature_column import models
from graphjit.library.feature_column.columns import DenseColumn, Features, SequenceDenseColumn
from graphjit.library.feature_column.state import StateManager
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.variables.scopes import bare_variable_scope


class _FeaturesLayer(Layer):
    _column_kind: type
    _is_feature_layer = True

    def __init__(self, feature_columns: Any, trainable: bool = True, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(trainable=trainable, name=name, **kwargs)
        self._feature_columns = models.columns_of_kind(feature_columns, self._column_kind)
        self._width = sum(column._variable_shape.num_elements() for column in self._feature_columns)

    def _build_for(self, inputs: Any) -> None:
        """The layer does not take its dtype from its first feature, which may be a string."""
        self.build(None)

    def build(self, input_shape: Any) -> None:
        self._state_manager = StateManager(self, self.trainable)
        for column in self._feature_columns:
            with bare_variable_scope(self.name, use_resource=True), bare_variable_scope(column._var_scope_name):
                self._state_manager.prepare(column)
        self.built = True

    def _inputs(self, features: Any) -> Features:
        if not isinstance(features, dict):
            raise ValueError(f"{type(self).__name__} expected a dictionary of features, not {features!r}")
        return Features(features, self._state_manager)


class DenseFeatures(_FeaturesLayer):
    """`tf.feature_column.input_layer` as a layer."""

    _column_kind = DenseColumn

    def call(self, features: Any, cols_to_output_tensors: dict[Any, Any] | None = None) -> Tensor:
        inputs, rows = self._inputs(features), {}
        for column in self._feature_columns:
            with name_scope(column.name):
                rows[column] = models.dense_rows(column, inputs)
        if cols_to_output_tensors is not None:
            cols_to_output_tensors.update(rows)
        return models.joined_rows(list(rows.values()), self._feature_columns)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape[0], self._width


class SequenceFeatures(_FeaturesLayer):
    """`sequence_input_layer` as a layer: it gives the steps, and each example's number of them."""

    _column_kind = SequenceDenseColumn

    def call(self, features: Any) -> tuple[Tensor, Tensor]:
        inputs, parts = self._inputs(features), []
        for column in self._feature_columns:
            with name_scope(column.name):
                parts.append(models.dense_steps(column, inputs))
        return models.joined_steps(parts, self._feature_columns)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape[0], input_shape[1], self._width
