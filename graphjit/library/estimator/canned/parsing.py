"""The `features` argument of `parse_example` for an estimator's columns, its label and its weights."""

from __future__ import annotations

from typing import Any

from graphjit.graph import float32, int64
from graphjit.library.feature_column.columns import make_parse_example_spec
from graphjit.library.feature_column.numeric import NumericColumn, numeric_column
from graphjit.ops.parsing import FixedLenFeature


def regressor_parse_example_spec(
    feature_columns: Any, label_key: str, label_dtype: Any = float32, label_default: Any = None,
    label_dimension: int = 1, weight_column: str | NumericColumn | None = None,
) -> dict[str, Any]:  # fmt: skip
    specs = make_parse_example_spec(feature_columns)
    if label_key in specs:
        raise ValueError(f"The label should not be used as feature, but a column reads '{label_key}'")
    specs[label_key] = FixedLenFeature((label_dimension,), label_dtype, label_default)
    if weight_column is None:
        return specs
    weights = numeric_column(weight_column) if isinstance(weight_column, str) else weight_column
    if not isinstance(weights, NumericColumn):
        raise ValueError(f"weight_column should be a key or a numeric_column, not {weight_column!r}")
    if weights.key in specs:
        raise ValueError(f"The weight_column should not be used as feature, but '{weights.key}' is read already")
    return specs | weights.parse_example_spec


def classifier_parse_example_spec(
    feature_columns: Any, label_key: str, label_dtype: Any = int64, label_default: Any = None,
    weight_column: str | NumericColumn | None = None,
) -> dict[str, Any]:  # fmt: skip
    return regressor_parse_example_spec(feature_columns, label_key, label_dtype, label_default, 1, weight_column)
