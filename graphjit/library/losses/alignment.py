"""Lines up the shapes of labels, predictions and weights, for losses and metrics.

Ranks that only a run knows are handled by arithmetic on shapes, which costs no kernel.
"""

from __future__ import annotations

from typing import Any

from graphjit.graph import Operation, Tensor, convert_to_tensor, int32, name_scope
from graphjit.ops import array, control, math


def squeezed_against(x: Tensor, other: Tensor, excess: int = 1) -> Tensor:
    """Drops x's last axis if x has exactly `excess` more axes than `other`."""
    if x.shape.rank is not None and other.shape.rank is not None:
        return array.squeeze(x, [-1]) if x.shape.rank - other.shape.rank == excess else x
    if x.shape.rank is not None and (x.shape.rank == 0 or x.shape[-1].value not in (None, 1)):
        return x
    rank = array.rank(x)
    return array.reshape(x, array.shape(x)[: rank - math.cast(math.equal(rank - array.rank(other), excess), int32)])


def expanded_against(x: Tensor, other: Tensor) -> Tensor:
    """Gives x a last axis if it is no scalar, and has one axis fewer than `other`."""
    if x.shape.rank == 0 or x.shape.rank is not None and other.shape.rank is not None:
        return array.expand_dims(x, -1) if x.shape.rank and len(x.shape) + 1 == len(other.shape) else x
    rank = array.rank(x)
    lacks_one = math.cast(math.equal(rank + 1, array.rank(other)) & (rank > 0), int32)
    return array.reshape(x, array.concat([array.shape(x), [1]], 0)[: rank + lacks_one])


def remove_squeezable_dimensions(
    labels: Any, predictions: Any, expected_rank_diff: int = 0, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Drops the last axis of whichever has one more than the expected difference in rank allows."""
    with name_scope(name, "remove_squeezable_dimensions", [labels, predictions]):
        labels, predictions = convert_to_tensor(labels), convert_to_tensor(predictions)
        squeezed = squeezed_against(predictions, labels, 1 + expected_rank_diff)
        return squeezed_against(labels, predictions, 1 - expected_rank_diff), squeezed


def _check_known_shapes(weights: Tensor, values: Tensor) -> None:
    mine, theirs = weights.shape.sizes, values.shape.sizes
    if mine and theirs is not None:
        sizes_fit = all(a in (None, 1, b) or b is None for a, b in zip(mine, theirs))
        if len(mine) != len(theirs) or not sizes_fit:
            raise ValueError(f"weights can not be broadcast to values: shapes {weights.shape} and {values.shape}")


def _ranks_fit(weights: Tensor, values: Tensor) -> Tensor:
    return math.equal(array.rank(weights), 0) | math.equal(array.rank(weights), array.rank(values))


def _assert_fit(fits: Tensor, weights: Tensor, values: Tensor) -> Operation:
    shown = ["weights can not be broadcast to values: shapes", array.shape(weights), array.shape(values)]
    return control.Assert(fits, shown, summarize=8)


def assert_broadcastable(weights: Any, values: Any) -> Operation:
    """Fails unless the weights are a scalar, or have the values' rank and on each axis their size or 1."""
    with name_scope(None, "assert_broadcastable", [weights, values]):
        weights, values = convert_to_tensor(weights), convert_to_tensor(values)
        _check_known_shapes(weights, values)
        wanted = array.shape(values)
        sizes = array.concat([array.shape(weights), array.ones_like(wanted)], 0)[: array.rank(values)]
        sizes_fit = math.reduce_all(math.equal(sizes, 1) | math.equal(sizes, wanted))
        return _assert_fit(_ranks_fit(weights, values) & sizes_fit, weights, values)


def broadcast_weights(weights: Any, values: Any) -> Tensor:
    """The weights in the shape of `values`. They must be a scalar, or else have the same rank."""
    with name_scope(None, "broadcast_weights", [weights, values]) as scope:
        values = convert_to_tensor(values, name="values")
        weights = convert_to_tensor(weights, values.dtype.base_dtype, "weights")
        _check_known_shapes(weights, values)
        if weights.shape.rank != 0 and None in (weights.shape.rank, values.shape.rank):
            fits = _ranks_fit(weights, values)
            weights = control.with_dependencies([_assert_fit(fits, weights, values)], weights)
            # Weights of the wrong rank are cut down to a scalar, so that it is the check that fails the run.
            sizes = array.shape(weights)[: array.rank(weights) * math.cast(fits, int32)]
            weights = array.reshape(array.reshape(weights, [-1])[: math.reduce_prod(sizes)], sizes)
        spread = array.broadcast_to(weights, array.shape(values), name=scope)
        spread.set_shape(values.shape)
        return spread
