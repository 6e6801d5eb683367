"""Softmax and its logarithm. The ops work on the last axis; the wrappers move any other axis there and back."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    FLOATS,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    convert_to_tensor,
    graph_of,
    int32,
    is_tensor,
    op,
)
from graphjit.ops import array, math
from graphjit.ops.array.operands import either


class Rows:
    """What everything in the softmax family shares, for each row along the last axis. It is float32 or wider."""

    def __init__(self, ctx: Lowering, logits: Node) -> None:
        ctx.require(logits.rank >= 1, "the logits must not be a scalar")
        logits = prim.cast(logits, np.promote_types(logits.dtype, np.float32))
        last = [logits.rank - 1]
        self.shifted = logits - prim.reduce("max", logits, last, keepdims=True)  # so that exp cannot overflow
        self.weights = prim.exp(self.shifted)
        self.total = prim.reduce("add", self.weights, last, keepdims=True)

    def probabilities(self) -> Node:
        return self.weights * (1 / self.total)

    def log_probabilities(self) -> Node:
        return self.shifted - prim.log(self.total)


def through_softmax(grad: Tensor, probabilities: Tensor) -> Tensor:
    """The gradient by the logits, given the one by their softmax."""
    return (grad - math.reduce_sum(grad * probabilities, -1, keepdims=True)) * probabilities


@op("Softmax", "logits: T", "softmax: T", T=attr.Type(FLOATS))
class Softmax(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape.with_rank_at_least(1)

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        return [through_softmax(grad, op.outputs[0])]

    def lower(self, ctx: Lowering, logits: Node) -> Node:
        return prim.cast(Rows(ctx, logits).probabilities(), logits.dtype)


@op("LogSoftmax", "logits: T", "logsoftmax: T", T=attr.Type(FLOATS))
class LogSoftmax(Softmax):
    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        # Lowering shares the softmax's exponentials with the forward op; exp(output) would compute new ones.
        return [grad - math.reduce_sum(grad, -1, keepdims=True) * build("Softmax", op.inputs[0])]

    def lower(self, ctx: Lowering, logits: Node) -> Node:
        return prim.cast(Rows(ctx, logits).log_probabilities(), logits.dtype)


def order_with_axis_last(x: Tensor, axis: Any) -> list[int] | Tensor | None:
    """The permutation that moves `axis` of x to the end, or None if it is there already."""
    rank = x.shape.rank
    if not is_tensor(axis):
        if axis is None or axis == -1 or axis + 1 == rank:
            return None
        if rank is not None:
            if not -rank <= axis < rank:
                raise errors.InvalidArgumentError(None, None, f"Axis {axis} is out of range for {x!r}")
            return [k for k in range(rank) if k != axis % rank] + [axis % rank]
    axis, count = math.cast(axis, int32), array.rank(x)
    axis += count * math.cast(axis < 0, int32)
    others = math.range(count - 1)
    return array.concat([others + math.cast(others >= axis, int32), [axis]], 0)


def _along_axis(op_type: str, logits: Any, axis: Any, name: str | None) -> Tensor:
    with graph_of([logits]).as_default():
        logits = convert_to_tensor(logits)
        order = order_with_axis_last(logits, axis)
        if order is None:
            return build(op_type, logits, name=name)
        moved = build(op_type, array.transpose(logits, order))
        back = np.argsort(order).tolist() if isinstance(order, list) else array.invert_permutation(order)
        result = array.transpose(moved, back, name=name)
        result.set_shape(logits.shape)
        return result


def softmax(logits: Any, axis: Any = None, name: str | None = None, dim: Any = None) -> Tensor:
    """`exp(logits)` scaled to sum to 1 along `axis`, the last by default."""
    return _along_axis("Softmax", logits, either("axis", axis, "dim", dim), name)


def log_softmax(logits: Any, axis: Any = None, name: str | None = None, dim: Any = None) -> Tensor:
    """The logarithm of `softmax`, which stays finite where the probabilities underflow."""
    return _along_axis("LogSoftmax", logits, either("axis", axis, "dim", dim), name)
