"""The ready-made estimators. A classifier and a regressor choose their head; an `…Estimator` is given one.

`weight_column` is the feature that weights each example's loss and metrics. An optimizer is an Optimizer, a function
that makes one, or one of the names "Adagrad", "Adam", "Ftrl", "RMSProp" and "SGD".
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphjit.library.estimator.canned.head import Head
from graphjit.library.estimator.canned.heads import RegressionHead, classifier_head
from graphjit.library.estimator.canned.models import Deep, Linear, ModelFn, baseline_model, single_model, summed_model
from graphjit.library.estimator.estimator import Estimator
from graphjit.library.estimator.run_config import RunConfig
from graphjit.library.losses.totals import Reduction
from graphjit.ops.nn import relu

_SUM = Reduction.SUM


def _linear(head: Head, columns: Any, optimizer: Any, partitioner: Any, sparse_combiner: str) -> ModelFn:
    columns = tuple(columns or ())
    rate = 0.2 if optimizer else min(0.2, max(len(columns), 1) ** -0.5)
    return single_model(head, Linear(columns, optimizer or "Ftrl", rate, partitioner, sparse_combiner))


class LinearEstimator(Estimator):
    """A linear model of the columns."""

    def __init__(
        self, head: Head, feature_columns: Any, model_dir: Any = None, optimizer: Any = "Ftrl",
        config: RunConfig | None = None, partitioner: Any = None, sparse_combiner: str = "sum",
    ) -> None:  # fmt: skip
        super().__init__(_linear(head, feature_columns, optimizer, partitioner, sparse_combiner), model_dir, config)


class LinearClassifier(Estimator):
    """Logistic or softmax regression on the columns."""

    def __init__(
        self, feature_columns: Any, model_dir: Any = None, n_classes: int = 2, weight_column: Any = None,
        label_vocabulary: Any = None, optimizer: Any = "Ftrl", config: RunConfig | None = None, partitioner: Any = None,
        warm_start_from: Any = None, loss_reduction: str = _SUM, sparse_combiner: str = "sum",
    ) -> None:  # fmt: skip
        head = classifier_head(n_classes, weight_column, label_vocabulary, loss_reduction)
        model = _linear(head, feature_columns, optimizer, partitioner, sparse_combiner)
        super().__init__(model, model_dir, config, None, warm_start_from)


class LinearRegressor(Estimator):
    """Least squares on the columns."""

    def __init__(
        self, feature_columns: Any, model_dir: Any = None, label_dimension: int = 1, weight_column: Any = None,
        optimizer: Any = "Ftrl", config: RunConfig | None = None, partitioner: Any = None, warm_start_from: Any = None,
        loss_reduction: str = _SUM, sparse_combiner: str = "sum",
    ) -> None:  # fmt: skip
        head = RegressionHead(weight_column, label_dimension, loss_reduction)
        model = _linear(head, feature_columns, optimizer, partitioner, sparse_combiner)
        super().__init__(model, model_dir, config, None, warm_start_from)


class DNNEstimator(Estimator):
    """Dense layers of the widths `hidden_units`. `dropout` is the share of values that training drops."""

    def __init__(
        self, head: Head, hidden_units: Sequence[int], feature_columns: Any, model_dir: Any = None,
        optimizer: Any = "Adagrad", activation_fn: Any = relu, dropout: float | None = None,
        input_layer_partitioner: Any = None, config: RunConfig | None = None, warm_start_from: Any = None,
        batch_norm: bool = False,
    ) -> None:  # fmt: skip
        layers = hidden_units, activation_fn, dropout, batch_norm
        part = Deep(tuple(feature_columns or ()), optimizer, 0.05, input_layer_partitioner, *layers)
        super().__init__(single_model(head, part), model_dir, config, None, warm_start_from)


class DNNClassifier(DNNEstimator):
    def __init__(
        self, hidden_units: Sequence[int], feature_columns: Any, model_dir: Any = None, n_classes: int = 2,
        weight_column: Any = None, label_vocabulary: Any = None, optimizer: Any = "Adagrad", activation_fn: Any = relu,
        dropout: float | None = None, input_layer_partitioner: Any = None, config: RunConfig | None = None,
        warm_start_from: Any = None, loss_reduction: str = _SUM, batch_norm: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(
            classifier_head(n_classes, weight_column, label_vocabulary, loss_reduction), hidden_units, feature_columns,
            model_dir, optimizer, activation_fn, dropout, input_layer_partitioner, config, warm_start_from, batch_norm,
        )  # fmt: skip


class DNNRegressor(DNNEstimator):
    def __init__(
        self, hidden_units: Sequence[int], feature_columns: Any, model_dir: Any = None, label_dimension: int = 1,
        weight_column: Any = None, optimizer: Any = "Adagrad", activation_fn: Any = relu, dropout: float | None = None,
        input_layer_partitioner: Any = None, config: RunConfig | None = None, warm_start_from: Any = None,
        loss_reduction: str = _SUM, batch_norm: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(
            RegressionHead(weight_column, label_dimension, loss_reduction), hidden_units, feature_columns, model_dir,
            optimizer, activation_fn, dropout, input_layer_partitioner, config, warm_start_from, batch_norm,
        )  # fmt: skip


def _wide_and_deep(
    head: Head, wide_columns: Any, wide_optimizer: Any, deep_columns: Any, deep_optimizer: Any,
    hidden_units: Sequence[int] | None, activation_fn: Any, dropout: float | None, partitioner: Any, batch_norm: bool,
    sparse_combiner: str,
) -> ModelFn:  # fmt: skip
    wide, deep = tuple(wide_columns or ()), tuple(deep_columns or ())
    parts: list[Linear | Deep] = []
    if deep:
        if not hidden_units:
            raise ValueError("dnn_hidden_units must be defined when there are dnn_feature_columns")
        parts.append(Deep(deep, deep_optimizer, 0.001, partitioner, hidden_units, activation_fn, dropout, batch_norm))
    if wide:
        parts.append(Linear(wide, wide_optimizer, min(0.005, len(wide) ** -0.5), partitioner, sparse_combiner))
    if not parts:
        raise ValueError("Either linear_feature_columns or dnn_feature_columns must be defined")
    return summed_model(head, parts)


class DNNLinearCombinedEstimator(Estimator):
    """Wide and deep: the sum of a linear model and a network, each with its own columns and optimizer."""

    def __init__(
        self, head: Head, model_dir: Any = None, linear_feature_columns: Any = None, linear_optimizer: Any = "Ftrl",
        dnn_feature_columns: Any = None, dnn_optimizer: Any = "Adagrad", dnn_hidden_units: Sequence[int] | None = None,
        dnn_activation_fn: Any = relu, dnn_dropout: float | None = None, input_layer_partitioner: Any = None,
        config: RunConfig | None = None, linear_sparse_combiner: str = "sum",
    ) -> None:  # fmt: skip
        model = _wide_and_deep(
            head, linear_feature_columns, linear_optimizer, dnn_feature_columns, dnn_optimizer, dnn_hidden_units,
            dnn_activation_fn, dnn_dropout, input_layer_partitioner, False, linear_sparse_combiner,
        )  # fmt: skip
        super().__init__(model, model_dir, config)


class DNNLinearCombinedClassifier(Estimator):
    """A wide and deep classifier."""

    def __init__(
        self, model_dir: Any = None, linear_feature_columns: Any = None, linear_optimizer: Any = "Ftrl",
        dnn_feature_columns: Any = None, dnn_optimizer: Any = "Adagrad", dnn_hidden_units: Sequence[int] | None = None,
        dnn_activation_fn: Any = relu, dnn_dropout: float | None = None, n_classes: int = 2, weight_column: Any = None,
        label_vocabulary: Any = None, input_layer_partitioner: Any = None, config: RunConfig | None = None,
        warm_start_from: Any = None, loss_reduction: str = _SUM, batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:  # fmt: skip
        head = classifier_head(n_classes, weight_column, label_vocabulary, loss_reduction)
        model = _wide_and_deep(
            head, linear_feature_columns, linear_optimizer, dnn_feature_columns, dnn_optimizer, dnn_hidden_units,
            dnn_activation_fn, dnn_dropout, input_layer_partitioner, batch_norm, linear_sparse_combiner,
        )  # fmt: skip
        super().__init__(model, model_dir, config, None, warm_start_from)


class DNNLinearCombinedRegressor(Estimator):
    """A wide and deep regressor."""

    def __init__(
        self, model_dir: Any = None, linear_feature_columns: Any = None, linear_optimizer: Any = "Ftrl",
        dnn_feature_columns: Any = None, dnn_optimizer: Any = "Adagrad", dnn_hidden_units: Sequence[int] | None = None,
        dnn_activation_fn: Any = relu, dnn_dropout: float | None = None, label_dimension: int = 1,
        weight_column: Any = None, input_layer_partitioner: Any = None, config: RunConfig | None = None,
        warm_start_from: Any = None, loss_reduction: str = _SUM, batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:  # fmt: skip
        head = RegressionHead(weight_column, label_dimension, loss_reduction)
        model = _wide_and_deep(
            head, linear_feature_columns, linear_optimizer, dnn_feature_columns, dnn_optimizer, dnn_hidden_units,
            dnn_activation_fn, dnn_dropout, input_layer_partitioner, batch_norm, linear_sparse_combiner,
        )  # fmt: skip
        super().__init__(model, model_dir, config, None, warm_start_from)


class BaselineEstimator(Estimator):
    """Ignores the features, and learns the best constant."""

    def __init__(
        self, head: Head, model_dir: Any = None, optimizer: Any = "Ftrl", config: RunConfig | None = None
    ) -> None:
        super().__init__(baseline_model(head, optimizer), model_dir, config)


class BaselineClassifier(BaselineEstimator):
    def __init__(
        self, model_dir: Any = None, n_classes: int = 2, weight_column: Any = None, label_vocabulary: Any = None,
        optimizer: Any = "Ftrl", config: RunConfig | None = None, loss_reduction: str = _SUM,
    ) -> None:  # fmt: skip
        head = classifier_head(n_classes, weight_column, label_vocabulary, loss_reduction)
        super().__init__(head, model_dir, optimizer, config)


class BaselineRegressor(BaselineEstimator):
    def __init__(
        self, model_dir: Any = None, label_dimension: int = 1, weight_column: Any = None, optimizer: Any = "Ftrl",
        config: RunConfig | None = None, loss_reduction: str = _SUM,
    ) -> None:  # fmt: skip
        super().__init__(RegressionHead(weight_column, label_dimension, loss_reduction), model_dir, optimizer, config)
