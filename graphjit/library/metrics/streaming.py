"""The base of all metrics. It keeps running totals in local variables, and builds a value and an update op from them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from graphjit.graph import GraphKeys, Tensor, add_to_collections, convert_to_tensor, float32
from graphjit.library.losses.alignment import (
    broadcast_weights,
    expanded_against,
    remove_squeezable_dimensions,
    squeezed_against,
)
from graphjit.library.variables import Variable
from graphjit.ops import array, math, state

Metric = tuple[Tensor, Tensor]  # the value so far, and an update that counts a batch and gives the new value


class Total(NamedTuple):
    variable: Any
    updated: Tensor


def metric_variable(shape: Any, dtype: Any, validate_shape: bool = True, name: str | None = None) -> Any:
    """Zeros, until the local variables are initialised again."""
    collections = [GraphKeys.LOCAL_VARIABLES, GraphKeys.METRIC_VARIABLES]
    return Variable(lambda: array.zeros(shape, dtype), False, collections, validate_shape, name=name)


def running_total(name: str, amount: Tensor, shape: Any = ()) -> Total:
    variable = metric_variable(shape, amount.dtype.base_dtype, name=name)
    return Total(variable, state.assign_add(variable, amount))


def publish(metric: tuple[Any, Any], metrics_collections: Any, updates_collections: Any) -> tuple[Any, Any]:
    for collections, tensor in zip((metrics_collections, updates_collections), metric):
        if collections:
            add_to_collections(collections, tensor)
    return metric


def derive(
    formula: Callable[..., Tensor], totals: Sequence[Total], names: Sequence[str] = ("value", "update_op")
) -> Metric:
    """`formula(*totals, name)`, of the totals as they are and as the batch leaves them."""
    value, update = (formula(*values, name) for values, name in zip(zip(*totals), names))
    return value, update


def itself(total: Total) -> Metric:
    return array.identity(total.variable), total.updated


def ratio(total: Any, count: Any, name: str | None = None) -> Tensor:
    """Zero until something is counted."""
    return math.div_no_nan(total, math.maximum(count, 0), name=name)


def aligned(labels: Any, predictions: Any, dtype: Any = None) -> tuple[Tensor, Tensor]:
    """Both in one shape. Either may have had a last axis of size 1 that the other lacks."""
    labels, predictions = remove_squeezable_dimensions(labels, predictions)
    predictions.shape.assert_is_compatible_with(labels.shape)
    return (labels, predictions) if dtype is None else (math.cast(labels, dtype), math.cast(predictions, dtype))


def weights_for(values: Tensor, weights: Any) -> Tensor:
    """A float32 weight for each value. The weights given may have a last axis more or less."""
    values = math.cast(values, float32)
    if weights is None:
        return array.ones_like(values)
    weights = expanded_against(squeezed_against(convert_to_tensor(weights), values), values)
    return broadcast_weights(math.cast(weights, float32), values)
