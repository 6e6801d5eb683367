"""The metrics of `contrib.metrics` that choose a point on a curve over thresholds, or give the whole curve."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from graphjit.graph import GraphKeys, Tensor, as_dtype, convert_to_tensor, float32, float64, int32, int64
from graphjit.library.metrics.binary import FN, FP, TN, TP, check_rate, counts_at, curve_points, rate, spanning
from graphjit.library.metrics.streaming import Metric, aligned, derive, metric_variable, publish, weights_for
from graphjit.library.variables import get_variable, variable_scope
from graphjit.library.variables.initializers import Zeros
from graphjit.ops import array, control, math, state

_TINY = 1e-7


def _over_thresholds(
    formula: Callable[..., Tensor], labels: Any, predictions: Any, weights: Any, num_thresholds: int
) -> Metric:
    """`formula` takes the counts of the four outcomes at each threshold, and a name."""
    return derive(formula, counts_at(spanning(num_thresholds), [TP, FN, TN, FP], labels, predictions, weights, False))


def f1_score(
    labels: Any, predictions: Any, weights: Any = None, num_thresholds: int = 200, metrics_collections: Any = None,
    updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """The best harmonic mean of precision and recall at any of the thresholds."""

    def best(tp: Tensor, fn: Tensor, fp: Tensor, name: str) -> Tensor:
        precision, recall = rate(tp, fp), rate(tp, fn)
        return math.reduce_max(2.0 * precision * recall / (precision + recall + _TINY), name=name)

    with variable_scope(name, "f1", [labels, predictions, weights]):
        totals = counts_at(spanning(num_thresholds), [TP, FN, FP], labels, predictions, weights)
        return publish(derive(best, totals), metrics_collections, updates_collections)


def recall_at_precision(
    labels: Any, predictions: Any, precision: float, weights: Any = None, num_thresholds: int = 200,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
    strict_mode: bool = False,
) -> Metric:  # fmt: skip
    """At the threshold whose precision is closest. In `strict_mode` it must not be lower, or else the result is 0."""
    check_rate(precision, "precision")

    def recall(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor, name: str) -> Tensor:
        excess, recalls = rate(tp, fp) - precision, rate(tp, fn)
        if not strict_mode:
            return array.gather(recalls, math.argmin(math.abs(excess), 0), name=name)
        place = math.argmax(1.0 / (excess + _TINY), 0)
        return array.where(array.gather(excess, place) >= 0, array.gather(recalls, place), 0.0, name=name)

    with variable_scope(name, "recall_at_precision", [predictions, labels, weights]):
        found = _over_thresholds(recall, labels, predictions, weights, num_thresholds)
        return publish(found, metrics_collections, updates_collections)


def precision_at_recall(
    labels: Any, predictions: Any, target_recall: float, weights: Any = None, num_thresholds: int = 200,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """At the highest threshold whose recall is at least `target_recall`."""
    check_rate(target_recall, "target_recall")

    def precision(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor, name: str) -> Tensor:
        place = math.reduce_sum(math.cast(rate(tp, fn) >= target_recall, int32)) - 1
        return math.div(tp[place] + _TINY, tp[place] + fp[place] + _TINY, name)

    with variable_scope(name, "precision_at_recall", [predictions, labels, weights]):
        found = _over_thresholds(precision, labels, predictions, weights, num_thresholds)
        return publish(found, metrics_collections, updates_collections)


def streaming_curve_points(
    labels: Any = None, predictions: Any = None, weights: Any = None, num_thresholds: int = 200,
    metrics_collections: Any = None, updates_collections: Any = None, curve: str = "ROC", name: str | None = None,
) -> tuple[Tensor, Any]:  # fmt: skip
    """A row of x and y for each threshold, on the "ROC" or the precision-recall ("PR") curve."""
    if curve not in ("ROC", "PR"):
        raise ValueError(f"curve must be 'ROC' or 'PR', not {curve!r}")
    with variable_scope(name, "curve_points", [labels, predictions, weights]):
        totals = counts_at(spanning(num_thresholds), [TP, FN, TN, FP], labels, predictions, weights, False)
        points = array.stack(list(curve_points(curve, *(total.variable for total in totals))), 1)
        update = control.group(*(total.updated for total in totals))
        return publish((points, update), metrics_collections, updates_collections)


def _mistakes_at_thresholds(title: str, mistake: str, other: str) -> Callable[..., Metric]:
    def metric(
        predictions: Any, labels: Any, thresholds: Any, weights: Any = None, metrics_collections: Any = None,
        updates_collections: Any = None, name: str | None = None,
    ) -> Metric:  # fmt: skip
        """For each threshold, the share of wrong predictions among the elements with one kind of label."""
        with variable_scope(name, title, [predictions, labels, weights]):
            totals = counts_at(thresholds, [mistake, other], labels, predictions, weights, False)
            return publish(derive(rate, totals), metrics_collections, updates_collections)

    metric.__name__ = metric.__qualname__ = f"streaming_{title}"
    return metric


streaming_false_positive_rate_at_thresholds = _mistakes_at_thresholds("false_positive_rate_at_thresholds", FP, TN)
streaming_false_negative_rate_at_thresholds = _mistakes_at_thresholds("false_negative_rate_at_thresholds", FN, TP)


class PrecisionRecallData(NamedTuple):
    tp: Tensor
    fp: Tensor
    tn: Tensor
    fn: Tensor
    precision: Tensor
    recall: Tensor
    thresholds: Tensor


def precision_recall_at_equal_thresholds(
    labels: Any, predictions: Any, weights: Any = None, num_thresholds: int | None = None,
    use_locking: bool | None = None, name: str | None = None,
) -> tuple[PrecisionRecallData, Any]:  # fmt: skip
    """Counts and rates at evenly spaced thresholds from 0 to 1, by default 201. A score at a threshold is a yes."""
    count = 201 if num_thresholds is None else num_thresholds
    with variable_scope(name, "precision_recall_at_equal_thresholds", [labels, predictions, weights]):
        labels, scores = aligned(labels, predictions)
        if not labels.dtype.is_bool:
            raise TypeError(f"The labels must be of type bool, not {labels.dtype.name}")
        in_range = control.Assert(math.reduce_all((scores >= 0) & (scores <= 1)), ["predictions must be in [0, 1]"])
        buckets = control.with_dependencies([in_range], math.cast(math.floor(scores * (count - 1)), int32))
        shares, truth = math.cast(weights_for(scores, weights), float64), math.cast(labels, float64)
        totals = [metric_variable([count], float64, name=f"variables/{kind}_buckets") for kind in ("tp", "fp")]
        updates = [state.scatter_add(x, buckets, y * shares) for x, y in zip(totals, (truth, 1 - truth))]
        tp, fp = (math.cumsum(total, reverse=True) for total in totals)
        rates = [tp / math.maximum(whole, _TINY) for whole in (tp + fp, tp[0])]
        fields = tp, fp, fp[0] - fp, tp[0] - tp, *rates, math.linspace(0.0, 1.0, count)
        return PrecisionRecallData(*(math.cast(x, scores.dtype.base_dtype) for x in fields)), control.group(*updates)


def auc_using_histogram(
    boolean_labels: Any, scores: Any, score_range: Any, nbins: int = 100, collections: Any = None,
    check_shape: bool = True, name: str | None = None,
) -> tuple[Tensor, Any]:  # fmt: skip
    """The area under the ROC curve, from a histogram of the scores for each label."""
    with variable_scope(name, "auc_using_histogram", [boolean_labels, scores, score_range]):
        labels, scores = aligned(boolean_labels, scores)
        if labels.dtype.base_dtype != as_dtype(bool):
            raise ValueError(f"boolean_labels should have dtype bool, not {labels.dtype.name}")
        keys, shares, updates = collections or [GraphKeys.LOCAL_VARIABLES], [], []
        for kind, chosen in ("true", labels), ("false", ~labels):
            total = get_variable(f"hist_accumulate/hist_{kind}_acc", [nbins], int64, Zeros(), None, False, keys)
            limits = convert_to_tensor(score_range, scores.dtype.base_dtype)
            counts = math.histogram_fixed_width(array.boolean_mask(scores, chosen), limits, nbins, int64)
            updates.append(state.assign_add(total, counts))
            shares.append(math.cast(math.truediv(total, math.reduce_sum(total)), float32))
        positives, negatives = shares
        above = math.cumsum(positives, exclusive=True, reverse=True)
        return math.reduce_sum(negatives * (above + positives / 2), name="auc"), control.group(*updates)
