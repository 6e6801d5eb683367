"""Keras' activations and cross-entropies."""

from __future__ import annotations

from typing import Any

from graphjit.graph import convert_to_tensor
from graphjit.library.keras.backend.state import epsilon
from graphjit.library.keras.backend.tensors import clip
from graphjit.ops import array, math, nn

__all__ = [
    "binary_crossentropy", "categorical_crossentropy", "dropout", "elu", "hard_sigmoid", "relu",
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
    return nn.dropout(x, noise_shape=noise_shape, seed=seed, rate=level)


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
