"""The models and the heads of `contrib.learn`'s ready-made estimators. Their losses are means over the batch."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from graphjit.graph import Tensor, constant, convert_to_tensor, float32, name_scope
from graphjit.library.contrib.layers.core import dropout, fully_connected
from graphjit.library.contrib.layers.feature_column import _FeatureColumn
from graphjit.library.contrib.layers.feature_column_ops import (
    input_from_feature_columns,
    weighted_sum_from_feature_columns,
)
from graphjit.library.contrib.learn.model_fn import ModelFnOps, PredictionKey
from graphjit.library.contrib.learn.modes import ModeKeys
from graphjit.library.estimator.canned.logits import summarize_layer
from graphjit.library.feature_column.models import input_layer, linear_model
from graphjit.library.metrics import binary, means
from graphjit.library.variables import fixed_size_partitioner, trainable_variables, variable_scope
from graphjit.ops import array, lookup, math, nn, summaries

_Features = Mapping[str, Any]
_ACTIVATIONS = {"relu": nn.relu, "tanh": math.tanh, "sigmoid": math.sigmoid}


def one_part(name: str) -> variable_scope:
    """TensorFlow partitions each variable into one part, and the names of the optimizers' slots show it."""
    return variable_scope(name, partitioner=fixed_size_partitioner(1))


def _are_old(columns: Sequence[Any]) -> bool:
    return all(isinstance(column, _FeatureColumn) for column in columns)


def linear_logits(features: _Features, columns: Sequence[Any], units: int, scope: Any) -> Tensor:
    if _are_old(columns):
        return weighted_sum_from_feature_columns(features, columns, units, scope=scope)[0]
    return linear_model(features, columns, units)


@dataclass(frozen=True)
class Network:
    columns: tuple[Any, ...]
    hidden_units: Sequence[int]
    activation_fn: Any
    dropout: float | None
    embedding_lr_multipliers: Mapping[Any, float] | None

    def logits(self, features: _Features, mode: str, units: int) -> Tensor:
        with variable_scope("input_from_feature_columns") as scope:
            if _are_old(self.columns):
                values = input_from_feature_columns(features, self.columns, scope=scope)
            else:
                values = input_layer(features, self.columns)
        activation = _ACTIVATIONS[self.activation_fn] if isinstance(self.activation_fn, str) else self.activation_fn
        for number, width in enumerate(self.hidden_units):
            with variable_scope(f"hiddenlayer_{number}") as scope:
                values = fully_connected(values, width, activation, scope=scope)
                if self.dropout is not None and mode == ModeKeys.TRAIN:
                    values = dropout(values, 1.0 - self.dropout)
            summarize_layer(values, scope.name)
        with variable_scope("logits") as scope:
            return fully_connected(values, units, None, scope=scope)

    def gradient_multipliers(self) -> dict[Any, float]:
        found: dict[Any, float] = {}
        for column, factor in (self.embedding_lr_multipliers or {}).items():
            if not (tables := trainable_variables(f"dnn/input_from_feature_columns/{column.name}/")):
                raise ValueError(f"embedding_lr_multipliers has '{column.name}', which is no embedding of the model")
            found |= dict.fromkeys(tables, factor)
        return found


@dataclass(frozen=True)
class Head:
    """For regression if `n_classes` is None."""

    n_classes: int | None
    weight_column_name: str | None
    label_dimension: int = 1
    label_keys: Sequence[str] | None = None

    @property
    def logits_dimension(self) -> int:
        return self.label_dimension if self.n_classes in (None, 2) else self.n_classes or 0

    def _predictions(self, logits: Tensor) -> dict[str, Tensor]:
        if self.n_classes is None:
            return {PredictionKey.SCORES: logits[:, 0] if self.label_dimension == 1 else logits}
        found = {PredictionKey.LOGITS: logits}
        if self.n_classes == 2:
            found[PredictionKey.LOGISTIC] = math.sigmoid(logits)
            logits = array.concat([array.zeros_like(logits), logits], 1)
        ids = math.argmax(logits, 1)
        classes = array.gather(constant(list(self.label_keys)), ids) if self.label_keys else ids
        return found | {PredictionKey.PROBABILITIES: nn.softmax(logits), PredictionKey.CLASSES: classes}

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        if self.n_classes is None:
            logits.shape.assert_is_compatible_with(labels.shape)
            return math.squared_difference(logits, math.cast(labels, float32))
        if self.n_classes == 2:
            return nn.sigmoid_cross_entropy_with_logits(labels=math.cast(labels, float32), logits=logits)
        ids = lookup.index_table_from_tensor(self.label_keys).lookup(labels) if self.label_keys else labels
        if not ids.dtype.is_integer:
            raise ValueError(f"Labels' dtype should be integer, not {ids.dtype.name}")
        return nn.sparse_softmax_cross_entropy_with_logits(labels=array.squeeze(ids, [1]), logits=logits)[:, None]

    def _metrics(self, labels: Tensor, predictions: Mapping[str, Tensor], weights: Any) -> dict[str, Any]:
        if self.n_classes is None:
            return {}
        metrics = {"accuracy": means.accuracy(labels, predictions[PredictionKey.CLASSES], weights)}
        if self.n_classes > 2:
            return metrics
        scores, share = predictions[PredictionKey.LOGISTIC], means.mean(labels, weights)
        for name, metric in ("precision", binary.precision_at_thresholds), ("recall", binary.recall_at_thresholds):
            value, update = metric(labels, scores, [0.5], weights)
            metrics[f"{name}/positive_threshold_0.500000_mean"] = value[0], update[0]
        return metrics | {
            "accuracy/threshold_0.500000_mean": means.accuracy(labels, math.cast(scores >= 0.5, float32), weights),
            "accuracy/baseline_label_mean": share,
            "labels/actual_label_mean": share,
            "labels/prediction_mean": means.mean(scores, weights),
            "auc": binary.auc(labels, scores, weights),
            "auc_precision_recall": binary.auc(labels, scores, weights, curve="PR"),
        }

    def model_fn_ops(
        self, features: _Features, labels: Any, mode: str, logits: Tensor, train: Callable[[Tensor], Any]
    ) -> ModelFnOps:
        predictions = self._predictions(logits)
        if mode == ModeKeys.INFER:
            return ModelFnOps(mode, predictions)
        labels = _as_column(labels)
        losses = self._losses(labels, logits)
        weights = array.ones_like(losses)
        if self.weight_column_name:
            weights *= math.cast(_as_column(features[self.weight_column_name]), float32)
        average = math.reduce_sum(losses * weights) / math.reduce_sum(weights)
        if mode == ModeKeys.EVAL:
            return ModelFnOps(mode, predictions, average, None, self._metrics(labels, predictions, weights))
        with name_scope(""):
            summaries.scalar("loss", average)
        loss = math.reduce_mean(losses * weights)
        kind = {None: "regression", 2: "binary_logistic"}.get(self.n_classes, "multi_class")
        with variable_scope(f"{kind}_head"):  # the optimizers' variables are named for it
            return ModelFnOps(mode, predictions, loss, train(loss))


def _as_column(values: Any) -> Tensor:
    values = convert_to_tensor(values)
    return values[:, None] if values.shape.rank == 1 else values
