"""Lines up labels, predictions and sample weights for Keras' losses and metrics."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import Tensor
from graphjit.library.losses.alignment import (
    broadcast_weights,
    expanded_against,
    remove_squeezable_dimensions,
    squeezed_against,
)
from graphjit.ops import array, math


def ranked_like(weights: Any, values: Tensor) -> Tensor:
    return expanded_against(squeezed_against(math.cast(weights, values.dtype), values), values)


def aligned(y_true: Any, y_pred: Any, weights: Any, dtype: Any) -> tuple[Tensor, Tensor, Tensor | None]:
    """Casts all three, and drops or adds a last axis of size 1 where the ranks differ by one."""
    y_true, y_pred = math.cast(y_true, dtype), math.cast(y_pred, dtype)
    if y_true.shape and y_pred.shape:
        are_scores = len(y_pred.shape) == len(y_true.shape) + 1 and y_pred.shape[-1].value != 1
        y_true, y_pred = (y_true, y_pred) if are_scores else remove_squeezable_dimensions(y_true, y_pred)
    else:
        shape, rank = array.shape(y_pred), array.rank(y_pred)
        is_column = math.equal(rank, array.rank(y_true) + 1) & math.equal(math.reduce_prod(shape[-1:]), 1)
        squeezed = array.reshape(y_pred, shape[: rank - math.cast(is_column, rank.dtype)])
        if y_pred.shape.rank and y_pred.shape[-1].value not in (None, 1):
            squeezed = y_pred
        y_true, y_pred = squeezed_against(y_true, squeezed), squeezed
    return y_true, y_pred, None if weights is None else ranked_like(weights, y_pred)


def weighted(values: Tensor, weights: Any, reduce: Callable[..., Tensor] = math.reduce_mean) -> tuple[Tensor, Tensor]:
    """The values, and a weight for each. Axes that the weights lack altogether are reduced first."""
    if weights is None:
        return values, array.ones_like(values)
    weights = ranked_like(weights, values)
    if weights.shape.rank and values.shape.rank and weights.shape.rank < values.shape.rank:
        return reduce(values, list(range(weights.shape.rank, values.shape.rank))), weights
    return values, broadcast_weights(weights, values)
