"""The weighted cross entropy of a batch of sequences."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, name_scope
from graphjit.ops import array, math, nn


def sequence_loss(
    logits: Any, targets: Any, weights: Any, average_across_timesteps: bool = True, average_across_batch: bool = True,
    sum_over_timesteps: bool = False, sum_over_batch: bool = False,
    softmax_loss_function: Callable[..., Any] | None = None, name: str | None = None,
) -> Tensor:  # fmt: skip
    """For logits of [batch, time, classes], the weighted losses, added up along the chosen axes.

    An average then divides by the sum of the weights, and a sum by the number of weights that are not zero.
    """
    averages, sums = (average_across_batch, average_across_timesteps), (sum_over_batch, sum_over_timesteps)
    if any(averages) and any(sums):
        raise ValueError("sequence_loss can average or sum, but not both; note that the averages are on by default")
    with name_scope(name, "sequence_loss", [logits, targets, weights]):
        logits, targets, weights = map(convert_to_tensor, (logits, targets, weights))
        if (logits.shape.rank, targets.shape.rank, weights.shape.rank) != (3, 2, 2):
            raise ValueError(
                "logits must be [batch, time, classes], and targets and weights [batch, time], but their shapes are"
                f" {logits.shape}, {targets.shape} and {weights.shape}"
            )
        rows = array.reshape(logits, [-1, logits.shape[2].value or array.shape(logits)[2]])
        function = softmax_loss_function or nn.sparse_softmax_cross_entropy_with_logits
        losses = function(labels=array.reshape(targets, [-1]), logits=rows) * array.reshape(weights, [-1])
        axes = [axis for axis in range(2) if averages[axis] or sums[axis]]
        if len(axes) < 2:
            losses = array.reshape(losses, array.shape(logits)[:2])
        if not axes:
            return losses
        total = math.reduce_sum(weights if any(averages) else math.cast(math.not_equal(weights, 0), losses.dtype), axes)
        return math.div_no_nan(math.reduce_sum(losses, axes if len(axes) < 2 else None), total)
