"""The metrics that are weighted running means of values, of errors or of per-class scores."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, float32, float64, int64
from graphjit.library.losses.alignment import remove_squeezable_dimensions
from graphjit.library.metrics.streaming import (
    Metric,
    Total,
    aligned,
    derive,
    metric_variable,
    publish,
    ratio,
    running_total,
    weights_for,
)
from graphjit.library.variables import variable_scope
from graphjit.ops import array, math, state


def mean(
    values: Any, weights: Any = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """The weighted mean of all elements."""
    with variable_scope(name, "mean", [values, weights]):
        values = math.cast(values, float32)
        if weights is None:
            count = math.cast(array.size(values), float32)
        else:
            weights = weights_for(values, weights)
            values, count = values * weights, math.reduce_sum(weights)
        totals = running_total("total", math.reduce_sum(values)), running_total("count", count)
        return publish(derive(ratio, totals), metrics_collections, updates_collections)


def mean_tensor(
    values: Any, weights: Any = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """The weighted mean of each element, over the updates."""
    with variable_scope(name, "mean", [values, weights]):
        values = math.cast(values, float32)
        weights, shape = weights_for(values, weights), values.shape
        totals = running_total("total_tensor", values * weights, shape), running_total("count_tensor", weights, shape)
        return publish(derive(ratio, totals), metrics_collections, updates_collections)


def accuracy(
    labels: Any, predictions: Any, weights: Any = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """How often the prediction, cast to the label's dtype, equals it."""
    labels, predictions = aligned(labels, predictions)
    hits = math.equal(math.cast(predictions, labels.dtype.base_dtype), labels)
    return mean(hits, weights, metrics_collections, updates_collections, name or "accuracy")


def percentage_below(
    values: Any, threshold: Any, weights: Any = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """The share, from 0 to 1, of the values that are less than `threshold`."""
    below = math.less(values, threshold)
    return mean(below, weights, metrics_collections, updates_collections, name or "percentage_below_threshold")


def mean_absolute_error(
    labels: Any, predictions: Any, weights: Any = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    errors = math.abs(math.subtract(*aligned(labels, predictions)))
    return mean(errors, weights, metrics_collections, updates_collections, name or "mean_absolute_error")


def mean_squared_error(
    labels: Any, predictions: Any, weights: Any = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    errors = math.squared_difference(*aligned(labels, predictions))
    return mean(errors, weights, metrics_collections, updates_collections, name or "mean_squared_error")


def root_mean_squared_error(
    labels: Any, predictions: Any, weights: Any = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    value, update = mean_squared_error(labels, predictions, weights, name=name or "root_mean_squared_error")
    return publish((math.sqrt(value), math.sqrt(update)), metrics_collections, updates_collections)


def mean_relative_error(
    labels: Any, predictions: Any, normalizer: Any, weights: Any = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """The mean of `|labels - predictions| / normalizer`, which counts as zero where the normalizer is."""
    errors, normalizer = remove_squeezable_dimensions(
        math.abs(math.subtract(*aligned(labels, predictions))), normalizer
    )
    errors.shape.assert_is_compatible_with(normalizer.shape)
    errors = array.where(math.equal(normalizer, 0), array.zeros_like(errors), math.div(errors, normalizer))
    return mean(errors, weights, metrics_collections, updates_collections, name or "mean_relative_error")


def mean_cosine_distance(
    labels: Any, predictions: Any, dim: int, weights: Any = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """One less the mean dot product along `dim`. Both inputs must have unit length already."""
    cosines = math.reduce_sum(math.multiply(*aligned(labels, predictions)), [dim], keepdims=True)
    value, update = mean(cosines, weights, name=name or "mean_cosine_distance")
    return publish((math.subtract(1.0, value), math.subtract(1.0, update)), metrics_collections, updates_collections)


def _flattened(labels: Any, predictions: Any, weights: Any, dtype: Any) -> list[Tensor]:
    """Three vectors of one length."""
    labels, predictions = math.cast(labels, int64), math.cast(predictions, int64)
    predictions.shape.assert_is_compatible_with(labels.shape)
    flat = [array.reshape(x, [-1]) for x in (labels, predictions, math.cast(1 if weights is None else weights, dtype))]
    return [*flat[:2], array.broadcast_to(flat[2], array.shape(flat[0]))]


def running_confusion_matrix(labels: Any, predictions: Any, num_classes: int, weights: Any = None) -> Total:
    """The total weight of each pair of a label and a prediction, in float64."""
    labels, predictions, weights = _flattened(labels, predictions, weights, float64)
    batch = math.confusion_matrix(labels, predictions, num_classes, float64, weights=weights)
    return running_total("total_confusion_matrix", batch, [num_classes, num_classes])


def mean_iou(
    labels: Any, predictions: Any, num_classes: int, weights: Any = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """Intersection over union, averaged over the classes that occur. The update gives the confusion matrix."""
    with variable_scope(name, "mean_iou", [predictions, labels, weights]):
        matrix, update = running_confusion_matrix(labels, predictions, num_classes, weights)
        matrix = convert_to_tensor(matrix)
        both = math.cast(array.diag_part(matrix), float32)
        either = math.cast(math.reduce_sum(matrix, 0) + math.reduce_sum(matrix, 1), float32) - both
        value = ratio(math.reduce_sum(ratio(both, either)), math.count_nonzero(either, dtype=float32), "mean_iou")
        return publish((value, update), metrics_collections, updates_collections)


def mean_per_class_accuracy(
    labels: Any, predictions: Any, num_classes: int, weights: Any = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """The accuracy within each class, averaged over all classes. The update gives that of each."""
    with variable_scope(name, "mean_accuracy", [predictions, labels, weights]):
        labels, predictions, weights = _flattened(labels, predictions, weights, float32)

        def by_class(name: str, amounts: Tensor) -> Total:
            variable = metric_variable([num_classes], float32, name=name)
            return Total(variable, state.scatter_add(variable, labels, amounts))

        seen = by_class("total", weights)
        right = by_class("count", weights * math.cast(math.equal(labels, predictions), float32))
        each, update = derive(ratio, [right, seen])
        return publish((math.reduce_mean(each, name="mean_accuracy"), update), metrics_collections, updates_collections)
