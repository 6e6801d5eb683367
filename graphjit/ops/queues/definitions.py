"""The ops of queues. Each is a host call. One that has to wait lets the rest of its run go ahead."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import SCALAR, UNKNOWN, OpDef, Operation, TensorShape, attr, op, register, static_value
from graphjit.ops.array.operands import require_rank
from graphjit.ops.queues.storage import PaddingQueue, Queue, RankingQueue, ShufflingQueue, component_shapes
from graphjit.ops.random.seeds import SEED_ATTRS
from graphjit.ops.resources import NAME_ATTRS, Handle, ResourceOp, call

_TIMEOUT = attr.Int(-1)

for _op_type, _queue, _attrs in (
    ("FIFOQueueV2", Queue, {}),
    ("PaddingFIFOQueueV2", PaddingQueue, {}),
    ("PriorityQueueV2", RankingQueue, {"component_types": attr.Types(default=()), "shapes": attr.Shapes()}),
    ("RandomShuffleQueueV2", ShufflingQueue, {"min_after_dequeue": attr.Int(0), **SEED_ATTRS}),
):
    _common = {"component_types": attr.Types(), "shapes": attr.Shapes(default=()), "capacity": attr.Int(-1)}
    register(ResourceOp(_queue), _op_type, "", "handle: resource", **{**_common, **_attrs}, **NAME_ATTRS)


class _QueueOp(OpDef):
    stateful = calls_out = blocks = True
    differentiable = False

    def shape(self, op: Operation) -> TensorShape | Sequence[TensorShape]:
        return SCALAR


@op("QueueEnqueueV2", "handle: resource, components: Tcomponents", Tcomponents=attr.Types(), timeout_ms=_TIMEOUT)
@op("QueueEnqueueManyV2", "handle: resource, components: Tcomponents", Tcomponents=attr.Types(), timeout_ms=_TIMEOUT)
class Enqueue(_QueueOp):
    def lower(self, ctx: Lowering, handle: Any, components: list[Node]) -> None:
        dtypes, many = ctx.attr("Tcomponents"), "Many" in self.name

        def enqueue(queue: Queue, *arrays: np.ndarray) -> None:
            queue.check_types(dtypes)
            queue.enqueue(arrays, many)

        call(ctx, Queue, enqueue, [handle, *components])


_TAKEN = "components: component_types"


@op("QueueDequeueV2", "handle: resource", _TAKEN, component_types=attr.Types(), timeout_ms=_TIMEOUT)
@op("QueueDequeueManyV2", "handle: resource, n: int32", _TAKEN, component_types=attr.Types(), timeout_ms=_TIMEOUT)
@op("QueueDequeueUpToV2", "handle: resource, n: int32", _TAKEN, component_types=attr.Types(), timeout_ms=_TIMEOUT)
class Dequeue(_QueueOp):
    def _shapes(self, shapes: Sequence[TensorShape], count: np.ndarray | None) -> list[TensorShape]:
        if self.name == "QueueDequeueV2":
            return list(shapes)
        first = int(count) if "Many" in self.name and count is not None and count >= 0 else None
        return [TensorShape([first]).concatenate(shape) for shape in shapes]

    def shape(self, op: Operation) -> TensorShape | Sequence[TensorShape]:
        shapes = op.inputs[0].op.attrs.get("shapes", ())
        op.inputs[-1].shape.assert_has_rank(0)
        return self._shapes(shapes, static_value(op.inputs[-1])) if len(shapes) == len(op.outputs) else UNKNOWN

    def lower(self, ctx: Lowering, handle: Any, *count: Node) -> list[Node]:
        dtypes, fewer = ctx.attr("component_types"), "UpTo" in self.name
        queue = prim.uniform_value(handle) if isinstance(handle, Node) else None
        known = prim.constant_value(require_rank(ctx, count[0], 0, "n")) if count else None
        shapes = [UNKNOWN] * len(dtypes)
        if isinstance(queue, Handle) and len(declared := component_shapes(queue.op)) == len(dtypes):
            shapes = self._shapes(declared, known)

        def dequeue(queue: Queue, *count: np.ndarray) -> Sequence[Any]:
            queue.check_types(dtypes)
            return queue.dequeue_many(int(count[0]), fewer) if count else queue.dequeue()

        return call(ctx, Queue, dequeue, [handle, *count], [shape.sizes for shape in shapes])


@op("QueueCloseV2", "handle: resource", cancel_pending_enqueues=attr.Bool(False))
class Close(_QueueOp):
    def lower(self, ctx: Lowering, handle: Any) -> None:
        cancel = ctx.attr("cancel_pending_enqueues")
        call(ctx, Queue, lambda queue: queue.shut(cancel), [handle])


@op("QueueSizeV2", "handle: resource", "size: int32")
class Size(_QueueOp):
    blocks = False

    def lower(self, ctx: Lowering, handle: Any) -> list[Node]:
        return call(ctx, Queue, lambda queue: [queue.size()], [handle])


@op("QueueIsClosedV2", "handle: resource", "is_closed: bool")
class IsClosed(_QueueOp):
    blocks = False

    def lower(self, ctx: Lowering, handle: Any) -> list[Node]:
        return call(ctx, Queue, lambda queue: [queue.closed], [handle])
