"""Losses that compare two tensors of one shape element by element. They are made of ordinary ops, which fuse."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.graph import Tensor, constant, convert_to_tensor, name_scope
from graphjit.ops import array, math
from graphjit.ops.array.operands import either
from graphjit.ops.nn.activations import relu


def require_named(function: str, sentinel: Any, labels: Any, logits: Any) -> None:
    """Labels and logits are easily swapped, so some losses take them by name only."""
    if sentinel is not None:
        raise ValueError(f"Call {function} with named arguments: labels=..., logits=...")
    if labels is None or logits is None:
        raise ValueError(f"{function} needs both labels and logits")


def _same_shape(**pair: Any) -> tuple[Tensor, Tensor]:
    first, second = (convert_to_tensor(value, name=name) for name, value in pair.items())
    if not first.shape.is_compatible_with(second.shape):
        raise ValueError(f"{' and '.join(pair)} must have the same shape, but have {first.shape} and {second.shape}")
    return first, second


def sigmoid_cross_entropy_with_logits(
    _sentinel: Any = None, labels: Any = None, logits: Any = None, name: str | None = None
) -> Tensor:
    """The cross-entropy between each label, a probability, and the sigmoid of its logit."""
    require_named("sigmoid_cross_entropy_with_logits", _sentinel, labels, logits)
    with name_scope(name, "logistic_loss", [logits, labels]) as scope:
        logits, labels = _same_shape(logits=logits, labels=labels)
        # softplus(x) - x * label. With relu and abs in place of the selects, the gradient at 0 would be wrong.
        zeros = array.zeros_like(logits)
        upper = logits >= zeros
        ramp, decay = array.where(upper, logits, zeros), array.where(upper, -logits, logits)
        return math.add(ramp - logits * labels, math.log1p(math.exp(decay)), name=scope)


def weighted_cross_entropy_with_logits(
    labels: Any = None, logits: Any = None, pos_weight: Any = None, name: str | None = None, targets: Any = None
) -> Tensor:
    """Like `sigmoid_cross_entropy_with_logits`, with the term for positive labels multiplied by `pos_weight`."""
    labels = either("labels", labels, "targets", targets)
    with name_scope(name, "logistic_loss", [logits, labels]) as scope:
        logits, labels = _same_shape(logits=logits, labels=labels)
        weight = 1 + (pos_weight - 1) * labels
        linear = (1 - labels) * logits
        minus_log_sigmoid = math.log1p(math.exp(-abs(logits))) + relu(-logits)
        return math.add(linear, weight * minus_log_sigmoid, name=scope)


def log_poisson_loss(targets: Any, log_input: Any, compute_full_loss: bool = False, name: str | None = None) -> Tensor:
    """Minus the log-likelihood of counts under the rates `exp(log_input)`.

    The full loss adds Stirling's approximation of log(targets!), which does not depend on the rates.
    """
    with name_scope(name, "log_poisson_loss", [log_input, targets]):
        log_rate, counts = _same_shape(log_input=log_input, targets=targets)
        loss = math.exp(log_rate) - log_rate * counts
        if not compute_full_loss:
            return loss
        half, turn = constant(0.5, counts.dtype), constant(2 * np.pi, counts.dtype)
        log_factorial = counts * math.log(counts) - counts + half * math.log(turn * counts)
        zeros, ones = array.zeros_like(counts), array.ones_like(counts)
        return loss + array.where(math.logical_and(counts >= zeros, counts <= ones), zeros, log_factorial)
