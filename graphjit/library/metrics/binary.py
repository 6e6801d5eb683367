"""Metrics of yes-or-no predictions, which all follow from the counts of the four outcomes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphjit.graph import Tensor, as_dtype, constant, control_dependencies, float32
from graphjit.library.metrics.streaming import (
    Metric,
    Total,
    aligned,
    derive,
    itself,
    publish,
    ratio,
    running_total,
    weights_for,
)
from graphjit.library.variables import variable_scope
from graphjit.ops import array, control, math

_BOOL = as_dtype(bool)
TP, FN, TN, FP = "true_positives", "false_negatives", "true_negatives", "false_positives"
OUTCOMES = {TP: (True, True), FN: (True, False), TN: (False, False), FP: (False, True)}  # label, prediction
_TINY, _CURVE_TINY = 1e-7, 1e-6  # what keeps divisors from zero


def _amounts(outcome: str, labels: Tensor, predictions: Tensor, weights: Tensor) -> Tensor:
    label, prediction = OUTCOMES[outcome]
    return math.cast((labels if label else ~labels) & (predictions if prediction else ~predictions), float32) * weights


def _count(outcome: str, labels: Any, predictions: Any, weights: Any, name: str | None = None) -> Total:
    with variable_scope(name, outcome, [predictions, labels, weights]):
        labels, predictions = aligned(labels, predictions, _BOOL)
        amounts = _amounts(outcome, labels, predictions, weights_for(predictions, weights))
        return running_total("count", math.reduce_sum(amounts))


def counts_at(
    thresholds: Sequence[float], outcomes: Sequence[str], labels: Any, scores: Any, weights: Any,
    are_probabilities: bool = True,
) -> list[Total]:  # fmt: skip
    """For each outcome a count at each threshold. A score above it is a yes."""
    labels, scores = aligned(labels, scores)
    scores = math.cast(scores, float32)
    in_range = math.reduce_all((scores >= 0.0) & (scores <= 1.0))
    checks = [control.Assert(in_range, ["predictions must be in [0, 1]", scores])] if are_probabilities else []
    with control_dependencies(checks):
        labels, scores, weights = (array.reshape(x, [1, -1]) for x in (labels, scores, weights_for(scores, weights)))
    labels, predictions = math.cast(labels, _BOOL), scores > constant(list(thresholds), float32, [len(thresholds), 1])
    sums = [math.reduce_sum(_amounts(outcome, labels, predictions, weights), 1) for outcome in outcomes]
    return [running_total(outcome, amount, [len(thresholds)]) for outcome, amount in zip(outcomes, sums)]


def _named(metric: Callable[..., Metric], name: str, doc: str) -> Callable[..., Metric]:
    metric.__name__, metric.__qualname__, metric.__doc__ = name, name, doc
    return metric


def _counter(outcome: str) -> Callable[..., Metric]:
    def metric(
        labels: Any, predictions: Any, weights: Any = None,
        metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
    ) -> Metric:  # fmt: skip
        total = _count(outcome, labels, predictions, weights, name)
        return publish(itself(total), metrics_collections, updates_collections)

    return _named(metric, outcome, "The total weight of the elements with this outcome.")


def _counter_at_thresholds(outcome: str) -> Callable[..., Metric]:
    def metric(
        labels: Any, predictions: Any, thresholds: Sequence[float], weights: Any = None,
        metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
    ) -> Metric:  # fmt: skip
        with variable_scope(name, outcome, [predictions, labels, weights]):
            (total,) = counts_at(thresholds, [outcome], labels, predictions, weights)
            return publish(itself(total), metrics_collections, updates_collections)

    return _named(metric, f"{outcome}_at_thresholds", "For each threshold, the total weight with this outcome.")


def hit_rate(title: str, mistake: str, hit: str = TP) -> Callable[..., Metric]:
    def metric(
        labels: Any, predictions: Any, weights: Any = None,
        metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
    ) -> Metric:  # fmt: skip
        with variable_scope(name, title, [predictions, labels, weights]):
            totals = [_count(outcome, labels, predictions, weights) for outcome in (hit, mistake)]
            rates = derive(lambda hits, misses, name: ratio(hits, hits + misses, name), totals)
            return publish(rates, metrics_collections, updates_collections)

    return _named(metric, title, f"`{hit} / ({hit} + {mistake})`.")


def rate(hits: Any, misses: Any, name: str | None = None) -> Tensor:
    return math.div(hits, hits + misses + _TINY, name=name)


def _hit_rate_at_thresholds(title: str, mistake: str) -> Callable[..., Metric]:
    def metric(
        labels: Any, predictions: Any, thresholds: Sequence[float], weights: Any = None,
        metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
    ) -> Metric:  # fmt: skip
        with variable_scope(name, f"{title}_at_thresholds", [predictions, labels, weights]):
            totals = counts_at(thresholds, [TP, mistake], labels, predictions, weights)
            rates = derive(rate, totals, [f"{title}_value", f"{title}_update_op"])
            return publish(rates, metrics_collections, updates_collections)

    return _named(metric, f"{title}_at_thresholds", f"The {title} at each threshold.")


true_positives, true_positives_at_thresholds = _counter(TP), _counter_at_thresholds(TP)
true_negatives, true_negatives_at_thresholds = _counter(TN), _counter_at_thresholds(TN)
false_positives, false_positives_at_thresholds = _counter(FP), _counter_at_thresholds(FP)
false_negatives, false_negatives_at_thresholds = _counter(FN), _counter_at_thresholds(FN)
precision, precision_at_thresholds = hit_rate("precision", FP), _hit_rate_at_thresholds("precision", FP)
recall, recall_at_thresholds = hit_rate("recall", FN), _hit_rate_at_thresholds("recall", FN)


def _evenly_inside(count: int) -> list[float]:
    """All but the ends of `count` thresholds from 0 to 1."""
    return [step / (count - 1) for step in range(1, count - 1)]


def spanning(count: int) -> list[float]:
    """Evenly spaced thresholds, of which the first is just below 0 and the last just above 1."""
    return [-_TINY, *_evenly_inside(count), 1 + _TINY]


def curve_points(curve: str, tp: Any, fn: Any, tn: Any, fp: Any) -> tuple[Tensor, Tensor]:
    """The x and the y of the "ROC" or the "PR" curve at each threshold."""
    found = (tp + _CURVE_TINY) / (tp + fn + _CURVE_TINY)
    if curve == "ROC":
        return fp / (fp + tn + _CURVE_TINY), found
    return found, (tp + _CURVE_TINY) / (tp + fp + _CURVE_TINY)


def _interpolated_area(tp: Tensor, fn: Tensor, fp: Tensor, name: str) -> Tensor:
    """Under the precision-recall curve, if the counts change linearly between thresholds (Davis & Goadrich, 2006)."""
    yes = tp + fp
    gained = tp[:-1] - tp[1:]
    slope = ratio(gained, yes[:-1] - yes[1:])
    growth = array.where((yes[:-1] > 0) & (yes[1:] > 0), ratio(yes[:-1], yes[1:]), array.ones_like(slope))
    integrals = slope * (gained + (tp[1:] - slope * yes[1:]) * math.log(growth))
    return math.reduce_sum(ratio(integrals, (tp + fn)[1:]), name=name)


_HEIGHTS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "trapezoidal": lambda a, b: (a + b) / 2.0, "careful_interpolation": lambda a, b: (a + b) / 2.0,
    "minoring": math.minimum, "majoring": math.maximum,
}  # fmt: skip


def auc(
    labels: Any, predictions: Any, weights: Any = None, num_thresholds: int = 200, metrics_collections: Any = None,
    updates_collections: Any = None, curve: str = "ROC", name: str | None = None,
    summation_method: str = "trapezoidal", thresholds: Sequence[float] | None = None,
) -> Metric:  # fmt: skip
    """The area under the "ROC" or the precision-recall ("PR") curve, sampled at thresholds."""
    if curve not in ("ROC", "PR"):
        raise ValueError(f"curve must be 'ROC' or 'PR', not {curve!r}")
    if summation_method not in _HEIGHTS:
        raise ValueError(f"summation_method must be one of {', '.join(_HEIGHTS)}, not {summation_method!r}")

    def area(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor, name: str) -> Tensor:
        if (curve, summation_method) == ("PR", "careful_interpolation"):
            return _interpolated_area(tp, fn, fp, name)
        x, y = curve_points(curve, tp, fn, tn, fp)
        return math.reduce_sum((x[:-1] - x[1:]) * _HEIGHTS[summation_method](y[:-1], y[1:]), name=name)

    with variable_scope(name, "auc", [labels, predictions, weights]):
        inside = _evenly_inside(num_thresholds) if thresholds is None else sorted(thresholds)
        totals = counts_at([-_TINY, *inside, 1 + _TINY], list(OUTCOMES), labels, predictions, weights)
        return publish(derive(area, totals), metrics_collections, updates_collections)


def check_rate(value: float, what: str) -> None:
    if not 0 <= value <= 1:
        raise ValueError(f"`{what}` must be in the range [0, 1], but is {value}")


def sensitivity_at_specificity(
    labels: Any, predictions: Any, specificity: float, weights: Any = None, num_thresholds: int = 200,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """The share of positives found, at the lowest threshold that comes closest to `specificity`."""
    check_rate(specificity, "specificity")

    def sensitivity(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor, name: str) -> Tensor:
        return array.gather(rate(tp, fn), math.argmin(math.abs(rate(tn, fp) - specificity), 0), name=name)

    with variable_scope(name, "sensitivity_at_specificity", [predictions, labels, weights]):
        totals = counts_at(spanning(num_thresholds), list(OUTCOMES), labels, predictions, weights)
        return publish(derive(sensitivity, totals), metrics_collections, updates_collections)


def specificity_at_sensitivity(
    labels: Any, predictions: Any, sensitivity: float, weights: Any = None, num_thresholds: int = 200,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """The share of negatives found, at the highest threshold that comes closest to `sensitivity`."""
    check_rate(sensitivity, "sensitivity")

    def specificity(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor, name: str) -> Tensor:
        from_the_top = math.argmin(math.abs(rate(tp, fn) - sensitivity)[::-1], 0)
        return array.gather(rate(tn, fp)[::-1], from_the_top, name=name)

    with variable_scope(name, "specificity_at_sensitivity", [predictions, labels, weights]):
        thresholds = [-_TINY, *_evenly_inside(num_thresholds), 1 - _TINY]
        totals = counts_at(thresholds, list(OUTCOMES), labels, predictions, weights)
        return publish(derive(specificity, totals), metrics_collections, updates_collections)
