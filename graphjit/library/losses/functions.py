"""The loss functions. Each computes a loss for every element or example, and hands it to `compute_weighted_loss`."""

from __future__ import annotations

from typing import Any

from graphjit.graph import GraphKeys, Tensor, convert_to_tensor, float32, name_scope
from graphjit.library.losses.alignment import broadcast_weights, remove_squeezable_dimensions, squeezed_against
from graphjit.library.losses.totals import Reduction, add_loss, compute_weighted_loss, presence
from graphjit.ops import array, math, nn
from graphjit.ops.array.operands import either

_LOSSES, _DEFAULT = GraphKeys.LOSSES, Reduction.SUM_BY_NONZERO_WEIGHTS


def _require(labels: Any, predictions: Any) -> None:
    if labels is None or predictions is None:
        raise ValueError("Neither the labels nor the predictions may be None")


def _paired(labels: Any, predictions: Any, dtype: Any = float32) -> tuple[Tensor, Tensor]:
    """Both in one dtype, by default float32 and for None that of the predictions. Their shapes must agree."""
    _require(labels, predictions)
    predictions = convert_to_tensor(predictions)
    labels, predictions = (math.cast(x, dtype or predictions.dtype.base_dtype) for x in (labels, predictions))
    predictions.shape.assert_is_compatible_with(labels.shape)
    return labels, predictions


def absolute_difference(
    labels: Any, predictions: Any, weights: Any = 1.0, scope: str | None = None,
    loss_collection: Any = _LOSSES, reduction: str = _DEFAULT,
) -> Tensor:  # fmt: skip
    """`|predictions - labels|`."""
    with name_scope(scope, "absolute_difference", [predictions, labels, weights]) as scope:
        labels, predictions = _paired(labels, predictions)
        return compute_weighted_loss(math.abs(predictions - labels), weights, scope, loss_collection, reduction)


def mean_squared_error(
    labels: Any, predictions: Any, weights: Any = 1.0, scope: str | None = None,
    loss_collection: Any = _LOSSES, reduction: str = _DEFAULT,
) -> Tensor:  # fmt: skip
    """`(predictions - labels) ** 2`."""
    with name_scope(scope, "mean_squared_error", [predictions, labels, weights]) as scope:
        labels, predictions = _paired(labels, predictions)
        losses = math.squared_difference(predictions, labels)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def huber_loss(
    labels: Any, predictions: Any, weights: Any = 1.0, delta: Any = 1.0, scope: str | None = None,
    loss_collection: Any = _LOSSES, reduction: str = _DEFAULT,
) -> Tensor:  # fmt: skip
    """Half the squared error up to an error of `delta`, and a straight line beyond."""
    with name_scope(scope, "huber_loss", [predictions, labels, weights]) as scope:
        labels, predictions = _paired(labels, predictions)
        error = math.abs(predictions - labels)
        near = math.minimum(error, delta)
        losses = 0.5 * math.square(near) + (error - near) * delta
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def log_loss(
    labels: Any, predictions: Any, weights: Any = 1.0, epsilon: Any = 1e-7, scope: str | None = None,
    loss_collection: Any = _LOSSES, reduction: str = _DEFAULT,
) -> Tensor:  # fmt: skip
    """The binary cross-entropy of probabilities, with `epsilon` added inside each logarithm."""
    with name_scope(scope, "log_loss", [predictions, labels, weights]) as scope:
        labels, predictions = _paired(labels, predictions)
        losses = -labels * math.log(predictions + epsilon) - (1 - labels) * math.log(1 - predictions + epsilon)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def hinge_loss(
    labels: Any, logits: Any, weights: Any = 1.0, scope: str | None = None,
    loss_collection: Any = _LOSSES, reduction: str = _DEFAULT,
) -> Tensor:  # fmt: skip
    """By how much each logit misses a margin of 1. The labels are 0 or 1."""
    with name_scope(scope, "hinge_loss", [logits, labels, weights]) as scope:
        labels, logits = _paired(labels, logits)
        return compute_weighted_loss(nn.relu(1 - (2 * labels - 1) * logits), weights, scope, loss_collection, reduction)


def cosine_distance(
    labels: Any, predictions: Any, axis: int | None = None, weights: Any = 1.0, scope: str | None = None,
    loss_collection: Any = _LOSSES, reduction: str = _DEFAULT, dim: int | None = None,
) -> Tensor:  # fmt: skip
    """One less the dot product along `axis`. Both inputs must have unit length already."""
    if (axis := either("axis", axis, "dim", dim)) is None:
        raise ValueError("cosine_distance needs an 'axis'")
    with name_scope(scope, "cosine_distance_loss", [predictions, labels, weights]) as scope:
        labels, predictions = _paired(labels, predictions)
        losses = 1 - math.reduce_sum(predictions * labels, [axis], keepdims=True)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def mean_pairwise_squared_error(
    labels: Any, predictions: Any, weights: Any = 1.0, scope: str | None = None, loss_collection: Any = _LOSSES
) -> Tensor:
    """The squared difference between the errors of two elements: its mean within each example, summed over these."""
    with name_scope(scope, "mean_pairwise_squared_error", [predictions, labels, weights]):
        labels, predictions = _paired(labels, predictions)
        weights, errors = math.cast(weights, float32), predictions - labels
        axes = math.range(1, array.rank(errors))
        count, total, squares = (
            math.reduce_sum(terms, axes, keepdims=True)
            for terms in (presence(broadcast_weights(weights, errors)), errors, math.square(errors))
        )
        others = math.maximum(count - 1, 0.0)
        losses = 2 * (math.div_no_nan(squares, others) - math.div_no_nan(math.square(total), count * others))
        loss = math.reduce_sum(losses * weights, name="value")
        add_loss(loss, loss_collection)
        return loss


def sigmoid_cross_entropy(
    multi_class_labels: Any, logits: Any, weights: Any = 1.0, label_smoothing: float = 0, scope: str | None = None,
    loss_collection: Any = _LOSSES, reduction: str = _DEFAULT,
) -> Tensor:  # fmt: skip
    """The binary cross-entropy of logits. Smoothing moves the labels towards one half."""
    with name_scope(scope, "sigmoid_cross_entropy_loss", [logits, multi_class_labels, weights]) as scope:
        labels, logits = _paired(multi_class_labels, logits, None)
        if label_smoothing > 0:
            labels = labels * (1 - label_smoothing) + 0.5 * label_smoothing
        losses = nn.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits, name="xentropy")
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def softmax_cross_entropy(
    onehot_labels: Any, logits: Any, weights: Any = 1.0, label_smoothing: float = 0, scope: str | None = None,
    loss_collection: Any = _LOSSES, reduction: str = _DEFAULT,
) -> Tensor:  # fmt: skip
    """The cross-entropy of each example. Smoothing moves the labels towards uniform. They get no gradient."""
    with name_scope(scope, "softmax_cross_entropy_loss", [logits, onehot_labels, weights]) as scope:
        labels, logits = _paired(onehot_labels, logits, None)
        if label_smoothing > 0:
            classes = math.cast(array.shape(labels)[-1], labels.dtype.base_dtype)
            labels = labels * (1.0 - label_smoothing) + label_smoothing / classes
        labels = array.stop_gradient(labels, name="labels_stop_gradient")
        losses = nn.softmax_cross_entropy_with_logits_v2(labels=labels, logits=logits, name="xentropy")
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def sparse_softmax_cross_entropy(
    labels: Any, logits: Any, weights: Any = 1.0, scope: str | None = None,
    loss_collection: Any = _LOSSES, reduction: str = _DEFAULT,
) -> Tensor:  # fmt: skip
    """The cross-entropy of each example, whose label is a class number. Labels and weights may be columns."""
    _require(labels, logits)
    with name_scope(scope, "sparse_softmax_cross_entropy_loss", [logits, labels, weights]) as scope:
        labels, logits = remove_squeezable_dimensions(labels, logits, expected_rank_diff=1)
        weights = squeezed_against(convert_to_tensor(weights), labels)
        losses = nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits, name="xentropy")
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)
