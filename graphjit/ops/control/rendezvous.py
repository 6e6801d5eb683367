"""TensorFlow's collective ops, among the towers of one graph. Each waits until all of its group have arrived."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import FLOATS, INDEX, OpDef, Operation, Tensor, TensorShape, attr, build, op
from graphjit.ops.queues.requests import Monitor, Steps, declared
from graphjit.ops.resources import call, invalid

_MERGES = {"Add": np.add, "Mul": np.multiply, "Min": np.minimum, "Max": np.maximum}
_GROUP: dict[str, Any] = {
    "T": attr.Type(FLOATS + INDEX), "group_size": attr.Int(), "group_key": attr.Int(), "instance_key": attr.Int(),
}  # fmt: skip


class Rendezvous(Monitor):
    kind = "rendezvous"

    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        self._open: list[dict[Operation, Sequence[np.ndarray]]] = []  # the meetings that lack members, oldest first

    def meet(self, member: Operation, values: Sequence[np.ndarray]) -> list[np.ndarray]:
        """What all members have brought, in the order of their devices."""
        return self._request(self._waiting, self._meeting(member, values))

    def _meeting(self, member: Operation, values: Sequence[np.ndarray]) -> Steps:
        if all(member in meeting for meeting in self._open):
            self._open.append({})
        meeting, size = next(each for each in self._open if member not in each), member.attrs["group_size"]
        meeting[member] = [value.copy() for value in values]
        self._open = [each for each in self._open if len(each) < size]
        try:
            while len(meeting) < size:
                if self._ended:
                    raise errors.CancelledError(None, None, "the Session has been closed")
                yield
        finally:
            if len(meeting) < size:  # its run has failed
                del meeting[member]
        return [value for other in sorted(meeting, key=lambda x: (x.device, x._id)) for value in meeting[other]]


def _group(op: Operation) -> Hashable:
    return isinstance(op.definition, _Collective) and (op.attrs["group_key"], op.attrs["instance_key"])


class _Collective(OpDef):
    stateful = calls_out = blocks = sees_outside = True

    def combine(self, op: Operation, values: list[np.ndarray]) -> np.ndarray:
        raise NotImplementedError

    def lower(self, ctx: Lowering, *inputs: Node) -> list[Node]:
        op, size = ctx.op, ctx.attr("group_size")
        members = ctx.once(lambda: [other for other in op.graph.get_operations() if _group(other) == _group(op)])
        if len(members) < size:
            cause = "only {} of its group of {} are in this graph; graphjit reaches other processes through Horovod"
            raise ctx.fail(cause, len(members), size, error=errors.UnimplementedError)
        if any((other.attrs["group_size"], other.attrs["T"]) != (size, op.attrs["T"]) for other in members):
            raise ctx.fail("the ops of its group differ in group_size or in dtype")

        def exchange(rendezvous: Rendezvous, *values: np.ndarray) -> list[np.ndarray]:
            return [self.combine(op, rendezvous.meet(op, values))]

        return call(ctx, Rendezvous, exchange, [declared(ctx, Rendezvous, str(_group(op))), *inputs])


def _require_one_shape(values: list[np.ndarray]) -> None:
    if len({value.shape for value in values}) > 1:
        raise invalid(f"Shape mismatch in the collective instance: {[value.shape for value in values]}")


@op("CollectiveReduce", "input: T", "data: T", **_GROUP, merge_op=attr.String(tuple(_MERGES)),
    final_op=attr.String(("Id", "Div")), subdiv_offsets=attr.Ints(), wait_for=attr.Ints(default=()))  # fmt: skip
class Reduce(_Collective):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def combine(self, op: Operation, values: list[np.ndarray]) -> np.ndarray:
        _require_one_shape(values)
        total = functools.reduce(_MERGES[op.attrs["merge_op"]], values)
        if op.attrs["final_op"] == "Id":
            return total
        return total / len(values) if total.dtype.kind == "f" else (total - np.fmod(total, len(values))) // len(values)


@op("CollectiveGather", "input: T", "data: T", **_GROUP, shape=attr.Shape())
class Gather(_Collective):
    def shape(self, op: Operation) -> TensorShape:
        shape = op.inputs[0].shape.with_rank_at_least(1)
        return TensorShape([shape[0] * op.attrs["group_size"]]).concatenate(shape[1:])

    def combine(self, op: Operation, values: list[np.ndarray]) -> np.ndarray:
        _require_one_shape(values)
        if not values[0].ndim:
            raise invalid("it cannot gather scalars")
        return np.concatenate(values)


@op("CollectiveBcastSend", "input: T", "data: T", **_GROUP, shape=attr.Shape())
@op("CollectiveBcastRecv", "", "data: T", **_GROUP, shape=attr.Shape())
class Broadcast(_Collective):
    def shape(self, op: Operation) -> TensorShape:
        return op.attrs["shape"]

    def combine(self, op: Operation, values: list[np.ndarray]) -> np.ndarray:
        if len(values) != 1:
            raise invalid(f"a broadcast needs one sender, but has {len(values)}")
        if not op.attrs["shape"].is_compatible_with(values[0].shape):
            raise invalid(f"it expects shape {op.attrs['shape']}, but is sent {values[0].shape}")
        return values[0]


def _member(op_type: str, inputs: list[Tensor], size: int, group_key: int, instance_key: int, **attrs: Any) -> Tensor:
    if inputs and not inputs[0].device:
        raise ValueError(f"Device assignment required for collective ops, but {inputs[0].name} has no device")
    if size <= 1:
        raise ValueError(f"Parameter group_size to a collective op must be at least 2, but is {size}")
    return build(op_type, *inputs, group_size=size, group_key=group_key, instance_key=instance_key, **attrs)


def all_reduce(
    t: Tensor, group_size: int, group_key: int, instance_key: int, merge_op: str, final_op: str,
    subdiv_offsets: Sequence[int] = (0,),
) -> Tensor:  # fmt: skip
    """Merges the tensors of the ops that have these two keys. The `final_op` "Div" divides by their number."""
    attrs = {"merge_op": merge_op, "final_op": final_op, "subdiv_offsets": subdiv_offsets}
    return _member("CollectiveReduce", [t], group_size, group_key, instance_key, **attrs)


def all_gather(t: Tensor, group_size: int, group_key: int, instance_key: int) -> Tensor:
    """Joins the tensors of the group along their first axis."""
    return _member("CollectiveGather", [t], group_size, group_key, instance_key, shape=[0])


def broadcast_send(t: Tensor, shape: Any, dtype: Any, group_size: int, group_key: int, instance_key: int) -> Tensor:
    if t.shape != shape or t.dtype != dtype:
        raise ValueError(f"broadcast_send is to send {dtype!r} of shape {shape}, but is given {t!r}")
    return _member("CollectiveBcastSend", [t], group_size, group_key, instance_key, shape=shape)


def broadcast_recv(shape: Any, dtype: Any, group_size: int, group_key: int, instance_key: int) -> Tensor:
    return _member("CollectiveBcastRecv", [], group_size, group_key, instance_key, shape=shape, T=dtype)
