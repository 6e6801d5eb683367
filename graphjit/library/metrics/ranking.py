"""Metrics of the k classes that score highest, against a set of labels for each example. They count in float64."""

from __future__ import annotations

from typing import Any, NamedTuple

from graphjit.graph import Tensor, as_dtype, convert_to_tensor, float64, int32, int64, name_scope
from graphjit.library.losses.alignment import broadcast_weights, expanded_against
from graphjit.library.metrics.streaming import Metric, derive, publish, running_total
from graphjit.ops import array, math


class _ClassSets(NamedTuple):
    """A set of classes for each example, along the last axis. `counted` is false for padding and for repeats."""

    classes: Tensor
    counted: Tensor

    def found_in(self, other: _ClassSets) -> Tensor:
        same = math.equal(self.classes[..., None], other.classes[..., None, :])
        return self.counted & math.reduce_any(same & other.counted[..., None, :], -1)

    def without_repeats(self) -> _ClassSets:
        places = math.range(array.shape(self.classes)[-1])
        earlier = (places < places[:, None]) & self.counted[..., None, :]
        repeats = math.reduce_any(earlier & math.equal(self.classes[..., None], self.classes[..., None, :]), -1)
        return _ClassSets(self.classes, self.counted & ~repeats)

    def only(self, class_id: Any) -> _ClassSets:
        if class_id is None:
            return self
        return _ClassSets(self.classes, self.counted & math.equal(self.classes, math.cast(class_id, int64)))


def _is_sparse(labels: Any) -> bool:
    return hasattr(labels, "dense_shape")


def _dense_sets(classes: Any) -> _ClassSets:
    classes = math.cast(classes, int64)
    return _ClassSets(classes, array.ones_like(classes, as_dtype(bool)))


def _label_sets(labels: Any, ranked: Tensor) -> _ClassSets:
    """Dense or sparse labels. They may lack the last axis if each example has one."""
    if not _is_sparse(labels):
        return _dense_sets(expanded_against(convert_to_tensor(labels), ranked))
    indices, values, shape = (math.cast(part, int64) for part in (labels.indices, labels.values, labels.dense_shape))
    classes, filled = (array.scatter_nd(indices, x, shape) for x in (values, array.ones_like(values, int32)))
    return _ClassSets(expanded_against(classes, ranked), expanded_against(filled, ranked) > 0)


def _size(counted: Tensor) -> Tensor:
    return math.reduce_sum(math.cast(counted, float64), -1)


def _weighted_sum(values: Tensor, weights: Any) -> Tensor:
    if weights is not None:
        values *= broadcast_weights(math.cast(weights, float64), values)
    return math.reduce_sum(values)


def _title(metric: str, k: int | None, class_id: Any = None) -> str:
    return f"{metric}_at_{'k' if k is None else k}" + ("" if class_id is None else f"_class{class_id}")


def _hit_rate(
    metric: str, labels: Any, ranked: Any, k: int | None, class_id: Any, weights: Any, name: str | None
) -> Metric:
    """Of the predicted classes for "precision", and of the labels for "recall". It is NaN until there are some."""
    with name_scope(name, _title(metric, k, class_id), [ranked, weights]) as scope:
        predicted = _dense_sets(ranked)
        sets = [predicted, _label_sets(labels, predicted.classes)]
        (mine, other), mistake = (sets, "false_positive") if metric == "precision" else (sets[::-1], "false_negative")
        mine = mine.without_repeats().only(class_id)
        hits = _size(mine.found_in(other))
        totals = [
            running_total(_title(outcome, k, class_id), _weighted_sum(counts, weights))
            for outcome, counts in (("true_positive", hits), (mistake, _size(mine.counted) - hits))
        ]
        return derive(lambda hits, misses, name: math.div(hits, hits + misses, name), totals, [scope, "update"])


def precision_at_top_k(
    labels: Any, predictions_idx: Any, k: int | None = None, class_id: int | None = None, weights: Any = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """The share of the classes in `predictions_idx` that are labels. `k` only names the variables."""
    rates = _hit_rate("precision", labels, predictions_idx, k, class_id, weights, name)
    return publish(rates, metrics_collections, updates_collections)


def recall_at_top_k(
    labels: Any, predictions_idx: Any, k: int | None = None, class_id: int | None = None, weights: Any = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """The share of the labels that are among `predictions_idx`. `k` only names the variables."""
    rates = _hit_rate("recall", labels, predictions_idx, k, class_id, weights, name)
    return publish(rates, metrics_collections, updates_collections)


def precision_at_k(
    labels: Any, predictions: Any, k: int, class_id: int | None = None, weights: Any = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """The share of the k best-scoring classes that are labels."""
    ranked = math.top_k(predictions, k)[1]
    return precision_at_top_k(labels, ranked, k, class_id, weights, metrics_collections, updates_collections, name)


def recall_at_k(
    labels: Any, predictions: Any, k: int, class_id: int | None = None, weights: Any = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """The share of the labels that are among the k best-scoring classes."""
    ranked = math.top_k(predictions, k)[1]
    return recall_at_top_k(labels, ranked, k, class_id, weights, metrics_collections, updates_collections, name)


def average_precision_at_k(
    labels: Any, predictions: Any, k: int, weights: Any = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """The mean over examples of the precision at each of the k best places that holds a label."""
    if k < 1:
        raise ValueError(f"k must be at least 1, but is {k}")
    ranked = math.top_k(predictions, k)[1]
    return average_precision_at_top_k(labels, ranked, weights, metrics_collections, updates_collections, name)


def average_precision_at_top_k(
    labels: Any, predictions_idx: Any, weights: Any = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """The same, for the k classes that were ranked best."""
    ranked = convert_to_tensor(predictions_idx)
    if not ranked.shape.rank or (k := ranked.shape[-1].value) is None:
        raise ValueError(f"The last dimension of predictions_idx must be known, but its shape is {ranked.shape}")
    with name_scope(name, _title("average_precision", k), [ranked, weights]) as scope:
        predicted = _dense_sets(ranked)
        wanted = _label_sets(labels, predicted.classes)
        hits = math.cast(predicted.found_in(wanted), float64)
        precisions = math.cumsum(hits, -1) / math.cast(math.range(1, k + 1), float64)
        possible = _size((wanted.without_repeats() if _is_sparse(labels) else wanted).counted)
        scores = math.reduce_sum(hits * precisions, -1) / math.minimum(possible, k)
        seen = running_total("max", _weighted_sum(array.ones_like(scores), weights))
        total = running_total("total", _weighted_sum(scores, weights))
        return publish(
            derive(math.div_no_nan, [total, seen], ["mean", scope]), metrics_collections, updates_collections
        )
