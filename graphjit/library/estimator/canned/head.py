"""A head makes an EstimatorSpec of a model's logits: the predictions, the loss, the metrics and the training op.

Logits have the shape [batch, ..., logits_dimension]. Labels and weights may lack a last axis of size 1.
"""

from __future__ import annotations

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from graphjit.graph import GraphKeys, Tensor, TensorShape, convert_to_tensor, float32, get_collection, name_scope
from graphjit.library.estimator.calling import call_with, parameters
from graphjit.library.estimator.canned.keys import MetricKeys
from graphjit.library.estimator.export import ExportOutput, PredictOutput
from graphjit.library.estimator.model_fn import EstimatorSpec, ModeKeys
from graphjit.library.feature_column.columns import Features
from graphjit.library.feature_column.numeric import NumericColumn, numeric_column
from graphjit.library.losses.totals import Reduction, compute_weighted_loss
from graphjit.library.metrics import means
from graphjit.library.metrics.streaming import Metric
from graphjit.library.train.steps import get_global_step
from graphjit.ops import array, control, math, sparse, summaries

Predictions = dict[Any, Tensor]


class LossSpec(NamedTuple):
    training_loss: Tensor
    unreduced_loss: Any
    weights: Any
    processed_labels: Any


class Head(abc.ABC):
    @property
    @abc.abstractmethod
    def name(self) -> str | None:
        """Ends the keys of the head's metrics and summaries."""

    @property
    @abc.abstractmethod
    def logits_dimension(self) -> int:
        """The size of the logits' last axis."""

    @abc.abstractmethod
    def create_loss(self, features: Any, mode: str, logits: Any, labels: Any) -> LossSpec:
        """The loss, and what it was computed from."""

    @abc.abstractmethod
    def create_estimator_spec(
        self, features: Any, mode: str, logits: Any, labels: Any = None, optimizer: Any = None,
        train_op_fn: Callable[[Tensor], Any] | None = None, regularization_losses: Sequence[Tensor] | None = None,
    ) -> EstimatorSpec:  # fmt: skip
        """Training needs either an `optimizer`, or a `train_op_fn` that is given the loss."""


def train_op_for(loss: Tensor, optimizer: Any, train_op_fn: Callable[[Tensor], Any] | None) -> Any:
    """It also runs the graph's update ops, such as those of batch normalization."""
    if (optimizer is None) == (train_op_fn is None):
        raise ValueError(f"train_op_fn and optimizer cannot both be {'None' if optimizer is None else 'set'}")
    step = optimizer.minimize(loss, global_step=get_global_step()) if train_op_fn is None else train_op_fn(loss)
    updates = get_collection(GraphKeys.UPDATE_OPS)
    return control.group(step, *updates) if updates else step


def shaped_like_logits(values: Tensor, logits: Tensor, widths: Sequence[int], what: str) -> Tensor:
    """Requires the leading axes of the logits, and a last axis of one of these sizes."""
    if None not in (values.shape.rank, logits.shape.rank) and len(values.shape) == len(logits.shape) - 1:
        values = array.expand_dims(values, -1)
    fault = f"{what} shape must be [D0, D1, ... DN, {' or '.join(map(str, dict.fromkeys(widths)))}]"
    if values.shape.rank and values.shape[-1].value not in (None, *widths):
        raise ValueError(f"Mismatched {what} shape {values.shape}: the {fault}. Check n_classes or label_dimension")
    sizes, wanted = array.shape(values), array.shape(logits)
    same_rank = control.Assert(math.equal(array.size(sizes), array.size(wanted)), [fault, sizes, wanted])
    sizes = control.with_dependencies([same_rank], sizes)
    fits = math.reduce_all(math.equal(sizes[:-1], wanted[:-1])) & math.reduce_any(math.equal(sizes[-1], list(widths)))
    return control.with_dependencies([control.Assert(fits, [fault, sizes, "for logits of", wanted])], values)


def dense_labels(labels: Any, logits: Tensor, width: int) -> Tensor:
    if labels is None:
        raise ValueError("You must provide a labels Tensor: have input_fn return (features, labels)")
    labels = sparse.convert_to_tensor_or_sparse_tensor(labels)
    if isinstance(labels, sparse.SparseTensor):
        raise ValueError("SparseTensor labels are not supported by this head; use tf.sparse.to_dense")
    return shaped_like_logits(labels, logits, [width], "labels")


def labels_below(labels: Tensor, n_classes: int) -> Tensor:
    checks = [
        control.Assert(math.reduce_all(labels <= n_classes - 1), ["Labels must <= n_classes - 1, but are", labels]),
        control.Assert(math.reduce_all(labels >= 0), ["Labels must >= 0, but are", labels]),
    ]
    return control.with_dependencies(checks, labels)


class SingleHead(Head):
    """A subclass says what the predictions, the labels and each example's loss are."""

    def __init__(
        self, logits_dimension: int, weight_column: str | NumericColumn | None, loss_reduction: str,
        loss_fn: Callable[..., Tensor] | None, name: str | None,
    ) -> None:  # fmt: skip
        if loss_reduction not in Reduction.all() or loss_reduction == Reduction.NONE:
            raise ValueError(f"Invalid loss_reduction {loss_reduction!r}: a head needs one that gives a scalar")
        if loss_fn is not None and set(parameters(loss_fn)) - {"features"} != {"labels", "logits"}:
            raise ValueError(f"loss_fn must take labels, logits and perhaps features, not {parameters(loss_fn)}")
        if not isinstance(weight_column, str | NumericColumn | None):
            raise TypeError(f"Weight column must be either a string or a numeric column, not {weight_column!r}")
        self._weight_column = numeric_column(weight_column) if isinstance(weight_column, str) else weight_column
        self._logits_dimension, self._name = logits_dimension, name
        self._loss_reduction, self._loss_fn = loss_reduction, loss_fn

    @property
    def name(self) -> str | None:
        return self._name

    @property
    def logits_dimension(self) -> int:
        return self._logits_dimension

    @property
    def _loss_width(self) -> int:
        """How many losses an example has."""
        return 1

    @abc.abstractmethod
    def _predictions(self, logits: Tensor) -> Predictions: ...

    @abc.abstractmethod
    def _export_outputs(self, predictions: Predictions) -> dict[str, ExportOutput]:
        """The first is the default."""

    @abc.abstractmethod
    def _labels(self, labels: Any, logits: Tensor) -> Tensor: ...

    @abc.abstractmethod
    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor: ...

    @abc.abstractmethod
    def _metrics(self, labels: Tensor, predictions: Predictions, weights: Any) -> dict[str, Metric]: ...

    def _key(self, key: str) -> str:
        return f"{key}/{self._name}" if self._name else key

    def _checked_logits(self, logits: Any) -> Tensor:
        logits = math.cast(convert_to_tensor(logits), float32)
        fault = f"logits shape must be [D0, D1, ... DN, logits_dimension], and that is {self.logits_dimension}"
        if logits.shape.rank is not None:
            if logits.shape.rank < 2 or not logits.shape[-1:].is_compatible_with(TensorShape([self.logits_dimension])):
                raise ValueError(f"{fault}, but it is {logits.shape}")
            if logits.shape[-1].value is not None:
                return logits
        sizes = array.shape(logits)
        fits = (array.size(sizes) >= 2) & math.reduce_all(math.equal(sizes[-1:], self.logits_dimension))
        return control.with_dependencies([control.Assert(fits, [fault, sizes])], logits)

    def _weights(self, features: Mapping[str, Any], logits: Tensor) -> Any:
        if self._weight_column is None:
            return 1.0
        return shaped_like_logits(Features(features).get(self._weight_column), logits, [1, self._loss_width], "weights")

    def create_loss(self, features: Any, mode: str, logits: Any, labels: Any) -> LossSpec:
        logits = convert_to_tensor(logits)
        labels = self._labels(labels, logits)
        if self._loss_fn is None:
            losses = self._losses(labels, logits)
        else:
            given = call_with(self._loss_fn, labels=labels, logits=logits, features=features)
            losses = shaped_like_logits(given, logits, [self._loss_width], "loss_fn's")
        weights = self._weights(features, logits)
        return LossSpec(compute_weighted_loss(losses, weights, reduction=self._loss_reduction), losses, weights, labels)

    def create_estimator_spec(
        self, features: Any, mode: str, logits: Any, labels: Any = None, optimizer: Any = None,
        train_op_fn: Callable[[Tensor], Any] | None = None, regularization_losses: Sequence[Tensor] | None = None,
    ) -> EstimatorSpec:  # fmt: skip
        with name_scope(self._name, "head"):
            logits = self._checked_logits(logits)
            with name_scope(None, "predictions"):
                predictions = self._predictions(logits)
            if mode == ModeKeys.PREDICT:
                outputs = self._export_outputs(predictions) | {"predict": PredictOutput(predictions)}
                outputs["serving_default"] = next(iter(outputs.values()))
                return EstimatorSpec(mode, predictions, export_outputs=outputs)
            fit = self.create_loss(features, mode, logits, labels)
            penalty = math.add_n(list(regularization_losses)) if regularization_losses else None
            loss = fit.training_loss if penalty is None else fit.training_loss + penalty
            if mode == ModeKeys.EVAL:
                return EstimatorSpec(mode, predictions, loss, None, self._all_metrics(fit, predictions, penalty))
            train_op = train_op_for(loss, optimizer, train_op_fn)
            watched = {MetricKeys.LOSS: loss, MetricKeys.LOSS_MEAN: None, MetricKeys.LOSS_REGULARIZATION: penalty}
            if self._loss_reduction == Reduction.SUM:
                total_weight = math.reduce_sum(fit.weights * array.ones_like(fit.unreduced_loss))
                watched[MetricKeys.LOSS_MEAN] = fit.training_loss / total_weight
        with name_scope(""):
            for key, value in watched.items():
                if value is not None:
                    summaries.scalar(self._key(key), value)
        return EstimatorSpec(ModeKeys.TRAIN, predictions, loss, train_op)

    def _all_metrics(self, fit: LossSpec, predictions: Predictions, penalty: Tensor | None) -> dict[str, Metric]:
        with name_scope(None, "metrics"):
            metrics = self._metrics(fit.processed_labels, predictions, fit.weights)
            metrics[MetricKeys.LOSS_MEAN] = means.mean(fit.unreduced_loss, fit.weights)
            if penalty is not None:
                metrics[MetricKeys.LOSS_REGULARIZATION] = means.mean(penalty)
        return {self._key(key): metric for key, metric in metrics.items()}
