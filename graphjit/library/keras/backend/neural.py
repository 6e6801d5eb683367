"""Keras' activations, cross-entropies and batch normalisation."""

from __future__ import annotations

from typing import Any

from graphjit.graph import convert_to_tensor
from graphjit.library.keras.backend.state import epsilon
from graphjit.library.keras.backend.tensors import clip, seed_for
from graphjit.library.train.averages import assign_moving_average
from graphjit.ops import array, math, nn

__all__ = [
    "batch_normalization", "binary_crossentropy", "categorical_crossentropy", "dropout", "elu", "hard_sigmoid",
    "in_top_k", "moving_average_update", "normalize_batch_in_training", "relu", "softmax", "softplus", "softsign",
    "sparse_categorical_crossentropy",
]  # fmt: skip


def relu(x: Any, alpha: Any = 0.0, max_value: Any = None, threshold: Any = 0) -> Any:
    """`x`, up to `max_value`, above the threshold, and `alpha * (x - threshold)` below it."""
    x = convert_to_tensor(x)
    if alpha != 0 and max_value is None and threshold == 0:
        return nn.leaky_relu(x, alpha)
    if threshold == 0 and max_value == 6:
        y = nn.relu6(x)
    else:
        y = nn.relu(x) if threshold == 0 else x * math.cast(x > threshold, x.dtype)
        y = y if max_value is None else clip(y, 0.0, max_value)
    return y - alpha * nn.relu(threshold - x) if alpha != 0 else y


def elu(x: Any, alpha: Any = 1.0) -> Any:
    y = nn.elu(x)
    return y if alpha == 1 else array.where(x > 0, y, alpha * y)


def hard_sigmoid(x: Any) -> Any:
    return math.clip_by_value(0.2 * x + 0.5, 0.0, 1.0)


def dropout(x: Any, level: Any, noise_shape: Any = None, seed: int | None = None) -> Any:
    return nn.dropout(x, noise_shape=noise_shape, seed=seed_for(seed), rate=level)


def _logits(output: Any, from_logits: bool, op_type: str) -> Any:
    """The output if it is logits, or the input of the activation that made it, or None."""
    return output if from_logits else output.op.inputs[0] if output.op.type == op_type else None


def _probable(output: Any) -> Any:
    return math.clip_by_value(output, epsilon(), 1.0 - epsilon())


def categorical_crossentropy(target: Any, output: Any, from_logits: bool = False, axis: int = -1) -> Any:
    output = convert_to_tensor(output)
    if (logits := _logits(output, from_logits, "Softmax")) is not None:
        return nn.softmax_cross_entropy_with_logits_v2(target, logits, axis)
    return -math.reduce_sum(target * math.log(_probable(output / math.reduce_sum(output, axis, True))), axis)


def sparse_categorical_crossentropy(target: Any, output: Any, from_logits: bool = False, axis: int = -1) -> Any:
    output = convert_to_tensor(output)
    if (logits := _logits(output, from_logits, "Softmax")) is None:
        logits = math.log(_probable(output))
    rank = len(logits.shape)
    if axis % rank != rank - 1:
        logits = array.transpose(logits, [i for i in range(rank) if i != axis % rank] + [axis % rank])
    labels = array.reshape(math.cast(target, "int64"), array.shape(logits)[:-1])
    return nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)


def binary_crossentropy(target: Any, output: Any, from_logits: bool = False) -> Any:
    output = convert_to_tensor(output)
    if (logits := _logits(output, from_logits, "Sigmoid")) is not None:
        return nn.sigmoid_cross_entropy_with_logits(labels=target, logits=logits)
    p = _probable(output)
    return -(target * math.log(p + epsilon()) + (1 - target) * math.log(1 - p + epsilon()))


def softmax(x: Any, axis: int = -1) -> Any:
    return nn.softmax(x, axis)


def softplus(x: Any) -> Any:
    return nn.softplus(x)


def softsign(x: Any) -> Any:
    return nn.softsign(x)


def in_top_k(predictions: Any, targets: Any, k: Any) -> Any:
    return math.in_top_k(predictions, targets, k)


def batch_normalization(
    x: Any, mean: Any, var: Any, beta: Any, gamma: Any, axis: int = -1, epsilon: float = 1e-3
) -> Any:
    """For images, the statistics may be vectors along `axis`. Otherwise they broadcast."""
    x = convert_to_tensor(x)
    if x.shape.rank == 4 and axis in (1, -3):
        mean, var, beta, gamma = (y if y is None else array.reshape(y, [-1, 1, 1]) for y in (mean, var, beta, gamma))
    return nn.batch_normalization(x, mean, var, beta, gamma, epsilon)


def normalize_batch_in_training(x: Any, gamma: Any, beta: Any, reduction_axes: Any, epsilon: float = 1e-3) -> Any:
    """The normalised batch, its mean and its variance, which is the unbiased one for images with channels last."""
    x, axes = convert_to_tensor(x), list(reduction_axes)
    mean, variance = nn.moments(x, axes, keep_dims=True)
    beta, gamma = (y if y is None else array.reshape(y, array.shape(mean)) for y in (beta, gamma))
    normalized = nn.batch_normalization(x, mean, variance, beta, gamma, epsilon)
    if (x.shape.rank, axes) == (4, [0, 1, 2]):
        count = math.cast(math.reduce_prod(array.shape(x)[:3]), x.dtype)
        variance *= count / math.maximum(count - 1, 1)
    return normalized, array.squeeze(mean, axes), array.squeeze(variance, axes)


def moving_average_update(x: Any, value: Any, momentum: Any) -> Any:
    return assign_moving_average(x, value, momentum, zero_debias=True)
