"""Reduces weighted elementwise losses to one number, and sums the losses in a graph's collections."""

from __future__ import annotations

from typing import Any

from graphjit.graph import (
    GraphKeys,
    Tensor,
    add_to_collection,
    constant,
    convert_to_tensor,
    float32,
    get_collection,
    is_tensor,
    name_scope,
)
from graphjit.library.losses.alignment import broadcast_weights
from graphjit.ops import array, math


class Reduction:
    """What the sum of the weighted losses is divided by. NONE does not sum."""

    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"

    @classmethod
    def all(cls) -> tuple[str, ...]:
        by_nonzero = cls.SUM_OVER_NONZERO_WEIGHTS, cls.SUM_BY_NONZERO_WEIGHTS
        return cls.NONE, cls.SUM, cls.MEAN, cls.SUM_OVER_BATCH_SIZE, *by_nonzero

    @classmethod
    def validate(cls, key: str) -> None:
        if key not in cls.all():
            raise ValueError(f"Invalid Reduction Key {key!r}; use a member of tf.losses.Reduction")


def presence(weights: Tensor) -> Tensor:
    return math.cast(math.not_equal(weights, 0.0), float32)


# For a scalar weight, with one more for a second copy if that is a Python number. Later seeds depend on these.
_OPS_IN_TENSORFLOW = {
    Reduction.NONE: 6, Reduction.SUM: 8, Reduction.MEAN: 17, Reduction.SUM_OVER_BATCH_SIZE: 13,
    Reduction.SUM_BY_NONZERO_WEIGHTS: 29,
}  # fmt: skip


def _reduced(values: Tensor, weights: Tensor, reduction: str) -> Tensor:
    weighted = math.multiply(values, weights)
    if reduction == Reduction.NONE:
        return weighted
    total = math.reduce_sum(weighted)
    if reduction == Reduction.SUM:
        return total
    count = math.cast(array.size(values), float32)
    if reduction != Reduction.SUM_OVER_BATCH_SIZE:
        shares = weights if reduction == Reduction.MEAN else presence(weights)
        count = count * shares if weights.shape.rank == 0 else math.reduce_sum(shares)
    # The second sum costs nothing, and gives the gradient as many ops as TensorFlow's.
    return math.div_no_nan(math.reduce_sum(total), count, name="value")


def compute_weighted_loss(
    losses: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """`losses * weights`, computed in float32, reduced, and added to the collection. A divisor of zero gives zero."""
    Reduction.validate(reduction)
    with name_scope(scope, "weighted_loss", [losses, weights]):
        losses, copies = convert_to_tensor(losses), int(not is_tensor(weights))
        values, weights = math.cast(losses, float32), math.cast(weights, float32)
        uniform = weights.shape.rank == 0
        weights = weights if uniform else broadcast_weights(weights, values)
        with values.graph.counted_as(_OPS_IN_TENSORFLOW[reduction] + copies if uniform else None):
            loss = _reduced(values, weights, reduction)
        loss = math.cast(loss, losses.dtype.base_dtype)
        add_loss(loss, loss_collection)
        return loss


def add_loss(loss: Any, loss_collection: Any = GraphKeys.LOSSES) -> None:
    if loss_collection:
        add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: Any = GraphKeys.LOSSES) -> list[Any]:
    return get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.REGULARIZATION_LOSSES, scope)


def get_regularization_loss(scope: str | None = None, name: str = "total_regularization_loss") -> Tensor:
    """The sum of the regularization losses, which may be none."""
    losses = get_regularization_losses(scope)
    return math.add_n(losses, name=name) if losses else constant(0.0)


def get_total_loss(add_regularization_losses: bool = True, name: str = "total_loss") -> Tensor:
    """The sum of the graph's losses. There must be one at least."""
    return math.add_n(get_losses() + (get_regularization_losses() if add_regularization_losses else []), name=name)
