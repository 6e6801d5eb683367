"""`tf.contrib.losses`. Unlike `tf.losses`, predictions come before labels, and weights match the leading axes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import GraphKeys, Tensor, add_to_collection, convert_to_tensor, float32, get_collection, name_scope
from graphjit.library.contrib.framework.arguments import add_arg_scope
from graphjit.ops import array, math, nn


@add_arg_scope
def add_loss(loss: Any, loss_collection: str | None = GraphKeys.LOSSES) -> None:
    if loss_collection:
        add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: str = GraphKeys.LOSSES) -> list[Any]:
    return get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.REGULARIZATION_LOSSES, scope)


def get_total_loss(add_regularization_losses: bool = True, name: str = "total_loss") -> Tensor:
    return math.add_n(get_losses() + (get_regularization_losses() if add_regularization_losses else []), name=name)


def compute_weighted_loss(losses: Any, weights: Any = 1.0, scope: str | None = None) -> Tensor:
    """The weighted sum over the number of losses whose weight is not zero. It joins the LOSSES collection."""
    with name_scope(scope, "weighted_loss", [losses, weights]):
        losses, weights = convert_to_tensor(losses), math.cast(convert_to_tensor(weights), float32)
        if losses.shape.rank is None or weights.shape.rank is None:
            raise ValueError(f"The ranks of the losses and the weights must be known: {losses!r}, {weights!r}")
        if len(weights.shape) > 1 and weights.shape[-1].is_compatible_with(1):
            weights = array.squeeze(weights, [-1])
        if len(weights.shape):
            for _ in range(len(losses.shape) - len(weights.shape)):
                weights = array.expand_dims(weights, -1)
        weighted = math.cast(losses, float32) * weights
        count = math.reduce_sum(array.ones_like(weighted) * math.cast(math.not_equal(weights, 0.0), float32))
        mean = math.cast(math.div_no_nan(math.reduce_sum(weighted), count, name="value"), losses.dtype)
    add_loss(mean)
    return mean


def _matched(predictions: Any, labels: Any, dtype: Any = None) -> tuple[Tensor, Tensor]:
    predictions, labels = convert_to_tensor(predictions), convert_to_tensor(labels)
    predictions.shape.assert_is_compatible_with(labels.shape)
    return math.cast(predictions, dtype or predictions.dtype), math.cast(labels, dtype or predictions.dtype)


def _weighted(
    loss: Callable[[Tensor, Tensor], Tensor], name: str, operands: tuple[Any, Any], weights: Any, scope: str | None,
    dtype: Any = float32,
) -> Tensor:  # fmt: skip
    with name_scope(scope, name, [*operands, weights]) as opened:
        return compute_weighted_loss(loss(*_matched(*operands, dtype)), weights, opened)


def absolute_difference(predictions: Any, labels: Any = None, weights: Any = 1.0, scope: str | None = None) -> Tensor:
    return _weighted(lambda p, y: math.abs(p - y), "absolute_difference", (predictions, labels), weights, scope)


def mean_squared_error(predictions: Any, labels: Any = None, weights: Any = 1.0, scope: str | None = None) -> Tensor:
    return _weighted(math.squared_difference, "mean_squared_error", (predictions, labels), weights, scope)


def log_loss(
    predictions: Any, labels: Any = None, weights: Any = 1.0, epsilon: float = 1e-7, scope: str | None = None
) -> Tensor:
    def loss(p: Tensor, y: Tensor) -> Tensor:
        return -(y * math.log(p + epsilon)) - (1 - y) * math.log(1 - p + epsilon)

    return _weighted(loss, "log_loss", (predictions, labels), weights, scope)


def cosine_distance(
    predictions: Any, labels: Any = None, axis: int | None = None, weights: Any = 1.0, scope: str | None = None,
    dim: int | None = None,
) -> Tensor:  # fmt: skip
    """Both operands must already have unit length along `axis`."""
    if (axis is None) == (dim is None):
        raise ValueError("cosine_distance needs one of axis and dim")

    def loss(p: Tensor, y: Tensor) -> Tensor:
        return 1 - math.reduce_sum(p * y, dim if axis is None else axis)

    return _weighted(loss, "cosine_distance_loss", (predictions, labels), weights, scope)


def hinge_loss(logits: Any, labels: Any = None, scope: str | None = None) -> Tensor:
    """The loss of each element, for labels of 0 and 1. It is neither reduced nor collected."""
    with name_scope(scope, "hinge_loss", [logits, labels]):
        logits, labels = _matched(logits, labels)
        return nn.relu(1 - (2 * labels - 1) * logits)


def sigmoid_cross_entropy(
    logits: Any, multi_class_labels: Any, weights: Any = 1.0, label_smoothing: float = 0, scope: str | None = None
) -> Tensor:
    def loss(z: Tensor, y: Tensor) -> Tensor:
        y = y * (1 - label_smoothing) + 0.5 * label_smoothing if label_smoothing > 0 else y
        return nn.sigmoid_cross_entropy_with_logits(labels=y, logits=z, name="xentropy")

    return _weighted(loss, "sigmoid_cross_entropy_loss", (logits, multi_class_labels), weights, scope, None)


def softmax_cross_entropy(
    logits: Any, onehot_labels: Any, weights: Any = 1.0, label_smoothing: float = 0, scope: str | None = None
) -> Tensor:
    def loss(z: Tensor, y: Tensor) -> Tensor:
        if label_smoothing > 0:
            y = y * (1.0 - label_smoothing) + label_smoothing / math.cast(array.shape(y)[1], z.dtype)
        return nn.softmax_cross_entropy_with_logits(labels=y, logits=z, name="xentropy")

    return _weighted(loss, "softmax_cross_entropy_loss", (logits, onehot_labels), weights, scope, None)


def sparse_softmax_cross_entropy(logits: Any, labels: Any, weights: Any = 1.0, scope: str | None = None) -> Tensor:
    """`labels` has the shape [batch] or [batch, 1]."""
    with name_scope(scope, "sparse_softmax_cross_entropy_loss", [logits, labels, weights]) as opened:
        labels = array.reshape(labels, [array.shape(labels)[0]])
        losses = nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits, name="xentropy")
        return compute_weighted_loss(losses, weights, opened)
