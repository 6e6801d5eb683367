"""The parts of `tensorflow.python.ops.metrics_impl` that programs build metrics of their own from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphjit.graph import Tensor, convert_to_tensor
from graphjit.library.losses.alignment import expanded_against, squeezed_against
from graphjit.library.metrics import binary, means, ranking, streaming
from graphjit.ops import array

_streaming_confusion_matrix = means.running_confusion_matrix
_streaming_sparse_average_precision_at_top_k = ranking.average_precision_at_top_k


def _aggregate_across_replicas(metrics_collections: Any, metric_value_fn: Callable[..., Any], *args: Any) -> Any:
    """There is one replica, and no strategy to pass to `metric_value_fn`."""
    return streaming.publish((metric_value_fn(None, *args), None), metrics_collections, None)[0]


def _aggregate_variable(v: Any, collections: Any) -> Tensor:
    return _aggregate_across_replicas(collections, lambda _: array.identity(v))


def _remove_squeezable_dimensions(predictions: Any, labels: Any, weights: Any) -> tuple[Tensor, Any, Any]:
    """Gives all three one rank, where they differ by a last axis of size 1. Labels and weights may be None."""
    predictions = convert_to_tensor(predictions)
    if labels is not None:
        labels, predictions = streaming.aligned(labels, predictions)
    if weights is not None:
        weights = expanded_against(squeezed_against(convert_to_tensor(weights), predictions), predictions)
    return predictions, labels, weights


def _confusion_matrix_at_thresholds(
    labels: Any, predictions: Any, thresholds: Sequence[float], weights: Any = None, includes: Any = None
) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The variables and their updates, under the keys "tp", "fn", "tn" and "fp", or those of them in `includes`."""
    outcomes = {"tp": binary.TP, "fn": binary.FN, "tn": binary.TN, "fp": binary.FP}
    if unknown := sorted(set(includes or ()) - outcomes.keys()):
        raise ValueError(f"Invalid key {unknown[0]!r}: includes may hold {', '.join(outcomes)}")
    keys = [key for key in outcomes if includes is None or key in includes]
    totals = binary.counts_at(thresholds, [outcomes[key] for key in keys], labels, predictions, weights)
    return {key: x.variable for key, x in zip(keys, totals)}, {key: x.updated for key, x in zip(keys, totals)}
