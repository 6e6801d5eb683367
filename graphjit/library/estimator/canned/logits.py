"""The models below the heads. Their variables have TensorFlow's names, so that checkpoints interchange."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from graphjit.graph import Tensor, float32
from graphjit.library import layers
from graphjit.library.estimator.calling import call_with
from graphjit.library.estimator.model_fn import ModeKeys
from graphjit.library.feature_column.models import LinearModel, input_layer
from graphjit.library.variables import get_variable, variable_scope
from graphjit.library.variables.initializers import GlorotUniform, Zeros
from graphjit.ops import array, control, math, summaries

_Features = Mapping[str, Any]


def summarize_layer(values: Tensor, tag: str) -> None:
    summaries.scalar(f"{tag}/fraction_of_zero_values", math.zero_fraction(values))
    summaries.histogram(f"{tag}/activation", values)


def dnn_logit_fn_builder(
    units: int, hidden_units: Sequence[int], feature_columns: Any, activation_fn: Any, dropout: float | None,
    input_layer_partitioner: Any, batch_norm: bool,
) -> Callable[[_Features, str], Tensor]:  # fmt: skip
    """Dense layers on the columns. Each hidden one is followed by dropout and then by batch normalization, if asked."""
    if not isinstance(units, int):
        raise ValueError(f"units must be an int, not {units!r}")

    def dnn_logit_fn(features: _Features, mode: str) -> Tensor:
        training = mode == ModeKeys.TRAIN
        with variable_scope("input_from_feature_columns", partitioner=input_layer_partitioner):
            values = input_layer(features, feature_columns)
        for number, width in enumerate(hidden_units):
            with variable_scope(f"hiddenlayer_{number}") as scope:
                values = layers.dense(values, width, activation_fn, kernel_initializer=GlorotUniform(), name=scope)
                if dropout is not None and training:
                    values = layers.dropout(values, dropout, training=True)
                if batch_norm:
                    name = f"batchnorm_{number}"
                    values = layers.batch_normalization(values, momentum=0.999, training=training, name=name)
            summarize_layer(values, scope.name)
        with variable_scope("logits") as scope:
            logits = layers.dense(values, units, kernel_initializer=GlorotUniform(), name=scope)
        summarize_layer(logits, scope.name)
        return logits

    return dnn_logit_fn


def linear_logit_fn_builder(
    units: int, feature_columns: Any, sparse_combiner: str = "sum"
) -> Callable[[_Features], Tensor]:
    """A linear model of the columns, with summaries of its bias and of how sparse its weights are."""

    def linear_logit_fn(features: _Features) -> Tensor:
        model = LinearModel(feature_columns, units, sparse_combiner)
        logits, by_column = model(features), dict(model.cols_to_vars())
        bias = array.concat(by_column.pop("bias"), 0)
        if units > 1:
            summaries.histogram("bias", bias)
        else:
            summaries.scalar("bias", bias[0])
        weights = [variable for variables in by_column.values() for variable in variables]
        nonzero = math.add_n([math.count_nonzero(variable, dtype=float32) for variable in weights])
        summaries.scalar("fraction_of_zero_weights", 1 - nonzero / sum(x.shape.num_elements() for x in weights))
        return logits

    return linear_logit_fn


def baseline_logits(features: _Features, units: int) -> Tensor:
    """The same learned logits for every example."""
    first, *others = (array.shape(feature)[0] for feature in features.values())
    checks = [control.assert_equal(first, size, message="The features' batch sizes differ") for size in others]
    with variable_scope("baseline"):
        bias = get_variable("bias", [units], float32, Zeros())
        return bias * array.ones([control.with_dependencies(checks, first), units])


def call_logit_fn(logit_fn: Callable[..., Any], features: Any, mode: str, params: Any, config: Any) -> Any:
    """Passes the features, and those of the other arguments that the function takes."""
    logits = call_with(logit_fn, features=features, mode=mode, params=params, config=config)
    named = logits if isinstance(logits, dict) else {"logits": logits}
    if not all(isinstance(key, str) and isinstance(value, Tensor) for key, value in named.items()):
        raise ValueError(f"logit_fn should return a Tensor or a dictionary mapping strings to Tensors, not {logits!r}")
    return logits
