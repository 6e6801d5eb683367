"""The functions that only `tf.contrib.nn` has."""

from __future__ import annotations

import numbers
from typing import Any

from graphjit.graph import Tensor, constant_value, convert_to_tensor, name_scope
from graphjit.ops import array, math, nn
from graphjit.ops.random import random_uniform

_SELU_FLOOR = -1.7580993408473766


def alpha_dropout(
    x: Any, keep_prob: Any, noise_shape: Any = None, seed: int | None = None, name: str | None = None
) -> Tensor:
    """Dropout for SELU networks. It keeps a mean of 0 and a variance of 1."""
    if isinstance(keep_prob, numbers.Real) and not 0 < float(keep_prob) <= 1:
        raise ValueError(f"keep_prob must be in (0, 1], but is {keep_prob}")
    with name_scope(name, "alpha_dropout", [x]):
        x = convert_to_tensor(x, name="x")
        keep = convert_to_tensor(keep_prob, x.dtype, "keep_prob")
        keep.shape.assert_has_rank(0)
        if constant_value(keep) == 1:
            return x
        noise = random_uniform(array.shape(x) if noise_shape is None else noise_shape, dtype=x.dtype, seed=seed)
        kept = math.cast(noise >= 1 - keep, x.dtype)
        return (x * kept + _SELU_FLOOR * (keep - kept)) * math.rsqrt(keep + keep * (1 - keep) * _SELU_FLOOR**2)


def scaled_softplus(x: Any, alpha: Any, clip: Any = None, name: str | None = None) -> Tensor:
    """`alpha * softplus(x / alpha)`, and at most `clip`."""
    with name_scope(name, "scaled_softplus", [x, alpha]):
        x = convert_to_tensor(x, name="x")
        y = nn.softplus(x / alpha) * alpha
        return y if clip is None else math.minimum(convert_to_tensor(clip, x.dtype), y)


def sampled_sparse_softmax_loss(
    weights: Any, biases: Any, labels: Any, inputs: Any, num_sampled: int, num_classes: int, sampled_values: Any = None,
    remove_accidental_hits: bool = True, partition_strategy: str = "mod", name: str = "sampled_sparse_softmax_loss",
) -> Tensor:  # fmt: skip
    """`sampled_softmax_loss` for one true class in each row."""
    return nn.sampled_softmax_loss(**locals())


def deprecated_flipped_softmax_cross_entropy_with_logits(
    logits: Any, labels: Any, dim: int = -1, name: str | None = None
) -> Tensor:
    """This and the next two take their arguments in the order of TensorFlow 0.12."""
    return nn.softmax_cross_entropy_with_logits(labels=labels, logits=logits, dim=dim, name=name)


def deprecated_flipped_sparse_softmax_cross_entropy_with_logits(
    logits: Any, labels: Any, name: str | None = None
) -> Tensor:
    return nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits, name=name)


def deprecated_flipped_sigmoid_cross_entropy_with_logits(logits: Any, targets: Any, name: str | None = None) -> Tensor:
    return nn.sigmoid_cross_entropy_with_logits(labels=targets, logits=logits, name=name)
