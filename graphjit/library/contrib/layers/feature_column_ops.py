"""The layers on the columns of `contrib.layers`. They order the columns by kind, where the newer ones go by name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from graphjit.graph import GraphKeys, Tensor, convert_to_tensor, float32
from graphjit.library.contrib.framework.variables import model_variable
from graphjit.library.contrib.layers.feature_column import (
    _FeatureColumn,
    _RealValuedColumn,
    create_feature_spec_for_parsing,
    real_valued_column,
)
from graphjit.library.feature_column.columns import CategoricalColumn, DenseColumn, Features
from graphjit.library.feature_column.embedding import combined_rows
from graphjit.library.feature_column.models import dense_rows
from graphjit.library.train.checkpoints import init_from_checkpoint
from graphjit.library.variables import variable_scope
from graphjit.library.variables.initializers import Zeros
from graphjit.ops import array, math, nn, parsing

_Features = Mapping[Any, Any]


def check_feature_columns(feature_columns: Iterable[Any]) -> None:
    if isinstance(feature_columns, dict):
        raise ValueError("Expected feature_columns to be iterable, found dict. Give its values.")
    columns = list(feature_columns)
    if others := [column for column in columns if not isinstance(column, _FeatureColumn)]:
        raise ValueError(f"These layers take the columns of contrib.layers, not {others[0]}; use tf.feature_column's")
    if len(set(columns)) != len(columns):
        raise ValueError("Duplicate feature column key found: each column can be given only once")


def _ordered(feature_columns: Iterable[Any]) -> list[Any]:
    check_feature_columns(feature_columns)
    return sorted(feature_columns, key=lambda column: column._order)


def _rows(column: Any, inputs: Features, weight_collections: Any, trainable: bool) -> Tensor:
    if not isinstance(column, DenseColumn):
        raise ValueError(f"Column '{column.name}' is categorical: wrap it in an embedding_column or a one_hot_column")
    if not isinstance(column, _RealValuedColumn):
        return dense_rows(column, inputs, [*(weight_collections or ()), GraphKeys.MODEL_VARIABLES], trainable)
    values = inputs.get(column)
    width = values.shape[1:].num_elements() or column.dimension
    return values if values.shape.rank == 2 and values.shape[1].value else array.reshape(values, [-1, width])


def input_from_feature_columns(
    columns_to_tensors: _Features, feature_columns: Iterable[Any], weight_collections: Any = None,
    trainable: bool = True, scope: Any = None, cols_to_outs: dict[Any, Tensor] | None = None,
) -> Tensor:  # fmt: skip
    """The columns side by side, as float32 of shape [batch, width]."""
    rows = {}
    with variable_scope(scope, "input_from_feature_columns", columns_to_tensors.values()):
        inputs = Features(columns_to_tensors)
        for column in _ordered(feature_columns):
            with variable_scope(None, column.name):
                rows[column] = _rows(column, inputs, weight_collections, trainable)
        if cols_to_outs is not None:
            cols_to_outs.update(rows)
        return array.concat(list(rows.values()), 1)


def weighted_sum_from_feature_columns(
    columns_to_tensors: _Features, feature_columns: Iterable[Any], num_outputs: int, weight_collections: Any = None,
    trainable: bool = True, scope: Any = None,
) -> tuple[Tensor, dict[Any, list[Any]], Any]:  # fmt: skip
    """A linear model: its predictions, each column's variables, and the bias."""

    def zeros(name: str, *shape: int) -> Any:
        return model_variable(name, shape, float32, Zeros(), trainable=trainable, collections=weight_collections)

    sums, variables = [], {}
    with variable_scope(scope, "weighted_sum_from_feature_columns", columns_to_tensors.values()):
        inputs = Features(columns_to_tensors)
        for column in _ordered(feature_columns):
            with variable_scope(None, column.name):
                if isinstance(column, CategoricalColumn):
                    weights = zeros("weights", column._num_buckets, num_outputs)
                    sums.append(combined_rows(weights, column, inputs, column.combiner))  # type: ignore[attr-defined]
                elif isinstance(column, _RealValuedColumn):
                    rows = _rows(column, inputs, weight_collections, trainable)
                    weights = zeros("weight", int(rows.shape[1]), num_outputs)
                    sums.append(math.matmul(rows, weights))
                else:
                    raise ValueError(f"Column '{column.name}' is not for linear models: give its sparse column itself")
            variables[column] = list(weights) if hasattr(weights, "_get_variable_list") else [weights]
            if getattr(column, "ckpt_to_load_from", None) is not None:
                init_from_checkpoint(column.ckpt_to_load_from, {column.tensor_name_in_ckpt: variables[column]})
        bias = zeros("bias_weight", num_outputs)
        return nn.bias_add(math.add_n(sums), bias), variables, bias


def transform_features(features: _Features, feature_columns: Iterable[Any]) -> dict[Any, Any]:
    """Each column's numbers, buckets or ids. The result can be given to the layers in the place of the features."""
    inputs = Features(features)
    return {column: inputs.get(column) for column in _ordered(feature_columns)}


def parse_feature_columns_from_examples(
    serialized: Any, feature_columns: Iterable[Any], name: str | None = None, example_names: Any = None
) -> dict[Any, Any]:
    """The features by their keys, and the columns' values by column."""
    features = parsing.parse_example(serialized, create_feature_spec_for_parsing(feature_columns), name, example_names)
    return features | transform_features(features, feature_columns)


def infer_real_valued_columns(features: Any) -> list[_RealValuedColumn]:
    """A column for each tensor of a dict, or one named "" for a single tensor."""
    named = features if isinstance(features, dict) else {"": features}
    tensors = {key: convert_to_tensor(value) for key, value in named.items()}
    return [real_valued_column(key, x.shape[1:].num_elements() or 1, None, x.dtype) for key, x in tensors.items()]
