"""`tf.contrib.metrics`: the streaming metrics of `tf.metrics` under their older names, with predictions first."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, float32, float64, int32, int64, name_scope, string
from graphjit.library.metrics import binary, means, ranking, streaming
from graphjit.library.variables import variable_scope
from graphjit.ops import array, control, math, state

_Metric = Callable[..., tuple[Any, Any]]


def _predictions_first(metric: _Metric) -> _Metric:
    labels, predictions, *rest = inspect.signature(metric).parameters.values()
    newer = ("summation_method", "thresholds") if metric is binary.auc else ()
    signature = inspect.Signature([predictions, labels, *(p for p in rest if p.name not in newer)])

    def reordered(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        return metric(**signature.bind(*args, **kwargs).arguments)

    reordered.__doc__, reordered.__signature__ = metric.__doc__, signature  # type: ignore[attr-defined]
    return reordered


def _counter_at_thresholds(outcome: str) -> _Metric:
    def metric(predictions: Any, labels: Any, thresholds: Any, weights: Any = None) -> tuple[Any, Any]:
        """For each threshold, the total weight with this outcome. It opens no scope, and takes any scores."""
        (total,) = binary.counts_at(thresholds, [outcome], labels, predictions, weights, are_probabilities=False)
        return total.variable, total.updated

    return metric


streaming_mean, streaming_mean_tensor = means.mean, means.mean_tensor
streaming_percentage_less = means.percentage_below
streaming_accuracy = _predictions_first(means.accuracy)
streaming_auc = _predictions_first(binary.auc)
streaming_precision = _predictions_first(binary.precision)
streaming_recall = _predictions_first(binary.recall)
streaming_true_positives = _predictions_first(binary.true_positives)
streaming_true_negatives = _predictions_first(binary.true_negatives)
streaming_false_positives = _predictions_first(binary.false_positives)
streaming_false_negatives = _predictions_first(binary.false_negatives)
streaming_precision_at_thresholds = _predictions_first(binary.precision_at_thresholds)
streaming_recall_at_thresholds = _predictions_first(binary.recall_at_thresholds)
streaming_true_positives_at_thresholds = _counter_at_thresholds("true_positives")
streaming_true_negatives_at_thresholds = _counter_at_thresholds("true_negatives")
streaming_false_positives_at_thresholds = _counter_at_thresholds("false_positives")
streaming_false_negatives_at_thresholds = _counter_at_thresholds("false_negatives")
streaming_mean_absolute_error = _predictions_first(means.mean_absolute_error)
streaming_mean_relative_error = _predictions_first(means.mean_relative_error)
streaming_mean_squared_error = _predictions_first(means.mean_squared_error)
streaming_root_mean_squared_error = _predictions_first(means.root_mean_squared_error)
streaming_mean_cosine_distance = _predictions_first(means.mean_cosine_distance)
streaming_mean_iou = _predictions_first(means.mean_iou)
streaming_sensitivity_at_specificity = _predictions_first(binary.sensitivity_at_specificity)
streaming_specificity_at_sensitivity = _predictions_first(binary.specificity_at_sensitivity)
streaming_sparse_precision_at_k = _predictions_first(ranking.precision_at_k)
streaming_sparse_recall_at_k = _predictions_first(ranking.recall_at_k)
streaming_sparse_average_precision_at_k = _predictions_first(ranking.average_precision_at_k)
streaming_false_positive_rate = _predictions_first(binary.hit_rate("false_positive_rate", binary.TN, binary.FP))
streaming_false_negative_rate = _predictions_first(binary.hit_rate("false_negative_rate", binary.TP, binary.FN))


def streaming_sparse_precision_at_top_k(
    top_k_predictions: Any, labels: Any, class_id: int | None = None, weights: Any = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> tuple[Any, Any]:  # fmt: skip
    collections = metrics_collections, updates_collections
    return ranking.precision_at_top_k(labels, top_k_predictions, None, class_id, weights, *collections, name)


def sparse_recall_at_top_k(
    labels: Any, top_k_predictions: Any, class_id: int | None = None, weights: Any = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> tuple[Any, Any]:  # fmt: skip
    collections = metrics_collections, updates_collections
    return ranking.recall_at_top_k(labels, top_k_predictions, None, class_id, weights, *collections, name)


def streaming_sparse_average_precision_at_top_k(
    top_k_predictions: Any, labels: Any, weights: Any = None, metrics_collections: Any = None,
    updates_collections: Any = None, name: str | None = None,
) -> tuple[Any, Any]:  # fmt: skip
    collections = metrics_collections, updates_collections
    return ranking.average_precision_at_top_k(labels, top_k_predictions, weights, *collections, name)


def count(
    values: Any, weights: Any = None, metrics_collections: Any = None, updates_collections: Any = None,
    name: str | None = None,
) -> tuple[Any, Any]:  # fmt: skip
    """The number of values, or their total weight."""
    with variable_scope(name, "count", [values, weights]):
        values = convert_to_tensor(values)
        amount = array.size(values) if weights is None else math.reduce_sum(streaming.weights_for(values, weights))
        total = streaming.running_total("count", control.with_dependencies([values], math.cast(amount, float32)))
        return streaming.publish(streaming.itself(total), metrics_collections, updates_collections)


def _kappa(agreed: Tensor, predicted: Tensor, labelled: Tensor, name: str) -> Tensor:
    agreed, predicted, labelled = (math.cast(x, float64) for x in (agreed, predicted, labelled))
    total = math.reduce_sum(predicted)
    by_chance = math.reduce_sum(math.div_no_nan(predicted * labelled, total))
    return math.div_no_nan(math.reduce_sum(agreed) - by_chance, total - by_chance, name)


def cohen_kappa(
    labels: Any, predictions_idx: Any, num_classes: int, weights: Any = None, metrics_collections: Any = None,
    updates_collections: Any = None, name: str | None = None,
) -> tuple[Any, Any]:  # fmt: skip
    """How far the predicted classes agree with the labels beyond chance: 1 is fully, and 0 not at all."""
    if num_classes < 2:
        raise ValueError(f"num_classes must be >= 2, not {num_classes}")
    with variable_scope(name, "cohen_kappa", [labels, predictions_idx, weights]):
        labels, predictions = streaming.aligned(labels, predictions_idx)
        labels.shape.with_rank_at_most(2)
        dtype = int64 if weights is None or convert_to_tensor(weights).dtype.is_integer else float32
        shares = math.cast(streaming.weights_for(predictions, weights), dtype)
        labels, predictions, shares = (array.reshape(x, [-1]) for x in (labels, predictions, shares))
        table = math.confusion_matrix(labels, predictions, num_classes, dtype, weights=shares)
        sums = {"po": array.diag_part(table), "pe_row": math.reduce_sum(table, 0), "pe_col": math.reduce_sum(table, 1)}
        totals = [streaming.running_total(label, amount, [num_classes]) for label, amount in sums.items()]
        return streaming.publish(streaming.derive(_kappa, totals), metrics_collections, updates_collections)


def streaming_recall_at_k(
    predictions: Any, labels: Any, k: int, weights: Any = None, metrics_collections: Any = None,
    updates_collections: Any = None, name: str | None = None,
) -> tuple[Any, Any]:  # fmt: skip
    """How often the label is among the `k` greatest predictions."""
    hits = math.cast(math.in_top_k(predictions, labels, k), float32)
    return means.mean(hits, weights, metrics_collections, updates_collections, name or f"recall_at_{k}")


def _sample_covariance(count: Any, comoment: Any, name: str) -> Tensor:
    return array.where(count > 1, comoment / (count - 1), float("nan"), name=name)


def streaming_covariance(
    predictions: Any, labels: Any, weights: Any = None, metrics_collections: Any = None,
    updates_collections: Any = None, name: str | None = None,
) -> tuple[Any, Any]:  # fmt: skip
    """The unbiased covariance. Batches are merged by their means, as in Chan, Golub and LeVeque's pairwise update."""
    with variable_scope(name, "covariance", [predictions, labels, weights]):
        y, x = streaming.aligned(labels, predictions, float32)
        weights = streaming.weights_for(x, weights)
        size = math.reduce_sum(weights)
        count = streaming.running_total("count", size)
        share = math.div_no_nan(size, count.updated)  # of this batch in all that has been seen
        within, between, moves = weights, (count.updated - size) * share, []
        for label, values in ("mean_prediction", x), ("mean_label", y):
            mean = streaming.metric_variable([], float32, name=label)
            batch_mean = math.div_no_nan(math.reduce_sum(weights * values), size)
            gap = batch_mean - mean
            within, between = within * (values - batch_mean), between * gap
            moves.append(state.assign_add(mean, gap * share))
        comoment = streaming.running_total(
            "comoment", control.with_dependencies(moves, math.reduce_sum(within) + between)
        )
        result = streaming.derive(_sample_covariance, [count, comoment], ("covariance", "update_op"))
    return streaming.publish(result, metrics_collections, updates_collections)


def streaming_pearson_correlation(
    predictions: Any, labels: Any, weights: Any = None, metrics_collections: Any = None,
    updates_collections: Any = None, name: str | None = None,
) -> tuple[Any, Any]:  # fmt: skip
    """The covariance over the product of the standard deviations."""

    def correlation(xy: Tensor, xx: Tensor, yy: Tensor, name: str) -> Tensor:
        return math.truediv(xy, math.sqrt(xx) * math.sqrt(yy), name=name)

    with variable_scope(name, "pearson_r", [predictions, labels, weights]):
        y, x = streaming.aligned(labels, predictions)
        pairs = {"covariance": (x, y), "variance_predictions": (x, x), "variance_labels": (y, y)}
        parts = [streaming.Total(*streaming_covariance(*pair, weights, name=label)) for label, pair in pairs.items()]
        result = streaming.derive(correlation, parts, ("pearson_r", "update_op"))
    return streaming.publish(result, metrics_collections, updates_collections)


def accuracy(predictions: Any, labels: Any, weights: Any = None, name: str | None = None) -> Tensor:
    """The weighted share of equal elements in this batch alone."""
    with name_scope(name, "accuracy", [predictions, labels]):
        predictions, labels = convert_to_tensor(predictions), convert_to_tensor(labels)
        if not (labels.dtype.is_integer or labels.dtype.is_bool or labels.dtype == string):
            raise ValueError(f"Labels must be integers, bools or strings, not {labels.dtype.name}")
        if predictions.dtype != labels.dtype:
            raise ValueError(f"The predictions are {predictions.dtype.name}, but the labels are {labels.dtype.name}")
        hits = math.cast(math.equal(predictions, labels), float32)
        if weights is None:
            return math.reduce_mean(hits)
        return math.reduce_sum(hits * weights) / math.reduce_sum(array.ones_like(hits) * weights)


def confusion_matrix(
    labels: Any, predictions: Any, num_classes: Any = None, dtype: Any = int32, name: str | None = None,
    weights: Any = None,
) -> Tensor:  # fmt: skip
    return math.confusion_matrix(labels, predictions, num_classes=num_classes, dtype=dtype, name=name, weights=weights)


def aggregate_metrics(*value_update_tuples: tuple[Any, Any]) -> tuple[list[Any], list[Any]]:
    """The metrics' values, and their updates."""
    if not value_update_tuples:
        raise ValueError("aggregate_metrics needs at least one metric")
    return [value for value, _ in value_update_tuples], [update for _, update in value_update_tuples]


def aggregate_metric_map(names_to_tuples: Mapping[str, tuple[Any, Any]]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The metrics' values by name, and their updates by name."""
    values, updates = aggregate_metrics(*names_to_tuples.values())
    return dict(zip(names_to_tuples, values)), dict(zip(names_to_tuples, updates))
