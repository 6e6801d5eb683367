"""Softmax cross-entropy, for rows of probabilities and for class numbers.

Both ops give the loss and, as a second output, its gradient by the logits, so a training step makes one pass per row.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    FLOATS,
    INDEX,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    broadcast_shape,
    build,
    constant_value,
    control_dependencies,
    convert_to_tensor,
    float16,
    float32,
    int64,
    name_scope,
    op,
)
from graphjit.ops import array, control, math
from graphjit.ops.array.operands import either
from graphjit.ops.nn.losses import require_named
from graphjit.ops.nn.probabilities import Rows, order_with_axis_last, through_softmax


def _is_zero(grad: Tensor | None) -> bool:
    if grad is None or grad.op.type == "ZerosLike":
        return True
    value = constant_value(grad.op.inputs[1] if grad.op.type == "Fill" else grad)
    return value is not None and not value.any()


def _logits_gradient(op: Operation, loss_grad: Tensor, backprop_grad: Tensor) -> Tensor:
    """Only a second derivative reaches the second output, so a plain training step leaves that term out."""
    grad = array.expand_dims(loss_grad, -1) * op.outputs[1]
    return grad if _is_zero(backprop_grad) else grad + through_softmax(backprop_grad, build("Softmax", op.inputs[0]))


@op("SoftmaxCrossEntropyWithLogits", "features: T, labels: T", "loss: T, backprop: T", T=attr.Type(FLOATS))
class SoftmaxCrossEntropyWithLogits(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        shape = broadcast_shape(op.inputs[0].shape, op.inputs[1].shape).with_rank(2)
        return [shape[:1], shape]

    def gradient(self, op: Operation, loss_grad: Tensor, backprop_grad: Tensor) -> list[Tensor]:
        labels_grad = array.expand_dims(loss_grad, -1) * -build("LogSoftmax", op.inputs[0])
        if not _is_zero(backprop_grad):
            labels_grad -= backprop_grad
        return [_logits_gradient(op, loss_grad, backprop_grad), labels_grad]

    def lower(self, ctx: Lowering, logits: Node, labels: Node) -> list[Node]:
        cause = "the logits and labels must broadcast to a matrix, but have shapes {} and {}"
        ctx.require(max(logits.rank, labels.rank) == 2, cause, logits.shape, labels.shape)
        rows = Rows(ctx, prim.broadcast_to(logits, prim.broadcast_shape(ctx.program, logits.shape, labels.shape)))
        labels = prim.cast(labels, rows.total.dtype)
        loss = prim.reduce("add", labels * (prim.log(rows.total) - rows.shifted), [1])
        return [prim.cast(x, logits.dtype) for x in (loss, rows.probabilities() - labels)]


def _bad_label(labels: np.ndarray, classes: np.ndarray) -> str:
    row = np.argmax((labels < 0) | (labels >= classes))
    return f"Received a label value of {labels[row]}: labels[{row}] = {labels[row]} is not in [0, {classes})"


@op("SparseSoftmaxCrossEntropyWithLogits", "features: T, labels: Tlabels", "loss: T, backprop: T",
    T=attr.Type(FLOATS), Tlabels=attr.Type(INDEX, default=int64))  # fmt: skip
class SparseSoftmaxCrossEntropyWithLogits(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        shape = op.inputs[0].shape.with_rank(2).merge_with(op.inputs[1].shape.with_rank(1).concatenate([None]))
        return [shape[:1], shape]

    def gradient(self, op: Operation, loss_grad: Tensor, backprop_grad: Tensor) -> list[Tensor | None]:
        return [_logits_gradient(op, loss_grad, backprop_grad), None]

    def lower(self, ctx: Lowering, logits: Node, labels: Node) -> list[Node]:
        ctx.require(logits.rank == 2, "the logits must be a matrix, but have shape {}", logits.shape)
        batch, classes = logits.shape
        cause = "for logits of shape {}, labels must be 1-D with one for each row, but have shape {}"
        labels = prim.conform(labels, [batch], cause, logits.shape, labels.shape)
        ctx.require(classes >= 1, "logits of shape {} have no classes", logits.shape)
        wide, limit = prim.cast(labels, np.int64), prim.from_sizes(ctx.program, classes, np.int64)
        prim.check((wide < 0) | (wide >= limit), _bad_label, wide, limit)
        rows = Rows(ctx, logits)
        # A comparison, unlike a gather, stays in the row's kernel. int32 fills the same vector lanes as float32.
        column = prim.iota(ctx.program, logits.shape, 1, np.int32)
        is_label = prim.equal(column, prim.expand_dims(prim.cast(labels, np.int32), 1))
        chosen = prim.reduce("add", prim.select(is_label, rows.shifted, 0), [1], keepdims=True)
        loss = prim.reshape(prim.log(rows.total) - chosen, [batch])
        backprop = rows.probabilities() - prim.cast(is_label, loss.dtype)
        return [prim.cast(x, logits.dtype) for x in (loss, backprop)]


def _at_least_float32(logits: Tensor) -> Tensor:
    return math.cast(logits, float32) if logits.dtype.base_dtype is float16 else logits


# The shape arithmetic below costs nothing at run time. It takes as many ops as TF's, which keeps the node names and
# the seeds of later random ops the same.
def _as_matrix(x: Tensor) -> Tensor:
    last = math.subtract(array.rank(x), 1)
    matrix = array.reshape(x, array.concat([[-1], array.slice(array.shape(x), [last], [1])], 0))
    if x.shape.rank:
        matrix.set_shape([x.shape[:-1].num_elements(), x.shape[-1]])
    return matrix


def softmax_cross_entropy_with_logits_v2(
    labels: Any, logits: Any, axis: Any = None, name: str | None = None, dim: Any = None
) -> Tensor:
    """`-sum(labels * log_softmax(logits))` along `axis`. The gradient takes each row of labels to sum to 1."""
    with name_scope(name, "softmax_cross_entropy_with_logits", [logits, labels]) as scope:
        logits, labels = convert_to_tensor(logits, name="logits"), convert_to_tensor(labels, name="labels")
        logits.shape.with_rank_at_least(1)
        scores = _at_least_float32(logits)
        labels = math.cast(labels, scores.dtype)
        order = order_with_axis_last(scores, either("axis", axis, "dim", dim))
        if order is not None:
            scores, labels = array.transpose(scores, order), array.transpose(labels, order)
        rank, shape = array.rank(scores), array.shape(scores)
        loss = build("SoftmaxCrossEntropyWithLogits", _as_matrix(scores), _as_matrix(labels), name=scope).loss
        loss = array.reshape(loss, array.slice(shape, [0], [math.subtract(rank, 1)]))
        loss.set_shape(scores.shape[:-1])
        return math.cast(loss, logits.dtype)


def softmax_cross_entropy_with_logits(
    _sentinel: Any = None,
    labels: Any = None,
    logits: Any = None,
    dim: Any = -1,
    name: str | None = None,
    axis: Any = None,
) -> Tensor:
    """Like `softmax_cross_entropy_with_logits_v2`, but no gradient reaches the labels."""
    require_named("softmax_cross_entropy_with_logits", _sentinel, labels, logits)
    with name_scope(name, "softmax_cross_entropy_with_logits_sg", [logits, labels]) as scope:
        labels = array.stop_gradient(labels, name="labels_stop_gradient")
        return softmax_cross_entropy_with_logits_v2(labels, logits, axis, scope, None if dim == -1 else dim)


def _sparse_loss_of_any_rank(labels: Tensor, labels_shape: Tensor, logits: Tensor) -> Tensor:
    checks = []
    if not (labels.shape.is_fully_defined() and logits.shape[:-1].is_fully_defined()):
        # Flattening would hide labels of the right number but the wrong shape.
        checks.append(control.assert_equal(array.shape(labels), array.shape(logits)[:-1]))
    with control_dependencies(checks):
        classes = array.shape(logits)[array.rank(logits) - 1]
        matrix, vector = array.reshape(logits, [-1, classes]), array.reshape(labels, [-1])
        loss = array.reshape(build("SparseSoftmaxCrossEntropyWithLogits", matrix, vector).loss, labels_shape)
    loss.set_shape(labels.shape)
    return loss


def sparse_softmax_cross_entropy_with_logits(
    _sentinel: Any = None, labels: Any = None, logits: Any = None, name: str | None = None
) -> Tensor:
    """Minus the log-probability of each label, a class number that indexes the last axis of `logits`."""
    require_named("sparse_softmax_cross_entropy_with_logits", _sentinel, labels, logits)
    with name_scope(name, "SparseSoftmaxCrossEntropyWithLogits", [labels, logits]):
        labels, logits = convert_to_tensor(labels), convert_to_tensor(logits)
        if logits.shape.rank == 0:
            raise ValueError(f"Logits cannot be scalars, but got {logits!r}")
        leading = logits.shape[:-1]
        if None not in (labels.shape.rank, leading.rank) and labels.shape.rank != leading.rank:
            raise ValueError(f"Rank mismatch: {labels!r} must have one axis fewer than {logits!r}")
        if labels.shape.is_fully_defined() and leading.is_fully_defined() and labels.shape != leading:
            raise ValueError(f"Shape mismatch: {labels!r} must have the shape of {logits!r} without its last axis")
        scores, labels_shape = _at_least_float32(logits), array.shape(labels)
        if logits.shape.rank == 2:
            loss = build("SparseSoftmaxCrossEntropyWithLogits", scores, labels).loss
        else:
            loss = _sparse_loss_of_any_rank(labels, labels_shape, scores)
        return math.cast(loss, logits.dtype)
