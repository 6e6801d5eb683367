"""DynamicPartition, which deals slices out to several tensors, and DynamicStitch, which merges them back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    ALL,
    UNKNOWN,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    convert_to_tensor,
    op,
    static_value,
)
from graphjit.ops.array.filling import dense_gradients
from graphjit.ops.array.gathering import gather
from graphjit.ops.array.joining import merged
from graphjit.ops.array.operands import Foldable
from graphjit.ops.array.selecting import true_positions
from graphjit.ops.array.shaping import reshape, shape, size

_MOST_SCANNED = 1 << 24  # indices that a shape rule looks through


def _slice_shape(data: Tensor, labels: Tensor) -> TensorShape:
    """The shape of the slices of `data`, for each of which `labels` has one number."""
    if data.shape.rank is None or labels.shape.rank is None:
        return UNKNOWN
    data.shape[: labels.shape.rank].assert_is_compatible_with(labels.shape)
    return data.shape[labels.shape.rank :]


def _as_rows(data: Node, labels: Node) -> tuple[Node, Node]:
    """Both with the axes of `labels` made into one."""
    rest = data.shape[labels.rank :]
    data = prim.conform(data, (*labels.shape, *rest), "shape {} must start with shape {}", data.shape, labels.shape)
    return prim.reshape(data, (labels.size, *rest)), prim.reshape(labels, [labels.size])


@op(
    "DynamicPartition", "data: T, partitions: int32", "outputs: num_partitions*T",
    num_partitions=attr.Int(minimum=1), T=attr.Type(ALL),
)  # fmt: skip
class DynamicPartition(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        return TensorShape([None]).concatenate(_slice_shape(*op.inputs))

    def gradient(self, op: Operation, *grads: Any) -> list[Any]:
        data, partitions = op.inputs
        positions = reshape(build("Range", 0, size(partitions), 1), shape(partitions))
        origins = dynamic_partition(positions, partitions, len(grads))
        return [reshape(dynamic_stitch(origins, dense_gradients(op, grads)), shape(data)), None]

    def lower(self, ctx: Lowering, data: Node, partitions: Node) -> list[Node]:
        count = ctx.attr("num_partitions")
        rows, labels = _as_rows(data, partitions)
        prim.check_range(partitions, count, "partitions")
        return [prim.gather(rows, true_positions(prim.equal(labels, k))) for k in range(count)]


def dynamic_partition(data: Any, partitions: Any, num_partitions: int, name: str | None = None) -> list[Tensor]:
    """Tensor k holds, in order, the slices of `data` for which `partitions` is k."""
    return build("DynamicPartition", data, partitions, name=name, num_partitions=num_partitions)


@op("DynamicStitch", "indices: N*int32, data: N*T", "merged: T", N=attr.Int(), T=attr.Type(ALL))
@op("ParallelDynamicStitch", "indices: N*int32, data: N*T", "merged: T", N=attr.Int(), T=attr.Type(ALL))
class DynamicStitch(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        indices, data = self.group(op.inputs, op.attrs)
        values = [static_value(x) for x in indices if (x.shape.num_elements() or 0) <= _MOST_SCANNED]
        known = [int(value.max(initial=-1)) + 1 for value in values if value is not None]
        count = max(known) if len(known) == len(indices) else None
        return TensorShape([count]).concatenate(merged(list(map(_slice_shape, data, indices))))

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        indices, grad = op.inputs[: op.attrs["N"]], convert_to_tensor(grad)
        return [None] * len(indices) + [gather(grad, each) for each in indices]

    def lower(self, ctx: Lowering, indices: list[Node], data: list[Node]) -> Node:
        rows, places = (prim.concat(parts, 0) for parts in zip(*map(_as_rows, data, indices)))
        count = prim.as_size(ctx.program, prim.as_integers(prim.maximum(prim.reduce("max", places), -1))[0] + 1)
        prim.check_range(places, count)
        # Only the row numbers are scattered. With constant indices they fold, and a gather of sizes then folds too.
        numbers = prim.iota(ctx.program, places.shape, 0, np.int32)
        return prim.gather(rows, prim.scatter(prim.full(ctx.program, [count], -1, np.int32), places, numbers))


def dynamic_stitch(indices: Sequence[Any], data: Sequence[Any], name: str | None = None) -> Tensor:
    """The tensor whose row `indices[m][i]` is `data[m][i]`. The last of duplicates wins, and unnamed rows are zero."""
    return build("DynamicStitch", indices, data, name=name)


def parallel_dynamic_stitch(indices: Sequence[Any], data: Sequence[Any], name: str | None = None) -> Tensor:
    return build("ParallelDynamicStitch", indices, data, name=name)
