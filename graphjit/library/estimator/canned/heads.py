"""The heads for regression, and for classification into two classes, one of many, or any number of many."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphjit.graph import Tensor, constant, float32, int64, string
from graphjit.library.estimator.canned.head import Predictions, SingleHead, dense_labels, labels_below
from graphjit.library.estimator.canned.keys import MetricKeys, PredictionKeys
from graphjit.library.estimator.export import ClassificationOutput, ExportOutput, RegressionOutput
from graphjit.library.losses.totals import Reduction
from graphjit.library.metrics import binary, means
from graphjit.library.metrics.streaming import Metric
from graphjit.ops import array, lookup, math, nn, sparse, strings

_LossFn = Callable[..., Tensor] | None
_PER_ELEMENT = Reduction.SUM_OVER_BATCH_SIZE


class RegressionHead(SingleHead):
    """Squared error, or `loss_fn`. The predictions are the logits, or what `inverse_link_fn` makes of them."""

    def __init__(
        self, weight_column: Any = None, label_dimension: int = 1, loss_reduction: str = _PER_ELEMENT,
        loss_fn: _LossFn = None, inverse_link_fn: Callable[[Tensor], Tensor] | None = None, name: str | None = None,
    ) -> None:  # fmt: skip
        if label_dimension < 1:
            raise ValueError(f"Invalid label_dimension {label_dimension}: it must be at least 1")
        super().__init__(label_dimension, weight_column, loss_reduction, loss_fn, name)
        self._inverse_link_fn = inverse_link_fn

    @property
    def _loss_width(self) -> int:
        return self.logits_dimension

    def _predictions(self, logits: Tensor) -> Predictions:
        if self._inverse_link_fn is None:
            return {PredictionKeys.PREDICTIONS: logits}
        return {PredictionKeys.PREDICTIONS: self._inverse_link_fn(logits), PredictionKeys.LOGITS: logits}

    def _export_outputs(self, predictions: Predictions) -> dict[str, ExportOutput]:
        return {"regression": RegressionOutput(predictions[PredictionKeys.PREDICTIONS])}

    def _labels(self, labels: Any, logits: Tensor) -> Tensor:
        return math.cast(dense_labels(labels, logits, self.logits_dimension), float32)

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        return math.squared_difference(logits, labels)

    def _metrics(self, labels: Tensor, predictions: Predictions, weights: Any) -> dict[str, Metric]:
        return {
            MetricKeys.LABEL_MEAN: means.mean(labels, weights),
            MetricKeys.PREDICTION_MEAN: means.mean(predictions[PredictionKeys.PREDICTIONS], weights),
        }


def poisson_regression_head(
    weight_column: Any = None, label_dimension: int = 1, loss_reduction: str = _PER_ELEMENT,
    compute_full_loss: bool = True, name: str | None = None,
) -> RegressionHead:  # fmt: skip
    """For counts. The logits are the logarithms of the predicted rates."""

    def loss(labels: Tensor, logits: Tensor) -> Tensor:
        return nn.log_poisson_loss(labels, logits, compute_full_loss)

    return RegressionHead(weight_column, label_dimension, loss_reduction, loss, math.exp, name)


def logistic_regression_head(
    weight_column: Any = None, loss_reduction: str = _PER_ELEMENT, name: str | None = None
) -> RegressionHead:
    """For labels anywhere from 0 to 1."""

    def loss(labels: Tensor, logits: Tensor) -> Tensor:
        return nn.sigmoid_cross_entropy_with_logits(labels=labels_below(labels, 2), logits=logits)

    return RegressionHead(weight_column, 1, loss_reduction, loss, math.sigmoid, name)


class _ClassHead(SingleHead):
    """Labels are the numbers of classes, or with a vocabulary their names."""

    def _set_classes(self, count: int, vocabulary: Any, thresholds: Sequence[float] | None = None) -> None:
        if not isinstance(vocabulary, list | tuple | None):
            raise ValueError(f"label_vocabulary should be a list or a tuple, not {type(vocabulary).__name__}")
        if not all(0 < threshold < 1 for threshold in thresholds or ()):
            raise ValueError(f"thresholds must be in (0, 1), but are {thresholds}")
        self._n_classes, self._label_vocabulary, self._thresholds = count, vocabulary, tuple(thresholds or ())

    def _class_numbers(self, labels: Tensor) -> Tensor:
        if (labels.dtype == string) != (self._label_vocabulary is not None):
            raise ValueError(f"String labels need a label_vocabulary, and no others take one: {labels!r}")
        if self._label_vocabulary is not None:
            labels = lookup.index_table_from_tensor(self._label_vocabulary, name="class_id_lookup").lookup(labels)
        return labels

    def _class_names(self) -> Tensor:
        return constant(self._label_vocabulary or list(map(str, range(self._n_classes))), string)

    def _choice(self, logits: Tensor) -> Predictions:
        """The predictions for logits with one column for each class."""
        ids = array.expand_dims(math.argmax(logits, -1, name=PredictionKeys.CLASS_IDS), -1)
        names = array.gather(self._class_names(), ids) if self._label_vocabulary else strings.as_string(ids)
        return {
            PredictionKeys.PROBABILITIES: nn.softmax(logits, name=PredictionKeys.PROBABILITIES),
            PredictionKeys.CLASS_IDS: ids,
            PredictionKeys.CLASSES: names,
            PredictionKeys.ALL_CLASS_IDS: _for_each_example(math.range(self._n_classes), logits),
            PredictionKeys.ALL_CLASSES: _for_each_example(self._class_names(), logits),
        }

    def _export_outputs(self, predictions: Predictions) -> dict[str, ExportOutput]:
        scores = predictions[PredictionKeys.PROBABILITIES]
        return {"classification": ClassificationOutput(scores, _for_each_example(self._class_names(), scores))}

    def _score_metrics(self, labels: Tensor, scores: Tensor, weights: Any) -> dict[str, Metric]:
        metrics = {
            MetricKeys.AUC: binary.auc(labels, scores, weights),
            MetricKeys.AUC_PR: binary.auc(labels, scores, weights, curve="PR"),
        }
        for threshold in self._thresholds:
            decisions = math.cast(scores >= threshold, float32)
            metrics[MetricKeys.ACCURACY_AT_THRESHOLD % threshold] = means.accuracy(labels, decisions, weights)
            for key, metric in [
                (MetricKeys.PRECISION_AT_THRESHOLD, binary.precision_at_thresholds),
                (MetricKeys.RECALL_AT_THRESHOLD, binary.recall_at_thresholds),
            ]:
                value, update = metric(labels, scores, [threshold], weights)
                metrics[key % threshold] = value[0], update[0]
        return metrics


def _for_each_example(row: Tensor, batch: Tensor) -> Tensor:
    return array.tile(array.expand_dims(row, 0), [array.shape(batch)[0], 1])


class MultiClassHead(_ClassHead):
    """Softmax cross-entropy, for one class of three or more."""

    def __init__(
        self, n_classes: int, weight_column: Any = None, label_vocabulary: Any = None,
        loss_reduction: str = _PER_ELEMENT, loss_fn: _LossFn = None, name: str | None = None,
    ) -> None:  # fmt: skip
        if n_classes is None or n_classes <= 2:
            raise ValueError(f"n_classes must be > 2, not {n_classes}; two classes take the binary head")
        super().__init__(n_classes, weight_column, loss_reduction, loss_fn, name)
        self._set_classes(n_classes, label_vocabulary)

    def _predictions(self, logits: Tensor) -> Predictions:
        return {PredictionKeys.LOGITS: logits} | self._choice(logits)

    def _labels(self, labels: Any, logits: Tensor) -> Tensor:
        numbers = self._class_numbers(dense_labels(labels, logits, 1))
        if not numbers.dtype.is_integer:
            raise ValueError(f"Labels dtype should be integer, not {numbers.dtype.name}")
        return labels_below(numbers, self._n_classes)

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        return nn.sparse_softmax_cross_entropy_with_logits(labels=labels[..., 0], logits=logits)[..., None]

    def _metrics(self, labels: Tensor, predictions: Predictions, weights: Any) -> dict[str, Metric]:
        return {MetricKeys.ACCURACY: means.accuracy(labels, predictions[PredictionKeys.CLASS_IDS], weights)}


class BinaryClassHead(_ClassHead):
    """Sigmoid cross-entropy of one logit. Each of `thresholds` adds an accuracy, a precision and a recall."""

    def __init__(
        self, weight_column: Any = None, thresholds: Sequence[float] | None = None, label_vocabulary: Any = None,
        loss_reduction: str = _PER_ELEMENT, loss_fn: _LossFn = None, name: str | None = None,
    ) -> None:  # fmt: skip
        super().__init__(1, weight_column, loss_reduction, loss_fn, name)
        self._set_classes(2, label_vocabulary, thresholds)

    def _predictions(self, logits: Tensor) -> Predictions:
        logistic = math.sigmoid(logits, PredictionKeys.LOGISTIC)
        both = array.concat([array.zeros_like(logits), logits], -1, "two_class_logits")
        return {PredictionKeys.LOGITS: logits, PredictionKeys.LOGISTIC: logistic} | self._choice(both)

    def _export_outputs(self, predictions: Predictions) -> dict[str, ExportOutput]:
        regression = RegressionOutput(predictions[PredictionKeys.LOGISTIC])
        return super()._export_outputs(predictions) | {"regression": regression}

    def _labels(self, labels: Any, logits: Tensor) -> Tensor:
        return labels_below(math.cast(self._class_numbers(dense_labels(labels, logits, 1)), float32), 2)

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        return nn.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits)

    def _metrics(self, labels: Tensor, predictions: Predictions, weights: Any) -> dict[str, Metric]:
        scores, ids = predictions[PredictionKeys.LOGISTIC], predictions[PredictionKeys.CLASS_IDS]
        share, update = means.mean(labels, weights)
        return self._score_metrics(labels, scores, weights) | {
            MetricKeys.ACCURACY: means.accuracy(labels, ids, weights),
            MetricKeys.PRECISION: binary.precision(labels, ids, weights),
            MetricKeys.RECALL: binary.recall(labels, ids, weights),
            MetricKeys.PREDICTION_MEAN: means.mean(scores, weights),
            MetricKeys.LABEL_MEAN: (share, update),
            MetricKeys.ACCURACY_BASELINE: (math.maximum(share, 1 - share), math.maximum(update, 1 - update)),
        }


class MultiLabelHead(_ClassHead):
    """The mean sigmoid cross-entropy over the classes. Labels are rows of 0 and 1, or a SparseTensor of classes."""

    def __init__(
        self, n_classes: int, weight_column: Any = None, thresholds: Sequence[float] | None = None,
        label_vocabulary: Any = None, loss_reduction: str = _PER_ELEMENT, loss_fn: _LossFn = None,
        classes_for_class_based_metrics: Sequence[int | str] | None = None, name: str | None = None,
    ) -> None:  # fmt: skip
        if n_classes is None or n_classes < 2:
            raise ValueError(f"n_classes must be > 1, not {n_classes}")
        super().__init__(n_classes, weight_column, loss_reduction, loss_fn, name)
        self._set_classes(n_classes, label_vocabulary, thresholds)
        if label_vocabulary is not None and len(label_vocabulary) != n_classes:
            raise ValueError(f"label_vocabulary has {len(label_vocabulary)} names, but n_classes is {n_classes}")
        numbers = {x: x for x in range(n_classes)} | {word: x for x, word in enumerate(label_vocabulary or ())}
        chosen = () if classes_for_class_based_metrics is None else classes_for_class_based_metrics
        if unknown := [x for x in chosen if x not in numbers]:
            raise ValueError(f"classes_for_class_based_metrics has {unknown}, which are not among the classes")
        self._watched_classes = [numbers[x] for x in chosen]

    def _predictions(self, logits: Tensor) -> Predictions:
        probabilities = math.sigmoid(logits, PredictionKeys.PROBABILITIES)
        return {PredictionKeys.LOGITS: logits, PredictionKeys.PROBABILITIES: probabilities}

    def _labels(self, labels: Any, logits: Tensor) -> Tensor:
        if isinstance(labels, sparse.SparseTensor):
            numbers = self._class_numbers(labels.values) if labels.dtype == string else labels.values
            ids = sparse.SparseTensor(labels.indices, labels_below(numbers, self._n_classes), labels.dense_shape)
            labels = math.cast(sparse.sparse_to_indicator(ids, self._n_classes), int64)
        return labels_below(dense_labels(labels, logits, self._n_classes), 2)

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        each = nn.sigmoid_cross_entropy_with_logits(labels=math.cast(labels, logits.dtype), logits=logits)
        return math.reduce_mean(each, -1, keepdims=True)

    def _metrics(self, labels: Tensor, predictions: Predictions, weights: Any) -> dict[str, Metric]:
        all_scores = predictions[PredictionKeys.PROBABILITIES]
        metrics = self._score_metrics(labels, all_scores, weights)
        for number in self._watched_classes:
            name = self._label_vocabulary[number] if self._label_vocabulary else f"class{number}"
            truth, scores = labels[..., number : number + 1], all_scores[..., number : number + 1]
            metrics[MetricKeys.PROBABILITY_MEAN_AT_NAME % name] = means.mean(scores, weights)
            metrics[MetricKeys.AUC_AT_NAME % name] = binary.auc(truth, scores, weights)
            metrics[MetricKeys.AUC_PR_AT_NAME % name] = binary.auc(truth, scores, weights, curve="PR")
        return metrics


def classifier_head(n_classes: int, weight_column: Any, label_vocabulary: Any, loss_reduction: str) -> SingleHead:
    if n_classes == 2:
        return BinaryClassHead(weight_column, None, label_vocabulary, loss_reduction)
    return MultiClassHead(n_classes, weight_column, label_vocabulary, loss_reduction)
