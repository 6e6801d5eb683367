"""Turns features into a model's first layer, or into a linear model. The columns go in the order of their names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from graphjit.graph import GraphKeys, Tensor, float32, get_collection, name_scope
from graphjit.library.feature_column.columns import (
    CategoricalColumn,
    DenseColumn,
    FeatureColumn,
    Features,
    SequenceDenseColumn,
    check_batch_sizes,
    checked_columns,
)
from graphjit.library.feature_column.embedding import combined_rows
from graphjit.library.variables import get_variable, get_variable_scope, make_template, variable_scope
from graphjit.library.variables.initializers import Zeros
from graphjit.ops import array, control, math, nn

_Features = Mapping[Any, Any]


def _collections(given: Any) -> list[Any]:
    return list(dict.fromkeys([*(given or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]))


def _variables_of_scope() -> list[Any]:
    prefix = f"{get_variable_scope().name}/"
    return [variable for variable in get_collection(GraphKeys.GLOBAL_VARIABLES) if variable.name.startswith(prefix)]


def columns_of_kind(feature_columns: Any, kind: type) -> list[Any]:
    columns = checked_columns(feature_columns)
    for column in columns:
        if not isinstance(column, kind):
            raise ValueError(
                f"Each of feature_columns must be a _{kind.__name__}, but one is {column}. "
                "Wrap a categorical column in an embedding_column or an indicator_column"
            )
    return columns


def dense_rows(column: DenseColumn, inputs: Features, weight_collections: Any = None, trainable: bool = True) -> Tensor:
    """The column's floats, in one row for each example."""
    if inputs.state.has_prepared(column) and column._is_v2_column:
        values = column.get_dense_tensor(inputs, inputs.state)
    else:
        values = column._get_dense_tensor(inputs, weight_collections=weight_collections, trainable=trainable)
    return array.reshape(values, [array.shape(values)[0], column._variable_shape.num_elements()])


def dense_steps(
    column: Any, inputs: Features, weight_collections: Any = None, trainable: bool = True
) -> tuple[Tensor, Tensor]:
    """The column's floats in one row for each step, and each example's number of steps."""
    values, lengths = column._get_sequence_dense_tensor(
        inputs, weight_collections=weight_collections, trainable=trainable
    )
    sizes = array.shape(values)
    return array.reshape(values, [sizes[0], sizes[1], column._variable_shape.num_elements()]), lengths


def joined_rows(rows: Sequence[Tensor], columns: Sequence[FeatureColumn]) -> Tensor:
    check_batch_sizes(rows, columns)
    return array.concat(list(rows), -1)


def joined_steps(parts: Sequence[tuple[Tensor, Tensor]], columns: Sequence[FeatureColumn]) -> tuple[Tensor, Tensor]:
    steps, (lengths, *others) = zip(*parts)
    message = "The sequences of an example must have one length in all columns"
    checks = [control.assert_equal(lengths, other, message=message) for other in others]
    return joined_rows(steps, columns), control.with_dependencies(checks, lengths)


def _input_rows(
    features: _Features, feature_columns: Any, weight_collections: Any = None, trainable: bool = True,
    cols_to_vars: dict[Any, Any] | None = None, cols_to_output_tensors: dict[Any, Any] | None = None,
) -> Tensor:  # fmt: skip
    columns, inputs, rows = columns_of_kind(feature_columns, DenseColumn), Features(features), []
    for column in columns:
        with variable_scope(None, column._var_scope_name):
            rows.append(dense_rows(column, inputs, _collections(weight_collections), trainable))
            if cols_to_vars is not None:
                cols_to_vars[column] = _variables_of_scope()
    if cols_to_output_tensors is not None:
        cols_to_output_tensors.update(zip(columns, rows))
    return joined_rows(rows, columns)


def input_layer(
    features: _Features, feature_columns: Any, weight_collections: Any = None, trainable: bool = True,
    cols_to_vars: dict[Any, Any] | None = None, cols_to_output_tensors: dict[Any, Any] | None = None,
) -> Tensor:  # fmt: skip
    """The dense columns side by side, as float32 of shape [batch, width]. The two dicts are filled in by column."""
    with variable_scope(None, "input_layer", features.values()):
        return _input_rows(
            features, feature_columns, weight_collections, trainable, cols_to_vars, cols_to_output_tensors
        )


class InputLayer:
    """`input_layer` as an object, whose calls share their variables."""

    def __init__(
        self, feature_columns: Any, weight_collections: Any = None, trainable: bool = True,
        cols_to_vars: dict[Any, Any] | None = None, name: str = "feature_column_input_layer",
        create_scope_now: bool = True,
    ) -> None:  # fmt: skip
        self._arguments = feature_columns, weight_collections, trainable, cols_to_vars
        self._template = make_template(name, _input_rows, create_scope_now)

    def __call__(self, features: _Features) -> Tensor:
        return self._template(features, *self._arguments)

    name = property(lambda self: self._template.name)
    variables = weights = property(lambda self: self._template.variables)
    trainable_variables = trainable_weights = property(lambda self: self._template.trainable_variables)
    non_trainable_variables = non_trainable_weights = property(lambda self: self._template.non_trainable_variables)


def sequence_input_layer(
    features: _Features, feature_columns: Any, weight_collections: Any = None, trainable: bool = True
) -> tuple[Tensor, Tensor]:
    """The sequence columns side by side, of shape [batch, steps, width], and each example's number of steps."""
    columns, parts = columns_of_kind(feature_columns, SequenceDenseColumn), []
    with variable_scope(None, "sequence_input_layer", features.values()):
        inputs = Features(features)
        for column in columns:
            with variable_scope(None, column._var_scope_name):
                parts.append(dense_steps(column, inputs, weight_collections, trainable))
        return joined_steps(parts, columns)


def _unused_scope_name(wanted: str) -> str:
    with variable_scope(None, wanted) as scope:
        return scope.name.rpartition("/")[2]


class LinearModel:
    """`linear_model` as an object, whose calls share their variables."""

    def __init__(
        self, feature_columns: Any, units: int = 1, sparse_combiner: str = "sum", weight_collections: Any = None,
        trainable: bool = True, name: str | None = None,
    ) -> None:  # fmt: skip
        columns = checked_columns(feature_columns)
        for column in columns:
            if not isinstance(column, DenseColumn | CategoricalColumn):
                raise ValueError(f"Each column must be either a _DenseColumn or _CategoricalColumn, unlike {column}")
        # TensorFlow numbers these in the caller's scope, so a second model's are "linear_model_1/price_1".
        self._columns = {_unused_scope_name(column._var_scope_name): column for column in columns}
        self._units, self._combiner, self._trainable = units, sparse_combiner, trainable
        self._collections, self.name = _collections(weight_collections), name or "linear_model"
        self._template = make_template(self.name, self._predict, unique_name_=self.name)
        self._cols_to_vars: dict[Any, list[Any]] = {}

    def __call__(self, features: _Features) -> Tensor:
        with variable_scope(get_variable_scope(), values=features.values(), auxiliary_name_scope=False):
            return self._template(features)

    def cols_to_vars(self) -> dict[Any, list[Any]]:
        """Each column's variables, and under "bias" the model's own."""
        return self._cols_to_vars

    def _zeros(self, name: str, *shape: int) -> Any:
        return get_variable(name, shape, float32, Zeros(), trainable=self._trainable, collections=self._collections)

    def _weighted_sum(self, column: Any, inputs: Features) -> Tensor:
        if isinstance(column, CategoricalColumn):
            weights = self._zeros("weights", column._num_buckets, self._units)
            return combined_rows(weights, column, inputs, self._combiner, whole_examples=True)
        weights = self._zeros("weights", column._variable_shape.num_elements(), self._units)
        rows = dense_rows(column, inputs, self._collections, self._trainable)
        return math.matmul(rows, weights, name="weighted_sum")

    def _predict(self, features: _Features) -> Tensor:
        inputs, sums = Features(features), {}
        for scope, column in sorted(self._columns.items()):
            with variable_scope(scope):
                sums[column] = self._weighted_sum(column, inputs)
                self._cols_to_vars[column] = _variables_of_scope()
        check_batch_sizes(list(sums.values()), list(sums))
        total, bias = math.add_n(list(sums.values()), "weighted_sum_no_bias"), self._zeros("bias_weights", self._units)
        self._cols_to_vars["bias"] = list(bias) if hasattr(bias, "_get_variable_list") else [bias]
        return nn.bias_add(total, bias, name="weighted_sum")


def linear_model(
    features: _Features, feature_columns: Any, units: int = 1, sparse_combiner: str = "sum",
    weight_collections: Any = None, trainable: bool = True, cols_to_vars: dict[Any, Any] | None = None,
) -> Tensor:  # fmt: skip
    """A bias plus the weighted sum of all columns, of shape [batch, units]. The weights start at zero."""
    name = _unused_scope_name("linear_model")
    model = LinearModel(feature_columns, units, sparse_combiner, weight_collections, trainable, name)
    predictions = model(features)
    if cols_to_vars is not None:
        cols_to_vars.update(model.cols_to_vars())
    return predictions


def transform_features(features: _Features, feature_columns: Any) -> dict[Any, Any]:
    """Each column's value: its numbers, buckets or ids, before any variable is applied."""
    with name_scope(None, "transform_features", list(features.values())):
        inputs = Features(features)
        return {column: inputs.get(column) for column in checked_columns(feature_columns)}
